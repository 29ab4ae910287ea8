"""A named lock on the working connection, so a statement that outlives its killed client still holds it."""

import hashlib

from tschema.backends.lock import Lock
from tschema.backends.mysql.activity import describe
from tschema.backends.session import Session


class MysqlLock(Lock):
    def __init__(self, session: Session) -> None:
        super().__init__(session)
        self._connection = session.connection
        # Names are server-wide and at most 64 characters. Later releases must arrive at the same one.
        self._name = "tschema:" + hashlib.sha256(self._connection.target.database.lower().encode()).hexdigest()[:32]

    def try_acquire(self) -> bool:
        return self._connection.query("SELECT GET_LOCK(%s, 0)", [self._name]) == [(1,)]

    def holder(self) -> str | None:
        ((number,),) = self._connection.query("SELECT IS_USED_LOCK(%s)", [self._name])
        return describe(self._connection, number) if number else None

    def release(self) -> None:
        self._connection.query("SELECT RELEASE_LOCK(%s)", [self._name])


make_lock = MysqlLock
