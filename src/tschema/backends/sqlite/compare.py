"""SQLite keeps definitions as they were written, so two are the same when their tokens are."""

from dataclasses import replace
from decimal import Decimal, InvalidOperation

from tschema.backends.comparer import Comparer
from tschema.backends.lettercase import adopt_spelling
from tschema.backends.sqlite.definitions import AUTOINDEX, ROWID_KEY, UNNAMED
from tschema.backends.sqlite.queries import result_columns
from tschema.model.action import Kind
from tschema.model.difference import Difference
from tschema.model.schema import Schema, View
from tschema.model.table import Table
from tschema.syntax.cursor import Cursor
from tschema.syntax.lexer import SyntaxProblem, Token

_SYNONYMS = {"==": "=", "!=": "<>", "TRUE": "1", "FALSE": "0"}


def make_comparer(expected: Schema, actual: Schema) -> Comparer:
    actual = actual.copy()
    adopt_spelling(expected, actual, relations=True)
    for name in expected.views.keys() & actual.views.keys():
        actual.views[name] = _with_comparable_columns(actual.views[name], expected.views[name], actual)
    return SQLiteComparer(expected, actual)


def _with_comparable_columns(view: View, other: View, schema: Schema) -> View:
    """A view that lists no columns has those of its query, which only the simplest query gives away."""

    def names(of: View) -> list[str]:
        listed = of.columns or [column.name for column in result_columns(schema, of.query) or ()]
        return [name.lower() for name in listed]

    return replace(view, columns=other.columns) if names(view) == names(other) else view


class SQLiteComparer(Comparer):
    not_compared = ("pragmas",)
    knows_view_columns = True

    def same_sql(self, expected: str, actual: str, *, attribute: str, table: Table | None, name: str) -> bool | None:
        if attribute.startswith("options.") and attribute != "options.arguments":
            return attribute != "options.tokenize" and expected.lower() == actual.lower()
        try:
            ours, theirs = _bare_tokens(expected), _bare_tokens(actual)
        except SyntaxProblem:
            return None
        if len(ours) != len(theirs):
            return False
        return all(self._same_token(left, right, table) for left, right in zip(ours, theirs, strict=True))

    def _same_token(self, left: Token, right: Token, table: Table | None) -> bool:
        if left.kind == right.kind == "number":
            return _number(left.text) == _number(right.text)
        if left.kind == right.kind == "string":
            return left.value == right.value
        # A word in double quotes that names no column is a string.
        if any(token.text.startswith('"') and not self._is_name(token.value, table) for token in (left, right)):
            if "word" not in (left.kind, right.kind):
                return left.value == right.value
        elif "string" in (left.kind, right.kind):
            return False
        return _SYNONYMS.get(left.key, left.value).lower() == _SYNONYMS.get(right.key, right.value).lower()

    def _is_name(self, text: str, table: Table | None) -> bool:
        tables = [table] if table and not table.triggers else [*self.expected.tables.values()]
        names = (name for each in tables for name in (each.name, *each.columns))
        return any(name.lower() == text.lower() for name in (*names, *self.expected.views))

    def has_own_name(self, kind: Kind, name: str) -> bool:
        if kind == "index":
            return name != ROWID_KEY and not name.startswith(AUTOINDEX)
        return kind not in ("foreign_key", "check") or not name.startswith(UNNAMED)

    def harmless(self, difference: Difference) -> str | None:
        if difference.attributes == ("options.constraint_name",):
            return "SQLite does nothing with the name of a PRIMARY KEY or UNIQUE constraint"
        return None


def _bare_tokens(sql: str) -> list[Token]:
    """The tokens, without parentheses that enclose them all."""
    cursor = Cursor.over(sql, "sqlite")
    while cursor.at("("):
        inside = cursor.group()
        if not cursor.done:
            break
        cursor = inside
    return list(cursor.tokens)


def _number(text: str) -> tuple[bool, Decimal | str]:
    """Whether a number is an integer, which decides how it divides, and its value."""
    try:
        return text.isdigit(), Decimal(text)
    except InvalidOperation:
        return True, text.lower()
