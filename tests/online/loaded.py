"""A table of either backend for the ledger's writers, its upgrade, and what must hold afterwards."""

import os
from collections import Counter
from contextlib import contextmanager
from functools import partial

import tschema
from tests.migration.support import recorded, unfinished_business, write_versions
from tests.online.ledger import Ledger
from tests.online.mysql_support import granted_database
from tests.online.support import HELPERS, ordinary_roles, owned_database

ROWS = 1000
TABLE = "CREATE TABLE t (id int PRIMARY KEY, v int, s varchar(20)); CREATE INDEX by_s ON t (s)"
REWRITE = {
    "postgresql": "ALTER TABLE t ALTER id TYPE bigint, ALTER v TYPE bigint",
    "mysql": "ALTER TABLE t MODIFY v bigint",
}
ADDITIONS = "ALTER TABLE t ADD twice bigint GENERATED ALWAYS AS (v * 2) STORED; CREATE UNIQUE INDEX by_v ON t (v)"
#: MySQL ends a writer's transaction as a deadlock, or since its snapshot is older than the table, as with its own DDL.
ALLOWED = {"postgresql": (), "mysql": (1213, 1412)}


@contextmanager
def users_database(server):
    """A database as a user sees it who has no rights beyond it."""
    if server.backend == "mysql":
        with granted_database(server) as database:
            yield database
    else:
        with ordinary_roles(server) as (owner, _), owned_database(server, owner) as database:
            yield database


class Upgrade:
    """Installs version 1.0 and fills its table. Version 1.1 is `change`, by default one that needs a copy."""

    def __init__(self, database, folder, change=None, setup=TABLE, rows=ROWS, url=None):
        self.database, self.url, self._folder = database, url or database.url, folder
        values = ", ".join(f"({n}, {n}, 's{n}')" for n in range(1, rows + 1))
        self._setup = [setup, f"INSERT INTO t (id, v, s) VALUES {values}"]
        self.edit(change or f"{REWRITE[database.backend]}; {ADDITIONS}")
        self.arguments = ("migrate", "--url", self.url, "-d", self.versions, "--online")
        self.events = []
        self.run(version="1.0")
        database.execute("ANALYZE t" if database.backend == "postgresql" else "ANALYZE TABLE t")
        self.ledger = partial(
            Ledger, database, rate=80, long_seconds=0.25, reads=0.3, seed=os.environ["TSCHEMA_TEST_SEED"]
        )

    def edit(self, change):
        self.versions = write_versions(self._folder, {"1.0": self._setup, "1.1": [change]})

    def run(self, **options):
        self.events.clear()
        usual = {"schema_dir": self.versions, "online": True, "on_event": self.events.append}
        return tschema.migrate(self.url, **usual | options)

    def has_said(self, words):
        return any(words in event.message for event in self.events)

    def helpers(self):
        database = self.database
        if database.backend == "postgresql":
            invalid = "SELECT indexrelid::regclass::text FROM pg_index WHERE NOT indisvalid"
            return database.query(f"{HELPERS} UNION ALL {invalid}")
        tables = database.tables() - {"t", "tschema_state", "schema_version", "schema_update_history"}
        return [*tables, *database.query("SHOW TRIGGERS")]

    def assert_at(self, version, ledger=None, allowed=()):
        """The schema is that version's, nothing else is left, and the writers have lost nothing."""
        if ledger:
            errors = dict(Counter(code for code, _ in ledger.errors))
            print(f"{len(ledger.commits)} commits, errors {errors}, waits to {ledger.longest_wait:.2f} s")
            ledger.assert_sound((*ALLOWED[self.database.backend], *allowed))
        assert recorded(self.database) == version
        assert self.helpers() == []
        assert not unfinished_business(self.database)
        found = tschema.diff(url=self.database.url, schema_dir=self.versions, column_order=True)
        assert not found.differences, found.to_json()["differences"]
