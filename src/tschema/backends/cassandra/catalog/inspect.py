"""Reads a live keyspace from `system_schema`, one query for each of its tables. Any role may read those."""

import json
from collections import defaultdict
from collections.abc import Mapping, Sequence
from typing import TYPE_CHECKING, Any, cast

from tschema.backends.base.client.connection import Connection
from tschema.backends.cassandra import options
from tschema.backends.cassandra.datatypes import cursor_over, parse_type
from tschema.backends.cassandra.names import quote, string, tidy
from tschema.backends.cassandra.parser import definitions
from tschema.backends.cassandra.parser.alter import dropped_key
from tschema.backends.cassandra.parser.parse import TRIGGER_EVENTS
from tschema.backends.cassandra.parser.views import Selection
from tschema.errors import DatabaseMissingError
from tschema.model.records import is_bookkeeping
from tschema.model.schema import Function, Schema, Type, Unchecked, View
from tschema.model.table import Column, Index, IndexKey, Size, Table, Trigger
from tschema.syntax.lexer import SyntaxProblem

if TYPE_CHECKING:
    from tschema.backends.cassandra.client.connect import CassandraConnection

Record = dict[str, Any]

_NOT_OPTIONS = frozenset({
    "keyspace_name", "table_name", "view_name", "flags",
    "base_table_id", "base_table_name", "include_all_columns", "where_clause",
})  # fmt: skip
_COLUMN_KINDS = ("partition_key", "clustering", "static", "regular")
_QUOTED_ARGUMENTS = frozenset({"ascii", "text", "date", "time", "timestamp", "inet"})


class _Catalog:
    def __init__(self, connection: Connection) -> None:
        self.connection = connection
        self.keyspace = _keyspace(connection)
        listing = "SELECT table_name FROM system_schema.tables WHERE keyspace_name = 'system_schema'"
        self._present = {name for (name,) in connection.query(listing)}

    def read(self, table: str) -> list[Record]:
        """Rows as JSON, since the columns differ from release to release. Older releases lack some tables."""
        if table not in self._present and table not in ("keyspaces", "tables", "columns"):
            return []
        query = f"SELECT JSON * FROM system_schema.{table} WHERE keyspace_name = %s"
        return [json.loads(text) for (text,) in self.connection.query(query, [self.keyspace])]

    def by_table(self, table: str) -> defaultdict[str, list[Record]]:
        groups = defaultdict(list)
        for record in self.read(table):
            groups[record["table_name"]].append(record)
        return groups


def inspect(connection: Connection, namespaces: Sequence[str] = ()) -> Schema:
    """Reads the connection's keyspace into the model."""
    catalog = _Catalog(connection)
    schema = Schema("cassandra", default_namespace=catalog.keyspace, live=True)
    keyspaces = catalog.read("keyspaces")
    if not keyspaces:
        raise DatabaseMissingError(f"keyspace {catalog.keyspace} does not exist on {connection.target.address}")
    schema.options = {key: options.canonical(key, value) for key, value in _stated(keyspaces[0]).items()}
    schema.options["server_version"] = connection.server().version
    columns, masks = catalog.by_table("columns"), catalog.by_table("column_masks")
    indexes, triggers = catalog.by_table("indexes"), catalog.by_table("triggers")
    for record in catalog.read("tables"):
        name = record["table_name"]
        if record.get("cdc") is None:
            schema.options[options.CDC_HIDDEN] = "true"
        if not is_bookkeeping(name):
            table = schema.tables[name] = _table(record, columns[name], masks[name])
            table.indexes = {index.name: index for index in map(_index, indexes[name])}
            table.triggers = {trigger.name: trigger for trigger in map(_trigger, triggers[name])}
    for record in catalog.read("views"):
        name = record["view_name"]
        try:
            schema.views[name] = _view(record, columns[name])
        except SyntaxProblem:
            # Cassandra 5.0 stores 'It''s' as 'It's'.
            schema.unchecked.append(Unchecked("view", "the server holds a condition that is not valid CQL", name, name))
    schema.types = {record["type_name"]: _type(record) for record in catalog.read("types")}
    routines = [*map(_function, catalog.read("functions")), *map(_aggregate, catalog.read("aggregates"))]
    schema.functions = {routine.name: routine for routine in routines}
    for record in catalog.read("dropped_columns"):
        static = " static" if record.get("kind") == "static" else ""
        schema.options[dropped_key(record["table_name"], record["column_name"])] = record["type"] + static
    return schema


def sizes(connection: Connection) -> dict[str, Size]:
    """Returns each table's size as the answering node estimates it for its own token ranges.

    Partitions count as rows.
    """
    keyspace = [_keyspace(connection)]
    tables = connection.query("SELECT table_name FROM system_schema.tables WHERE keyspace_name = %s", keyspace)
    found = {name: Size() for (name,) in tables if not is_bookkeeping(name)}
    query = (
        "SELECT table_name, partitions_count, mean_partition_size FROM system.size_estimates WHERE keyspace_name = %s"
    )
    for name, count, mean in connection.query(query, keyspace):
        if name in found:
            found[name] = Size((found[name].rows or 0) + count, (found[name].bytes or 0) + count * mean)
    return found


def _keyspace(connection: Connection) -> str:
    """The name as the cluster stores it, which may be the target's in lower case."""
    return cast("CassandraConnection", connection).keyspace


def _stated(record: Record) -> dict[str, options.Value]:
    """A row's options, as a statement would give them."""
    return {
        key: value if isinstance(value, dict) else str(value)
        for key, value in record.items()
        if key not in _NOT_OPTIONS and value is not None
    }


def _in_key_order(columns: list[Record]) -> list[Record]:
    return sorted(columns, key=lambda row: (_COLUMN_KINDS.index(row["kind"]), row["position"], row["column_name"]))


def _key(columns: list[Record]) -> tuple[tuple[str, ...], tuple[IndexKey, ...]]:
    ordered = _in_key_order(columns)
    partition = tuple(row["column_name"] for row in ordered if row["kind"] == "partition_key")
    clustering = tuple(
        IndexKey(row["column_name"], descending=row["clustering_order"].lower() == "desc")
        for row in ordered
        if row["kind"] == "clustering"
    )
    return partition, clustering


def _table(record: Record, columns: list[Record], masks: list[Record]) -> Table:
    stated, flags = _stated(record), record.get("flags")
    if flags is not None and ("dense" in flags or "compound" not in flags):
        stated[options.COMPACT_STORAGE] = "true"
        columns = _declared_columns(columns, dense="dense" in flags)
    mask_of = {mask["column_name"]: _mask(mask) for mask in masks}
    partition, clustering = _key(columns)
    return Table(
        record["table_name"],
        {row["column_name"]: _column(row, mask_of) for row in _in_key_order(columns)},
        partition_key=partition,
        clustering_key=clustering,
        comment=options.comment_after(None, stated),
        options=options.changed({}, stated),
    )


def _declared_columns(columns: list[Record], dense: bool) -> list[Record]:
    """A COMPACT STORAGE table without the columns that the server adds to it and hides."""
    if dense:
        return [row for row in columns if row["type"] != "empty"]
    declared = [row for row in columns if row["kind"] in ("partition_key", "static")]
    return [row | {"kind": "regular"} if row["kind"] == "static" else row for row in declared]


def _column(record: Record, masks: Mapping[str, str]) -> Column:
    name = record["column_name"]
    particulars = {"static": "true"} if record["kind"] == "static" else {}
    if name in masks:
        particulars["mask"] = masks[name]
    nullable = record["kind"] in ("static", "regular")
    return Column(name, str(parse_type(record["type"])), nullable, options=particulars)


def _mask(record: Record) -> str:
    parts = (record[f"function_argument_{part}"] or () for part in ("types", "values", "nulls"))
    arguments = (
        "null" if null else string(value) if data_type in _QUOTED_ARGUMENTS else value
        for data_type, value, null in zip(*parts, strict=True)
    )
    return f"{quote(record['function_name'])}({tidy(cursor_over(', '.join(arguments)))})"


def _index(record: Record) -> Index:
    stated = dict(record["options"])
    keys = definitions.read_index_keys(cursor_over(stated.pop("target", "")))
    method = definitions.index_method(stated.pop("class_name", None))
    return Index(record["index_name"], keys, method=method, options=stated)


def _trigger(record: Record) -> Trigger:
    return Trigger(record["trigger_name"], "before", TRIGGER_EVENTS, record["options"]["class"])


def _view(record: Record, columns: list[Record]) -> View:
    names = tuple(sorted(row["column_name"] for row in columns))
    condition = tidy(cursor_over(record["where_clause"]))
    selected = None if record["include_all_columns"] else names
    stated = _stated(record)
    return View(
        record["view_name"],
        Selection(record["base_table_name"], selected, condition, *_key(columns)).query(),
        materialized=True,
        columns=names,
        comment=options.comment_after(None, stated),
        options=options.changed({}, stated),
    )


def _type(record: Record) -> Type:
    fields = zip(record["field_names"], record["field_types"], strict=True)
    return Type(record["type_name"], "composite", fields=tuple(Column(n, str(parse_type(t))) for n, t in fields))


def _routine_type(text: str) -> str:
    return definitions.routine_type(parse_type(text))


def _function(record: Record) -> Function:
    arguments = zip(record["argument_names"] or (), map(_routine_type, record["argument_types"] or ()), strict=True)
    return definitions.make_function(
        record["function_name"],
        list(arguments),
        _routine_type(record["return_type"]),
        record["language"],
        record["body"],
        record["called_on_null_input"],
    )


def _aggregate(record: Record) -> Function:
    return definitions.make_aggregate(
        record["aggregate_name"],
        [_routine_type(text) for text in record["argument_types"] or ()],
        record["state_func"],
        _routine_type(record["state_type"]),
        record["final_func"],
        tidy(cursor_over(record["initcond"] or "")),
    )
