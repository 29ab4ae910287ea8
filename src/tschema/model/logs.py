"""Keeps users' text from passing for a command to the CI system whose log it lands in."""

import re

#: GitHub Actions obeys `::error::` at the start of a line, and `##[error]` anywhere, as Azure Pipelines does `##vso[`.
#: A line of SQL may start with the `::` of a cast, so only a command's name counts.
_COMMAND = re.compile(
    r"(?<![^\r\n])([^\S\r\n]*+)(:)(?=:(?:error|warning|notice|debug|echo|(?:end)?group|\w+-[\w-]+)(?: |::))"
    r"|(#)(?=#(?:vso)?\[[\w.-]+[] ])",
    re.IGNORECASE,
)


def steers_log(text: str) -> bool:
    """Tells whether a CI system would take some of the text for a command, if it stood in its log."""
    return bool(_COMMAND.search(text))


def inert(text: str) -> str:
    """Returns the text with the first mark of each command as an escape.

    Inside a JSON string, that is the same value.
    """
    return _COMMAND.sub(lambda found: f"{found[1] or ''}\\u{ord(found[2] or found[3]):04x}", text)
