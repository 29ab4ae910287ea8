"""Reads `schema/parity.yaml`: where each of Temporal's SQL tables lives in the canonical Cassandra schema."""

from collections.abc import Mapping
from dataclasses import dataclass, field
from functools import cache

from tschema.config.nodes import Node, read_yaml
from tschema.files import BUNDLE
from tschema.model.version import Version


@dataclass(frozen=True)
class Counterpart:
    """What a SQL column mirrors."""

    #: Cassandra columns, or parts of them such as `activity_map.key`. Empty if only SQL has it.
    paths: tuple[str, ...]
    #: The kind of SQL type that it has, where that does not follow from Cassandra's.
    holds: str | None = None
    #: Why the two differ, if they do.
    why: str = ""
    #: The first release whose SQL schema has it, where Cassandra had it earlier.
    since: Version | None = None

    @property
    def cassandra_columns(self) -> tuple[str, ...]:
        return tuple(path.partition(".")[0] for path in self.paths)


@dataclass(frozen=True)
class SqlTable:
    name: str
    #: The Cassandra table that holds its rows; None if there is none, and `note` says why.
    table: str | None
    #: Which of that table's rows, in words.
    rows: str = ""
    note: str = ""
    key: tuple[str, ...] = ()
    columns: Mapping[str, Counterpart] = field(default_factory=dict)
    since: Version | None = None
    #: Why either side may lack it.
    optional: str = ""

    @property
    def cassandra_columns(self) -> tuple[str, ...]:
        return tuple(dict.fromkeys(name for column in self.columns.values() for name in column.cassandra_columns))


@dataclass(frozen=True)
class CassandraTable:
    name: str
    key: tuple[str, ...]
    #: Why no SQL table mirrors it.
    unmirrored: str = ""
    #: Why no SQL column need mirror each of these.
    unmirrored_columns: Mapping[str, str] = field(default_factory=dict)


@dataclass(frozen=True)
class OtherName:
    """A name in descriptions of the data model that stands for some rows of a table with another name."""

    name: str
    sql_table: str
    sql_rows: str
    table: str
    rows: str


@dataclass(frozen=True)
class TableMapping:
    """The mapping covers every release, so it names tables and columns that any one schema lacks."""

    sql: Mapping[str, SqlTable] = field(default_factory=dict)
    cassandra: Mapping[str, CassandraTable] = field(default_factory=dict)
    other_names: Mapping[str, OtherName] = field(default_factory=dict)


@cache
def load_mapping() -> TableMapping:
    path = BUNDLE / "parity.yaml"
    top = read_yaml(path, str(path)).fields("format", "cassandra", "sql", "other_names")
    return TableMapping(
        {key.text(): _sql_table(key.text(), node) for key, node in top["sql"].entries()},
        {key.text(): _cassandra_table(key.text(), node) for key, node in top["cassandra"].entries()},
        {key.text(): _other_name(key.text(), node) for key, node in top["other_names"].entries()},
    )


def _sql_table(name: str, node: Node) -> SqlTable:
    given = node.fields(
        "table", "rows", "note", "key", "same", "columns", "columns_since", "intended", "since", "optional"
    )
    since = {key.text(): Version.parse(value.text()) for key, value in given["columns_since"].entries()}
    paths = {column: column for column in given["same"].names()}
    paths |= {key.text(): value.text() for key, value in given["columns"].entries()}
    columns = {column: Counterpart((path,), since=since.get(column)) for column, path in paths.items()}
    for item in given["intended"].items():
        entry = item.fields("columns", "to", "holds", "why")
        counterpart = Counterpart(entry["to"].names(), entry["holds"].text() or None, entry["why"].name("the reason"))
        columns |= dict.fromkeys(entry["columns"].names(), counterpart)
    return SqlTable(
        name,
        given["table"].text() or None,
        given["rows"].text(),
        given["note"].text(),
        given["key"].names(),
        columns,
        Version.try_parse(given["since"].text()),
        given["optional"].text(),
    )


def _cassandra_table(name: str, node: Node) -> CassandraTable:
    given = node.fields("key", "unmirrored", "unmirrored_columns")
    reasons: dict[str, str] = {}
    for item in given["unmirrored_columns"].items():
        entry = item.fields("columns", "why")
        reasons |= dict.fromkeys(entry["columns"].names(), entry["why"].name("the reason"))
    return CassandraTable(name, given["key"].names(), given["unmirrored"].text(), reasons)


def _other_name(name: str, node: Node) -> OtherName:
    given = node.fields("sql_table", "sql_rows", "table", "rows")
    return OtherName(name, **{key: value.name(key) for key, value in given.items()})
