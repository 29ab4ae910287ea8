"""Turns text into tokens, by the rules of one dialect."""

import re
from collections.abc import Iterator
from contextlib import suppress
from functools import cache
from typing import Literal, NamedTuple, cast

from tschema.errors import TschemaError
from tschema.syntax.dialects import DIALECTS, WORD_PART, WORD_START_OR_DIGIT, Dialect

MAX_NESTING = 1000
TOO_DEEP = f"nested more than {MAX_NESTING:,} levels deep, which is the limit"

NO_ESCAPES = (
    "under NO_BACKSLASH_ESCAPES a backslash before a quote ends the string, and tschema does not read files that way. "
    "Write such a backslash as in CONCAT('C:', CHAR(92 USING utf8mb4)), and a quote inside a string as ''"
)

TokenKind = Literal["word", "quoted", "string", "number", "symbol", "comment"]

# MariaDB's dumps open with a comment for version 999999, which no server runs.
CODE_COMMENT = r"/\*!(?!999999)[0-9]{0,6}"
_NUMBER = rf"(?:0[xX][0-9a-fA-F]++|(?:[0-9]++\.?[0-9]*+|(?<![{WORD_PART}])(?<!`)\.[0-9]++)(?:[eE][-+]?[0-9]++)?)"
_SYMBOL = r"->>|<=>|->|<=|>=|<>|!=|==|\|\||&&|<<|>>|::|:=|\S"
_COMMENT_EDGE = re.compile(r"/\*|\*/")


class SyntaxProblem(TschemaError):
    """Text that cannot be read. The caller knows the file, and turns the offset into a line."""

    def __init__(self, problem: str, offset: int) -> None:
        super().__init__(problem)
        self.offset = offset


class Token(NamedTuple):
    """One token of a text, with its kind and its place."""

    kind: TokenKind
    #: As written, with its quotes.
    text: str
    start: int

    @property
    def end(self) -> int:
        return self.start + len(self.text)

    @property
    def key(self) -> str:
        """What to match keywords and punctuation against. A quoted token keeps its quotes, so it matches none."""
        return self.text.upper() if self.kind == "word" else self.text

    @property
    def value(self) -> str:
        """The text inside its quotes, with doubled quotes undone. Backslashes are left to the dialect's parser."""
        if self.kind not in ("quoted", "string"):
            return self.text
        mark = self.text[-1]
        if mark == "$":
            tag = self.text.index("$", 1) + 1
            return self.text[tag:-tag]
        if mark == "]":
            return self.text[1:-1]
        return self.text[self.text.index(mark) + 1 : -1].replace(mark * 2, mark)


def tokenize(text: str, dialect: str, start: int = 0, comments: bool = False) -> Iterator[Token]:
    """Yields the tokens from `start` on.

    The marks around MySQL's `/*!50003 code */` are dropped, and the code is kept.
    """
    rules, pattern = DIALECTS[dialect], _token_pattern(dialect)
    position, in_code_comment = start, False
    while match := pattern.match(text, position):
        kind = match.lastgroup or ""
        begin, position = match.span(kind)
        if kind == "unclosed":
            raise unclosed_quote(match[kind], begin)
        if kind == "code_comment":
            in_code_comment = True
            continue
        if in_code_comment and text.startswith("*/", begin):
            in_code_comment, position = False, begin + 2
            continue
        if kind == "block_comment":
            kind, position = "comment", end_of_comment(text, begin, rules)
        if comments or kind != "comment":
            yield Token(cast(TokenKind, kind), text[begin:position], begin)


def without_comments(code: str, dialect: str) -> str:
    """Also without those inside its strings, which may be bodies or dynamic SQL."""
    if not re.search(r"--|/\*|#", code):
        return code
    parts, end = [], 0
    with suppress(SyntaxProblem):
        for token in tokenize(code, dialect, comments=True):
            text = " " if token.kind == "comment" else token.text
            if token.kind == "string" and (body := without_comments(token.value, dialect)) != token.value:
                text = "'" + body.replace("'", "''") + "'"
            parts += [code[end : token.start], text]
            end = token.end
    return "".join(parts) + code[end:]


def has_backslash_quote(sql: str, dialect: str) -> bool:
    """Whether one of its strings would end elsewhere if a backslash had the other meaning."""
    tokens = tokenize(sql, dialect) if "\\'" in sql or '\\"' in sql else ()
    texts = (token.text for token in tokens if token.kind == "string" and token.text[0] in "'\"")
    return any(f"\\{text[0]}" in text.replace("\\\\", "") for text in texts)


def unclosed_quote(mark: str, offset: int) -> SyntaxProblem:
    return SyntaxProblem(f"the quote {mark} that opens here is never closed", offset)


def end_of_comment(text: str, start: int, rules: Dialect) -> int:
    """The offset just after the block comment that opens at `start`."""
    if rules.nested_comments:
        depth = 0
        for edge in _COMMENT_EDGE.finditer(text, start):
            depth += 1 if edge[0] == "/*" else -1
            if depth == 0:
                return edge.end()
            if depth > MAX_NESTING:
                raise SyntaxProblem(f"comments are {TOO_DEEP}", edge.start())
    elif (end := text.find("*/", start + 2)) >= 0:
        return end + 2
    raise SyntaxProblem("the comment that opens here is never closed with */", start)


def check_nesting(text: str, dialect: str) -> None:
    """Refuses brackets beyond the limit, before anything recurses into them."""
    generic_types = DIALECTS[dialect].generic_types
    if sum(map(text.count, "([{<" if generic_types else "([{")) <= MAX_NESTING:
        return
    depth, angles, previous = 0, 0, ""
    for token in tokenize(text, dialect):
        depth += (token.text in ("(", "[", "{")) - (token.text in (")", "]", "}"))
        if token.text == "<" and previous in generic_types:
            angles += 1
        elif token.text in (">", ">>"):
            angles = max(angles - len(token.text), 0)
        if max(depth, angles) > MAX_NESTING:
            raise SyntaxProblem(f"brackets are {TOO_DEEP}", token.start)
        previous = token.key


def opening_words(text: str, dialect: str, start: int = 0, count: int = 12) -> str:
    """Returns a statement's first tokens in upper case, each followed by a space, to tell its kind unparsed."""
    words = []
    for token in tokenize(text, dialect, start):
        if token.text == ";":
            break
        words.append("?" if token.kind in ("string", "quoted") else token.key)
        if len(words) == count:
            break
    return " ".join(words) + " "


def names_in(expression: str, dialect: str) -> set[str]:
    """Returns every name in an expression that could be a column. One that is not quoted is given in lower case too."""
    tokens = list(tokenize(expression, dialect))
    names = set()
    for token, following in zip(tokens, [*tokens[1:], None], strict=False):
        if token.kind == "quoted":
            names.add(token.value)
        elif token.kind == "word" and not (following and following.text == "("):
            names.update((token.text, token.text.lower()))
    return names


def has_word(sql: str, word: str) -> bool:
    """Tells whether the word stands anywhere in the text, in any letter case. Strings and comments count too."""
    return re.search(rf"(?<![\w$]){re.escape(word)}(?![\w$])", sql, re.IGNORECASE) is not None


@cache
def _token_pattern(dialect: str) -> re.Pattern[str]:
    rules = DIALECTS[dialect]
    # A word may start with a digit in MySQL, and parts of a CQL uuid do.
    pieces = {
        "comment": rules.line_comment,
        "code_comment": CODE_COMMENT if rules.mysql_client else "(?!)",
        "block_comment": r"/\*",
        "string": rules.string,
        "quoted": rules.quoted_name,
        "unclosed": rules.opening,
        "number": rf"{_NUMBER}(?![{WORD_START_OR_DIGIT}])",
        "word": rf"[{WORD_START_OR_DIGIT}][{WORD_PART}]*+",
        "symbol": _SYMBOL,
    }
    alternatives = "|".join(f"(?P<{kind}>{pattern})" for kind, pattern in pieces.items())
    return re.compile(rf"\s*+(?:{alternatives})", re.DOTALL | re.ASCII)
