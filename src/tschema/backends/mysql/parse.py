"""Replays MySQL's statements on the model."""

from collections import defaultdict
from dataclasses import replace
from typing import cast

from tschema.backends.mysql.literals import quote, string_value
from tschema.backends.mysql.replay import programs, tables
from tschema.backends.mysql.replay.alter import alter_table
from tschema.backends.mysql.replay.clauses import Clause, read_clauses, read_hints
from tschema.backends.mysql.replay.columns import (
    ColumnDefinition,
    heeds_inline_references,
    inline_reference,
    read_column,
)
from tschema.backends.mysql.replay.dynamic import DynamicSql
from tschema.backends.mysql.replay.keys import Key, read_index, read_using
from tschema.backends.mysql.replay.options import read_options, stated_collation
from tschema.backends.mysql.replay.variables import Variables
from tschema.backends.mysql.routines import Routines
from tschema.backends.parser import NotUnderstood
from tschema.backends.replaying import GrammarParser
from tschema.errors import FileError
from tschema.model.action import Action, Flag, Kind
from tschema.model.schema import Schema, View
from tschema.model.statement import Statement
from tschema.model.table import Table
from tschema.syntax.clauses import read_guard, read_name, read_qualified_name
from tschema.syntax.cursor import Cursor
from tschema.syntax.lexer import tokenize
from tschema.syntax.rows import ROW_VERBS
from tschema.syntax.splitter import split

_ROUTINES = ("FUNCTION", "PROCEDURE", "EVENT")
_SERVER_OBJECTS = (
    "USER", "ROLE", "TABLESPACE", "UNDO TABLESPACE", "LOGFILE GROUP", "SERVER", "RESOURCE GROUP", "INSTANCE",
    "SPATIAL REFERENCE SYSTEM", "AGGREGATE FUNCTION", "PREPARE",
)  # fmt: skip
_NO_BEARING = (
    "SELECT", "TABLE", "VALUES", "(", "DO", "SHOW", "EXPLAIN", "DESCRIBE", "DESC", "GRANT", "REVOKE", "RENAME USER",
    "LOCK", "UNLOCK", "FLUSH", "SAVEPOINT", "RELEASE", "DEALLOCATE", "INSTALL", "UNINSTALL", "CHANGE",
    "START", "STOP", "RESET", "PURGE", "KILL", "HANDLER", "CACHE", "LOAD INDEX", "XA", "BINLOG", "SIGNAL", "HELP",
)  # fmt: skip
_MAINTENANCE = ("OPTIMIZE", "ANALYZE", "REPAIR", "CHECK", "CHECKSUM")


class MysqlParser(GrammarParser):
    dialect = "mysql"

    def __init__(self, schema: Schema) -> None:
        super().__init__(schema)
        self.session = Variables()
        self.routines = Routines(schema)
        self._dynamic = DynamicSql(self)
        #: The collation of each database that a statement created.
        self._databases: dict[str, str | None] = {}
        #: By kind and lower-case name, the table that last was or held an object. Entries here and below can be stale.
        self._owners: dict[tuple[Kind, str], str] = {}
        self._children: dict[str, dict[str, None]] = defaultdict(dict)
        for table in schema.tables.values():
            self._register(table)

    def relation(self, name: str) -> Table | View | None:
        return self.schema.tables.get(name) or self.schema.views.get(name)

    def owner(self, kind: Kind, name: str) -> Table | None:
        """The table that may hold a trigger or a constraint, whose names are unique in the whole database."""
        return self.schema.tables.get(self._owners.get((kind, name.lower()), ""))

    def children(self, parent: str) -> list[Table]:
        """The tables that may have a foreign key to this one."""
        return [self.schema.tables[name] for name in self._children.get(parent, ()) if name in self.schema.tables]

    def store(self, relation: Table | View) -> None:
        if isinstance(relation, View):
            self.schema.views[relation.name] = relation
        else:
            self.schema.tables[relation.name] = relation
            self._register(relation)

    def _register(self, table: Table) -> None:
        self._owners["table", table.name.lower()] = table.name
        self._owners.update({("trigger", name.lower()): table.name for name in table.triggers})
        self._owners.update({("check", name.lower()): table.name for name in table.checks})
        for name, key in table.foreign_keys.items():
            self._owners["foreign_key", name.lower()] = table.name
            self._children[key.parent][table.name] = None

    def read_column(self, cursor: Cursor, alone: bool = False) -> ColumnDefinition:
        """Only a live schema tells whether the server heeds a column's REFERENCES. With none, that is noted."""
        definition = read_column(cursor, self.reading, alone)
        if (key := definition.references) and heeds_inline_references(self.schema):
            definition.keys.append(Key(key))
            definition.flags.remove("inline_references")
        elif key:
            self.schema.options[inline_reference(key)] = "ignored"
        return definition

    def read_new_table_name(self, cursor: Cursor) -> str:
        """With no USE before it, the first database that a table is created in is taken to be the schema's own."""
        if self.schema.default_namespace is None and cursor.peek(1) == ".":
            self._move_to(cursor.tokens[cursor.position].value)
        return self.read_table_name(cursor)

    def read_table_name(self, cursor: Cursor) -> str:
        database, name = read_qualified_name(cursor)
        own = self.schema.default_namespace
        if database not in (None, own) and (own or not self.relation(name)):
            return f"{database}.{name}"
        match self.schema.options.get("lower_case_table_names"):
            case "1":
                return name.lower()
            case "2":
                return self._respelled(name)
        return name

    def _read_existing_table(self, cursor: Cursor) -> str:
        """A file that changes a table under another letter case is meant for a server that ignores case."""
        name = self.read_table_name(cursor)
        return name if self.schema.live or name in self.temporary_tables else self._respelled(name)

    def _respelled(self, name: str) -> str:
        table = self.owner("table", name)
        return table.name if table and not self.relation(name) else name

    def apply(self, statement: Statement) -> list[Action]:
        return [action for part in _batch(statement) for action in super(MysqlParser, self).apply(part)]

    def cursor_over(self, sql: str) -> Cursor:
        if sql[:6].upper() != "INSERT" and ("/*!" in sql or (self.session.ansi_quotes and '"' in sql)):
            sql = _plain(sql, self.session.ansi_quotes)
        return super().cursor_over(sql)

    def read(self, cursor: Cursor) -> list[Action]:
        if cursor.accept("WITH"):
            cursor.until("SELECT", *ROW_VERBS)
        if cursor.at("SELECT"):
            self.session.note_select(cursor)
        if cursor.peek() in ROW_VERBS:
            return self.read_rows(cursor)
        if verb := cursor.accept("CREATE OR REPLACE", "CREATE", "ALTER"):
            return self._define(cursor, verb)
        if cursor.accept("DROP"):
            return self._drop(cursor)
        if cursor.accept("RENAME TABLE", "RENAME TABLES"):
            return tables.rename_tables(self, cursor)
        if cursor.accept("SET"):
            return self.session.read_set(cursor)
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
            define = programs.create_routine if creates else programs.alter_routine
            return [define(self, cursor, cast(programs.RoutineKind, word.lower()))]
        if cursor.accept("DATABASE", "SCHEMA"):
            return [self._create_database(cursor) if creates else self._alter_database(cursor)]
        if creates and cursor.accept("TRIGGER"):
            return [programs.create_trigger(self, cursor)]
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
        if cursor.accept("TEMPORARY TABLE", "TEMPORARY TABLES"):
            read_guard(cursor, "IF EXISTS")
            self.temporary_tables -= {self.read_table_name(item) for item in cursor.items()}
        elif not cursor.accept(*_SERVER_OBJECTS):
            cursor.fail("TABLE or another kind of object")
        return [Action("other")]

    def _inherit(self, collation: str | None) -> None:
        if collation:
            self.schema.options["collation"] = collation

    def _move_to(self, database: str) -> None:
        self.schema.default_namespace = database
        self._inherit(self._databases.get(database))

    def _use(self, database: str) -> Action:
        schema = self.schema
        if schema.default_namespace not in (None, database) and (schema.live or schema.tables):
            raise NotUnderstood(f"it moves to a second database, {database}, whose objects are read as this one's")
        self._move_to(database)
        return Action("set", name="database", options={"value": database})

    def _create_database(self, cursor: Cursor) -> Action:
        flags = read_guard(cursor, "IF NOT EXISTS")
        name = read_name(cursor)
        collation = stated_collation(read_options(cursor), None, None)
        cursor.finish()
        if name in self._databases or (self.schema.live and name == self.schema.default_namespace):
            if not flags:
                self.reading.refuse(f"{name} already exists")
            return Action("create", "database", name=name, flags=flags and flags | {"no_effect"})
        self._databases[name] = collation
        return Action("create", "database", name=name, flags=flags)

    def _alter_database(self, cursor: Cursor) -> Action:
        options = read_options(cursor)
        name = self.schema.default_namespace if options else read_name(cursor)
        collation = stated_collation(options or read_options(cursor), None, None)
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


def _plain(sql: str, ansi_quotes: bool) -> str:
    """The statement with blanks for the marks of `/*!50003 code */`, so that any piece of it is valid by itself.

    In the ANSI_QUOTES mode, names in double quotes get backticks.
    """
    pieces, end = [], 0
    for token in tokenize(sql, "mysql", comments=True):
        gap = sql[end : token.start]
        pieces.append("".join(character if character.isspace() else " " for character in gap))
        pieces.append(quote(string_value(token)) if ansi_quotes and token.text.startswith('"') else token.text)
        end = token.end
    return "".join(pieces)
