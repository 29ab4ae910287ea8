"""Starts the test servers for use by hand, prints their URLs, and stops them on Ctrl-C."""

import argparse
import shlex
import signal
import sys
from contextlib import closing, suppress

from tests.servers.shared import KINDS, Provider, url_variable


def main():
    parser = argparse.ArgumentParser(prog="python -m tests.servers", description=__doc__)
    parser.add_argument("backends", nargs="*", metavar="BACKEND", help=f"any of {', '.join(KINDS)}; all by default")
    backends = parser.parse_args().backends or list(KINDS)
    if unknown := [backend for backend in backends if backend not in KINDS]:
        parser.error(f"unknown backend {unknown[0]}; choose from {', '.join(KINDS)}")

    signal.signal(signal.SIGTERM, signal.default_int_handler)
    with closing(Provider()) as provider, suppress(KeyboardInterrupt):
        print("# Starting the servers. The first time, they are also installed.", file=sys.stderr)
        if not [backend for backend in backends if announce(backend, provider.find(backend))]:
            sys.exit(1)
        print(
            "# Ready. Add /NAME to a URL for tschema. Ctrl-C stops the servers and deletes their data.", file=sys.stderr
        )
        while True:
            signal.pause()


def announce(backend, answer):
    """Print the server's URL, or why there is none. Returns whether it runs."""
    if "url" in answer:
        print(f"export {url_variable(backend)}={shlex.quote(answer['url'])}", flush=True)
    else:
        print(*answer.values(), file=sys.stderr)
    return "url" in answer


if __name__ == "__main__":
    main()
