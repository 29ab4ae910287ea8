"""A version's session behind a transaction pooler, where each transaction may get another server connection."""

import re

from psycopg import sql

from tschema.backends.postgresql.client.connect import PostgresqlConnection, quote
from tschema.backends.postgresql.client.transactions import with_programs
from tschema.errors import ServerError

#: Most of DISCARD ALL, which would also release the migration lock, and cannot run in a transaction.
RESET = "CLOSE ALL; RESET SESSION AUTHORIZATION; RESET ROLE; RESET ALL; UNLISTEN *; DISCARD TEMP; DISCARD SEQUENCES"

# The pooler keeps track of those that were prepared through the protocol.
_PREPARED = "SELECT name FROM pg_catalog.pg_prepared_statements WHERE from_sql"
#: The settings that change how fast a statement runs, but not what it does.
_ONLY_TUNES = re.compile(
    r"(?i)(?:RE)?SET\s+(?:SESSION\s+)?(?:\w+_timeout|\w*work_mem|max_parallel_\w+|client_min_messages|synchronous_commit)\b"
)
_SETS_STATE = re.compile(
    r"(?i)\b(?:set_config|PREPARE|LISTEN|pg_temp|TEMP|TEMPORARY)\b|advisory_lock"
    r"|(?:;|\b(?:BEGIN|THEN|ELSE|LOOP|EXECUTE))[\s']*SET\s+(?!LOCAL|CONSTRAINTS|TRANSACTION)"
)


class Pool:
    """Each transaction makes the version's settings again, and ends by leaving its connection as it was."""

    def __init__(self, connection: PostgresqlConnection) -> None:
        self._connection = connection
        self._original: dict[str, str] = {row[0]: row[1] for row in connection.own_settings()}
        self.settings: list[str] = []
        #: The open transaction has run something of the version's.
        self.is_used = False
        self._committed = 0
        self._name = ""

    def enter(self) -> list[str]:
        self._name = self._connection.driver.info.parameter_status("application_name") or ""
        self._committed, self.is_used = len(self.settings), bool(self.settings)
        return self.settings

    def leave(self, keeping: bool) -> None:
        """Just before the COMMIT, or before the ROLLBACK if the transaction's work is not being kept."""
        if not keeping:
            del self.settings[self._committed :]
        if not self.is_used:
            return
        statements = [f"DEALLOCATE {quote(name)}" for (name,) in self._connection.query(_PREPARED)]
        if keeping:
            # Deferred triggers must still see the version's settings and temporary tables.
            statements += ["SET CONSTRAINTS ALL IMMEDIATE", RESET]
            statements += [
                f"SELECT pg_catalog.set_config({sql.quote(name)}, {sql.quote(value)}, false)"
                for name, value in (self._original | {"application_name": self._name}).items()
            ]
        else:
            statements.append("DISCARD SEQUENCES")
        self._connection.query("; ".join([*statements, "SELECT pg_catalog.pg_advisory_unlock_all()"]))
        self.is_used = False

    def check_outside_transaction(self, statement: str) -> None:
        if any(not _ONLY_TUNES.match(setting) for setting in self.settings):
            problem = "keep the file's settings"
        elif re.match(r"(?i)(?:DO|CALL)\b", statement) and _SETS_STATE.search(
            with_programs(self._connection, statement)
        ):
            problem = "be cleared of what it sets"
        else:
            return
        raise ServerError(
            f"this statement runs outside a transaction, where a pooler cannot {problem}: "
            "connect to the server directly",
            "pooler",
        )
