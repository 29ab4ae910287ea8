"""Works out the constant expressions that the server stores only as their results: bounds and schedules."""

from contextlib import suppress
from datetime import UTC, datetime
from operator import add, floordiv, mul, sub

from tschema.backends.base.comparer import all_same
from tschema.backends.mysql.datatypes import DataType
from tschema.backends.mysql.defaults import moment
from tschema.backends.mysql.expressions.expressions import ExpressionReader
from tschema.backends.mysql.expressions.tree import Node
from tschema.syntax.cursor import Cursor

_ARITHMETIC = {"+": add, "-": sub, "*": mul, "div": floordiv}
_DAYS_BEFORE_YEAR_ONE = 365
_Constant = int | str | datetime | tuple["_Constant | None", ...]


def same_values(one: str, other: str, in_utc: bool, ordered: bool) -> bool | None:
    """Compares two lists of constants. UNIX_TIMESTAMP can be worked out only if the server is known to be in UTC."""
    sides = []
    for text in (one, other):
        values = [_value(tree, in_utc) for tree in ExpressionReader().listed(Cursor.over(text, "mysql"))]
        sides.append(values if ordered or None in values else sorted(values, key=repr))
    if len(sides[0]) != len(sides[1]):
        return False
    if not ordered and None in sides[0] + sides[1]:
        return None
    return all_same(None if None in pair else pair[0] == pair[1] for pair in zip(*sides, strict=True))


def _value(tree: Node, in_utc: bool) -> _Constant | None:
    values = [_value(child, in_utc) for child in tree.children if child.kind != "anything"]
    match tree.kind, values:
        case "number", _ if tree.text.isdigit():
            return int(tree.text)
        case "string", _:
            with suppress(ValueError):
                return datetime.strptime(moment(tree.text, DataType("datetime")), "%Y-%m-%d %H:%M:%S")
            return tree.text
        case "word" | "column", []:  # NULL and MAXVALUE.
            return (tree.text,)
        case "row", _ if None not in values:
            return tuple(values)
        case "moment", [value]:
            return value
        case "unary -", [int(value)]:
            return -value
        case kind, [int(left), int(right)] if kind in _ARITHMETIC and (kind != "div" or left >= 0 < right):
            return int(_ARITHMETIC[kind](left, right))
        case kind, [datetime() as when]:
            return _of_moment(kind, when, in_utc)
    return None


def _of_moment(function: str, when: datetime, in_utc: bool) -> int | None:
    days = when.toordinal() + _DAYS_BEFORE_YEAR_ONE
    return {
        "year()": when.year,
        "month()": when.month,
        "to_days()": days,
        "to_seconds()": days * 86400 + when.hour * 3600 + when.minute * 60 + when.second,
        "unix_timestamp()": int(when.replace(tzinfo=UTC).timestamp()) if in_utc else None,
    }.get(function)
