"""Times `tschema report` on 2,000 tables, and Chromium opening the result. It has no peer, so each has a budget.

python -m benchmarks.report [SOURCE]
"""

import random
import shutil
import sys
import tempfile
import time
from pathlib import Path

from playwright.sync_api import sync_playwright

from benchmarks.harness import TSCHEMA, measure

TABLES = 2000
RUNS = 3
#: In seconds.
BUDGETS = {"generate": 15, "open": 3}
AREAS = ("billing", "sales", "stock", "staff", "support", "shipping", "catalog", "audit", "market", "legal")
THINGS = ("order", "account", "batch", "claim", "asset", "route", "offer", "ticket", "ledger", "plan")
TYPES = ("text", "timestamp", "timestamptz", "integer NOT NULL DEFAULT 0", "numeric(10, 2)", "boolean")
PAINTED = "new Promise((done) => requestAnimationFrame(() => setTimeout(done)))"


def schema():
    """Each table has an index, about 15 columns and up to two foreign keys, most of them to tables like it."""
    draw, size = random.Random(1), TABLES // (len(AREAS) * len(THINGS))
    names = [f"{area}_{thing}_part{number}" for area in AREAS for thing in THINGS for number in range(size)]
    for number, name in enumerate(names):
        near = names[number - number % size : number + 1]
        parents = sorted({draw.choice(near if draw.random() < 0.8 else names[: number + 1]) for _ in range(2)})
        columns = [f"{parent}_id bigint REFERENCES {parent}" for parent in parents]
        columns += [f"value_{place} {draw.choice(TYPES)}" for place in range(12)]
        yield f"CREATE TABLE {name} (id bigint PRIMARY KEY, {', '.join(columns)});"
        yield f"CREATE INDEX ON {name} (value_1, value_2 DESC);"


def seconds_to_open(chromium, url):
    """From the request to the first frame after the whole file has loaded."""
    times = []
    with sync_playwright() as playwright, playwright.chromium.launch(executable_path=chromium) as browser:
        for _ in range(RUNS):
            with browser.new_page() as page:
                start = time.perf_counter()
                page.goto(url)
                page.evaluate(PAINTED)
                times.append(time.perf_counter() - start)
    return min(times)


def main(source=None):
    with tempfile.TemporaryDirectory() as folder:
        output, options = Path(folder, "report.html"), []
        if source is None:
            source, options = Path(folder, "schema.sql"), ["--dialect", "postgresql"]
            source.write_text("\n".join(schema()))
        run = min(measure(TSCHEMA, "report", source, *options, "-o", output) for _ in range(RUNS))
        times = {"generate": run.seconds}
        print(f"report: {output.stat().st_size / 1e6:.1f} MB of HTML, in {run.megabytes:.0f} MB of memory")
        if chromium := next(filter(None, map(shutil.which, ("chromium", "chromium-browser", "google-chrome"))), None):
            times["open"] = seconds_to_open(chromium, output.as_uri())
        else:
            print("report: opening is skipped, because Chromium is not installed")
    for name, seconds in times.items():
        print(f"report: {seconds:.1f} s to {name}, {seconds / BUDGETS[name]:.2f} of its {BUDGETS[name]} s budget")


if __name__ == "__main__":
    main(*sys.argv[1:])
