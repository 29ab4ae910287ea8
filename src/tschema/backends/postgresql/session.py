"""Running statements on PostgreSQL, directly or through a transaction pooler."""

from collections.abc import Collection, Iterator, Sequence
from contextlib import contextmanager, suppress
from typing import ClassVar

import psycopg

from tschema.backends.postgresql.connect import PostgresqlConnection, quote, server_error
from tschema.backends.postgresql.records import PostgresqlRecords
from tschema.backends.postgresql.rights import check_rights, takes_a_role
from tschema.backends.session import Failure, Handling, Limits, Session, Watcher
from tschema.errors import ServerError, TschemaError
from tschema.model.statement import Statement
from tschema.syntax.lexer import has_word

_INVALID_INDEXES = """
    SELECT c.relname, c.oid::pg_catalog.regclass::text
    FROM pg_catalog.pg_index i JOIN pg_catalog.pg_class c ON c.oid = i.indexrelid
    WHERE NOT i.indisvalid AND c.relkind = 'i' AND pg_catalog.pg_table_is_visible(c.oid)"""

_RELATIONS = """
    SELECT c.relkind, c.oid::pg_catalog.regclass::text
    FROM pg_catalog.pg_class c JOIN pg_catalog.pg_namespace n ON n.oid = c.relnamespace
    WHERE n.nspname = %s AND c.relkind IN ('r', 'p', 'v', 'm') AND NOT EXISTS (
        SELECT 1 FROM pg_catalog.pg_depend d
        WHERE d.classid = 'pg_catalog.pg_class'::regclass AND d.objid = c.oid AND d.deptype = 'e')"""

_FUNCTIONS = """
    SELECT p.oid::pg_catalog.regprocedure::text
    FROM pg_catalog.pg_proc p JOIN pg_catalog.pg_namespace n ON n.oid = p.pronamespace
    WHERE n.nspname = %s AND p.proname = ANY (%s)"""


class PostgresqlSession(Session):
    connection: PostgresqlConnection
    records: PostgresqlRecords
    dialect = "postgresql"
    handlings: ClassVar[dict[Handling, str]] = {
        "scoped": (
            r"SET (?:LOCAL|CONSTRAINTS|TRANSACTION) |LOCK |SAVEPOINT |DECLARE |PREPARE (?!TRANSACTION )"
            r"|CREATE (?:OR REPLACE |GLOBAL |LOCAL )?(?:TEMP |TEMPORARY |\w+ PG_TEMP \. )"
            r"|SELECT .*\bINTO TEMP(?:ORARY)? "
        ),
        "setting": r"SET |RESET |SELECT (?:PG_CATALOG \. )?SET_CONFIG \( ",
        "begin": r"BEGIN |START TRANSACTION ",
        "commit": r"(?:COMMIT|END) ",
        "rollback": r"(?:ROLLBACK|ABORT) (?!(?:WORK |TRANSACTION )?TO )",
        "alone": (
            r"(?:CREATE (?:UNIQUE )?|DROP )INDEX CONCURRENTLY |REINDEX .*\b(?:CONCURRENTLY|SCHEMA|DATABASE|SYSTEM) "
            r"|VACUUM |(?:CREATE|DROP) (?:DATABASE|TABLESPACE) |ALTER SYSTEM "
        ),
    }
    failures: ClassVar[dict[Failure, tuple[str, ...]]] = {
        # A deadlock with the application's own traffic is as worth another try as a timeout.
        "lock_timeout": ("55P03", "40P01"),
        # Cannot run in a transaction; commits inside; uses an enum label too new; has trigger events pending.
        "needs_autocommit": ("25001", "2D000", "55P04", "55006"),
        "clash": ("42P07", "42701", "42710", "42723", "42P06", "42P16", "42P01", "42703", "42704", "42883"),
        "uncertain": ("", "57P01", "57P02", "08006", "08P01"),
    }

    def __init__(self, records: PostgresqlRecords, limits: Limits) -> None:
        super().__init__(records, limits)
        ((pid, names),) = self.connection.query(
            "SELECT pg_catalog.pg_backend_pid(), pg_catalog.array_agg(name) FROM pg_catalog.pg_settings "
            "WHERE name IN ('statement_timeout', 'transaction_timeout') AND source <> 'client'"
        )
        #: A pooler gives its clients process ids of its own making. Behind one, nothing may outlast a transaction.
        self.pooled = pid != self.connection.driver.info.backend_pid
        self.application_name = ""
        timeouts = dict.fromkeys(names or (), 0.0) | {"lock_timeout": limits.lock_timeout}
        if limits.statement_timeout is not None:
            timeouts["statement_timeout"] = limits.statement_timeout
        self._timeouts = [f"{name} = {_milliseconds(seconds)}" for name, seconds in timeouts.items()]
        #: Behind a pooler, the file's own settings: each transaction makes them anew.
        self._settings: list[str] = []
        self._set_timeouts()

    @property
    def in_transaction(self) -> bool:
        return self.connection.in_transaction

    def run(self, statement: Statement) -> None:
        handling = self.handling(statement.sql)
        if takes_a_role(statement.sql):
            self.records.keep_role()
        if statement.data is not None:
            self._copy(statement.sql, statement.data)
        elif self.pooled:
            self._run_pooled(statement.sql, handling)
        elif handling == "alone" and has_word(statement.sql, "concurrently"):
            self._run_patiently(statement.sql)
        else:
            self.connection.query(statement.sql)

    @contextmanager
    def transaction(self) -> Iterator[None]:
        with super().transaction():
            self._enter_pooled()
            yield
            self._leave_pooled()

    def forget_settings(self) -> None:
        self._settings = []
        if not self.pooled:
            self._reset()
            self._set_timeouts()

    def name_application(self, name: str) -> None:
        """Poolers keep this setting for each client, so it is safe behind one."""
        self.application_name = name
        self.connection.query("SET application_name = %s", [name])

    def drop_tables(self, functions: Collection[str]) -> None:
        """Without CASCADE, so that whatever depends on them from another schema stops it."""
        relations = self.connection.query(_RELATIONS, [self.records.schema])
        with self.transaction():
            for word, kinds in (("MATERIALIZED VIEW", "m"), ("VIEW", "v"), ("TABLE", "rp")):
                if names := [name for kind, name in relations if kind in kinds]:
                    self.connection.query(f"DROP {word} {', '.join(names)}")
            for (signature,) in self.connection.query(_FUNCTIONS, [self.records.schema, [*functions, ""]]):
                self.connection.query(f"DROP ROUTINE {signature}")

    def check_rights(self, statements: Sequence[Statement], tables: Collection[str]) -> None:
        check_rights(self, statements, tables)

    def check_outcome(self, statements: Sequence[Statement]) -> None:
        """IF NOT EXISTS passes over what an interrupted concurrent build left."""
        builds = " ".join(s.sql for s in statements if s.sql[:6].upper() == "CREATE" and has_word(s.sql, "index"))
        if not has_word(builds, "exists"):
            return
        if broken := [quoted for name, quoted in self.connection.query(_INVALID_INDEXES) if has_word(builds, name)]:
            raise TschemaError(
                f"an earlier build left the index {broken[0]} invalid. Run this, then the same command again:\n"
                + "\n".join(f"DROP INDEX CONCURRENTLY {name};" for name in broken)
            )

    def advice(self, error: ServerError, sql: str) -> str:
        from tschema.backends.postgresql.activity import blockers

        if self.failure(error) == "lock_timeout":
            with suppress(ServerError):
                return blockers(self.connection, sql)
        if "no default operator class" in str(error) and '"gin"' in str(error):
            return (
                "A GIN index on such a column needs an extension. An administrator can run: CREATE EXTENSION btree_gin;"
            )
        return ""

    def watch(self) -> Watcher:
        from tschema.backends.postgresql.activity import Activity

        return Activity(self.connection.target, self.application_name)

    def _copy(self, sql: str, data: str) -> None:
        try:
            with self.connection.driver.cursor().copy(sql) as copy:
                copy.write(data)
        except psycopg.Error as error:
            raise server_error(error) from None

    def _run_patiently(self, sql: str) -> None:
        """A concurrent build waits for every older transaction, but holds nobody up meanwhile."""
        ((before,),) = self.connection.query("SHOW lock_timeout")
        self.connection.query(f"SET lock_timeout = {_milliseconds(self.limits.wait_timeout)}")
        try:
            self.connection.query(sql)
        finally:
            with suppress(ServerError):
                self.connection.query("SET lock_timeout = %s", [before])

    def _run_pooled(self, sql: str, handling: Handling) -> None:
        if handling == "setting":
            self._settings.append(sql)
            if not self.in_transaction:
                return
        elif handling == "commit":
            self._leave_pooled()
        elif handling == "alone" and any(has_word(setting, "search_path") for setting in self._settings):
            raise ServerError(
                "this statement runs outside a transaction, where a pooler cannot keep the file's search_path: "
                "connect to the server directly",
                "pooler",
            )
        self.connection.query(sql)
        if handling == "begin":
            self._enter_pooled()

    def _enter_pooled(self) -> None:
        if self.pooled:
            self.connection.query("\n;".join([*(f"SET LOCAL {text}" for text in self._timeouts), *self._settings]))

    def _leave_pooled(self) -> None:
        if self._settings:
            self._reset()

    def _reset(self) -> None:
        # RESET ALL leaves both of these alone.
        user = "RESET SESSION AUTHORIZATION; " if self.records.own_identity else ""
        self.connection.query(f"{user}RESET ROLE; RESET ALL")
        self.name_application(self.application_name)

    def _set_timeouts(self) -> None:
        if not self.pooled:
            self.connection.query("; ".join(f"SET {text}" for text in self._timeouts))


def drop_invalid_index(table: str, name: str, namespaces: Collection[str]) -> str:
    """An index lies in its table's schema."""
    namespace = table.partition(".")[0]
    if "." in table and namespace in namespaces:
        return f"DROP INDEX CONCURRENTLY IF EXISTS {quote(namespace)}.{quote(name.removeprefix(namespace + '.'))}"
    return f"DROP INDEX CONCURRENTLY IF EXISTS {quote(name)}"


def _milliseconds(seconds: float) -> int:
    return min(max(round(seconds * 1000), 1), 2**31 - 1) if seconds else 0


make_session = PostgresqlSession
