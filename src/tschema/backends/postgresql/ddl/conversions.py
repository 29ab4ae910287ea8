"""How a column's values get from one type to another."""

import re

from tschema.backends.postgresql.expressions.inference import INTEGERS, MOMENTS, NUMBERS, STRINGS
from tschema.backends.postgresql.names import quote
from tschema.backends.postgresql.typenames import without_modifiers

_VARCHAR = re.compile(r"text|character varying(?:\((\d+)\))?")
_TIMES = ("time without time zone", "time with time zone")
#: Within each row, the same operators and literals work.
_ALIKE = (NUMBERS, MOMENTS, STRINGS, _TIMES, ("inet", "cidr"), ("bit", "bit varying"))
#: Others between which there is a cast that a detour through text would corrupt.
_CASTS = (
    (MOMENTS[1:], _TIMES[:1]), ((*INTEGERS[1:], "numeric"), ("money",)), (("money",), ("numeric",)),
    (("json", "jsonb"), ("json", "jsonb")), (("hstore",), ("json", "jsonb")),
    (("integer",), ("boolean",)), (("boolean",), ("integer",)),
    (("bit",), INTEGERS[1:]), (INTEGERS[1:], ("bit",)), (("interval",), _TIMES[:1]), (_TIMES[:1], ("interval",)),
    (MOMENTS[2:], _TIMES[1:]), (("macaddr", "macaddr8"), ("macaddr", "macaddr8")),
)  # fmt: skip


def widens(old: str, new: str) -> bool:
    """Whether every value of the old type is one of the new."""
    if old in INTEGERS and new in INTEGERS:
        return INTEGERS.index(old) <= INTEGERS.index(new)
    before, after = _VARCHAR.fullmatch(old), _VARCHAR.fullmatch(new)
    return old == new or bool(before and after and (not after[1] or (before[1] and int(before[1]) <= int(after[1]))))


def are_alike(old: str, new: str) -> bool:
    old, new = _elements(old, new)
    return old == new or any(old in row and new in row for row in _ALIKE)


def using(column: str, old: str, new: str) -> str:
    """The USING clause, if one is needed. A cast to a string type would cut long values short without a word."""
    source, target = _elements(old, new)
    if widens(old, new) or target in STRINGS:
        return ""
    if are_alike(old, new) or source in STRINGS or any(source in ends[0] and target in ends[1] for ends in _CASTS):
        return f"USING {quote(column)}::{new}"
    # The text of a flag is no number, and that of a bit string is the wrong one.
    ends = {source, target}
    by_integer = ends & {"boolean", "bit"} and ends & set(NUMBERS) and not new.endswith("[]")
    return f"USING {quote(column)}::{'integer' if by_integer else 'text'}::{new}"


def _elements(old: str, new: str) -> tuple[str, str]:
    """The types with no modifiers. Two arrays convert as their elements do."""
    old, new = without_modifiers(old), without_modifiers(new)
    return (old[:-2], new[:-2]) if old.endswith("[]") and new.endswith("[]") else (old, new)
