"""A row taken with a lightweight transaction. It expires unless it is renewed, so a killed run frees it."""

import math
import threading
import time
import uuid
from collections.abc import Callable
from contextlib import suppress

from tschema.backends.base.client.lock import WITHOUT_LOCK, Lock, this_run
from tschema.backends.base.client.options import seconds
from tschema.backends.cassandra.client.connect import UNCERTAIN, once_loaded
from tschema.backends.cassandra.client.records import CassandraRecords
from tschema.backends.cassandra.client.session import LOCK_TABLE, CassandraSession
from tschema.errors import ServerError, TschemaError
from tschema.model.statement import Statement

LOCK_FORMAT = 1

_DEFAULT_SECONDS = 30
_SILENT_SECONDS = 90
_RENEWALS_PER_LIFE = 6
_RELEASE_SECONDS = 3
_ROW = "name = 'migration'"
# Later releases must arrive at the same table id.
_ID_NAMESPACE = uuid.UUID("6f0d3c1e-5b7a-4f43-9c58-7473636865ad")


def holder_of(records: CassandraRecords) -> str | None:
    """Who has the lock now. A killed run counts until its row expires."""
    if LOCK_TABLE not in records.tables():
        return None
    # Not a serial read, since that would complete another run's transaction, which is a write.
    rows = records.select(f"SELECT holder FROM {records.qualified(LOCK_TABLE)} WHERE {_ROW}")
    return next((holder for (holder,) in rows), None)


class CassandraLock(Lock):
    session: CassandraSession

    def __init__(self, session: CassandraSession) -> None:
        super().__init__(session)
        self._connection = session.connection
        self._table = session.records.qualified(LOCK_TABLE)
        self._life = math.ceil(seconds(self._connection.target, "lock_ttl", _DEFAULT_SECONDS))
        self._me = f"tschema {this_run()} ({uuid.uuid4().hex[:8]})"
        self._holder: str | None = None
        self._valid_until = 0.0
        self._stop = threading.Event()
        self._renewer = threading.Thread(target=self._keep_renewing, daemon=True)
        self._prepare_table()
        self._answered = time.monotonic()

    def try_acquire(self) -> bool:
        sent = time.monotonic()
        sql = (
            f"INSERT INTO {self._table} (name, format, holder) VALUES ('migration', {LOCK_FORMAT}, %s) "
            f"IF NOT EXISTS USING TTL {self._life}"
        )
        try:
            result = once_loaded(lambda: self._connection.request(sql, [self._me], everywhere=True))
        except ServerError as error:
            # Contention ends in a timeout, and the next try shows who won.
            if error.code == UNCERTAIN and time.monotonic() - self._answered < _SILENT_SECONDS:
                return False
            raise _refusal(error) from None
        self._answered = time.monotonic()
        row = dict(zip(result.column_names, result.one(), strict=True))
        self._holder = self._me if row["[applied]"] else row.get("holder")
        if row["[applied]"]:
            self._valid_until = sent + self._life
            return True
        return self._holder == self._me and self._renew()

    def holder(self) -> str | None:
        return self._holder and f"{self._holder}. If that run is dead, the lock expires by itself"

    def acquired(self) -> None:
        self._renewer.start()
        self.session.records.share()
        self.session.settle()

    def check(self) -> None:
        if time.monotonic() >= self._valid_until:
            raise TschemaError("the migration lock could not be renewed in time, and another run may have it now")

    def release(self) -> None:
        self._stop.set()
        if self._renewer.is_alive():
            self._renewer.join()
        if self._holder != self._me:
            return
        sql = f"DELETE FROM {self._table} WHERE {_ROW} IF holder = %s"
        # It contends with the runs that wait, and can time out as they do.
        deadline = time.monotonic() + _RELEASE_SECONDS
        while True:
            try:
                self._connection.query(sql, [self._me], everywhere=True)
                return
            except ServerError as error:
                if error.code != UNCERTAIN or time.monotonic() > deadline:
                    raise
                time.sleep(0.1)

    def _renew(self) -> bool:
        sent = time.monotonic()
        # A row lives as long as its longest-lived column.
        ((applied, *_),) = self._connection.query(
            f"UPDATE {self._table} USING TTL {self._life} SET format = {LOCK_FORMAT}, holder = %s "
            f"WHERE {_ROW} IF holder = %s",
            [self._me, self._me],
            everywhere=True,
        )
        self._valid_until = sent + self._life if applied else 0
        return bool(applied)

    def _keep_renewing(self) -> None:
        while not self._stop.wait(self._life / _RENEWALS_PER_LIFE):
            with suppress(ServerError):
                if not self._renew():
                    return

    def _prepare_table(self) -> None:
        if LOCK_TABLE not in self.session.records.tables():
            sql = f"CREATE TABLE IF NOT EXISTS {self._table} (name text PRIMARY KEY, format int, holder text)"
            # Runs race to create it. On two nodes that would give two tables of one name, unless both ask for one id.
            if not self._connection.server().lookalike:
                sql += f" WITH ID = {uuid.uuid5(_ID_NAMESPACE, self._connection.keyspace)}"
            self._change(sql, lambda: LOCK_TABLE in self.session.records.tables())
        # Amazon Keyspaces refuses USING TTL until TTL is switched on for the table, which a default does.
        if self._connection.on_amazon and not self._has_default_life():
            sql = f"ALTER TABLE {self._table} WITH default_time_to_live = {_DEFAULT_SECONDS}"
            self._change(sql, self._has_default_life)
        self.session.settle()

    def _change(self, sql: str, is_done: Callable[[], bool]) -> None:
        """Another run may be making the same change."""
        self.session.settle()
        try:
            self.session.run(Statement(sql))
        except ServerError as error:
            if not is_done():
                raise _refusal(error) from None

    def _has_default_life(self) -> bool:
        sql = "SELECT default_time_to_live FROM system_schema.tables WHERE keyspace_name = %s AND table_name = %s"
        return any(life for (life,) in self._connection.query(sql, [self._connection.keyspace, LOCK_TABLE]))


def _refusal(error: ServerError) -> TschemaError:
    return TschemaError(
        f"cannot take the migration lock: {error}\n"
        "It needs a quorum of the keyspace's replicas, over all datacenters, to be up, and the right to create and "
        f"modify its tables.\nNothing was changed. {WITHOUT_LOCK}"
    )
