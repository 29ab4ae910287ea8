"""Takes apart the definitions that the server prints. Their form is fixed, so this needs no grammar."""

import re

from tschema.backends.postgresql.names import token_name
from tschema.backends.postgresql.options import parameter_value
from tschema.model.table import IndexKey
from tschema.syntax.cursor import Cursor

_NULL = re.compile(r'NULL(?:::(?:[\w .\[\]]|"[^"]*"|\([\d,]+\))+)?')


def index_parts(definition: str) -> tuple[tuple[IndexKey, ...], tuple[str, ...], bool, str | None]:
    """The keys, the included columns, whether nulls count as equal, and the predicate."""
    cursor = Cursor.over(definition, "postgresql")
    cursor.until("(")
    keys = tuple(map(_key, cursor.group().items()))
    include = tuple(token_name(each.take()) for each in cursor.group().items()) if cursor.accept("INCLUDE") else ()
    nulls_equal = bool(cursor.accept("NULLS NOT DISTINCT"))
    cursor.until("WHERE")
    return keys, include, nulls_equal, cursor.until().source() if cursor.accept("WHERE") else None


def _key(cursor: Cursor) -> IndexKey:
    column = expression = collation = opclass = None
    if cursor.at("("):
        expression = cursor.group().source()
    elif cursor.peek(1) in ("(", ".") or (cursor.peek() == "COLLATION" and cursor.peek(1) == "FOR"):
        cursor.until("(")
        cursor.group()
        expression = cursor.text[cursor.tokens[0].start : cursor.tokens[cursor.position - 1].end]
    else:
        column = token_name(cursor.take())
    if cursor.accept("COLLATE"):
        collation = _last_name(cursor)
    if cursor.peek() not in ("", "DESC", "NULLS"):
        opclass = cursor.until("(", "DESC", "NULLS").source()
        if cursor.at("("):
            settings = (
                f"{each.tokens[0].value}={parameter_value(each.tokens[-1].value)}" for each in cursor.group().items()
            )
            opclass += f" ({', '.join(settings)})"
    descending = bool(cursor.accept("DESC"))
    nulls = cursor.take().key.lower() if cursor.accept("NULLS") else None
    return IndexKey(column, expression, descending, nulls, opclass, collation)


def _last_name(cursor: Cursor) -> str:
    name = cursor.take()
    return token_name(cursor.take() if cursor.accept(".") else name)


def trigger_parts(definition: str) -> tuple[str, str | None]:
    """The call and the condition."""
    cursor = Cursor.over(definition, "postgresql")
    cursor.until("FOR")
    cursor.until("WHEN", "EXECUTE")
    condition = cursor.group().source() if cursor.accept("WHEN") else None
    cursor.expect("EXECUTE FUNCTION", "EXECUTE PROCEDURE")
    return cursor.until().source(), condition


def real_default(text: str | None) -> str | None:
    """DEFAULT NULL is stored where the type has a length, and means no more than none."""
    return None if text is None or (text.startswith("NULL") and _NULL.fullmatch(text)) else text


def parameters(listed: list[str] | None, prefix: str = "") -> dict[str, str]:
    pairs = (entry.partition("=") for entry in listed or ())
    return {prefix + key: parameter_value(value) for key, _, value in pairs}
