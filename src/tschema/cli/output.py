"""Results go to stdout, messages to stderr. Colour is only for a terminal."""

import json
import os
import re
import sys
from collections.abc import Sequence
from typing import TextIO

import typer

EXIT_FAILED = 1
EXIT_CHECK_FAILED = 2
EXIT_UNKNOWN_COMMAND = 3

_CONTROL = re.compile(r"[\x00-\x08\x0b-\x1f\x7f-\x9f]")


def has_colour(stream: TextIO) -> bool:
    return stream.isatty() and not os.environ.get("NO_COLOR") and os.environ.get("TERM") != "dumb"


def printable(text: str) -> str:
    """Text from a schema or a server must not steer the terminal."""
    return _CONTROL.sub(lambda match: repr(match[0])[1:-1], text)


def show(text: str = "") -> None:
    """Prints a result. Styles from `typer.style` are dropped unless stdout is a terminal."""
    typer.echo(text, color=has_colour(sys.stdout))


def show_json(document: object) -> None:
    print(json.dumps(document, indent=2))


def show_table(rows: Sequence[Sequence[str]], heading: bool = False) -> None:
    cells = [[printable(cell) for cell in row] for row in rows]
    widths = [max(map(len, column)) for column in zip(*cells, strict=True)]
    for number, row in enumerate(cells):
        line = "  ".join(cell.ljust(width) for cell, width in zip(row, widths, strict=True)).rstrip()
        show(typer.style(line, bold=True) if heading and number == 0 else line)


def say(text: str) -> None:
    """Prints a message that is not part of the result."""
    typer.echo(text, err=True, color=has_colour(sys.stderr))


def say_warning(text: str) -> None:
    say(typer.style("warning: ", fg="yellow", bold=True) + printable(text))


def say_error(text: str) -> None:
    say(typer.style("error: ", fg="red", bold=True) + printable(text))
