"""Predicts what Temporal's own schema tools make of a file. Their splitter knows less SQL than a server does."""

import os
import re
from collections.abc import Iterator
from dataclasses import dataclass
from itertools import zip_longest
from pathlib import Path

from tschema.errors import FileError
from tschema.files import read_bytes
from tschema.layouts.manifest import MANIFEST, Manifest
from tschema.layouts.versioned import SchemaDirectory
from tschema.syntax.lexer import SyntaxProblem, tokenize
from tschema.syntax.splitter import DOWN_MARKER, split

ALLOWED_OPENINGS = ("CREATE", "ALTER", "INSERT", "DROP", "DO")

# To those tools an underscore ends a word, so `end_time` holds the keyword END.
_EDGE_BEFORE, _EDGE_AFTER = r"(?<![^\W_])", r"(?![^\W_])"
_PIECES = re.compile(
    rf"""(?P<skipped>'[^']*'|"[^"]*"|{_EDGE_BEFORE}
        (?:create\s+(?:table|index(?:\s+concurrently)?)|add\s+column)\s+if{_EDGE_AFTER})
    |(?P<comment>--[^\n]*)
    |(?P<mark>[;()'"]|{_EDGE_BEFORE}(?:\$\$|begin|if|loop|end(?:\s+(?:if|loop))?){_EDGE_AFTER})""",
    re.IGNORECASE | re.VERBOSE,
)
_OPENER_OF = {")": "(", "END": "BEGIN", "END IF": "IF", "END LOOP": "LOOP"}
_NOT_UTF8 = "it reads only UTF-8 with no byte order mark"


@dataclass(frozen=True)
class Refusal:
    line: int
    reason: str


class _Unbalanced(Exception):
    def __init__(self, mark: re.Match[str], problem: str) -> None:
        super().__init__(problem)
        self.mark = mark


def manifest_refusals(directory: SchemaDirectory, manifest: Manifest, files: list[Path]) -> Iterator[str]:
    """Yields the reasons why `update-schema` would refuse a manifest that tschema can read."""
    folder = manifest.path.parent
    if folder.name != f"v{manifest.version}":
        yield f"the directory must be spelled exactly v{manifest.version}, as CurrVersion is"
    if manifest.path.name != MANIFEST:
        yield f"the file must be spelled exactly {MANIFEST}"
    if not _is_plain_utf8(read_bytes(manifest.path)):
        yield _NOT_UTF8
    if not files and not manifest.allow_no_files:
        yield 'a version with no files needs "AllowNoCqlFiles": true'
    for name, file in zip(manifest.files, files, strict=True):
        if file != folder / name:
            yield f"{name} must be spelled exactly as the file is, with / between directories"
        elif os.path.normpath(Path(folder.name, name)).startswith(("..", "/")):
            yield f"{name} is outside {directory.path.name}/"


def file_refusals(file: Path, dialect: str, *, is_update: bool) -> list[Refusal]:
    """Returns the reasons why `update-schema`, or else `setup-schema`, would fail on a file."""
    content = read_bytes(file)
    if not _is_plain_utf8(content):
        return [Refusal(1, _NOT_UTF8)]
    return refusals(content.decode(), dialect, is_update=is_update)


def refusals(text: str, dialect: str, *, is_update: bool) -> list[Refusal]:
    """Why `update-schema`, or else `setup-schema`, would fail on this text."""
    try:
        pieces = list(_pieces(text))
    except _Unbalanced as unbalanced:
        return [Refusal(_line(text, unbalanced.mark.start()), _explain(unbalanced))]
    found = [
        Refusal(line, f"it runs only statements that start with {_openings()}, and this starts with {_start(sql)}")
        for line, sql in pieces
        if is_update and not sql.startswith(ALLOWED_OPENINGS)
    ]
    found += [
        Refusal(_line(text, piece.start()), 'it knows no "down" section, and would run the statements in this one')
        for piece in _PIECES.finditer(text)
        if DOWN_MARKER.match(piece["comment"] or "") and pieces and pieces[-1][0] > _line(text, piece.start())
    ]
    if _ends_in_comment(text):
        found.append(
            Refusal(_line(text, len(text)), "it fails on a last line that is a comment: end it with a newline")
        )
    return found or _miscut(text, pieces, dialect)


def _is_plain_utf8(content: bytes) -> bool:
    try:
        return not content.decode().startswith("\ufeff") and b"\0" not in content
    except UnicodeDecodeError:
        return False


def _pieces(text: str) -> Iterator[tuple[int, str]]:
    """The statements that those tools would send, each with its line."""
    opened: list[tuple[str, re.Match[str]]] = []
    kept, start, line = "", 0, 1
    for found in _PIECES.finditer(text):
        if found["comment"]:
            kept, start = kept + text[start : found.start()], found.end()
        elif found["mark"] == ";" and not opened:
            kept, start = kept + text[start : found.end()], found.end()
            yield _stripped(kept, line)
            kept, line = "", line + kept.count("\n")
        elif found["mark"]:
            _follow(opened, found)
    if opened:
        raise _Unbalanced(opened[-1][1], "is never closed")
    if (kept := kept + text[start:]).strip():
        yield _stripped(kept, line)


def _stripped(piece: str, line: int) -> tuple[int, str]:
    """Without its outer white space, and with the line on which it then starts."""
    return line + piece.removesuffix(piece.lstrip()).count("\n"), piece.strip()


def _follow(opened: list[tuple[str, re.Match[str]]], found: re.Match[str]) -> None:
    mark = " ".join(found[0].upper().split())
    innermost = opened[-1][0] if opened else None
    if mark in "'\"":
        raise _Unbalanced(found, "is never closed")
    if innermost is not None and innermost == _OPENER_OF.get(mark, "$$" if mark == "$$" else None):
        opened.pop()
    elif mark in _OPENER_OF:
        if innermost in ("IF", "LOOP", "BEGIN"):
            raise _Unbalanced(opened[-1][1], "is never closed")
        raise _Unbalanced(found, "closes nothing")
    elif mark != ";":
        opened.append((mark, found))


def _explain(unbalanced: _Unbalanced) -> str:
    found = unbalanced.mark
    mark = " ".join(found[0].upper().split())
    before = re.search(r"\w*\Z", found.string[max(0, found.start() - 64) : found.start()])
    after = re.match(r"\w*", found.string[found.end() : found.end() + 64])
    word = f"{before[0] if before else ''}{found[0]}{after[0] if after else ''}"
    if mark.isalpha() and word != found[0]:
        return f"it takes part of the name {word} for the keyword {mark}: put the name in double quotes, or change it"
    hints = {
        "IF": "it allows IF [NOT] EXISTS only after CREATE TABLE, CREATE INDEX and ADD COLUMN",
        "END": "it does not know CASE ... END",
        "'": "it knows neither backslash escapes nor comments other than --",
    }
    return f"to its splitter, the {mark} here {unbalanced}" + (f": {hints[mark]}" if mark in hints else "")


def _miscut(text: str, pieces: list[tuple[int, str]], dialect: str) -> list[Refusal]:
    """The first statement that those tools would send in pieces, or together with the next."""
    try:
        statements = list(split(text, dialect))
    except FileError:
        return []  # Reported on its own account.
    sent = [(line, words) for line, sql in pieces if (words := _words(sql, dialect)) != []]
    for statement, piece in zip_longest(statements, sent):
        if statement is None or piece is None or _words(statement.sql, dialect) != piece[1]:
            reason = "its splitter would cut this statement wrongly: it knows only -- comments and ', \" and $$ quotes"
            return [Refusal(statement.line if statement else piece[0], reason)]
    return []


def _words(sql: str, dialect: str) -> list[str] | None:
    """The tokens that a server would see. Dollar-quoted bodies lose their comments on the way, which does no harm."""
    try:
        return [token.text[:1] if token.text[0] == "$" else token.text for token in tokenize(sql.rstrip(";"), dialect)]
    except SyntaxProblem:
        return None


def _ends_in_comment(text: str) -> bool:
    return any(found["comment"] and found.end() == len(text) for found in _PIECES.finditer(text))


def _line(text: str, offset: int) -> int:
    return text.count("\n", 0, offset) + 1


def _openings() -> str:
    return f"{', '.join(ALLOWED_OPENINGS[:-1])} or {ALLOWED_OPENINGS[-1]} in upper case"


def _start(sql: str) -> str:
    return "a comment other than --" if sql.startswith(("/*", "#", "//")) else sql.split()[0][:20]
