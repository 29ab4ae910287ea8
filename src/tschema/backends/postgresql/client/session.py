"""Running statements on PostgreSQL, directly or through a transaction pooler."""

import re
from collections.abc import Collection, Iterator, Sequence
from contextlib import AbstractContextManager, contextmanager, suppress
from itertools import islice
from typing import ClassVar, Literal

from tschema.backends.base.client.carrying import Use
from tschema.backends.base.client.session import (
    GRACE_SECONDS,
    CannotResetError,
    Failure,
    Handling,
    Holder,
    Limits,
    MovableLock,
    Need,
    Session,
    Watcher,
)
from tschema.backends.postgresql.client.connect import PostgresqlConnection, connect
from tschema.backends.postgresql.client.encoding import check_encoding
from tschema.backends.postgresql.client.pool import RESET, Pool
from tschema.backends.postgresql.client.records import PostgresqlRecords
from tschema.backends.postgresql.client.rights import missing_rights, takes_a_role
from tschema.backends.postgresql.client.settings import calls
from tschema.backends.postgresql.client.timeouts import Timeouts, milliseconds
from tschema.backends.postgresql.client.transactions import commits, refuses_transaction
from tschema.errors import FileError, ServerError, TschemaError
from tschema.model.statement import Statement
from tschema.syntax.lexer import has_backslash_quote, has_word, opening_words, tokenize
from tschema.syntax.transactions import transaction_step

_LOCK_NOT_AVAILABLE = "55P03"
_REFUSES_TO_WAIT = re.compile(r"(?i)\b(?:nowait|lock_timeout|lock_not_available|55P03)\b")
_READS_A_SEQUENCE = re.compile(r"(?i)\b(?:currval|lastval)\s*\(")
_PLAIN_DDL = re.compile(r"(?:CREATE|ALTER|DROP) (?:TABLE|(?:UNIQUE )?INDEX) |COMMENT ")
_BEYOND_PLAIN_DDL = re.compile(r"(?i)\b(?:select|execute|set_config)\b")
_BEYOND_RESET = re.compile(
    r"(?i)^LOAD\b|\bALTER\s+(?:DATABASE|ROLE|USER)\b[^;]*\b(?:RE)?SET\b|\b(?:setseed|dblink_connect|SET\s+seed)\b"
    r"|advisory_lock|(?:\bSET\s+(?:LOCAL\s+|SESSION\s+)?|\bset_config\s*\(\s*')\"?\w+\"?\."
)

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
            r"|SELECT .*\bINTO TEMP(?:ORARY)? |SELECT (?:PG_CATALOG \. )?SET_CONFIG \( \S+ , \S+ , TRUE "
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
        "lock_timeout": (_LOCK_NOT_AVAILABLE, "40P01"),
        # Cannot run in a transaction; commits inside; uses an enum label too new; has trigger events pending.
        "needs_autocommit": ("25001", "2D000", "55P04", "55006"),
        "clash": ("42P07", "42701", "42710", "42723", "42P06", "42P16", "42P01", "42703", "42704", "42883"),
        "uncertain": ("", "57P01", "57P02", "08006", "08P01", "25P03"),
    }

    def __init__(self, records: PostgresqlRecords, limits: Limits) -> None:
        super().__init__(records, limits)
        self.application_name = ""
        self._timeouts = Timeouts(self.connection, limits)
        #: The statements that this transaction has prepared, which a rollback would keep.
        self._prepared: list[str] = []
        self._set_up()

    def _set_up(self) -> None:
        #: What the statements since the last reset may have left on the connection.
        self._left: set[Literal["nothing lasting", "what RESET undoes", "anything"]] = set()
        ((pid,),) = self.connection.query("SELECT pg_catalog.pg_backend_pid()")
        # A pooler gives its clients process ids of its own making.
        self._pool = Pool(self.connection) if pid != self.connection.driver.info.backend_pid else None
        self._timeouts.read_server(self.pooled)
        self._timeouts.apply()
        self._name_again()

    @property
    def user(self) -> str:
        return self.connection.driver.info.user

    @property
    def pooled(self) -> bool:
        return self._pool is not None

    @property
    def in_transaction(self) -> bool:
        return self.connection.in_transaction

    @contextmanager
    def attended(self) -> Iterator[None]:
        def beat() -> None:
            if self.in_transaction or not self.pooled:
                self.connection.beat()

        self._timeouts.has_heartbeat = True
        self._timeouts.apply()
        with self.connection.turns.heartbeat(beat):
            yield

    def short_waits(self) -> AbstractContextManager[None]:
        return self._timeouts.short_waits()

    def was_cut_short(self, error: ServerError) -> float:
        return self._timeouts.short_wait if self._timeouts.is_wait_short and error.code == _LOCK_NOT_AVAILABLE else 0

    @classmethod
    def needs_transaction(cls, sql: str) -> bool:
        return bool(_READS_A_SEQUENCE.search(sql) or re.match(cls.handlings["scoped"], opening_words(sql, cls.dialect)))

    def make_way(self, sql: str) -> None:
        """Autovacuum yields only to a wait of deadlock_timeout. One for this weak lock holds no writer up."""
        from tschema.backends.postgresql.client.activity import vacuumed

        with suppress(ServerError):
            for table in vacuumed(self.connection, sql):
                with self.transaction():
                    patience = f"SET LOCAL lock_timeout = {milliseconds(4 * self._timeouts.short_wait)}"
                    self.connection.query(f"{patience}; LOCK TABLE ONLY {table} IN SHARE UPDATE EXCLUSIVE MODE")

    def refuses_transaction(self, statements: Sequence[Statement]) -> bool:
        return refuses_transaction(self.connection, statements)

    def releases_lock(self, sql: str) -> bool:
        words = opening_words(sql, self.dialect)
        return words == "DISCARD ALL " or (not words.startswith("CREATE ") and calls(sql, "pg_advisory_unlock_all"))

    def check_ahead(self, statements: Sequence[Statement], done: Collection[int]) -> None:
        check_encoding(statements, done)
        if not self._pool:
            return
        settings: list[int] = []
        uses: Sequence[Sequence[Use]] = ()
        for number, statement in enumerate(statements):
            handling = self.handling(statement.sql)
            if handling == "setting":
                settings.append(number)
            elif number in done:
                continue
            elif opening_words(statement.sql, self.dialect).startswith("LOAD "):
                problem = "a library would stay loaded in the pool: connect to the server directly"
                raise FileError(problem, statement.file, statement.line)
            elif handling == "alone" or commits(self.connection, statements, number):
                uses = uses or (self.uses(statements) if settings else ())
                lasting = [statements[each].sql for each in settings if uses[each][0].is_setting]
                try:
                    self._pool.check_outside_transaction(statement.sql, lasting)
                except ServerError as error:
                    raise FileError(str(error), statement.file, statement.line) from None

    def run(self, statement: Statement) -> None:
        sql, handling = statement.sql, self.handling(statement.sql)
        words = opening_words(sql, self.dialect)
        is_plain_ddl = bool(_PLAIN_DDL.match(words)) and not _BEYOND_PLAIN_DDL.search(sql)
        self._check_strings(sql)
        self._note_traces(sql, words, is_plain_ddl)
        if self._pool and not self.in_transaction and handling != "begin":
            if handling == "setting":
                self._pool.settings.append(sql)
                self._keep_timeouts(sql, words)
                return
            self._pool.check_outside_transaction(sql, self._pool.settings)
        if self._pool and handling in ("commit", "rollback"):
            self._pool.leave(keeping=handling == "commit")
        try:
            if statement.data is not None:
                self.connection.copy(sql, statement.data)
            elif handling == "alone" and has_word(sql, "concurrently") and not self.pooled:
                with self._timeouts.long_wait():
                    self.connection.query(sql)
            else:
                may_run_code = not is_plain_ddl and handling not in ("begin", "commit", "rollback", "alone")
                self.connection.query("\n;".join([sql, *self._timeouts.sent_with(sql, may_run_code)]))
        except ServerError:
            # Only the server's own wait was shortened.
            self._timeouts.is_wait_short &= not _REFUSES_TO_WAIT.search(sql)
            raise
        if handling in ("begin", "commit", "rollback"):
            self._prepared, self._timeouts.is_wait_short = [], False
            if self.in_transaction and (opening := self._opening()):
                self.connection.query("\n;".join(opening))
        elif words.startswith("PREPARE ") and handling == "scoped":
            self._prepared.append(list(islice(tokenize(sql, self.dialect), 2))[1].text)
        elif self._pool and handling == "setting":
            self._pool.settings.append(sql)
        elif self._pool:
            self._pool.follow(*transaction_step(sql, self.dialect))
        self.may_have_unlocked |= words.startswith(("DO ", "CALL ", "SELECT ", "EXECUTE "))
        self._keep_timeouts(sql, words)

    def _check_strings(self, sql: str) -> None:
        status = self.connection.driver.info.parameter_status
        if has_backslash_quote(sql, self.dialect) and status("standard_conforming_strings") == "off":
            raise ServerError(
                "with standard_conforming_strings off, a backslash before a quote does not end the string, and "
                "tschema does not read files that way. Write the string as E'...'",
                "unsent",
            )

    def _note_traces(self, sql: str, words: str, is_plain_ddl: bool) -> None:
        if is_plain_ddl:
            self._left.add("nothing lasting")
        else:
            self._left.add("anything" if _BEYOND_RESET.search(sql) else "what RESET undoes")
            # Not before other settings, since SET TRANSACTION must come before any query.
            if takes_a_role(sql) or words.startswith(("DO ", "CALL ", "SELECT ")):
                self.records.keep_role()
        if self._pool and self.in_transaction:
            self._pool.is_used = True

    def _keep_timeouts(self, sql: str, words: str) -> None:
        if self._timeouts.follow(sql, words):
            self._name_again()

    def _begin(self) -> None:
        self._prepared = []
        self.connection.query("\n;".join(["BEGIN", *self._opening()]))

    def _opening(self) -> list[str]:
        """What each transaction starts with."""
        restored = [*self._timeouts.for_pooled_transaction(), *self._pool.enter()] if self._pool else []
        return [*restored, *self._timeouts.for_transaction()]

    def _commit(self) -> None:
        if self._pool:
            self._pool.leave(keeping=True)
        super()._commit()
        self._prepared, self._timeouts.is_wait_short = [], False

    def _roll_back(self) -> None:
        prepared, self._prepared = self._prepared, []
        if self._pool and self.in_transaction:
            # This gets out of a failed transaction, and keeps the pooled connection.
            self.connection.query("ROLLBACK AND CHAIN")
            self._pool.leave(keeping=False)
        super()._roll_back()
        for name in () if self.pooled else prepared:
            with suppress(ServerError):
                self.connection.query(f"DEALLOCATE {name}")

    def interrupt(self) -> None:
        self.connection.cancel()

    def stop(self) -> bool:
        """The driver has cancelled the statement, or has closed the connection for want of an answer."""
        with suppress(ServerError), self.connection.deadline(GRACE_SECONDS):
            self._roll_back()
            self.connection.beat()
            return True
        return False

    def reset(self, lock: MovableLock) -> None:
        """A new connection takes over after any but plain DDL: RESET misses custom settings and new defaults."""
        left, self._left = self._left, set()
        self._timeouts.file_sets_lock_timeout = False
        self.records.own_identity = None
        if self._pool:
            self._pool.settings.clear()
        elif left:
            self.connection.query(f"{RESET}; DEALLOCATE ALL")
            try:
                if left != {"nothing lasting"}:
                    self._reconnect(lock)
            except CannotResetError:
                if "anything" in left:
                    self._left = left
                    raise
            self._timeouts.apply()
            self._name_again()

    def prepare_record(self, lock: MovableLock) -> None:
        if self.connection.driver.info.parameter_status("client_encoding") != "UTF8":
            self.connection.query("SET client_encoding = 'UTF8'")
        if not self.in_transaction and self._left - {"nothing lasting"}:
            if self._pool:
                self._pool.settings[:] = filter(takes_a_role, self._pool.settings)
            else:
                self.connection.query("RESET default_transaction_read_only")

    def _reconnect(self, lock: MovableLock) -> None:
        try:
            other = connect(self.connection.target)
        except TschemaError as error:
            raise CannotResetError(error) from None
        with other:
            if not lock.hand_over(other):
                raise CannotResetError("it cannot wait for the migration lock on the same server")
            self.connection.trade_places(other)
            # The server ends a session some time after its client has left.
            with suppress(ServerError):
                other.query("SELECT pg_catalog.pg_advisory_unlock_all()")
        self._set_up()

    def name_application(self, name: str) -> None:
        """Poolers keep this setting for each client, so it is safe behind one."""
        self.application_name = name
        self.connection.query("SET application_name = %s", [name])

    def _name_again(self) -> None:
        """After a reset, or on a new connection."""
        if self.application_name:
            self.name_application(self.application_name)

    def drop_tables(self, functions: Collection[str]) -> None:
        """Without CASCADE, so that whatever depends on them from another schema stops it."""
        relations = self.connection.query(_RELATIONS, [self.records.schema])
        with self.transaction():
            for word, kinds in (("MATERIALIZED VIEW", "m"), ("VIEW", "v"), ("TABLE", "rp")):
                if names := [name for kind, name in relations if kind in kinds]:
                    self.connection.query(f"DROP {word} {', '.join(names)}")
            for (signature,) in self.connection.query(_FUNCTIONS, [self.records.schema, [*functions, ""]]):
                self.connection.query(f"DROP ROUTINE {signature}")

    def missing_rights(self, statements: Sequence[Statement], needs: Collection[Need]) -> Iterator[str]:
        return missing_rights(self, self.records.schema, statements, needs)

    def holders(self, tables: Collection[str]) -> list[Holder]:
        from tschema.backends.postgresql.client.activity import holders

        return holders(self.connection, self.records.schema, tables)

    def check_outcome(self, statements: Sequence[Statement]) -> None:
        """IF NOT EXISTS skips what an interrupted concurrent build left."""
        builds = " ".join(s.sql for s in statements if s.sql[:6].upper() == "CREATE" and has_word(s.sql, "index"))
        if not has_word(builds, "exists"):
            return
        if broken := [quoted for name, quoted in self.connection.query(_INVALID_INDEXES) if has_word(builds, name)]:
            raise TschemaError(
                f"an earlier build left the index {broken[0]} invalid. Run this, then the same command again:\n"
                + "\n".join(f"DROP INDEX CONCURRENTLY {name};" for name in broken)
            )

    def uses(self, statements: Sequence[Statement]) -> Sequence[Sequence[Use]]:
        from tschema.backends.postgresql.client.resuming import PostgresqlUses

        return PostgresqlUses(self.connection, self.pooled).read(statements)

    def advice(self, error: ServerError, sql: str) -> str:
        from tschema.backends.postgresql.client.activity import blockers

        if self.failure(error) == "lock_timeout":
            with suppress(ServerError):
                return blockers(self.connection, sql)
        if "no default operator class" in str(error) and '"gin"' in str(error):
            return (
                "A GIN index on such a column needs an extension. An administrator can run: CREATE EXTENSION btree_gin;"
            )
        return ""

    def watch(self) -> Watcher:
        from tschema.backends.postgresql.client.activity import Activity

        return Activity(self.connection.target, self.application_name)
