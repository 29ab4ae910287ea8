"""Types in the server's own spelling: `varchar(10)` is `character varying(10)`."""

import re
from collections.abc import Callable

from tschema.backends.postgresql.grammar import Node, constant, strings
from tschema.backends.postgresql.names import quote, split_signature
from tschema.model.schema import Function

SERIALS = {
    "smallserial": "smallint", "serial2": "smallint", "serial": "integer", "serial4": "integer",
    "bigserial": "bigint", "serial8": "bigint",
}  # fmt: skip

_SPELLINGS = {
    "int2": "smallint", "int4": "integer", "int8": "bigint", "float4": "real", "float8": "double precision",
    "bool": "boolean", "varchar": "character varying{}", "varbit": "bit varying{}", "char": '"char"',
    "time": "time{} without time zone", "timetz": "time{} with time zone",
    "timestamp": "timestamp{} without time zone", "timestamptz": "timestamp{} with time zone", "any": '"any"',
}  # fmt: skip
_SPELLED_AS_NAMED = """
    bit box bpchar bytea cidr circle date daterange inet int4range int8range interval json jsonb jsonpath line lseg
    macaddr macaddr8 money name numeric numrange oid path point polygon record regclass regconfig regproc regtype text
    trigger tsquery tsrange tstzrange tsvector uuid void xml
"""
_BUILT_IN = {name: name + "{}" for name in _SPELLED_AS_NAMED.split()} | _SPELLINGS
_PLAIN = {(*path, name): spelling.format("") for name, spelling in _BUILT_IN.items() for path in ((), ("pg_catalog",))}
_SHOWN = {"character", *(spelling.format("") for spelling in _BUILT_IN.values())}
_INTERVAL_FIELDS = {
    4: " year", 2: " month", 8: " day", 1024: " hour", 2048: " minute", 4096: " second", 6: " year to month",
    1032: " day to hour", 3080: " day to minute", 7176: " day to second", 3072: " hour to minute",
    7168: " hour to second", 6144: " minute to second",
}  # fmt: skip
_FIXED_SIZE = (
    "smallint", "integer", "bigint", "real", "double precision", "boolean", "date", "time", "interval", "uuid", "money",
    "oid", "name", "point", "macaddr",
)  # fmt: skip
_POSTGIS_SHAPES = """
    Geometry Point LineString Polygon MultiPoint MultiLineString MultiPolygon GeometryCollection CircularString
    CompoundCurve CurvePolygon MultiCurve MultiSurface PolyhedralSurface Triangle Tin
"""
_SHAPES = {(name + axes).lower(): name + axes for name in _POSTGIS_SHAPES.split() for axes in ("", "Z", "M", "ZM")}
_OWN_NAME = re.compile(r'^(?:\w+|(?:"[^"]*")+) ')
_MODIFIERS = re.compile(r'\([^()"]*\)(?=[^"]*$)|(?<=^interval)(?: [a-z]+)+')


def spell_type(node: Node, user_type: Callable[[tuple[str, ...]], str]) -> str:
    """A TypeName as the server shows it. `user_type` spells the names that are not built in."""
    parts = strings(node["names"])
    if parts in _PLAIN and "typmods" not in node and "arrayBounds" not in node:
        return _PLAIN[parts]
    name, array = parts[-1], "[]" if "arrayBounds" in node else ""
    modifiers = [_modifier(modifier) for modifier in node.get("typmods", ())]
    if name.startswith("_") and name[1:] in _BUILT_IN:
        name, array = name[1:], "[]"
    if name in _BUILT_IN and parts[:-1] in ((), ("pg_catalog",)):
        return _built_in(name, modifiers) + array
    if name in ("geometry", "geography") and modifiers:
        modifiers = _postgis_modifiers(name, modifiers)
    return (quote(name) if parts[0] == "pg_catalog" else user_type(parts)) + _listed(modifiers) + array


def without_modifiers(type_name: str) -> str:
    """A type with no length or precision, as in a routine's signature."""
    bare = _MODIFIERS.sub("", type_name)
    return "character" + bare[6:] if bare in ("bpchar", "bpchar[]") else bare


def _modifier(wrapped: Node) -> str:
    if "A_Const" in wrapped:
        return constant(wrapped["A_Const"]) or ""
    return ".".join(strings(wrapped.get("ColumnRef", {}).get("fields")))


def _listed(modifiers: list[str]) -> str:
    return f"({','.join(modifiers)})" if modifiers else ""


def _built_in(name: str, modifiers: list[str]) -> str:
    if not modifiers or not modifiers[-1].lstrip("-").isdigit():
        return _BUILT_IN[name].format(_listed(modifiers))
    if name == "bpchar":
        return "character" + _listed(modifiers)
    if name == "numeric":
        return name + _listed([*modifiers, "0"][:2])
    if name == "interval" and modifiers[0].isdigit():
        return name + _INTERVAL_FIELDS.get(int(modifiers[0]), "") + _listed(modifiers[1:])
    if name.startswith("time"):
        modifiers = [str(min(int(modifiers[-1]), 6))]
    return _BUILT_IN[name].format(_listed(modifiers))


def _postgis_modifiers(name: str, modifiers: list[str]) -> list[str]:
    shape = _SHAPES.get(modifiers[0].lower(), modifiers[0])
    reference = [system for system in modifiers[1:] if system not in ("0", "-1")]
    if name == "geography":
        return [shape, *(reference or ["4326"])]
    return [shape, *reference] if reference or shape != "Geometry" else []


def routine_types(routine: Function) -> set[str]:
    """The types that a routine takes, gives or keeps its state in, without array brackets; and perhaps other text."""
    result = (routine.returns or "").removeprefix("SETOF ")
    names = [*split_signature(routine.name)[1].split(", "), result, routine.options.get("stype", "")]
    declared = [each[4:] for each in routine.arguments.split(", ") if each.startswith("OUT ")]
    declared += result[6:-1].split(", ") if result.startswith("TABLE(") else ()
    names += [*declared, *(_OWN_NAME.sub("", each) for each in declared)]
    return {name.removesuffix("[]") for name in names if name}


def built_in_named(name: str) -> str | None:
    """The spelling of the built-in type that has this name in the catalog."""
    return _PLAIN.get((name,))


def is_built_in(type_name: str) -> bool:
    """For a type with no modifiers."""
    return type_name.removesuffix("[]") in _SHOWN


def is_unbounded(type_name: str) -> bool:
    """Whether its values are known to have no limit on their size."""
    return type_name.endswith("[]") or (type_name in _SHOWN and usual_storage(type_name) == "extended")


def usual_storage(type_name: str) -> str:
    base = without_modifiers(type_name)
    if base.startswith(_FIXED_SIZE) and not base.endswith("[]"):
        return "plain"
    return "main" if base in ("numeric", "inet", "cidr") else "extended"
