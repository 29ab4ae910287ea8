"""A named lock for each database."""

import hashlib
from contextlib import suppress

from tschema.backends.base.client.connection import Connection
from tschema.backends.base.client.lock import HANDOVER_SECONDS, ConnectionLock
from tschema.backends.base.client.records import Records
from tschema.backends.base.client.session import Session
from tschema.backends.mysql.client.activity import describe
from tschema.errors import ServerError

# Look-alikes have other words for that state.
_WAITING = """
    SELECT 1 FROM information_schema.processlist
    WHERE info LIKE %s AND (state = 'User lock' OR time > 1) LIMIT 1"""


def _name(records: Records) -> str:
    """Names are server-wide and at most 64 characters. Later releases must arrive at the same one."""
    return "tschema:" + hashlib.sha256(records.connection.target.database.lower().encode()).hexdigest()[:32]


def holder_of(records: Records) -> str | None:
    # A server that refuses such locks has no holder.
    with suppress(ServerError):
        ((number,),) = records.connection.query("SELECT IS_USED_LOCK(%s)", [_name(records)])
        return describe(records.connection, number) if number else None
    return None


class MysqlLock(ConnectionLock):
    def __init__(self, session: Session) -> None:
        super().__init__(session)
        self._connection = session.connection
        self._name = _name(session.records)

    def try_acquire(self) -> bool:
        return self._connection.query("SELECT GET_LOCK(%s, 0)", [self._name]) == [(1,)]

    def holder(self) -> str | None:
        return holder_of(self.session.records)

    def is_held(self) -> bool:
        return self._connection.query("SELECT IS_USED_LOCK(%s) = CONNECTION_ID()", [self._name]) == [(1,)]

    def queue(self, successor: Connection) -> bool:
        return successor.query("SELECT GET_LOCK(%s, %s)", [self._name, HANDOVER_SECONDS]) == [(1,)]

    def has_queue(self, successor: Connection) -> bool:
        return bool(self._connection.query(_WAITING, [f"SELECT GET_LOCK(_{self._name}_, {HANDOVER_SECONDS})"]))

    def release(self) -> None:
        self._connection.query("SELECT RELEASE_LOCK(%s)", [self._name])
