"""What MySQL's parser knows between statements: its variables, and which table holds each object."""

import re
from collections import defaultdict
from dataclasses import replace
from decimal import Decimal

from tschema.backends.base.grammar_parser import GrammarParser
from tschema.backends.mysql.charsets import SERVER_DEFAULT
from tschema.backends.mysql.parser.columns import (
    ColumnDefinition,
    Default,
    heeds_inline_references,
    inline_reference,
    read_column,
)
from tschema.backends.mysql.parser.keys import Key
from tschema.backends.mysql.parser.options import read_options
from tschema.backends.mysql.parser.variables import Variables
from tschema.backends.mysql.routines import Routines
from tschema.model.kinds import Kind
from tschema.model.schema import Schema, View
from tschema.model.table import Table
from tschema.syntax.clauses import read_qualified_name
from tschema.syntax.cursor import Cursor

_MOST_ROWS = Decimal(2**32 - 1)


class MysqlState(GrammarParser):
    dialect = "mysql"

    def __init__(self, schema: Schema) -> None:
        super().__init__(schema)
        self.routines = Routines(schema)
        #: By kind and lower-case name, the table that last was or held an object. Entries here and below can be stale.
        self._owners: dict[tuple[Kind, str], str] = {}
        self._children: dict[str, dict[str, None]] = defaultdict(dict)
        for table in schema.tables.values():
            self._register(table)

    def start_session(self) -> None:
        super().start_session()
        self.session = Variables(self.schema.options)
        #: The collation of each database that a statement created.
        self._databases: dict[str, str | None] = {}

    def dependants(self, table: str) -> list[str]:
        return list(self._children.get(table, ()))

    def table_to_change(self, name: str) -> Table:
        self.replaced.setdefault(name, self.schema.tables.get(name))
        return super().table_to_change(name)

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
        self._heed_settings(definition)
        if (key := definition.references) and heeds_inline_references(self.schema):
            definition.keys.append(Key(key))
            definition.flags.remove("inline_references")
        elif key:
            self.schema.options[inline_reference(key)] = "ignored"
        return definition

    def _heed_settings(self, definition: ColumnDefinition) -> None:
        column, type_, literal = definition.column, definition.type, definition.default.literal
        if type_.charset == "utf8mb4" and not definition.collation:
            definition.collation = self.session.value("default_collation_for_utf8mb4") or None
        is_mandatory = "explicit_null" not in definition.flags and not column.generated
        if type_.name == "timestamp" and is_mandatory and self.session.has_implicit_timestamps:
            definition.column = replace(column, nullable=False)
        is_time = type_.name in ("time", "datetime", "timestamp")
        if is_time and isinstance(literal, str) and "TIME_TRUNCATE_FRACTIONAL" in self.session.modes:
            definition.default = Default(re.sub(rf"(:\d+\.\d{{{sum(type_.sizes)}}})\d+$", r"\1", literal))

    def read_options(self, cursor: Cursor) -> dict[str, str]:
        """Reads the options of a table or a database."""
        options = read_options(cursor)
        collation = self.session.value("default_collation_for_utf8mb4")
        if options.get("charset") == "utf8mb4" and collation not in ("", SERVER_DEFAULT):
            options.setdefault("collate", collation)
        engines = self.session.value("engines").split()
        is_lacking = engines and "engine" in options and options["engine"] not in engines
        if is_lacking and "NO_ENGINE_SUBSTITUTION" not in self.session.modes:
            options["ignored_engine"] = options.pop("engine")
        if options.get("max_rows", "").isdecimal():
            options["max_rows"] = f"{min(Decimal(options['max_rows']), _MOST_ROWS):f}"
        return options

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

    def read_routine_name(self, cursor: Cursor) -> str:
        """One that is known to be in another database keeps that in its name, as a table does."""
        database, name = read_qualified_name(cursor)
        own = self.schema.default_namespace
        return f"{database}.{name}" if own and database not in (None, own) else name

    def _read_existing_table(self, cursor: Cursor) -> str:
        """A file that changes a table under another letter case is meant for a server that ignores case."""
        name = self.read_table_name(cursor)
        return name if self.schema.live or name in self.temporary_tables else self._respelled(name)

    def _respelled(self, name: str) -> str:
        table = self.owner("table", name)
        return table.name if table and not self.relation(name) else name

    def _inherit(self, collation: str | None) -> None:
        if collation:
            self.schema.options["collation"] = collation

    def _move_to(self, database: str) -> None:
        self.schema.default_namespace = database
        self._inherit(self._databases.get(database))
