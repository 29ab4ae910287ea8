"""Declared effects of statements that no parser can follow, such as procedural blocks."""

import hashlib

from tschema.syntax.lexer import SyntaxProblem, tokenize


def block_key(sql: str, dialect: str) -> str:
    """Names a statement by its tokens, so that layout, comments and the case of keywords do not matter.

    Users keep these keys in their configuration: the recipe must never change.
    """
    words = []
    try:
        for token in tokenize(sql, dialect):
            words += _body_words(token.value, dialect) if token.text.startswith("$") else [token.key]
    except SyntaxProblem:  # SQL that is put together from pieces need not be whole.
        words = sql.split()
    return "block-" + hashlib.sha256("\0".join(words).encode(errors="replace")).hexdigest()[:16]


def _body_words(body: str, dialect: str) -> list[str]:
    try:
        return [token.key for token in tokenize(body, dialect)]
    except SyntaxProblem:  # The body is in another language.
        return body.split()
