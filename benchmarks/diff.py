"""Compares two large PostgreSQL databases, against the time that `pg_dump -s` takes to read both.

    python -m benchmarks.diff [TABLES]

With `MIGRA` set to that program's path, it is timed on the same pair.
"""

import json
import os
import subprocess
import sys
import time
from pathlib import Path

from tests.servers.postgresql import PostgreSQL, programs

TABLE = """
    CREATE TABLE t{n} (
        id bigserial PRIMARY KEY, parent bigint REFERENCES t{parent} (id), name varchar(80) NOT NULL DEFAULT '',
        state text CHECK (state IN ('new', 'done')), amount numeric(12, 2), made timestamptz DEFAULT now(), body jsonb
    );
    CREATE INDEX ON t{n} (parent, made);
"""
BATCH = 200
ROUNDS = 3


def measure(*command: object) -> tuple[float, float, str]:
    """Seconds, peak megabytes and output."""
    start = time.perf_counter()
    with subprocess.Popen(list(map(str, command)), stdout=subprocess.PIPE, text=True) as process:
        assert process.stdout
        output = process.stdout.read()
        _, _, usage = os.wait4(process.pid, 0)
    return time.perf_counter() - start, usage.ru_maxrss / 1024, output


def main(tables: int = 10_000) -> None:
    with PostgreSQL({"autovacuum": "off"}) as server:
        first, second = server.database(), server.database(create=False)
        for start in range(0, tables, BATCH):
            first.execute("".join(TABLE.format(n=n, parent=n // 2) for n in range(start, min(start + BATCH, tables))))
        first.execute("ANALYZE")
        server.query(f"CREATE DATABASE {second.name} TEMPLATE {first.name} STRATEGY FILE_COPY")
        second.execute("ALTER TABLE t0 ALTER name SET DEFAULT 'x'")

        tschema = Path(sys.executable).with_name("tschema")
        ours, dumps = [], []
        for _ in range(ROUNDS):
            seconds, peak, output = measure(tschema, "diff", first.url, second.url, "--format", "json")
            if [each["name"] for each in json.loads(output)["differences"]] != ["name"]:
                raise SystemExit("tschema diff did not find the one difference")
            ours.append(seconds)
            dumps.append(
                sum(measure(programs() / "pg_dump", "-s", "-f", os.devnull, each.url)[0] for each in (first, second))
            )
        print(f"diff of two databases of {tables:,} tables: {min(ours):.1f} s, {peak:.0f} MB")
        print(f"  pg_dump -s of both: {min(dumps):.1f} s; tschema takes {min(ours) / min(dumps):.2f} of that")
        if migra := os.environ.get("MIGRA"):
            seconds, peak, output = measure(migra, "--unsafe", first.url, second.url)
            if "set default" not in output:
                raise SystemExit("migra did not find the one difference")
            print(f"  migra: {seconds:.1f} s, {peak:.0f} MB; tschema takes {min(ours) / seconds:.2f} of that")


if __name__ == "__main__":
    main(*map(int, sys.argv[1:]))
