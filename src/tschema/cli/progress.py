"""Shows a command's events on stderr: a live line on a terminal, and plain timestamped lines elsewhere."""

import sys
import time
from collections.abc import Iterator
from contextlib import AbstractContextManager, contextmanager
from typing import TYPE_CHECKING

from tschema.cli.output import printable, say, say_warning
from tschema.model.events import Event, listening

if TYPE_CHECKING:
    from rich.progress import Progress


@contextmanager
def show_progress() -> Iterator[None]:
    display = _Terminal() if sys.stderr.isatty() else _Log()
    try:
        with listening(display.show):
            yield
    finally:
        display.close()


def show_warnings() -> AbstractContextManager[None]:
    """For the commands that only read, whose every event is a warning."""
    return listening(lambda event: say_warning(event.message))


def _place(event: Event) -> str:
    return f"{event.version} [{event.number}/{event.total}]"


class _Log:
    def show(self, event: Event) -> None:
        if event.kind == "idle":
            return
        prefix = {"info": "", "warning": "warning: "}.get(event.kind, f"{_place(event)} ")
        stamp = time.strftime("%Y-%m-%dT%H:%M:%SZ", time.gmtime())
        say(f"{stamp} {prefix}{printable(event.message)}")

    def close(self) -> None:
        pass


class _Terminal:
    def __init__(self) -> None:
        self._line: Progress | None = None

    def show(self, event: Event) -> None:
        if event.kind == "statement":
            line = self._line or self._open()
            line.reset(line.task_ids[0], description=printable(event.message), place=_place(event), detail="")
        elif event.kind == "progress":
            if self._line:
                self._line.update(self._line.task_ids[0], detail=printable(event.message.partition(": ")[2]))
        else:
            self.close()
            if event.kind == "warning":
                say_warning(event.message)
            elif event.kind == "info":
                say(printable(event.message))

    def close(self) -> None:
        if self._line:
            self._line.stop()
            self._line = None

    def _open(self) -> "Progress":
        from rich.console import Console
        from rich.progress import Progress, SpinnerColumn, TextColumn, TimeElapsedColumn
        from rich.table import Column

        console = Console(stderr=True)
        width = console.width
        self._line = Progress(
            SpinnerColumn(),
            TextColumn("{task.fields[place]}", style="bold", markup=False, table_column=Column(no_wrap=True)),
            TimeElapsedColumn(table_column=Column(min_width=7)),
            TextColumn("{task.description}", markup=False, table_column=Column(max_width=width // 2, no_wrap=True)),
            TextColumn("{task.fields[detail]}", style="cyan", markup=False),
            console=console,
            transient=True,
        )
        self._line.add_task("", total=None, place="", detail="")
        self._line.start()
        return self._line
