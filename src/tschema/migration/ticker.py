"""Watches a statement that takes long: reports the time so far and the server's progress, and passes on a cancel."""

import contextvars
import threading
import time
from contextlib import closing, suppress
from dataclasses import replace
from typing import Self

from tschema.backends.base.client.session import Session
from tschema.errors import TschemaError
from tschema.model.cancelling import is_cancelled
from tschema.model.events import Event, emit

_FIRST_SECONDS = 3.0
_LONGEST_GAP = 30.0
_POLL_SECONDS = 0.5


class Ticker:
    def __init__(self, session: Session) -> None:
        self._session = session
        self._running: tuple[Event, float] | None = None
        self._closed = threading.Event()

    def start(self, statement: Event) -> None:
        self._running = (statement, time.monotonic())

    def stop(self) -> None:
        if self._running:
            self._running = None
            emit(Event("idle"))

    def __enter__(self) -> Self:
        # Whoever listens to events is known through the context.
        threading.Thread(target=contextvars.copy_context().run, args=(self._tick,), daemon=True).start()
        return self

    def __exit__(self, *exception: object) -> None:
        self._closed.set()

    def _tick(self) -> None:
        seen, due = None, 0.0
        while not self._closed.wait(_POLL_SECONDS):
            if (running := self._running) is None:
                continue
            if is_cancelled():
                with suppress(TschemaError):
                    self._session.interrupt()
            if running is not seen:
                seen, due = running, _FIRST_SECONDS
            elapsed = time.monotonic() - running[1]
            if elapsed >= due:
                due += min(due, _LONGEST_GAP)
                message = ": ".join(filter(None, (f"running for {elapsed:.0f} s", self._progress())))
                if self._running is running:
                    emit(replace(running[0], kind="progress", message=message))

    def _progress(self) -> str:
        """A role may be allowed only one connection, and that must not fail the run."""
        with suppress(TschemaError):
            if watcher := self._session.watch():
                with closing(watcher):
                    return watcher.progress()
        return ""
