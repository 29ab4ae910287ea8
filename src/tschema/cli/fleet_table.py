"""A fleet's live table on a terminal: what each running target is doing, and how many are done."""

import time
from collections import Counter
from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import dataclass, field

from rich.console import Console, Group
from rich.live import Live
from rich.table import Column, Table
from rich.text import Text

from tschema.cli.output import printable
from tschema.fleet.crew import Watcher
from tschema.fleet.results import TargetResult
from tschema.model.events import Event, listening

_MOST_ROWS = 20
_STYLES = {"done": "green", "running": "cyan", "failed": "bold red"}
#: Where there is no room for all, the first to go are those that are done.
_ORDER = ("done", "failed", "running")


@dataclass
class _Row:
    state: str = "running"
    doing: str = ""
    detail: str = ""
    began: float = field(default_factory=time.monotonic)
    ended: float | None = None


class LiveTable(Watcher):
    def __init__(self, console: Console) -> None:
        self._console = console
        self._phase, self._count = "", 0
        self._rows: dict[str, _Row] = {}

    def begin(self, phase: str, count: int) -> None:
        self._phase, self._count, self._rows = phase, count, {}

    def start(self, name: str) -> None:
        self._rows[name] = _Row()

    def end(self, result: TargetResult) -> None:
        row = self._rows[result.name]
        row.state, row.ended = result.outcome, time.monotonic()
        row.doing, row.detail = str(result.error or "").partition("\n")[0], ""

    def hear(self, event: Event) -> None:
        """A warning stays on the screen. Anything else gives way to what the target says next."""
        row = self._rows.get(event.target)
        if event.kind == "warning" or not row:
            label = Text("warning: ", "bold yellow") if event.kind == "warning" else ""
            named = f"[{event.target}] " if event.target else ""
            self._console.print(Text.assemble(printable(named), label, printable(event.message)), soft_wrap=True)
        elif event.kind == "statement":
            row.doing, row.detail = f"{event.place} {event.message}", ""
        elif event.kind == "progress":
            row.detail = event.message.partition(": ")[2]
        elif event.kind == "info":
            row.doing, row.detail = event.message, ""

    def __rich__(self) -> Group:
        """It is called on another thread."""
        rows, now = sorted(self._rows.copy().items(), key=lambda each: _ORDER.index(each[1].state)), time.monotonic()
        columns, room = (Column(no_wrap=True), Column(width=7), Column(justify="right")), self._console.width // 3
        table = Table.grid(*columns, Column(no_wrap=True, ratio=1), padding=(0, 2), expand=True)
        for name, row in rows[-max(min(_MOST_ROWS, self._console.height - 3), 1) :]:
            doing = Text.assemble((printable(row.detail) + " " * bool(row.detail), "cyan"), printable(row.doing))
            seconds = f"{(row.ended or now) - row.began:.0f} s"
            # URLs differ at their ends.
            shown = printable(name) if len(name) <= room else f"…{printable(name)[1 - room :]}"
            table.add_row(Text(shown), Text(row.state, _STYLES[row.state]), seconds, doing)
        states = Counter(row.state for _, row in rows) + Counter(waiting=self._count - len(rows))
        tally = ", ".join(f"{states[state]:,} {state}" for state in (*_ORDER, "waiting") if states[state])
        return Group(table, Text(f"{self._phase.capitalize()}: {tally}" if tally else "", "bold"))


@contextmanager
def live_table() -> Iterator[LiveTable]:
    console = Console(stderr=True)
    table = LiveTable(console)
    with Live(table, console=console, transient=True, redirect_stdout=False), listening(table.hear):
        yield table
