"""Clauses that MySQL and SQLite spell alike."""

from tschema.model.action import Flag
from tschema.model.table import ForeignKey
from tschema.syntax.cursor import Cursor

_REACTIONS = ("CASCADE", "RESTRICT", "SET NULL", "SET DEFAULT", "NO ACTION")


def kind_at(cursor: Cursor, distance: int = 0) -> str:
    """Returns the kind of a coming token; empty past the end."""
    index = cursor.position + distance
    return cursor.tokens[index].kind if index < len(cursor.tokens) else ""


def read_name(cursor: Cursor) -> str:
    """Reads a name, quoted or not. SQLite takes a string for one, and so does MySQL in its ANSI_QUOTES mode."""
    if kind_at(cursor) not in ("word", "quoted", "string"):
        cursor.fail("a name")
    return cursor.take().value


def read_qualified_name(cursor: Cursor) -> tuple[str | None, str]:
    """Reads the database, where one is given, and the name."""
    name = read_name(cursor)
    return (name, read_name(cursor)) if cursor.accept(".") else (None, name)


def read_list(cursor: Cursor) -> list[Cursor]:
    """Reads the items in the parentheses that come next. There is at least one, and none is empty."""
    inside = cursor.group()
    items = [inside.until(",")]
    while inside.accept(","):
        items.append(inside.until(","))
    for item in items:
        if item.done:
            item.fail("an item of the list")
    return items


def read_names(cursor: Cursor) -> tuple[str, ...]:
    """Reads a list of names in parentheses."""
    names = []
    for item in read_list(cursor):
        names.append(read_name(item))
        item.finish()
    return tuple(names)


def read_integer(cursor: Cursor) -> int:
    """Reads a whole number."""
    text = cursor.peek()
    if not (text.isascii() and text.isdigit() and len(text) <= 20):
        cursor.fail("a whole number")
    return int(cursor.take().text)


def read_parenthesized(cursor: Cursor) -> str:
    """Reads the text inside the parentheses that come next."""
    inside = cursor.group()
    return inside.source() or inside.fail("an expression")


def read_rest(cursor: Cursor, what: str) -> str:
    """Reads the text from the position to the end, which must not be empty."""
    if cursor.done:
        cursor.fail(what)
    start, cursor.position = cursor.position, len(cursor.tokens)
    return text_since(cursor, start)


def text_since(cursor: Cursor, start: int) -> str:
    """Returns the text of the tokens passed since the position was `start`."""
    if cursor.position <= start:
        return ""
    return cursor.text[cursor.tokens[start].start : cursor.tokens[cursor.position - 1].end]


def read_guard(cursor: Cursor, phrase: str) -> frozenset[Flag]:
    """Returns the flag for `IF EXISTS` or `IF NOT EXISTS`, if that comes next."""
    if not cursor.accept(phrase):
        return frozenset()
    return frozenset({"if_exists" if phrase == "IF EXISTS" else "if_not_exists"})


def read_references(cursor: Cursor, name: str, columns: tuple[str, ...], parent: str) -> ForeignKey:
    """Reads what follows the parent's name in a REFERENCES clause."""
    parent_columns = read_names(cursor) if cursor.at("(") else ()
    reactions = {"ON DELETE": "no action", "ON UPDATE": "no action"}
    while True:
        if cursor.accept("MATCH"):  # Both servers read it and do nothing with it.
            read_name(cursor)
        elif cursor.at("ON UPDATE") and cursor.peek(2) not in ("CASCADE", "RESTRICT", "SET", "NO"):
            break
        elif event := cursor.accept(*reactions):
            reactions[event] = cursor.expect(*_REACTIONS).lower()
        else:
            break
    return ForeignKey(name, columns, parent, parent_columns, reactions["ON DELETE"], reactions["ON UPDATE"])
