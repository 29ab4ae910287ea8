"""Columns, their types and their names, on any SQL backend."""

import re
from collections import Counter, defaultdict
from collections.abc import Iterator
from functools import cache

from tschema.linter import expressions
from tschema.linter.column_types import FIXED_TEXT, FLOATS, VARYING_TEXT, base_type, length_of, underlying_type
from tschema.linter.rule import SQL, Example, Problem, Rule
from tschema.linter.rules.softening import unless_changed
from tschema.linter.subject import Subject
from tschema.model.table import Column, Table
from tschema.model.wording import count

_ENUM_WORDS = {
    "status", "state", "type", "kind", "mode", "selection", "category", "level", "role", "scope", "visibility",
}  # fmt: skip
#: `content_type` and its like hold media types, of which there is no fixed list.
_OPEN_TYPES = {"content", "mime", "media"}
_ONLY_MONEY = {"amount", "price", "fee", "balance", "tax"}
_MONEY_WORDS = {*_ONLY_MONEY, "cost", "total", "net", "gross"}
#: A name with one of these measures something else: `tax_rate`, `total_seconds`, `net_weight`.
_MEASURES = {
    "rate", "ratio", "percent", "percentage", "pct", "factor", "multiplier", "score", "count", "weight", "mass", "kg",
    "time", "duration", "ms", "seconds", "secs", "minutes", "hours", "days", "distance", "length", "area", "volume",
    "size", "bytes",
}  # fmt: skip
_WORD_BREAK = re.compile(r"_|(?<=[a-z0-9])(?=[A-Z])")


@cache
def _words(name: str) -> tuple[str, ...]:
    return tuple(word.lower() for word in _WORD_BREAK.split(name))


@Rule(
    "undocumented-enum",
    "Fixed set of values is not enforced",
    SQL,
    "note",
    why="The schema does not say which values are valid, so a misspelt or retired one is stored like any other.",
    fix="Add a CHECK that lists the values, or refer to a lookup table.",
    quiet="The column has a CHECK of its own, a foreign key or an enum type, or is generated, unique or long. "
    "Media types (`content_type`) and the state of an address are not fixed sets.",
    example=Example(
        "CREATE TABLE orders (id bigint PRIMARY KEY, status text);",
        "CREATE TABLE orders (id bigint PRIMARY KEY, status text CHECK (status IN ('open', 'paid')));",
    ),
)
def undocumented_enum(subject: Subject) -> Iterator[Problem]:
    """A text column, unbounded or of up to 32 characters, has a name that ends in status, state, type, kind, mode,
    selection, category, level, role, scope or visibility, and nothing limits its values."""
    for table, column in subject.columns():
        if _words(column.name)[-1] in _ENUM_WORDS and _is_open_enum(subject, table, column):
            detail = f"{table.name}.{column.name} is {column.type}, and takes any value."
            yield Problem(detail, table.name, (column.name,))


def _is_open_enum(subject: Subject, table: Table, column: Column) -> bool:
    *prefix, last = _words(column.name)
    if base_type(column.type) not in VARYING_TEXT + FIXED_TEXT or (length_of(column.type) or 0) > 32:
        return False
    if column.generated or (last == "type" and _OPEN_TYPES.intersection(prefix[-1:])):
        return False
    if last == "state" and (*prefix, "city") in map(_words, table.columns):
        return False
    if any(column.name in key.columns for key in table.foreign_keys.values()):
        return False
    # A column that identifies its rows is a lookup table's own list, or a token such as OAuth's `state`.
    if subject.is_unique(table, (column.name,)):
        return False
    checked = (expressions.columns_in(check.expression, table, subject.dialect) for check in table.checks.values())
    return {column.name} not in checked


@Rule(
    "money-float",
    "Money in floating point",
    SQL,
    "error",
    why="Binary floating point cannot hold most decimal fractions, so sums drift and equal amounts compare unequal.",
    fix="Use numeric, at the scale that the currency needs, or an integer of minor units such as cents.",
    quiet="The type is exact, the word is only part of another (`network`), or the name is of a rate or a measure "
    "(`tax_rate`, `total_seconds`).",
    example=Example(
        "CREATE TABLE items (id bigint PRIMARY KEY, unit_price double precision);",
        "CREATE TABLE items (id bigint PRIMARY KEY, unit_price numeric(12, 2));",
    ),
)
def money_float(subject: Subject) -> Iterator[Problem]:
    """A floating-point column has amount, price, fee, balance, tax, cost, total, net or gross as a word of its name.
    The last four measure other things too, and give a note unless the table has a currency."""
    # SQLite stores a NUMERIC column's fractions as floating point too.
    fix = "Store an integer of minor units, such as cents." if subject.dialect == "sqlite" else None
    for table, column in subject.columns():
        words = _words(column.name)
        money = _MONEY_WORDS.intersection(words) and not _MEASURES.intersection(words)
        if money and base_type(underlying_type(column.type, subject.schema)) in FLOATS:
            is_sure = _ONLY_MONEY.intersection(words) or any("currency" in _words(name) for name in table.columns)
            detail = f"{table.name}.{column.name} is {column.type}."
            problem = Problem(detail, table.name, (column.name,), severity=None if is_sure else "note", fix=fix)
            yield unless_changed(subject, problem, ("column", table.name, column.name))


@Rule(
    "wide-table",
    "Wide table",
    SQL,
    "note",
    why="A table this wide often holds several things that change at different rates, and is hard to read and alter.",
    fix="If a group of columns is rarely used, or mostly NULL, move it to a table of its own.",
    quiet="The table has fewer than `min_columns` columns.",
    example=Example(
        "CREATE TABLE users (id bigint PRIMARY KEY, name text, street text, city text);",
        "CREATE TABLE users (id bigint PRIMARY KEY, name text, address_id bigint);",
        config="rules:\n  wide-table: {min_columns: 4}",
    ),
    thresholds={"min_columns": 30},
)
def wide_table(subject: Subject) -> Iterator[Problem]:
    """A table has `min_columns` columns or more, generated ones included."""
    for table in subject.tables:
        if len(table.columns) >= subject.thresholds["min_columns"]:
            generated = sum(1 for column in table.columns.values() if column.generated)
            of_which = f", {generated} of them generated" if generated else ""
            yield Problem(f"{table.name} has {count(len(table.columns), 'column')}{of_which}.", table.name)


@Rule(
    "inconsistent-id-type",
    "One id has several types",
    SQL,
    "note",
    why="A join between them needs a cast, which can keep it from using an index.",
    fix="Pick one type for this id, and use it in every table.",
    quiet="The column is named just `id`, or only the length differs.",
    example=Example(
        "CREATE TABLE likes (user_id integer);",
        "CREATE TABLE likes (user_id bigint);",
        given="CREATE TABLE posts (user_id bigint);\nCREATE TABLE logins (user_id bigint);",
    ),
    opt_in=True,
)
def inconsistent_id_type(subject: Subject) -> Iterator[Problem]:
    """Columns with the same name, ending in `_id`, have different types. Those in the minority are reported."""

    def family(column: Column) -> str:
        return "text" if base_type(column.type) in VARYING_TEXT else base_type(column.type)

    ids = [
        (table, column) for table, column in subject.columns() if column.name.lower().endswith("_id") and column.type
    ]
    seen: dict[str, Counter[str]] = defaultdict(Counter)
    for _, column in ids:
        seen[column.name.lower()][family(column)] += 1
    for table, column in ids:
        usual, times = seen[column.name.lower()].most_common(1)[0]
        if family(column) != usual:
            detail = f"{table.name}.{column.name} is {column.type}, but {usual} in {count(times, 'other table')}."
            yield Problem(detail, table.name, (column.name,))
