"""Whether a value can be NULL, and whether an UPDATE leaves any. Only a few plain forms are known to leave none."""

import re
from collections.abc import Collection
from contextlib import suppress

from tschema.syntax.cursor import Cursor
from tschema.syntax.lexer import SyntaxProblem, Token, has_word

_CONSTANT = re.compile(
    r"(-? ?literal|TRUE|FALSE|CURRENT_(DATE|TIMESTAMP)|(NOW|GEN_RANDOM_UUID|UUID) \( \))"
    r"( :: \w+| :: CHARACTER VARYING)?"
)


def is_never_null(expression: str, required: Collection[str], dialect: str) -> bool:
    """`required` are the table's NOT NULL columns."""
    with suppress(SyntaxProblem):
        cursor = Cursor.over(expression, dialect)
        if len(cursor.tokens) == 1 and any(_names(cursor.tokens[0], column) for column in required):
            return True
        if cursor.accept("COALESCE", "IFNULL"):
            values = cursor.group().items()
            return cursor.done and any(is_never_null(value.source(), required, dialect) for value in values)
        shape = " ".join("literal" if token.kind in ("string", "number") else token.key for token in cursor.tokens)
        return bool(_CONSTANT.fullmatch(shape))
    return False


def fills_nulls(update: str, column: str, required: Collection[str], dialect: str) -> bool | None:
    """Whether an UPDATE leaves no NULL in the column. None if it leaves the column alone, as REPLACE does not."""
    if update[:6].upper() == "UPDATE" and not has_word(update, column):
        return None
    with suppress(SyntaxProblem):
        cursor = Cursor.over(update, dialect)
        cursor.expect("UPDATE")
        target = cursor.until("SET").tokens
        cursor.expect("SET")
        assignments = cursor.until("FROM", "WHERE", "ORDER", "LIMIT").items()
        values = [each for each in assignments if each.peek(1) == "=" and _names(each.tokens[0], column)]
        # With ONLY, IGNORE or a join it may pass over rows.
        is_whole = all(token.text == "." for token in target[1::2]) and _skips_no_null(cursor, column)
        if is_whole and len(values) == 1:
            return is_never_null(update[values[0].tokens[1].end : values[0].tokens[-1].end], required, dialect)
    return False


def _skips_no_null(rest: Cursor, column: str) -> bool:
    if rest.accept("WHERE") and not (_names(rest.take(), column) and rest.accept("IS NULL")):
        return False
    return rest.done


def _names(token: Token, column: str) -> bool:
    return token.value == column if token.kind == "quoted" else token.kind == "word" and token.key == column.upper()
