"""Sorts column types, in each server's own spelling, into the families that rules care about."""

import re
from functools import cache

from tschema.model.schema import Schema

INTEGER_BITS = {"tinyint": 8, "smallint": 16, "mediumint": 24, "int": 32, "integer": 32, "bigint": 64}
FLOATS = ("real", "float", "double", "double precision")
VARYING_TEXT = ("text", "varchar", "character varying", "nvarchar", "tinytext", "mediumtext", "longtext")
FIXED_TEXT = ("char", "character", "bpchar", "nchar")

_ARGUMENTS = re.compile(r"\s*\((.*)\)", re.DOTALL)


@cache
def base_type(type_: str) -> str:
    """Without its length, precision or sign: `varchar(10)` gives `varchar`. An array keeps its brackets."""
    return _ARGUMENTS.sub("", type_).lower().replace(" unsigned", "").replace(" zerofill", "").strip()


def type_arguments(type_: str) -> tuple[int, ...]:
    """The length, or the precision and scale."""
    found = _ARGUMENTS.search(type_)
    parts = [part.strip() for part in found[1].split(",")] if found else []
    return tuple(map(int, parts)) if all(re.fullmatch(r"-?[0-9]{1,18}", part) for part in parts) else ()


def length_of(type_: str) -> int | None:
    return next(iter(type_arguments(type_)), None)


def underlying_type(type_: str, schema: Schema) -> str:
    """What a domain is built on, through any others. Any other type is given back."""
    for _ in schema.types:
        domain = schema.types.get(type_)
        if not domain or domain.kind != "domain" or not domain.base:
            break
        type_ = domain.base
    return type_


def sqlite_affinity(type_: str) -> str:
    for affinity, marks in (
        ("integer", ("int",)),
        ("text", ("char", "clob", "text")),
        ("blob", ("blob",)),
        ("real", ("real", "floa", "doub")),
    ):
        if any(mark in type_.lower() for mark in marks):
            return affinity
    return "numeric" if type_ else "blob"
