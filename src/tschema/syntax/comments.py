"""The text of comments, which describes tables and columns and can silence a lint rule."""

import re
from functools import lru_cache

from tschema.model.statement import Statement
from tschema.syntax.lexer import tokenize

_MARKS = re.compile(r"^\s*(?:--+|//+|#+|/\*+|\*+(?!/))|(?<!\*)\*++/\s*$")
_MAY_HOLD_COMMENT = re.compile(r"--|/[*/]|#")


def comment_text(comment: str) -> str:
    """Returns a comment without its marks."""
    lines = (_MARKS.sub("", line).strip() for line in comment.splitlines())
    return "\n".join(line for line in lines if line)


def comments_by_line(statement: Statement, dialect: str) -> dict[int, str]:
    """Returns the comments inside a statement, by the line of the file whose code each one is about.

    That is the line that it stands on, or, for a comment on a line of its own, the next line with code.
    """
    return dict(_comments(statement, dialect)) if _MAY_HOLD_COMMENT.search(statement.sql) else {}


# Each clause of a long ALTER TABLE asks about the same statement.
@lru_cache(maxsize=1)
def _comments(statement: Statement, dialect: str) -> dict[int, str]:
    found: dict[int, list[str]] = {}
    waiting: list[str] = []
    line, offset, last_code_line = statement.line, 0, 0
    for token in tokenize(statement.sql, dialect, comments=True):
        line += statement.sql.count("\n", offset, token.start)
        offset = token.start
        if token.kind != "comment":
            last_code_line = line + token.text.count("\n")
            if waiting:
                found.setdefault(line, []).extend(waiting)
                waiting = []
        elif line == last_code_line:
            found.setdefault(line, []).append(comment_text(token.text))
        else:
            waiting.append(comment_text(token.text))
    return {number: "\n".join(filter(None, texts)) for number, texts in found.items()}
