"""Compares the bodies of triggers, routines and events, which the server keeps as text."""

import re
from collections.abc import Iterator

from tschema.backends.mysql.literals import as_catalogued, string_value
from tschema.syntax.lexer import SyntaxProblem, Token, tokenize

#: What can stand between two tokens: space, comments, and the marks around `/*!50003 code */`.
_GAP = re.compile(r"(?:\s++|(?:--(?=\s|\Z)|\#)[^\n]*+|/\*![0-9]*+|/\*.*?\*/|\*/)*+", re.DOTALL)
_INTRODUCER = re.compile(r"(?:_\w+\s*|[nN])(?=['\"])")
_WORD_PART = re.compile(r"[\w$]")


def same_body(one: str, other: str) -> bool:
    """Layout, comments and the case of words do not count."""
    return _shows(other, one) or _shows(one, other)


def _shows(text: str, written: str) -> bool:
    """Whether a text is that written body, as it is or as the catalog shows it.

    The catalog undoes the escapes in strings, so that 'it''s' comes back as 'it's'. That cannot be cut into tokens,
    but the tokens that were written can be looked for in it one after the other.
    """
    try:
        tokens = list(tokenize(written, "mysql"))
    except SyntaxProblem:
        return False
    position = _skip(_GAP, text, 0)
    for token, following in zip(tokens, [*tokens[1:], None], strict=False):
        if following and following.kind == "string" and _is_introducer(token):
            continue
        if token.kind == "string":
            position = _skip(_INTRODUCER, text, position)
        end = next(_ends(token, text, position), None)
        if end is None:
            return False
        position = _skip(_GAP, text, end)
    return position == len(text)


def _is_introducer(token: Token) -> bool:
    return token.kind == "word" and (token.key == "N" or token.text.startswith("_"))


def _skip(pattern: re.Pattern[str], text: str, position: int) -> int:
    match = pattern.match(text, position)
    return match.end() if match else position


def _ends(token: Token, text: str, position: int) -> Iterator[int]:
    """Where the token ends, for each of its spellings that stands at this position."""
    if token.kind == "string":
        value = string_value(token)
        spellings = [token.text, *(mark + shown + mark for shown in (value, as_catalogued(value)) for mark in "'\"")]
        yield from (position + len(spelling) for spelling in spellings if text.startswith(spelling, position))
        return
    spellings = [token.text, token.value, f"`{token.value}`"] if token.kind in ("word", "quoted") else [token.text]
    if token.kind == "quoted":  # In the ANSI_QUOTES mode the parser put backticks where the server keeps double quotes.
        spellings.append(f'"{token.value}"')
    for spelling in spellings:
        end = position + len(spelling)
        runs_on = token.kind != "symbol" and not spelling.endswith(("`", '"')) and _WORD_PART.match(text, end)
        if text[position:end].lower() == spelling.lower() and not runs_on:
            yield end
