"""Whether a SQL type can hold what a Cassandra type does."""

import re

from tschema.backends import get_backend
from tschema.backends.cassandra.datatypes import DataType, parse_type
from tschema.model.schema import Schema
from tschema.model.table import Table

_SQL_FAMILIES = {
    "array": r".*\[\]",
    "boolean": r"bool(ean)?|tinyint\(1\)|bit\(1\)",
    "integer": r"(tiny|small|medium|big)?int(eger|[248])?\b.*|(small|big)?serial",
    "binary": r"bytea|(tiny|medium|long)?blob|(var)?binary\b.*",
    "text": r"(tiny|medium|long|ci)?text|n?(var)?char(acter)?\b.*|clob|enum\(.*",
    "timestamp": r"timestamp.*|datetime.*",
    "time": r"time\b.*",
    "float": r"real|float.*|double.*",
    "decimal": r"(numeric|decimal)\b.*",
    "json": r"jsonb?",
}
_ACCEPTED = {
    "ascii": ("text",),
    "text": ("text",),
    "blob": ("binary",),
    "uuid": ("uuid", "binary"),
    "timeuuid": ("uuid", "binary"),
    "inet": ("inet", "text"),
    "double": ("float",),
    "varint": ("decimal",),
    "duration": ("interval", "text"),
}
#: A collection or a user type in one column is serialized somehow.
_COMPOUND = ("json", "array", "binary", "text")
_BITS = {"tinyint": 8, "smallint": 16, "int2": 16, "mediumint": 24, "bigint": 64, "int8": 64, "counter": 64}
_CASSANDRA_INTEGERS = ("tinyint", "smallint", "int", "bigint", "counter")
_UUID_LENGTH = {"binary": 16, "text": 36}


def type_at(path: str, table: Table, schema: Schema) -> DataType | None:
    """The type of a Cassandra column or of a part of one, as in `events.element.data`; None if it has no such part."""
    column, *steps = path.split(".")
    found: DataType | None = parse_type(table.columns[column].type)
    for step in steps:
        found = found and _part(found, step, schema)
    return found


def _part(whole: DataType, step: str, schema: Schema) -> DataType | None:
    if whole.user:
        fields = schema.types[whole.name].fields if whole.name in schema.types else ()
        return next((parse_type(field.type) for field in fields if field.name == step), None)
    steps = {"map": ("key", "value"), "list": ("element",), "set": ("element",)}.get(whole.name, ())
    return whole.parameters[steps.index(step)] if step in steps else None


def family(sql_type: str, schema: Schema) -> str:
    """`integer`, `binary`, `text` and so on; for any other type, its own name."""
    if defined := schema.types.get(sql_type):
        if defined.kind == "enum":
            return "text"
        sql_type = defined.base or sql_type
    text = sql_type.lower()
    return next((name for name, pattern in _SQL_FAMILIES.items() if re.fullmatch(pattern, text)), text)


def can_hold(sql_type: str, canonical: DataType, schema: Schema) -> bool:
    """`schema` is the SQL one."""
    kind = family(sql_type, schema)
    if canonical.user or canonical.parameters:
        return kind in _COMPOUND or sql_type in schema.types
    if canonical.name in _CASSANDRA_INTEGERS:
        name = re.split(r"\W", sql_type.lower())[0]
        bits = _BITS.get(name, 32) if get_backend(schema.dialect).sized_integers else 64
        return kind == "integer" and bits >= _BITS.get(canonical.name, 32)
    if canonical.name == "boolean":
        return kind == "boolean" or sql_type.lower().startswith("tinyint")
    if canonical.name in ("uuid", "timeuuid") and (length := re.search(r"\(([0-9]+)\)", sql_type)):
        return int(length[1]) == _UUID_LENGTH.get(kind)
    return kind in _ACCEPTED.get(canonical.name, (canonical.name,))
