"""Finds the end of a statement that holds other statements: a routine, a trigger, a rule or a batch."""

from collections import deque
from collections.abc import Iterator
from itertools import islice

from tschema.syntax.lexer import MAX_NESTING, TOO_DEEP, SyntaxProblem, Token, tokenize

_MYSQL_BLOCKS = ("IF", "LOOP", "WHILE", "REPEAT")


class _Lookahead:
    """Tokens that are read only as far as needed, since the rest of the file may be long."""

    def __init__(self, tokens: Iterator[Token]) -> None:
        self._tokens = tokens
        self._seen: deque[Token] = deque()

    def take(self) -> Token | None:
        return self._seen.popleft() if self._seen else next(self._tokens, None)

    def peek(self, distance: int = 0) -> str:
        self._seen.extend(islice(self._tokens, max(0, distance + 1 - len(self._seen))))
        return self._seen[distance].key if distance < len(self._seen) else ""


def end_of_compound(text: str, start: int, dialect: str) -> int:
    """The offset of the semicolon that ends the statement at `start`, or the end of the text."""
    tokens = _Lookahead(tokenize(text, dialect, start))
    blocks: list[Token] = []
    previous = ""
    while token := tokens.take():
        word, innermost = token.key, blocks[-1].key if blocks else ""
        if word == ";" and not blocks:
            return token.start
        if previous in (".", "@"):
            pass  # A column or a variable may be called `end`.
        elif _closes(word, innermost, previous, tokens):
            blocks.pop()
            if word == "END" and tokens.peek() == innermost != "BEGIN":
                tokens.take()
        elif _opens(word, innermost, dialect, tokens):
            blocks.append(token)
            if len(blocks) > MAX_NESTING:
                raise SyntaxProblem(f"blocks are {TOO_DEEP}", token.start)
        previous = word
    if blocks:
        raise SyntaxProblem(f"the {blocks[-1].key} that opens here is never closed", blocks[-1].start)
    return len(text)


def _closes(word: str, innermost: str, previous: str, tokens: _Lookahead) -> bool:
    if innermost == "(":
        return word == ")"
    if word == "APPLY":
        return innermost == "BEGIN" and tokens.peek() == "BATCH"
    if word != "END" or not innermost:
        return False
    if innermost == "BEGIN":
        return previous in (";", "BEGIN", "ATOMIC")
    return innermost == "CASE" or tokens.peek() == innermost


def _opens(word: str, innermost: str, dialect: str, tokens: _Lookahead) -> bool:
    if word == "(":
        return True
    if innermost == "(":
        return False
    if word == "BEGIN":
        if dialect == "postgresql":
            return tokens.peek() == "ATOMIC"
        # Only MySQL nests them. Elsewhere, and before these tokens, it is a column of that name.
        return (dialect == "mysql" or not innermost) and tokens.peek() not in ("=", ",", "ON", "FROM", ";")
    if dialect == "mysql" and word in _MYSQL_BLOCKS:
        return not _is_call_or_guard(word, tokens)
    return word == "CASE" and dialect == "mysql"


def _is_call_or_guard(word: str, tokens: _Lookahead) -> bool:
    """Tells the functions `IF(a, b, c)` and `REPEAT(a, b)`, and `IF NOT EXISTS name`, from the start of a block."""
    if word == "IF":
        exists = 1 if tokens.peek() == "NOT" else 0
        if tokens.peek(exists) == "EXISTS":
            return tokens.peek(exists + 1) != "("
    if word not in ("IF", "REPEAT") or tokens.peek() != "(" or tokens.peek(1) == "SELECT":
        return False
    depth, distance = 1, 1
    while depth and (ahead := tokens.peek(distance)):
        if ahead == "," and depth == 1:
            return True
        depth += (ahead == "(") - (ahead == ")")
        distance += 1
    return False
