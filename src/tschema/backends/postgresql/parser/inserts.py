"""Cuts a long INSERT of values into shorter ones, since a parse tree takes some 70 times the memory of its text."""

from collections.abc import Iterator
from contextlib import suppress

from tschema.syntax.lexer import SyntaxProblem, tokenize

_PIECE_LENGTH = 65_536


def pieces_of(sql: str) -> Iterator[tuple[str, int]]:
    """Yields statements that together say what this one does, each with how far its rows have moved to the left.

    Each has the same opening, and the last has whatever follows the rows. Most statements are their own only piece.
    """
    if len(sql) <= _PIECE_LENGTH or sql[:6].upper() != "INSERT":
        yield sql, 0
        return
    opening = start = 0
    for comma, row in _rows(sql):
        if not opening:
            opening = start = row
        elif comma - start > max(_PIECE_LENGTH, opening):
            yield sql[:opening] + sql[start:comma], start - opening
            start = row
    yield sql[:opening] + sql[start:], start - opening


def _rows(sql: str) -> Iterator[tuple[int, int]]:
    """Yields where each row of the VALUES list starts, after where the token before it does."""
    depth, previous, previous_start, in_rows = 0, "", 0, False
    with suppress(SyntaxProblem):  # The server's grammar will say what is wrong.
        for token in tokenize(sql, "postgresql"):
            if not depth:
                key = token.key
                if key == "(" and previous == ("," if in_rows else "VALUES"):
                    in_rows = True
                    yield previous_start, token.start
                elif key in ("SELECT", ";") or (in_rows and (previous, key) != ("(", ",")):
                    return
                previous, previous_start = key, token.start
            depth += (token.text == "(") - (token.text == ")")
