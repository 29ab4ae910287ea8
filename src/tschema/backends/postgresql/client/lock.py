"""An advisory lock for each schema. Runs that connect directly and through a pooler exclude each other."""

import hashlib
import threading
from contextlib import suppress

from tschema.backends.base.client.connection import Connection
from tschema.backends.base.client.lock import HANDOVER_SECONDS, ConnectionLock, Lock, this_run
from tschema.backends.base.client.session import GRACE_SECONDS
from tschema.backends.postgresql.client.activity import DESCRIPTION
from tschema.backends.postgresql.client.connect import PostgresqlConnection, connect
from tschema.backends.postgresql.client.records import PostgresqlRecords
from tschema.backends.postgresql.client.session import PostgresqlSession
from tschema.errors import ServerError, TschemaError
from tschema.model.events import warn

_HOLDER = f"""
    SELECT {DESCRIPTION} FROM pg_catalog.pg_locks l JOIN pg_catalog.pg_stat_activity a ON a.pid = l.pid
    WHERE l.locktype = 'advisory' AND l.granted AND l.classid = %s AND l.objid = %s AND l.objsubid = 2
        AND a.datname = pg_catalog.current_database()"""

_LEFTOVERS = f"""
    SELECT {DESCRIPTION} FROM pg_catalog.pg_stat_activity a
    WHERE a.datname = pg_catalog.current_database() AND a.state <> 'idle' AND a.backend_type = 'client backend'
        AND pg_catalog.starts_with(a.application_name, %s) AND a.xact_start < pg_catalog.to_timestamp(%s)"""

_WAITING = """
    SELECT 1 FROM pg_catalog.pg_locks
    WHERE locktype = 'advisory' AND NOT granted AND classid = %s AND objid = %s AND pid = %s"""

_OWN = """
    SELECT 1 FROM pg_catalog.pg_locks
    WHERE locktype = 'advisory' AND classid = %s AND objid = %s AND pid = pg_catalog.pg_backend_pid()"""

# "tsch". Later releases must take the same lock, so neither half of the key may ever change.
_CLASS = 0x74736368
_POOL_SECONDS = 10


def _object(records: PostgresqlRecords) -> int:
    return int.from_bytes(hashlib.sha256(records.schema.encode()).digest()[:4]) >> 1


def holder_of(records: PostgresqlRecords) -> str | None:
    # A look-alike may lack these views, as it lacks the lock.
    with suppress(ServerError):
        return next((who for (who,) in records.connection.query(_HOLDER, [_CLASS, _object(records)])), None)
    return None


class DirectLock(ConnectionLock):
    session: PostgresqlSession

    def __init__(self, session: PostgresqlSession) -> None:
        super().__init__(session)
        self._object = _object(session.records)
        # As a literal: a bound parameter would keep a snapshot open, which concurrent index builds wait for.
        self.key = f"{_CLASS}, {self._object}"
        self._held = False

    def try_acquire(self) -> bool:
        ((self._held,),) = self.session.connection.query(f"SELECT pg_catalog.pg_try_advisory_lock({self.key})")
        return bool(self._held)

    def holder(self) -> str | None:
        return holder_of(self.session.records)

    def acquired(self) -> None:
        """A run that was killed behind a pooler has lost its lock, but its statement may still be running."""
        connection, prefix = self.session.connection, f"tschema run {self._object:08x} "
        # As a number: the driver reads a zoned time only in ISO style, and warns of zones that Python lacks.
        ((since,),) = connection.query("SELECT pg_catalog.date_part('epoch', pg_catalog.now())")

        def leftover() -> str:
            return next((who for (who,) in connection.query(_LEFTOVERS, [prefix, since])), "")

        self.wait_until(lambda: not leftover(), lambda: f"a statement of an earlier run ({leftover()})")
        self.session.name_application((prefix + this_run()).encode("ascii", "replace").decode()[:63])

    def is_held(self) -> bool:
        self._held = bool(self.session.connection.query(_OWN, [_CLASS, self._object]))
        return self._held

    def queue(self, successor: Connection) -> bool:
        limits = f"SET LOCAL lock_timeout = '{HANDOVER_SECONDS}s'; SET LOCAL statement_timeout = 0"
        successor.query(f"{limits}; SELECT pg_catalog.pg_advisory_lock({self.key})")
        return True

    def has_queue(self, successor: Connection) -> bool:
        assert isinstance(successor, PostgresqlConnection)
        return bool(self.session.connection.query(_WAITING, [_CLASS, self._object, successor.driver.info.backend_pid]))

    def release(self) -> None:
        self.session.roll_back()
        unlock = f"SELECT pg_catalog.pg_advisory_unlock({self.key})"
        if self._held and self.session.connection.query(unlock) != [(True,)]:
            warn("the migration lock could not be released. If a pooler is in the way, connect to the server directly")


class PooledLock(DirectLock):
    """A session's lock would stay on a pooled connection for good, so a second connection holds a transaction's."""

    _guard: PostgresqlConnection | None = None

    def try_acquire(self) -> bool:
        guard = self._guard = self._guard or connect(self.session.connection.target)
        guard.query("BEGIN ISOLATION LEVEL READ COMMITTED")
        guard.query(
            "SELECT pg_catalog.set_config(name, '0', true) FROM pg_catalog.pg_settings "
            "WHERE name IN ('idle_in_transaction_session_timeout', 'transaction_timeout')"
        )
        ((held,),) = guard.query(f"SELECT pg_catalog.pg_try_advisory_xact_lock({self.key})")
        if not held:
            guard.query("ROLLBACK")
        return bool(held)

    def acquired(self) -> None:
        # In a pool of one, the guard has the only connection, and the query below returns only once that is closed.
        timer = threading.Timer(_POOL_SECONDS, self.release)
        timer.start()
        try:
            self.session.connection.query("SELECT 1")
        finally:
            timer.cancel()
            timer.join()
        if self._guard is None:
            raise TschemaError(
                "the pooler gives this user only one connection, and a run behind a pooler needs two. "
                "Raise its pool size, or connect to the server directly"
            )
        super().acquired()

    def check(self) -> None:
        assert self._guard
        try:
            self._guard.query("SELECT 1")
        except ServerError as error:
            raise TschemaError(f"the connection that holds the migration lock was lost: {error}") from None

    def release(self) -> None:
        if guard := self._guard:
            self._guard = None
            with guard, guard.deadline(GRACE_SECONDS):
                guard.query("ROLLBACK")


def make_lock(session: PostgresqlSession) -> Lock:
    return PooledLock(session) if session.pooled else DirectLock(session)
