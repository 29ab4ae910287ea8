"""An open connection, as every backend's `connect` gives it."""

import threading
from abc import ABC, abstractmethod
from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from dataclasses import dataclass
from typing import Any, Self

from tschema.backends.base.client.target import Target

Row = tuple[Any, ...]


@dataclass(frozen=True)
class Server:
    #: The product as it calls itself: `PostgreSQL`, `MariaDB`, `OpenSearch`.
    flavour: str
    version: str
    #: It only speaks the backend's protocol, so it may treat DDL differently.
    lookalike: bool = False

    def __str__(self) -> str:
        return f"{self.flavour} {self.version}"


class Connection(ABC):
    """Each statement commits by itself unless a transaction is open. A driver's errors come out as ServerError."""

    def __init__(self, target: Target) -> None:
        self.target = target
        #: What the server has said beside its results. The runner takes these, and shows them with their statement.
        self.warnings: list[str] = []
        self.notes: list[str] = []

    @abstractmethod
    def server(self) -> Server: ...

    @abstractmethod
    def query(self, sql: str, parameters: Sequence[object] = ()) -> list[Row]:
        """Runs one statement and gives its rows, if any. `%s` stands for a parameter; with none, `%` is plain text."""

    @abstractmethod
    def close(self) -> None: ...

    def abort(self) -> None:  # noqa: B027
        """Makes whichever thread is waiting for the server give up. The connection is of no use afterwards."""

    @contextmanager
    def deadline(self, seconds: float) -> Iterator[None]:
        """On a network that has gone silent, an answer would be awaited for many minutes."""
        timer = threading.Timer(seconds, self.abort)
        timer.daemon = True
        timer.start()
        try:
            yield
        finally:
            timer.cancel()

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *exception: object) -> None:
        self.close()
