"""Reading and writing CQL's names and strings."""

import re

from tschema.syntax.cursor import Cursor
from tschema.syntax.lexer import Token

_RESERVED_WORDS = """
    add allow alter and apply asc authorize batch begin by columnfamily create default delete desc describe drop entries
    execute from full grant if in index infinity insert into is keyspace limit materialized mbean mbeans modify nan
    norecursive not null of on or order primary rename replace revoke schema select set table to token truncate unlogged
    unset update use using view where with false true
"""
RESERVED = frozenset(_RESERVED_WORDS.split())
#: Those that no release takes as a column's name without quotes.
NEVER_NAMES = RESERVED - {"default", "mbean", "mbeans", "replace", "unset"}
_PLAIN = re.compile(r"[a-z][a-z0-9_]*")
_UNQUOTED = re.compile(r"[A-Za-z][A-Za-z0-9_]*")


def quote(name: str) -> str:
    """The name as CQL must spell it, in quotes only where it needs them."""
    if _PLAIN.fullmatch(name) and name not in RESERVED:
        return name
    return '"' + name.replace('"', '""') + '"'


def quote_qualified(name: str) -> str:
    """A table's or a view's name from the model. Neither those nor keyspaces can hold a dot."""
    return ".".join(map(quote, name.split(".", 1)))


def string(text: str) -> str:
    return "'" + text.replace("'", "''") + "'"


def is_name(token: Token) -> bool:
    return token.kind == "quoted" or (token.kind == "word" and _UNQUOTED.fullmatch(token.text) is not None)


def stored_name(token: Token) -> str:
    return token.value if token.kind == "quoted" else token.text.lower()


def read_name(cursor: Cursor) -> str:
    if cursor.done or not is_name(cursor.tokens[cursor.position]):
        cursor.fail("a name")
    return stored_name(cursor.take())


def read_qualified(cursor: Cursor) -> tuple[str | None, str]:
    """The keyspace, if one is written, and the name."""
    first = read_name(cursor)
    return (first, read_name(cursor)) if cursor.accept(".") else (None, first)


def read_names(cursor: Cursor) -> list[str]:
    """All that is left, as names between commas."""
    names = [read_name(cursor)]
    while cursor.accept(","):
        names.append(read_name(cursor))
    cursor.finish()
    return names


def at_string(cursor: Cursor) -> bool:
    return not cursor.done and cursor.tokens[cursor.position].kind == "string"


def read_string(cursor: Cursor) -> str:
    if not at_string(cursor):
        cursor.fail("a string")
    return cursor.take().value


def tidy(cursor: Cursor) -> str:
    """Its tokens in one spelling, whatever their spacing, quotes and letter case: for a condition or a value."""
    text, previous = "", None
    for token in cursor.tokens:
        joined = previous is None or previous.text in ("(", "[", "{", ".", "-") or token.text in ")]},:.-"
        if token.text == "-" and previous and previous.text in ("=", "<", ">", "<=", ">=", ",", ":"):
            joined = False
        text += ("" if joined else " ") + _spelling(token)
        previous = token
    return text


def _spelling(token: Token) -> str:
    if token.kind == "string":
        return string(token.value)
    if token.kind == "quoted":
        return quote(token.value)
    if token.kind == "number":
        # The server shows a floating-point 0 as 0.0.
        return token.text.lower().removesuffix(".0")
    return token.key if token.text.lower() in RESERVED else token.text.lower()
