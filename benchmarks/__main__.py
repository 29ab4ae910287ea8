"""Runs the named benchmarks, or all of them: `python -m benchmarks [NAME...]`."""

import sys
from importlib import import_module

NAMES = ("install", "diff", "lint", "report", "upgrade", "growth")

if unknown := set(sys.argv[1:]) - set(NAMES):
    sys.exit(f"there is no benchmark {min(unknown)}: choose from {', '.join(NAMES)}")
for name in sys.argv[1:] or NAMES:
    print(f"\n== {name}", flush=True)
    import_module(f"benchmarks.{name}").main()
