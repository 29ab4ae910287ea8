"""Replays MySQL's statements on the model."""

from dataclasses import replace
from typing import TYPE_CHECKING, cast

from tschema.backends.base.parser import NotUnderstood
from tschema.backends.mysql.parser import privileges, programs, tables
from tschema.backends.mysql.parser.alter import alter_table
from tschema.backends.mysql.parser.clauses import Clause, read_clauses, read_hints
from tschema.backends.mysql.parser.dynamic import DynamicSql
from tschema.backends.mysql.parser.keys import read_index, read_using
from tschema.backends.mysql.parser.options import stated_collation
from tschema.backends.mysql.parser.respelling import RESPELLED, plain, without_later_code
from tschema.backends.mysql.parser.state import MysqlState
from tschema.backends.mysql.parser.variables import UNKNOWN
from tschema.backends.mysql.routines import Routines
from tschema.errors import FileError
from tschema.model.action import Action, Flag
from tschema.model.refusal import exists
from tschema.model.schema import CONNECTED
from tschema.model.statement import Statement
from tschema.syntax.clauses import read_guard, read_name
from tschema.syntax.cursor import Cursor
from tschema.syntax.rows import ROW_VERBS
from tschema.syntax.splitter import split

if TYPE_CHECKING:
    from tschema.backends.base.tracing import Trace
    from tschema.backends.mysql.blocks.follow import Follower

_ROUTINES = ("FUNCTION", "PROCEDURE", "EVENT")
_SERVER_OBJECTS = (
    "USER", "ROLE", "TABLESPACE", "UNDO TABLESPACE", "LOGFILE GROUP", "SERVER", "RESOURCE GROUP", "INSTANCE",
    "SPATIAL REFERENCE SYSTEM", "AGGREGATE FUNCTION", "PREPARE",
)  # fmt: skip
_NO_BEARING = (
    "SELECT", "TABLE", "VALUES", "(", "DO", "SHOW", "EXPLAIN", "DESCRIBE", "DESC",
    "LOCK", "UNLOCK", "FLUSH", "SAVEPOINT", "RELEASE", "DEALLOCATE", "INSTALL", "UNINSTALL", "CHANGE",
    "START", "STOP", "RESET", "PURGE", "KILL", "HANDLER", "CACHE", "LOAD INDEX", "XA", "BINLOG", "SIGNAL", "HELP",
)  # fmt: skip
_MAINTENANCE = ("OPTIMIZE", "ANALYZE", "REPAIR", "CHECK", "CHECKSUM")
_ON_OBJECTS = ("CREATE", "ALTER", "DROP", "RENAME", "TRUNCATE", "WITH", "LOAD", *ROW_VERBS)


class MysqlParser(MysqlState):
    """Applies MySQL's statements to a schema, and gives the actions of each."""

    def start_session(self) -> None:
        super().start_session()
        self._dynamic = DynamicSql(self)
        self._follower: Follower | None = None
        #: The other database that a USE has moved a run to.
        self._elsewhere: str | None = None

    def apply(self, statement: Statement) -> list[Action]:
        self._dynamic.ran = None
        return [action for part in _batch(statement) for action in super(MysqlParser, self).apply(part)]

    def follow_code(self, statement: Statement, actions: list[Action]) -> "Trace | None":
        is_opaque = any(action.verb == "opaque" for action in actions)
        is_bare = all(action.table is None and action.kind is None for action in actions)
        if not (is_bare and (is_opaque or "@" in statement.sql or statement.sql[:7].upper() == "PREPARE")):
            if self._follower and ":=" in statement.sql and actions[0].kind == "table":
                self._follower.forget()
            return None
        from tschema.backends.mysql.blocks.follow import Follower

        self._follower = self._follower or Follower(self, MysqlParser)
        return self._follower.follow(statement, is_opaque, self._dynamic.ran, len(_batch(statement)) > 1)

    def cursor_over(self, sql: str) -> Cursor:
        if sql[:6].upper() != "INSERT" and ("/*!" in sql or self.session.modes & RESPELLED):
            sql = plain(without_later_code(sql, self.session.value("version")), self.session.modes)
        return super().cursor_over(sql)

    def read(self, cursor: Cursor) -> list[Action]:
        if self._elsewhere and cursor.peek() in _ON_OBJECTS:
            raise NotUnderstood(f"it runs in another database, {self._elsewhere}")
        if cursor.accept("WITH"):
            cursor.until("SELECT", *ROW_VERBS)
        if cursor.at("SELECT"):
            self.session.note_select(cursor)
        if cursor.peek() in ROW_VERBS:
            return self.read_rows(cursor)
        if verb := cursor.accept("CREATE OR REPLACE", "CREATE", "ALTER"):
            if UNKNOWN in self.session.modes and plain(cursor.text, RESPELLED) != cursor.text:
                raise NotUnderstood("what it means depends on a sql_mode that only the server can work out")
            return self._define(cursor, verb)
        if cursor.accept("DROP"):
            return self._drop(cursor)
        if cursor.accept("RENAME TABLE", "RENAME TABLES"):
            return tables.rename_tables(self, cursor)
        if cursor.accept("SET"):
            actions = self.session.read_set(cursor)
            if self.session.value("time_zone") not in ("", "+00:00"):
                self.schema.options["time_zone"] = self.session.value("time_zone")
            return actions
        if cursor.accept("USE"):
            return [self._use(read_name(cursor))]
        if cursor.accept("TRUNCATE TABLE", "TRUNCATE"):
            name = self.read_table_name(cursor)
            return [Action("truncate", "table", name, name)]
        if cursor.accept("LOAD DATA", "LOAD XML"):
            cursor.until("TABLE")
            cursor.expect("TABLE")
            name = self.read_table_name(cursor)
            return [Action("insert", "table", name, name)]
        return self._read_command(cursor)

    def _read_command(self, cursor: Cursor) -> list[Action]:
        if cursor.accept("BEGIN", "START TRANSACTION"):
            return [Action("begin")]
        if cursor.accept("COMMIT"):
            return [Action("commit")]
        if cursor.accept("ROLLBACK"):
            return [Action("other" if "TO" in (cursor.peek(), cursor.peek(1)) else "rollback")]
        if command := cursor.accept(*_MAINTENANCE):
            cursor.accept("NO_WRITE_TO_BINLOG", "LOCAL")
            cursor.expect("TABLE", "TABLES")
            listed = cursor.until("UPDATE", "DROP").items() or cursor.fail("a table")
            return [Action("maintain", "table", self.read_table_name(item), command.lower()) for item in listed]
        if cursor.peek() in ("CALL", "PREPARE", "EXECUTE"):
            return self._dynamic.read(cursor)
        if verb := cursor.accept("GRANT", "REVOKE"):
            return [privileges.grant_or_revoke(self, cursor, verb == "GRANT")]
        if cursor.accept("RENAME USER"):
            return [privileges.rename_accounts(self, cursor)]
        if cursor.accept("IMPORT TABLE"):
            raise NotUnderstood("its tables are described in files on the server")
        if cursor.done or cursor.accept(*_NO_BEARING):
            return [Action("other")]
        return cursor.fail("a statement of MySQL's")

    def _define(self, cursor: Cursor, verb: str) -> list[Action]:
        options = programs.read_preamble(cursor)
        creates = verb != "ALTER"
        if cursor.accept("VIEW"):
            return [programs.define_view(self, cursor, verb, options)]
        if cursor.accept(*_SERVER_OBJECTS):
            return [Action("other")]
        if verb == "CREATE OR REPLACE":
            cursor.fail("VIEW, the only thing that MySQL can replace")
        if cursor.accept("TABLE"):
            if creates:
                return [tables.create_table(self, cursor)]
            name = self._read_existing_table(cursor)
            return alter_table(self, name, read_clauses(self, cursor))
        if word := cursor.accept(*_ROUTINES):
            kind = cast(programs.RoutineKind, word.lower())
            if creates:
                return [programs.create_routine(self, cursor, kind, options["preamble"])]
            return [programs.alter_routine(self, cursor, kind)]
        if cursor.accept("DATABASE", "SCHEMA"):
            return [self._create_database(cursor) if creates else self._alter_database(cursor)]
        if creates and cursor.accept("TRIGGER"):
            return [programs.create_trigger(self, cursor, options["preamble"])]
        if creates and cursor.accept("TEMPORARY TABLE"):
            read_guard(cursor, "IF NOT EXISTS")
            self.temporary_tables.add(self.read_table_name(cursor))
            return [Action("other")]
        if creates and cursor.peek() in ("INDEX", "UNIQUE", "FULLTEXT", "SPATIAL"):
            return self._create_index(cursor)
        return cursor.fail("TABLE or another kind of object")

    def _create_index(self, cursor: Cursor) -> list[Action]:
        kind = cursor.accept("UNIQUE", "FULLTEXT", "SPATIAL")
        cursor.expect("INDEX")
        if cursor.accept("IF NOT EXISTS"):
            self.reading.forbid("MySQL has no IF NOT EXISTS for an index")
        name, using = read_name(cursor), read_using(cursor)
        cursor.expect("ON")
        table = self._read_existing_table(cursor)
        key = read_index(cursor, kind, name, using, self.reading.statement.location)
        return self._alter_index(cursor, table, Clause("add", keys=[key]))

    def _alter_index(self, cursor: Cursor, table: str, clause: Clause) -> list[Action]:
        """CREATE INDEX and DROP INDEX are other spellings of ALTER TABLE."""
        hints = Clause("hint", options=read_hints(cursor))
        cursor.finish()
        actions = alter_table(self, table, [clause, hints])
        return actions[: len(clause.actions)] or actions

    def _drop(self, cursor: Cursor) -> list[Action]:
        if cursor.accept("TABLE", "TABLES"):
            return tables.drop_relations(self, cursor, "table")
        if cursor.accept("VIEW"):
            return tables.drop_relations(self, cursor, "view")
        if cursor.accept("INDEX"):
            if cursor.accept("IF EXISTS"):
                self.reading.forbid("MySQL has no IF EXISTS for an index")
            name = read_name(cursor)
            cursor.expect("ON")
            return self._alter_index(cursor, self._read_existing_table(cursor), Clause("drop_index", name))
        if cursor.accept("TRIGGER"):
            return [programs.drop_trigger(self, cursor)]
        if word := cursor.accept(*_ROUTINES):
            return [programs.drop_routine(self, cursor, cast(programs.RoutineKind, word.lower()))]
        if cursor.accept("DATABASE", "SCHEMA"):
            return [self._drop_database(cursor)]
        if cursor.accept("USER", "ROLE"):
            return [privileges.drop_accounts(self, cursor)]
        if cursor.accept("TEMPORARY TABLE", "TEMPORARY TABLES"):
            read_guard(cursor, "IF EXISTS")
            self.temporary_tables -= {self.read_table_name(item) for item in cursor.items()}
        elif not cursor.accept(*_SERVER_OBJECTS):
            cursor.fail("TABLE or another kind of object")
        return [Action("other")]

    def _use(self, database: str) -> Action:
        schema = self.schema
        is_other = schema.default_namespace not in (None, database)
        if schema.live or CONNECTED in schema.options:
            self._elsewhere = database if is_other else None
        elif is_other and schema.tables:
            raise NotUnderstood(f"it moves to a second database, {database}, whose objects are read as this one's")
        if not self._elsewhere:
            self._move_to(database)
        return Action("set", name="database", options={"value": database})

    def _create_database(self, cursor: Cursor) -> Action:
        flags = read_guard(cursor, "IF NOT EXISTS")
        name = read_name(cursor)
        collation = stated_collation(self.read_options(cursor), None, None)
        cursor.finish()
        if name in self._databases or (self.schema.live and name == self.schema.default_namespace):
            if not flags:
                self.reading.refuse(exists(name))
            return Action("create", "database", name=name, flags=flags and flags | {"no_effect"})
        self._databases[name] = collation
        return Action("create", "database", name=name, flags=flags)

    def _alter_database(self, cursor: Cursor) -> Action:
        options = self.read_options(cursor)
        name = self.schema.default_namespace if options else read_name(cursor)
        collation = stated_collation(options or self.read_options(cursor), None, None)
        cursor.finish()
        if self.schema.default_namespace in (None, name):
            self._inherit(collation)
        if name in self._databases and collation:
            self._databases[name] = collation
        return Action("alter", "database", name=name)

    def _drop_database(self, cursor: Cursor) -> Action:
        flags: frozenset[Flag] = read_guard(cursor, "IF EXISTS")
        name = read_name(cursor)
        cursor.finish()
        self._databases.pop(name, None)
        if name == self.schema.default_namespace:
            for objects in (self.schema.tables, self.schema.views, self.schema.functions):
                objects.clear()
            self.routines = Routines(self.schema)
        return Action("drop", "database", name=name, flags=flags)


def _batch(statement: Statement) -> list[Statement]:
    """Under a DELIMITER of its own, the client sends several statements as one, and the server runs them in turn."""
    if ";" not in statement.sql:
        return [statement]
    try:
        parts = list(split(statement.sql, "mysql", statement.file))
    except FileError:
        return [statement]
    if len(parts) == 1:
        return [replace(statement, sql=parts[0].sql)]
    return [replace(part, line=statement.line + part.line - 1) for part in parts] or [statement]
