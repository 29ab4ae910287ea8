"""Lets another thread stop a run, as Ctrl-C does for the main one, so that several runs can share a process."""

import threading
import time
from collections.abc import Iterator
from contextlib import contextmanager
from contextvars import ContextVar

from tschema.errors import TschemaError

_signal: ContextVar[threading.Event | None] = ContextVar("cancel", default=None)


class Cancelled(BaseException):
    """The run was cancelled. Like KeyboardInterrupt, this passes the handlers that forgive an error."""


@contextmanager
def cancellable(signal: threading.Event | None) -> Iterator[None]:
    """Makes the enclosed run stop once `signal` is set."""
    token = _signal.set(signal)
    try:
        check_cancelled()
        yield
    except Cancelled:
        raise TschemaError("the run was cancelled while no statement was running") from None
    finally:
        _signal.reset(token)


def is_cancelled() -> bool:
    """Tells whether the current run has been asked to stop."""
    return (signal := _signal.get()) is not None and signal.is_set()


def check_cancelled() -> None:
    """Raises `Cancelled` if the current run has been asked to stop."""
    if is_cancelled():
        raise Cancelled


def pause(seconds: float) -> None:
    """Sleeps, unless the run is cancelled meanwhile."""
    signal = _signal.get()
    if signal is None:
        time.sleep(seconds)
    elif signal.wait(seconds):
        raise Cancelled
