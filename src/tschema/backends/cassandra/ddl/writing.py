"""The CREATE statement for each kind of object in the model."""

from collections.abc import Iterable, Mapping

from tschema.backends.cassandra import options
from tschema.backends.cassandra.names import quote, quote_qualified, string
from tschema.backends.cassandra.parser import keys
from tschema.backends.cassandra.parser.definitions import INDEX_CLASSES, LEGACY_INDEX
from tschema.model.schema import Function, Type, View
from tschema.model.table import Column, Index, IndexKey, Table, Trigger


def column_definition(column: Column) -> str:
    static = " STATIC" if "static" in column.options else ""
    mask = f" MASKED WITH {column.options['mask']}" if "mask" in column.options else ""
    return f"{quote(column.name)} {column.type}{static}{mask}"


def option_clauses(values: Mapping[str, str]) -> list[str]:
    return [
        "COMPACT STORAGE" if name == options.COMPACT_STORAGE else f"{quote(name)} = {options.literal(value)}"
        for name, value in values.items()
    ]


def _creation_clauses(held: Table | View) -> list[str]:
    values = dict(held.options)
    if options.levelled(values):
        values.setdefault("bloom_filter_fp_chance", options.DEFAULTS["bloom_filter_fp_chance"])
    return option_clauses(values) + ([f"comment = {string(held.comment)}"] if held.comment else [])


def _bracketed(lines: Iterable[str]) -> str:
    return "(\n  " + ",\n  ".join(lines) + "\n)"


def create_table(table: Table) -> str:
    key = keys.primary_key_clause(table.partition_key, table.clustering_key)
    body = _bracketed([*map(column_definition, table.columns.values()), key])
    clauses = _creation_clauses(table)
    if any(part.descending for part in table.clustering_key):
        clauses.insert(0, keys.order_clause(table.clustering_key))
    return (
        f"CREATE TABLE {quote_qualified(table.name)} {body}" + (" WITH " if clauses else "") + "\n  AND ".join(clauses)
    )


def create_type(new: Type) -> str:
    return f"CREATE TYPE {quote_qualified(new.name)} {_bracketed(map(column_definition, new.fields))}"


def _target(key: IndexKey) -> str:
    column = quote(key.column or "")
    return f"{key.opclass.upper()}({column})" if key.opclass else column


def create_index(table: str, index: Index) -> str:
    rest = f"INDEX {quote(index.name)} ON {quote_qualified(table)} ({', '.join(map(_target, index.keys))})"
    if index.method == LEGACY_INDEX:
        return f"CREATE {rest}"
    stated = f" WITH OPTIONS = {options.map_literal(index.options)}" if index.options else ""
    return f"CREATE CUSTOM {rest} USING {string(INDEX_CLASSES.get(index.method, index.method))}{stated}"


def create_view(view: View, has_order: bool) -> str:
    """`has_order` says that the query already ends in a WITH clause."""
    statement = f"CREATE MATERIALIZED VIEW {quote_qualified(view.name)} AS\n  {view.query}"
    for clause in _creation_clauses(view):
        statement += f"\n  {'AND' if has_order else 'WITH'} {clause}"
        has_order = True
    return statement


def create_trigger(table: str, trigger: Trigger) -> str:
    return f"CREATE TRIGGER {quote(trigger.name)} ON {quote_qualified(table)} USING {string(trigger.body)}"


def create_routine(routine: Function, replacing: bool = False) -> str:
    name = quote_qualified(routine.name.partition("(")[0])
    head = f"CREATE {'OR REPLACE ' if replacing else ''}{routine.kind.upper()} {name}({routine.arguments})"
    if routine.kind == "aggregate":
        return f"{head} {routine.body}"
    on_null = "CALLED" if "called_on_null_input" in routine.options else "RETURNS NULL"
    body = f"LANGUAGE {routine.language} AS {string(routine.body)}"
    return f"{head} {on_null} ON NULL INPUT RETURNS {routine.returns} {body}"


def drop_routine(routine: Function) -> str:
    name, bracket, types = routine.name.partition("(")
    return f"DROP {routine.kind.upper()} {quote_qualified(name)}{bracket}{types}"
