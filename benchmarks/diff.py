"""Compares two large PostgreSQL databases, against migra and against the time that `pg_dump -s` takes to read both."""

import json
import os
import sys
from dataclasses import replace

from benchmarks.harness import TSCHEMA, best_of, measure, peer, show_ratios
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


def compare(server, tables):
    first, second = server.database(), server.database(create=False)
    for start in range(0, tables, BATCH):
        first.execute("".join(TABLE.format(n=n, parent=n // 2) for n in range(start, min(start + BATCH, tables))))
    first.execute("ANALYZE")
    server.query(f"CREATE DATABASE {second.name} TEMPLATE {first.name} STRATEGY FILE_COPY")
    second.execute("ALTER TABLE t0 ALTER name SET DEFAULT 'x'")

    def dumps():
        one, other = (measure(programs() / "pg_dump", "-s", "-f", os.devnull, each.url) for each in (first, second))
        return replace(one, seconds=one.seconds + other.seconds)

    def ours():
        return measure(TSCHEMA, "diff", first.url, second.url, "--format", "json", codes=(2,))

    runs = best_of(ROUNDS, {"tschema": ours, "two pg_dump -s": dumps})
    runs["migra"] = measure(peer("migra"), "--unsafe", first.url, second.url, codes=(2,))
    assert [each["name"] for each in json.loads(runs["tschema"].output)["differences"]] == ["name"]
    assert "set default" in runs["migra"].output
    show_ratios(f"diff of two databases of {tables:,} tables", runs)


def main(*sizes):
    for tables in sizes or (1_000, 10_000):
        with PostgreSQL({"autovacuum": "off"}) as server:
            compare(server, int(tables))


if __name__ == "__main__":
    main(*sys.argv[1:])
