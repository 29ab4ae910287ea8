"""What earlier statements of a plan will have put in the way of a copy. The live catalog cannot show it yet."""

import re
from collections.abc import Iterator

from tschema.backends.postgresql.online.obstacles import KEY_CHANGE, changes_values, unsteady_columns, widens
from tschema.backends.postgresql.online.statements import is_repeatable
from tschema.model.online import TableChange
from tschema.model.schema import Schema
from tschema.model.table import Index, IndexKey, Table
from tschema.syntax.lexer import has_word

#: The first word of each type that a new key may have.
_KEY_TYPES = ("smallint", "integer", "bigint", "numeric", "text", "character", "uuid", "bytea", "date", "timestamp")


def obstacles(change: TableChange, start: Schema, schema: Schema) -> Iterator[str]:
    """`start` is the live schema, and `schema` is as the change will find it."""
    table = schema.tables[change.table]
    yield from _of_its_own(table, start, schema)
    yield from (f"the {name} will depend on it by then" for name in _new_dependants(table.name, start, schema))
    yield from _of_its_keys(table, change, start)
    yield from _of_its_foreign_keys(table, change, schema)


def _of_its_own(table: Table, start: Schema, schema: Schema) -> Iterator[str]:
    live = {check.name for each in start.tables.values() for check in each.checks.values()}
    for check in table.checks.values():
        if not check.valid:
            yield "it will have a check that is not validated by then"
        if check.name not in live and not is_repeatable(check.expression, table.name, schema):
            yield f"its check {check.name} may not be immutable, so its old rows may no longer pass"
    if any("deferrable" in index.options for index in table.indexes.values()):
        yield "it will have a deferrable key by then"
    yield from (f"the policy {name} will depend on it by then" for name in table.policies)


def _new_dependants(table: str, start: Schema, schema: Schema) -> Iterator[str]:
    """It goes by words, so it may name one too many. The catalog knows better of those that are there already."""
    word = table.rpartition(".")[2]
    for name, view in schema.views.items():
        is_new = name not in start.views or view.query != start.views[name].query
        if view.materialized and is_new and has_word(view.query, word):
            yield f"materialized view {name}"
    for name, function in schema.functions.items():
        body = function.body if "standard_body" in function.options else ""
        if name not in start.functions and has_word(f"{name.partition('(')[2]} {function.returns or ''} {body}", word):
            yield f"function {name}"
    for other in schema.tables.values():
        live = start.tables[other.name].columns if other.name in start.tables else {}
        new = (each for each in other.columns.values() if each.name not in live or each.type != live[each.name].type)
        if any(column.type.removesuffix("[]") == table for column in new):
            yield f"table {other.name}"
        for policy in other.policies.values():
            is_new = other.name not in start.tables or policy != start.tables[other.name].policies.get(policy.name)
            if is_new and has_word(f"{policy.using or ''} {policy.check or ''}", word):
                yield f"policy {policy.name}"
    known = start.attachments | start.unmodelled
    for key, each in (schema.attachments | schema.unmodelled).items():
        kind, _, name = each.name.partition(" ")
        if kind in ("RULE", "STATISTICS", "PUBLICATION") and each != known.get(key):
            added = each.sql.removeprefix(known[key].sql if key in known else "")
            if has_word(added, word) or (kind == "PUBLICATION" and has_word(added, "TABLES")):
                yield f"{kind.lower()} {name}"


def _of_its_keys(table: Table, change: TableChange, start: Schema) -> Iterator[str]:
    live = {(index.name, index.keys) for each in start.tables.values() for index in each.indexes.values()}
    keys = [index for index in table.indexes.values() if _is_key(index, table)]
    keys = [key for key in keys if (key.name, key.keys) in live or _is_plain(key, table)]
    gone = {action.name for action in change.actions if (action.verb, action.kind) == ("drop", "index")}
    if not keys:
        yield "it will have no primary key of a plain built-in type by then"
    elif not any(key.name not in gone and unsteady_columns(change.actions).isdisjoint(key.columns) for key in keys):
        yield KEY_CHANGE


def _is_key(index: Index, table: Table) -> bool:
    columns = (table.columns.get(key.column or "") for key in index.keys)
    return index.unique and not index.predicate and all(column and not column.nullable for column in columns)


def _is_plain(key: Index, table: Table) -> bool:
    is_ascending = key.keys == tuple(map(IndexKey, key.columns))
    return is_ascending and all(re.split(r"[ (]", table.columns[name].type)[0] in _KEY_TYPES for name in key.columns)


def _of_its_foreign_keys(table: Table, change: TableChange, schema: Schema) -> Iterator[str]:
    changed = [action for action in change.actions if changes_values(action) and not widens(action)]
    retyped = {action.name for action in changed if action.verb != "drop"}
    for child in schema.tables.values():
        for key in (key for key in child.foreign_keys.values() if table.name in (child.name, key.parent)):
            ends = child, schema.tables.get(key.parent, child)
            if any("foreign_key_triggers" in end.options for end in ends):
                yield "a trigger of one of its foreign keys will be disabled by then"
            if any(end.partition_by or end.partition_of for end in ends):
                yield "a foreign key will join it to a partitioned table by then"
            own = [*(key.columns if child is table else ()), *(key.parent_columns if key.parent == table.name else ())]
            yield from (f"the foreign key {key.name} uses its column {name}" for name in own if name in retyped)
