"""A session's timeouts: on waiting for a lock, on a statement, and on a client that has gone silent."""

import math
import re
from collections.abc import Iterator, Mapping
from contextlib import contextmanager, suppress

from tschema.backends.base.client.heartbeat import SILENCE_SECONDS
from tschema.backends.base.client.session import Limits
from tschema.backends.postgresql.client.connect import PostgresqlConnection
from tschema.backends.postgresql.client.settings import ALL, changes_in
from tschema.errors import ServerError
from tschema.syntax.lexer import has_word

# The second ends a session whose client has stopped reading a result.
_SILENCE_LIMITS = ("idle_in_transaction_session_timeout", "tcp_user_timeout")
# A timeout that the URL gives is left alone.
_SERVER = f"""
    SELECT pg_catalog.max(setting) FILTER (WHERE name = 'deadlock_timeout'),
        pg_catalog.array_agg(name) FILTER (WHERE source <> 'client')
    FROM pg_catalog.pg_settings
    WHERE name IN ('deadlock_timeout', 'statement_timeout', 'transaction_timeout') OR name IN {_SILENCE_LIMITS}"""
#: Words in a statement or a routine by which it could undo the limits on silence.
_LIFTS_LIMITS = "reset|set_config|execute|session_timeout|user_timeout"
_LIFTING_ROUTINES = "SELECT 1 FROM pg_proc WHERE oid >= 16384 AND (prosrc ~* %s OR prosrc = '') LIMIT 1"


class Timeouts:
    """They are set for the whole connection, or, behind a pooler, again for each transaction."""

    def __init__(self, connection: PostgresqlConnection, limits: Limits) -> None:
        self._connection = connection
        self._limits = limits
        #: A heartbeat is running, so silence means that the client is gone.
        self.has_heartbeat = False
        self._wants_short_waits = False
        #: The open transaction waits for a lock only for `short_wait`, which is a part of the lock timeout.
        self.is_wait_short = False

    def read_server(self, pooled: bool) -> None:
        """Call it for each new connection, before anything else."""
        ((deadlock_timeout, unset),) = self._connection.query(_SERVER)
        self._pooled = pooled
        self._ours: list[str] = unset or []
        #: Half of deadlock_timeout, in seconds.
        self.short_wait = int(deadlock_timeout or 0) / 2000
        #: The version's statements have chosen a lock timeout of their own.
        self.file_sets_lock_timeout = False
        self._may_be_lifted = True
        with suppress(ServerError):
            self._may_be_lifted = bool(self._connection.query(_LIFTING_ROUTINES, [_LIFTS_LIMITS]))

    def apply(self) -> None:
        if not self._pooled:
            self._connection.query("; ".join(self._assignments(self._all())))

    @contextmanager
    def short_waits(self) -> Iterator[None]:
        """A deadlock ends whoever has waited for deadlock_timeout first. That must not be the application."""
        self._wants_short_waits = 0 < self.short_wait < (self._limits.lock_timeout or math.inf)
        self.is_wait_short = False
        try:
            yield
        finally:
            self._wants_short_waits = False

    @contextmanager
    def long_wait(self) -> Iterator[None]:
        """A concurrent build waits for every older transaction, but holds nobody up meanwhile."""
        ((before,),) = self._connection.query("SHOW lock_timeout")
        self._connection.query(f"SET lock_timeout = {milliseconds(self._limits.wait_timeout)}")
        try:
            yield
        finally:
            with suppress(ServerError):
                self._connection.query("SET lock_timeout = %s", [before])

    def for_pooled_transaction(self) -> list[str]:
        """Returns the statements that come before the file's settings are made again."""
        return self._assignments(self._all())

    def for_transaction(self) -> list[str]:
        """Returns the statements that follow the file's settings, which may have changed any of the timeouts."""
        limits = self._on_silence()
        if not self.file_sets_lock_timeout and (self._wants_short_waits or self._pooled):
            limits["lock_timeout"] = self.short_wait if self._wants_short_waits else self._limits.lock_timeout
        self.is_wait_short = self._wants_short_waits and not self.file_sets_lock_timeout
        return [f"SET LOCAL {name} = {milliseconds(seconds)}" for name, seconds in limits.items()]

    def sent_with(self, sql: str, may_run_code: bool) -> list[str]:
        """Returns what restores the limits on silence. It goes in the same message, since the client may freeze."""
        self._may_be_lifted = self._may_be_lifted or re.search(f"(?i){_LIFTS_LIMITS}", sql) is not None
        is_needed = self._may_be_lifted and may_run_code and self._connection.in_transaction
        return self._assignments(self._on_silence()) if is_needed else []

    def follow(self, sql: str, words: str) -> bool:
        """Takes in a statement that has run, and says whether it has reset the timeouts, which are then set again.

        A file may choose its own lock timeout. It cannot let a silent client keep locks, as pg_dump's would.
        """
        if not words.startswith(("SET ", "RESET ", "SELECT ", "DO ")):
            return False
        changes = changes_in(sql) if has_word(sql, "reset") or has_word(sql, "default") else []
        resets = [each.name for each in changes if each.is_reset and each.scope != "default"]
        was_reset = ALL in resets or "lock_timeout" in resets
        in_transaction = self._connection.in_transaction
        if was_reset:
            self.file_sets_lock_timeout = False
            self.apply()
            if in_transaction and (limits := self.for_transaction()):
                self._connection.query("; ".join(limits))
        elif has_word(sql, "lock_timeout"):
            self.is_wait_short = False
            self.file_sets_lock_timeout |= not words.startswith("SET LOCAL ")
        if any(has_word(sql, name) for name in _SILENCE_LIMITS) and not (in_transaction or self._pooled):
            self._connection.query("; ".join(self._assignments(self._on_silence())))
        return was_reset

    def _all(self) -> dict[str, float]:
        timeouts = dict.fromkeys({"statement_timeout", "transaction_timeout"}.intersection(self._ours), 0.0)
        if self._limits.statement_timeout is not None:
            timeouts["statement_timeout"] = self._limits.statement_timeout
        return timeouts | {"lock_timeout": self._limits.lock_timeout} | self._on_silence()

    def _on_silence(self) -> dict[str, float]:
        return {name: SILENCE_SECONDS for name in _SILENCE_LIMITS if self.has_heartbeat and name in self._ours}

    def _assignments(self, timeouts: Mapping[str, float]) -> list[str]:
        verb = "SET LOCAL" if self._pooled else "SET"
        return [f"{verb} {name} = {milliseconds(seconds)}" for name, seconds in timeouts.items()]


def milliseconds(seconds: float) -> int:
    return min(max(round(seconds * 1000), 1), 2**31 - 1) if seconds else 0
