"""Whether an INSERT of literals has run, by its rows. It is asked only of a version that seems begun."""

from collections.abc import Callable, Mapping, Sequence

from tschema.model.action import Action
from tschema.model.schema import Schema
from tschema.model.statement import Statement
from tschema.model.table import Table
from tschema.syntax.lexer import has_word, tokenize

#: Given a table and SQL literals by column, what those columns hold in the rows that match; None if it cannot be asked.
RowFinder = Callable[[str, Mapping[str, str]], Sequence[Sequence[object]] | None]


def key_of_insert(statement: Statement, actions: Sequence[Action], live: Schema) -> tuple[str, ...]:
    """The columns by which its rows can be found. Empty unless it does nothing but add rows with literal keys."""
    action = actions[0]
    table = live.tables.get(action.table or "")
    updates = "upsert" in action.flags and has_word(statement.sql, "update")
    if len(actions) > 1 or action.verb != "insert" or updates or not action.rows or not table or table.triggers:
        return ()
    return next((key for key in _unique_keys(table) if all(_gives(row, key, table) for row in action.rows)), ())


def rows_present(action: Action, key: tuple[str, ...], dialect: str, find: RowFinder) -> bool | None:
    """True if all are there as written, False if the statement can simply run, and otherwise None."""
    answers = set()
    for row in action.rows:
        found = find(action.table or "", {column: row[column] for column in key})
        if found and "upsert" not in action.flags:
            found = [held for held in find(action.table or "", row) or () if _is_exact(held, row, dialect)] or None
        if found is None:
            return None
        answers.add(bool(found))
    return all(answers) if len(answers) == 1 or "upsert" in action.flags else None


def _unique_keys(table: Table) -> list[tuple[str, ...]]:
    unique = (index for index in table.indexes.values() if index.unique and len(index.columns) == len(index.keys))
    return [key for key in (table.primary_key, *(index.columns for index in unique if not index.predicate)) if key]


def _gives(row: Mapping[str, str], key: tuple[str, ...], table: Table) -> bool:
    """MySQL draws the next number for a 0 too."""
    values = ((row.get(name, "NULL").upper(), table.columns[name].identity) for name in key)
    return not any(text in ("NULL", "DEFAULT") or (identity and text.strip("'") == "0") for text, identity in values)


def _is_exact(held: Sequence[object], row: Mapping[str, str], dialect: str) -> bool:
    """The server's `=` may overlook case, accents and leading zeros."""
    texts = ((value, literal) for value, literal in zip(held, row.values(), strict=True) if isinstance(value, str))
    return all(value == next(iter(tokenize(literal, dialect))).value for value, literal in texts)
