"""What a live rule reads: the schema, and facts that only the server has."""

from collections.abc import Iterator, Sequence
from typing import Any

from tschema.backends import get_backend
from tschema.backends.connection import Connection
from tschema.backends.health import Unreadable
from tschema.errors import ServerError
from tschema.linter.subject import Subject
from tschema.model.schema import Schema


class Live:
    def __init__(self, subject: Subject, connections: Sequence[Connection], planned: Schema | None = None) -> None:
        self.subject = subject
        #: The schema once the pending versions have run, where those are being linted too.
        self.planned = planned
        #: Why the rule that is running could not see everything.
        self.gaps: list[str] = []
        self._connections = connections
        self._health = get_backend(subject.dialect).part("health")

    def read(self, reader: str) -> Iterator[Any]:
        """The facts from one reader of the backend's `health` module. What a server refuses is noted as a gap."""
        for connection in self._connections:
            try:
                facts = list(getattr(self._health, reader)(connection))
            except ServerError as error:
                facts = [Unreadable(str(error))]
            self.gaps += [fact.reason for fact in facts if isinstance(fact, Unreadable)]
            yield from (fact for fact in facts if not isinstance(fact, Unreadable))
