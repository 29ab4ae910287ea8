"""What a command says while it works. Code below the command line only emits; whoever listens decides what to show."""

from collections.abc import Callable, Iterator
from contextlib import contextmanager
from contextvars import ContextVar
from dataclasses import dataclass
from typing import Literal


@dataclass(frozen=True, slots=True)
class Event:
    #: `statement` comes as each one starts, and `progress` while it runs; `idle` when none is running any more.
    kind: Literal["info", "warning", "statement", "progress", "idle"]
    message: str = ""
    version: str = ""
    #: A statement's place in its version, from 1, and how many there are.
    number: int = 0
    total: int = 0


Listener = Callable[[Event], None]

_listener: ContextVar[Listener | None] = ContextVar("listener", default=None)


@contextmanager
def listening(listener: Listener | None) -> Iterator[None]:
    """Sends the events of the enclosed code to `listener`. With None, whoever was listening goes on."""
    token = _listener.set(listener or _listener.get())
    try:
        yield
    finally:
        _listener.reset(token)


def emit(event: Event) -> None:
    if listener := _listener.get():
        listener(event)


def inform(message: str) -> None:
    emit(Event("info", message))


def warn(message: str) -> None:
    emit(Event("warning", message))
