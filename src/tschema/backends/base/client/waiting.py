"""Waits for a server that is not up yet, as when a job and its database start together."""

import time
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from contextvars import ContextVar
from dataclasses import dataclass, field
from typing import TypeVar

from tschema.backends.base.client.target import Target
from tschema.errors import ServerError
from tschema.model import cancelling
from tschema.model.events import inform

T = TypeVar("T")

_FIRST_PAUSE = 0.1
_LONGEST_PAUSE = 2.0
_REMINDER_SECONDS = 30


@dataclass
class _Patience:
    """Threads that run in copies of one context share it."""

    seconds: float
    deadline: float | None = None
    #: The servers that have answered. Later connections watch or cancel a statement, and must fail at once.
    reached: set[object] = field(default_factory=set)


_patience: ContextVar[_Patience | None] = ContextVar("patience", default=None)


@contextmanager
def waiting_for_database(seconds: float) -> Iterator[None]:
    """Makes the enclosed calls wait for a server that cannot be reached, or is starting. A refused login still fails.

    The time counts from the first failure, and is for all servers together.
    """
    token = _patience.set(_Patience(seconds) if seconds > 0 else None)
    try:
        yield
    finally:
        _patience.reset(token)


def patiently(target: Target, attempt: Callable[[], T], *, only_at_first: bool = True) -> T:
    """Repeats an attempt for as long as its server is unreachable and the caller is prepared to wait.

    With `only_at_first`, a server that has answered before is not waited for.
    """
    patience, server = _patience.get(), (target.backend, target.address, target.options.get("socket"))
    if patience is None or (only_at_first and server in patience.reached):
        return attempt()
    pause, reminder = _FIRST_PAUSE, 0.0
    while True:
        try:
            result = attempt()
        except ServerError as error:
            if error.kind != "unreachable":
                raise
            now = time.monotonic()
            patience.deadline = patience.deadline or now + patience.seconds
            if (left := patience.deadline - now) <= 0:
                raise ServerError(f"gave up after waiting {patience.seconds:g} s: {error}", error.code) from None
            if now >= reminder:
                reason = str(error).partition("\n")[0]
                inform(f"waiting up to {left:.0f} s for the database: {reason}")
                reminder = now + _REMINDER_SECONDS
        else:
            patience.reached.add(server)
            return result
        cancelling.pause(min(pause, left))
        pause = min(pause * 1.5, _LONGEST_PAUSE)
