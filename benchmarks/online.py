"""Upgrades a visibility store from 1.9 under four writers: online, blocking, and by the peers that are installed.

`python -m benchmarks.online [BACKEND [ROWS...]]` runs a part of it.
"""

import json
import shutil
import sys
import time
from contextlib import contextmanager
from functools import partial
from hashlib import md5
from pathlib import Path
from typing import NamedTuple

from benchmarks.harness import TSCHEMA, measure
from benchmarks.upgrade import DURABLE, SETTLE, MySQLOnDisk, PostgreSQLOnDisk, workflows
from tests.online.ledger import Ledger, Shape

SIZES = {"postgresql": (30_000, 300_000), "mysql": (10_000, 100_000)}
TABLE = "executions_visibility"
#: How long the writers are watched before an upgrade.
CALM_SECONDS = 12
BYTES = {
    "postgresql": f"SELECT pg_total_relation_size('{TABLE}')",
    "mysql": f"SELECT file_size FROM information_schema.innodb_tablespaces WHERE name = concat(database(), '/{TABLE}')",
}
#: PostgreSQL reads through the system's cache, which holds these tables. InnoDB has only its own.
SETTINGS = DURABLE | {"mysql": DURABLE["mysql"] | {"innodb-buffer-pool-size": "6G", "innodb-redo-log-capacity": "1G"}}
INDEXES = f"SELECT indexname, indexdef FROM pg_indexes WHERE tablename = '{TABLE}' AND indexname !~ '_pkey$'"
#: Where Debian's postgresql-15-repack puts the program, beside the only server that has its extension.
REPACK = Path("/usr/lib/postgresql/15/bin/pg_repack")


class Workflows(Shape):
    table = TABLE
    key_columns = ("namespace_id", "run_id")

    def row(self, key, value):
        attributes = json.dumps({"BuildIds": ["unversioned"], "Keyword01": f"customer-{value % 1000}"})
        return {
            "namespace_id": f"md5('{key % 10}')", "run_id": f"md5('{key}')", "workflow_id": f"'order-{key}'",
            "start_time": "now()", "execution_time": "now()", "workflow_type_name": "'Order'", "status": 1,
            "encoding": "'Proto3'", "history_length": value, "search_attributes": f"'{attributes}'",
        }  # fmt: skip

    def where(self, key, value):
        # As literals: beside a function's text, PostgreSQL would not use the key's index.
        namespace, run = (md5(str(each).encode()).hexdigest() for each in (key % 10, key))
        return f"namespace_id = '{namespace}' AND run_id = '{run}' AND history_length = {value}"

    def entries(self):
        return f"SELECT substr(workflow_id, 7), history_length FROM {TABLE}"


class Outcome(NamedTuple):
    seconds: float
    longest_wait: float
    #: The writers' commits a second, against before the run.
    pace: float
    errors: int
    #: Rows that end up wrong, and statements that found another number of rows than they had to.
    wrong: list
    megabytes: float

    def __str__(self):
        return (
            f"{self.seconds:.1f} s, longest wait {self.longest_wait:.2f} s, commits at {self.pace:.0%}, "
            f"{self.errors} errors, {len(self.wrong)} wrong, {self.megabytes:.0f} MB"
        )


class DebianPostgreSQL(PostgreSQLOnDisk):
    def __init__(self, settings):
        super().__init__(settings)
        self.bin = REPACK.parent


def filled(server, rows, version="1.9"):
    database = server.database()
    measure(TSCHEMA, "migrate", "--url", database.url, "--store", "visibility", "-v", version)
    # Building them afterwards is much quicker.
    indexes = dict(database.query(INDEXES)) if server.backend == "postgresql" else {}
    filling = [*(f"DROP INDEX {name}" for name in indexes), workflows(server.backend, rows), *indexes.values()]
    database.execute(*filling, *SETTLE[server.backend])
    return database


@contextmanager
def stores(server, rows):
    """Gives a function that makes a filled store. PostgreSQL can copy one, which is much quicker."""
    if server.backend == "mysql":
        yield partial(filled, server, rows)
        return

    def clone():
        database = server.database(create=False)
        server.query(f"CREATE DATABASE {database.name} TEMPLATE {template.name} STRATEGY FILE_COPY")
        database.execute(f"UPDATE schema_version SET db_name = '{database.name}'")
        return database

    with filled(server, rows) as template:
        yield clone


def under_writers(database, *command):
    with Ledger(database, Workflows(), rate=100, long_seconds=1.6) as ledger:
        calm = time.monotonic()
        time.sleep(CALM_SECONDS)
        start, ledger.longest_wait = time.monotonic(), 0
        run = measure(*command)
        end = time.monotonic()
    pace = ledger.commits_a_second(start, end) / ledger.commits_a_second(calm, start)
    wrong = [*ledger.wrong_rows().items(), *ledger.miscounts]
    return Outcome(run.seconds, ledger.longest_wait, pace, len(ledger.errors), wrong, run.megabytes)


def migrate(database, *options):
    return TSCHEMA, "migrate", "--url", database.url, "--release", "1.31", *options


def compare(server, rows):
    print(f"{server.backend} visibility, 1.9 to 1.14, {rows:,} rows", flush=True)
    with stores(server, rows) as new_store:
        with new_store() as database:
            plan = json.loads(measure(*migrate(database, "--online", "--dry-run", "--format", "json")).output)
            forecast = next(each for each in plan["forecast"] if each["table"] == TABLE)
            online = under_writers(database, *migrate(database, "--online"))
            ((size,),) = database.query(BYTES[server.backend])
        print(f"  online: {online}")
        assert not online.wrong, online.wrong
        print(
            f"  forecast: {forecast['seconds']} s; {forecast['free_bytes_needed'] / size:.2f} of the disk that it took"
        )
        with new_store() as database:
            show("blocking, merged", under_writers(database, *migrate(database, "--no-online")), online)
        if server.backend == "mysql":
            percona(new_store, plan, online)
    if server.backend == "postgresql":
        repack(rows, online)


def show(name, theirs, ours):
    print(f"  {name}: {theirs}; online takes {ours.seconds / theirs.seconds:.2f} times that", flush=True)


def percona(new_store, plan, ours):
    if not (program := shutil.which("pt-online-schema-change")):
        print("  pt-online-schema-change is not installed: Debian has it in percona-toolkit")
        return
    head = f"ALTER TABLE `{TABLE}`"
    (change,) = (s["sql"] for version in plan["versions"] for s in version["statements"] if s["sql"].startswith(head))
    with new_store() as database:
        source = f"h={database.host},P={database.port},u={database.user},D={database.name},t={TABLE}"
        options = ["--execute", "--no-version-check", "--recursion-method=none", "--alter", change.removeprefix(head)]
        show("pt-online-schema-change", under_writers(database, program, *options, source), ours)


def repack(rows, ours):
    """It cannot change a table, so it rewrites the upgraded one."""
    if not REPACK.exists():
        print("  pg_repack is not installed: Debian has it in postgresql-15-repack")
        return
    with DebianPostgreSQL(SETTINGS["postgresql"]) as server, filled(server, rows, "1.14") as database:
        database.execute("CREATE EXTENSION pg_repack")
        login = ["-h", database.host, "-p", database.port, "-U", database.user, "-d", database.name]
        show("pg_repack, on PostgreSQL 15", under_writers(database, REPACK, *login, "-t", TABLE), ours)


def main(backend=None, *sizes):
    for server_class in (PostgreSQLOnDisk, MySQLOnDisk):
        if backend in (None, server_class.backend):
            with server_class(SETTINGS[server_class.backend]) as server:
                for rows in sizes or SIZES[server.backend]:
                    compare(server, int(rows))


if __name__ == "__main__":
    main(*sys.argv[1:])
