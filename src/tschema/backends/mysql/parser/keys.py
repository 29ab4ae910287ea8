"""The definitions of indexes, foreign keys and checks."""

from collections.abc import Callable
from dataclasses import dataclass, replace

from tschema.backends.mysql.literals import read_string
from tschema.model.statement import Location
from tschema.model.table import Check, ForeignKey, Index, IndexKey
from tschema.syntax.clauses import (
    read_integer,
    read_list,
    read_name,
    read_names,
    read_parenthesized,
    read_references,
)
from tschema.syntax.cursor import Cursor

_CONSTRAINTS = ("PRIMARY", "UNIQUE", "FOREIGN", "CHECK")
#: All are reserved words, so no column's definition starts with one.
KEY_OPENINGS = (*_CONSTRAINTS, "CONSTRAINT", "INDEX", "KEY", "FULLTEXT", "SPATIAL")


@dataclass(frozen=True, slots=True)
class Key:
    """An index, a foreign key or a check as it was written. Its name is empty if the server is to choose one."""

    part: Index | ForeignKey | Check
    #: For a foreign key: the name of the index that the server makes for it, if it has to make one.
    index_name: str = ""
    #: For an index: the method that it asks for, which only some engines heed.
    using: str = ""


def read_key(cursor: Cursor, location: Location, read_table: Callable[[Cursor], str]) -> Key:
    symbol = read_constraint_name(cursor)
    if cursor.at("CHECK"):
        return Key(read_check(cursor, symbol, location))
    if cursor.accept("FOREIGN KEY"):
        index_name = "" if cursor.at("(") else read_name(cursor)
        columns = read_names(cursor)
        cursor.expect("REFERENCES")
        key = read_references(cursor, symbol, columns, read_table(cursor))
        return Key(replace(key, location=location), symbol or index_name)
    kind = cursor.expect("PRIMARY KEY", "UNIQUE", "FULLTEXT", "SPATIAL", "INDEX", "KEY")
    if kind in ("UNIQUE", "FULLTEXT", "SPATIAL"):
        cursor.accept("INDEX", "KEY")
    name = symbol if cursor.peek() in ("(", "USING") else read_name(cursor)
    return read_index(cursor, kind, name, read_using(cursor), location)


def read_constraint_name(cursor: Cursor) -> str:
    return read_name(cursor) if cursor.accept("CONSTRAINT") and cursor.peek() not in _CONSTRAINTS else ""


def read_check(cursor: Cursor, name: str, location: Location) -> Check:
    cursor.expect("CHECK")
    check = Check(name, read_parenthesized(cursor), location=location)
    return enforced(check, cursor.accept("NOT ENFORCED", "ENFORCED") != "NOT ENFORCED")


def enforced(check: Check, is_enforced: bool) -> Check:
    return replace(check, options={} if is_enforced else {"not_enforced": "true"})


def read_using(cursor: Cursor) -> str:
    return cursor.expect("BTREE", "HASH", "RTREE").lower() if cursor.accept("USING", "TYPE") else ""


def read_index(cursor: Cursor, kind: str, name: str, using: str, location: Location) -> Key:
    """Reads from the list of keys to the last option."""
    index = Index(name, tuple(map(_read_index_key, read_list(cursor))), location=location)
    if kind == "PRIMARY KEY":
        index = replace(index, name="PRIMARY", unique=True, constraint="primary")
    elif kind == "UNIQUE":
        index = replace(index, unique=True, constraint="unique")
    elif kind in ("FULLTEXT", "SPATIAL"):
        index = replace(index, method=kind.lower())
    options = {}
    while True:
        if method := read_using(cursor):
            using = method
        elif cursor.accept("COMMENT"):
            index = replace(index, comment=read_string(cursor) or None)
        elif cursor.accept("WITH PARSER"):
            options["parser"] = read_name(cursor).lower()
        elif cursor.accept("INVISIBLE"):
            options["invisible"] = "true"
        elif cursor.accept("VISIBLE"):
            options.pop("invisible", None)
        elif cursor.accept("KEY_BLOCK_SIZE", "ENGINE_ATTRIBUTE", "SECONDARY_ENGINE_ATTRIBUTE"):
            cursor.accept("=")
            cursor.take()
        else:
            return Key(replace(index, options=options) if options else index, using=using)


def _read_index_key(cursor: Cursor) -> IndexKey:
    if cursor.at("("):
        key = IndexKey(expression=read_parenthesized(cursor))
    else:
        key = IndexKey(read_name(cursor), prefix=read_integer(cursor.group()) if cursor.at("(") else None)
    descending = cursor.accept("ASC", "DESC") == "DESC"
    cursor.finish()
    return replace(key, descending=True) if descending else key
