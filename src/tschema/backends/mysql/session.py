"""Running statements on MySQL, where DDL commits by itself."""

import math
import re
from collections.abc import Collection, Sequence
from contextlib import suppress
from typing import ClassVar

from tschema.backends.mysql.connect import MysqlConnection, connect, quote
from tschema.backends.records import Records
from tschema.backends.session import Failure, Handling, Limits, Session, Watcher
from tschema.errors import ServerError, TschemaError
from tschema.model.statement import Statement
from tschema.syntax.lexer import has_word

#: What dumps and migrations commonly set.
_SETTINGS = (
    "autocommit", "foreign_key_checks", "unique_checks", "sql_mode", "time_zone", "lock_wait_timeout",
    "character_set_client", "character_set_results", "collation_connection", "default_storage_engine",
)  # fmt: skip
_PLAIN_SELECT = re.compile(r"(?is)SELECT\b(?!.*(?:\bINTO\s*@|:=)).*")
_LONGEST_WAIT = 31_536_000
_OTHER_ENGINES = """
    SELECT 1 FROM information_schema.tables
    WHERE table_schema = DATABASE() AND table_type = 'BASE TABLE' AND engine <> 'InnoDB' LIMIT 1"""


class MysqlSession(Session):
    connection: MysqlConnection
    dialect = "mysql"
    handlings: ClassVar[dict[Handling, str]] = {
        # A user variable that a SELECT fills, and a prepared statement, belong to the connection too.
        "setting": r"SET (?!PASSWORD |DEFAULT ROLE )|USE |SELECT |PREPARE |(?:DEALLOCATE|DROP) PREPARE ",
        "scoped": r"(?:CREATE|DROP) TEMPORARY TABLE ",
        "begin": r"BEGIN |START TRANSACTION ",
        "commit": r"COMMIT ",
        "rollback": r"ROLLBACK (?!(?:WORK )?TO )",
        "hold": r"LOCK TABLES? ",
        "release": r"UNLOCK TABLES? ",
        "transactional": r"(?:INSERT|UPDATE|DELETE|REPLACE|WITH|SAVEPOINT|RELEASE|ROLLBACK) ",
    }
    default_handling = "alone"
    failures: ClassVar[dict[Failure, tuple[str, ...]]] = {
        "lock_timeout": ("1205", "1213"),
        "clash": ("1050", "1051", "1054", "1060", "1061", "1068", "1091", "1146", "1304", "1359", "1826", "3822"),
        "uncertain": ("-1", "1053", "1927", "2006", "2013", "2055", "4031"),
    }

    def __init__(self, records: Records, limits: Limits) -> None:
        super().__init__(records, limits)
        # A proxy greets its clients with numbers of its own, which on the server are other connections'.
        ((self._id,),) = self.connection.query("SELECT CONNECTION_ID()")
        self._saved: dict[str, object] = {}
        self._all_innodb: bool | None = None
        # Not every look-alike has these variables.
        with suppress(ServerError):
            wait = min(math.ceil(limits.lock_timeout) or _LONGEST_WAIT, _LONGEST_WAIT)
            self.connection.query(f"SET SESSION lock_wait_timeout = {wait}, innodb_lock_wait_timeout = {wait}")

    @property
    def in_transaction(self) -> bool:
        return bool(self.connection.driver.in_transaction)

    def handling(self, sql: str) -> Handling:
        handling = super().handling(sql)
        if handling == "setting" and _PLAIN_SELECT.fullmatch(sql):
            handling = "transactional"  # A function that it calls may write.
        if handling != "transactional":
            return handling
        if self._all_innodb is None:
            self._all_innodb = not self.connection.query(_OTHER_ENGINES)
        # No other engine can roll a change back.
        return "transactional" if self._all_innodb else "alone"

    def needs_company(self, sql: str) -> bool:
        reads_rows = self.handling(sql) == "setting" and has_word(sql, "select")
        return reads_rows or has_word(sql, "last_insert_id") or super().needs_company(sql)

    def run(self, statement: Statement) -> None:
        handling = super().handling(statement.sql)
        if handling == "setting" and not self._saved:
            (values,) = self.connection.query("SELECT " + ", ".join(f"@@SESSION.{name}" for name in _SETTINGS))
            self._saved = dict(zip(_SETTINGS, values, strict=True))
        elif handling == "alone":
            self._all_innodb = None
        try:
            if count := self.connection.execute(statement.sql):
                self.connection.read_warnings(count)
        except KeyboardInterrupt:
            # The server would carry on, and the connection is in the middle of an exchange: end both.
            with suppress(TschemaError), connect(self.connection.target) as other:
                other.query(f"KILL {self._id}")
            self.connection.driver.shutdown()
            raise

    def roll_back(self) -> None:
        with suppress(ServerError):
            self.connection.query("ROLLBACK")
            self.connection.query("UNLOCK TABLES")

    def forget_settings(self) -> None:
        if saved := self._saved:
            self._saved = {}
            assignments = ", ".join(f"{name} = %s" for name in saved)
            self.connection.query(f"SET SESSION {assignments}", list(saved.values()))
            self.connection.query(f"USE {quote(self.connection.target.database)}")

    def drop_tables(self, functions: Collection[str]) -> None:
        relations = self.connection.query("SHOW FULL TABLES")
        for word, kind in (("VIEW", "VIEW"), ("TABLE", "BASE TABLE")):
            if names := [quote(name) for name, its_kind in relations if its_kind == kind]:
                self.run(Statement(f"DROP {word} {', '.join(names)}"))
        rows = self.connection.query(
            "SELECT routine_type, routine_name FROM information_schema.routines WHERE routine_schema = DATABASE()"
        )
        for kind, name in rows:
            if name.lower() in functions:
                self.run(Statement(f"DROP {kind} {quote(name)}"))

    def check_rights(self, statements: Sequence[Statement], tables: Collection[str]) -> None:
        from tschema.backends.mysql.rights import check_rights

        check_rights(self.connection, statements)

    def settings_needed(self, statements: Sequence[Statement], done: set[int]) -> set[int]:
        if not done:
            return set()
        from tschema.backends.mysql.resuming import settings_needed

        settings = {number for number in done if self.handling(statements[number].sql) == "setting"}
        return settings_needed(statements, done, settings)

    def advice(self, error: ServerError, sql: str) -> str:
        from tschema.backends.mysql.activity import blockers

        if self.failure(error) == "lock_timeout":
            return blockers(self.connection, sql)
        with suppress(ServerError):
            ((mode,),) = self.connection.query("SELECT @@SESSION.sql_mode")
            return f"The session's sql_mode is '{mode}'."
        return ""

    def watch(self) -> Watcher:
        from tschema.backends.mysql.activity import Activity

        return Activity(self.connection.target, self._id)


make_session = MysqlSession
