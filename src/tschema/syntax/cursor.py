"""A position in a statement's tokens, with the moves that a hand-written parser needs."""

from collections.abc import Sequence
from typing import NoReturn

from tschema.syntax.lexer import SyntaxProblem, Token, tokenize

_OPENING = ("(", "[", "{")
_CLOSING = (")", "]", "}")


class Cursor:
    """A position in a statement's tokens.

    Keywords are given in upper case, several to a string: `cursor.accept("IF NOT EXISTS")`.
    """

    def __init__(self, text: str, tokens: Sequence[Token], end_offset: int) -> None:
        self.text = text
        self.tokens = tokens
        self.position = 0
        self._keys = [token.key for token in tokens]
        self._end_offset = end_offset

    @classmethod
    def over(cls, text: str, dialect: str) -> "Cursor":
        return cls(text, list(tokenize(text, dialect)), len(text))

    @property
    def done(self) -> bool:
        return self.position >= len(self.tokens)

    @property
    def offset(self) -> int:
        """Where the next token starts in the text."""
        return self._end_offset if self.done else self.tokens[self.position].start

    def peek(self, distance: int = 0) -> str:
        """The key of a coming token; empty past the end."""
        index = self.position + distance
        return self._keys[index] if index < len(self._keys) else ""

    def at(self, phrase: str) -> bool:
        if " " not in phrase:
            return self.peek() == phrase
        words = phrase.split()
        return self._keys[self.position : self.position + len(words)] == words

    def accept(self, *phrases: str) -> str:
        """Moves past the first of these phrases that comes next, and gives it; empty if none does."""
        key = self.peek()
        for phrase in phrases:
            if phrase.startswith(key) and self.at(phrase):
                self.position += phrase.count(" ") + 1
                return phrase
        return ""

    def expect(self, *phrases: str) -> str:
        return self.accept(*phrases) or self.fail(" or ".join(phrases))

    def take(self) -> Token:
        if self.done:
            self.fail("more")
        self.position += 1
        return self.tokens[self.position - 1]

    def leave_out(self, distance: int, count: int) -> None:
        """Forgets some of the coming tokens."""
        start = self.position + distance
        self.tokens = [*self.tokens[:start], *self.tokens[start + count :]]
        del self._keys[start : start + count]

    def until(self, *stops: str) -> "Cursor":
        """The tokens before the first of these keys that is outside brackets, or all that are left."""
        start, depth = self.position, 0
        while not self.done:
            key = self._keys[self.position]
            if depth == 0 and (key in stops or key in _CLOSING):
                break
            depth += (key in _OPENING) - (key in _CLOSING)
            self.position += 1
        return Cursor(self.text, self.tokens[start : self.position], self.offset)

    def group(self, brackets: str = "()") -> "Cursor":
        """The tokens inside the brackets that come next."""
        self.expect(brackets[0])
        inside = self.until()
        self.expect(brackets[1])
        return inside

    def items(self) -> list["Cursor"]:
        """All that is left, cut at each comma outside brackets."""
        items = []
        while not self.done:
            items.append(self.until(","))
            if not self.done:
                self.expect(",")
        return items

    def source(self) -> str:
        """The text of all its tokens as written, wherever the position is."""
        return self.text[self.tokens[0].start : self.tokens[-1].end] if self.tokens else ""

    def finish(self) -> None:
        if not self.done:
            self.fail("the end")

    def fail(self, expected: str) -> NoReturn:
        found = "nothing" if self.done else repr(self.tokens[self.position].text[:40])
        raise SyntaxProblem(f"expected {expected}, found {found}", self.offset)
