"""What a design rule reads: the schema, the claims made about it, and look-ups that several rules share."""

from collections import defaultdict
from collections.abc import Container, Iterator, Mapping, Sequence
from functools import cached_property

from tschema.config.settings import Config
from tschema.linter import expressions
from tschema.linter.quoting import Quoting
from tschema.linter.source_text import SourceText
from tschema.linter.suggestions import Suggestions
from tschema.model.records import is_bookkeeping
from tschema.model.schema import Schema
from tschema.model.table import Column, ForeignKey, Index, Table


class Subject:
    def __init__(
        self,
        schema: Schema,
        config: Config,
        text: SourceText | None = None,
        whole: bool = True,
        files: Sequence[str] = (),
        suggests: bool = True,
    ) -> None:
        self.schema = schema
        self.dialect = schema.dialect
        self.config = config
        self.claims = config.conventions
        self.text = text or SourceText()
        #: False for a file that builds on tables which it does not define.
        self.whole = whole
        #: The files that were read as a schema. Empty for a database, and where changes are judged.
        self.files = files
        #: The migrations that are judged against earlier ones, and so may never have run.
        self.untried: Container[str] = ()
        self.quote = Quoting(schema)
        self.suggest = Suggestions(schema, suggests)
        #: Those of the rule that is running.
        self.thresholds: Mapping[str, int] = {}
        #: The rule and the table of each finding so far.
        self.raised: set[tuple[str, str | None]] = set()
        #: What the totals count, as the report's do.
        self.counted_tables = [
            table
            for table in schema.tables.values()
            if not (is_bookkeeping(table.name) or config.ignores(table.name, None, "table"))
        ]
        #: Without virtual tables, whose design is their module's.
        self.all_tables = [table for table in self.counted_tables if not table.module]
        #: Without partitions: what is wrong with one is fixed on its parent, and is reported there once.
        self.tables = [table for table in self.all_tables if table.partition_of not in schema.tables]

    def columns(self) -> Iterator[tuple[Table, Column]]:
        return ((table, column) for table in self.tables for column in table.columns.values())

    def root(self, name: str) -> str:
        """The partitioned table at the top of a partition's family; any other table itself."""
        for _ in self.schema.tables:
            table = self.schema.tables.get(name)
            if not table or not table.partition_of or table.partition_of not in self.schema.tables:
                break
            name = table.partition_of
        return name

    @cached_property
    def partitions(self) -> Mapping[str, list[Table]]:
        found = defaultdict(list)
        for table in self.schema.tables.values():
            if table.partition_of:
                found[table.partition_of].append(table)
        return dict(found)

    @cached_property
    def foreign_keys(self) -> list[tuple[Table, ForeignKey]]:
        """Each as it was declared: the copy that a partition gets from its parent is left out."""

        def inherited(table: Table, key: ForeignKey) -> bool:
            parent = self.schema.tables.get(table.partition_of or "")
            theirs = parent.foreign_keys.values() if parent else ()
            return any((other.columns, other.parent) == (key.columns, key.parent) for other in theirs)

        return [
            (table, key)
            for table in self.all_tables
            for key in table.foreign_keys.values()
            if not inherited(table, key)
        ]

    @cached_property
    def references(self) -> Mapping[str, list[tuple[Table, ForeignKey]]]:
        """The foreign keys that point at each table, those of ignored tables included."""
        found = defaultdict(list)
        for table in self.schema.tables.values():
            for key in table.foreign_keys.values():
                found[self.root(key.parent)].append((table, key))
        return dict(found)

    def is_referenced(self, table: Table, index: Index) -> bool:
        """Whether a foreign key may rest on this unique index."""
        keys = self.references.get(table.name, ())
        return any(set(key.parent_columns) == set(index.columns) for _, key in keys)

    def is_unique(self, table: Table, columns: tuple[str, ...]) -> bool:
        """Whether no two rows can share these columns, because a key lies within them."""
        return any(set(index.columns) <= set(columns) for index in unique_keys(table))


def unique_keys(table: Table) -> list[Index]:
    """Returns the unique indexes that cover every row and hold plain columns only."""
    return [
        index
        for index in table.indexes.values()
        if index.unique and not index.predicate and len(index.columns) == len(index.keys)
    ]


def holds_one_row(table: Table, dialect: str) -> bool:
    """Whether a unique key can have only one value, as under `CHECK (id = 1)`."""
    checks = (check for check in table.checks.values() if check.valid and "not_enforced" not in check.options)
    pinned = {expressions.pinned_column(check.expression, dialect) for check in checks}
    for index in table.indexes.values():
        used = tuple(expressions.key_columns(index, table, dialect))
        constant = all(name.lower() in pinned for name in used) and not nullable_columns(table, used)
        if index.unique and index.valid and not index.predicate and constant:
            return True
    return False


def why_small(table: Table, small_tables: Container[str], dialect: str) -> str | None:
    """Files do not show a table's size, so it takes a constraint or the project's word."""
    if table.name in small_tables:
        return "The table is one of the `small_tables`."
    return "The table can hold only one row." if holds_one_row(table, dialect) else None


def nullable_columns(table: Table, names: tuple[str, ...]) -> tuple[str, ...]:
    nullable = [name for name in names if name in table.columns and table.columns[name].nullable]
    return tuple(name for name in nullable if name not in table.primary_key)
