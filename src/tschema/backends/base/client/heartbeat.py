"""The server is told to end a silent session, which frees its locks. A run that only pauses must not look silent."""

import threading
import time
from collections.abc import Callable, Iterator
from contextlib import AbstractContextManager, contextmanager, suppress

from tschema.errors import ServerError

#: After this long without a word from its client, the server ends the session.
SILENCE_SECONDS = 10

_QUIET_SECONDS = 2.0
_POLL_SECONDS = 0.5


class Turns:
    """Shares a connection between the run and its heartbeat."""

    def __init__(self) -> None:
        self._busy = threading.RLock()
        self._heard = time.monotonic()

    @contextmanager
    def take(self) -> Iterator[None]:
        """For one exchange with the server."""
        with self._busy:
            try:
                yield
            finally:
                self._heard = time.monotonic()

    def peek(self) -> AbstractContextManager[bool]:
        """For reading the driver's state."""
        return self._busy

    @contextmanager
    def seize(self, abort: Callable[[], None]) -> Iterator[None]:
        """For closing it, while another thread may be waiting for an answer."""
        if not self._busy.acquire(blocking=False):
            abort()
            self._busy.acquire()
        try:
            yield
        finally:
            self._busy.release()

    @contextmanager
    def heartbeat(self, beat: Callable[[], None]) -> Iterator[None]:
        stopped = threading.Event()

        def keep_beating() -> None:
            while not stopped.wait(_POLL_SECONDS):
                # The run's next statement finds the connection lost too, and reports that.
                with self._busy, suppress(ServerError):
                    if not stopped.is_set() and time.monotonic() - self._heard > _QUIET_SECONDS:
                        beat()

        threading.Thread(target=keep_beating, daemon=True).start()
        try:
            yield
        finally:
            stopped.set()
