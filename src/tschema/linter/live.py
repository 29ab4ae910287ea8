"""What a live rule reads: the schema, and facts that only the server has."""

from collections.abc import Callable, Iterable, Iterator, Sequence
from typing import TypeVar

from tschema.backends import get_backend
from tschema.backends.base.client.connection import Connection
from tschema.backends.base.health import Health, Unreadable
from tschema.errors import ServerError
from tschema.linter.subject import Subject
from tschema.model.schema import Schema

Fact = TypeVar("Fact")


class Live:
    def __init__(self, subject: Subject, connections: Sequence[Connection], planned: Schema | None = None) -> None:
        self.subject = subject
        #: The schema once the pending versions have run, where those are being linted too.
        self.planned = planned
        #: Why the rule that is running could not see everything.
        self.gaps: list[str] = []
        self._servers = [get_backend(subject.dialect).health(connection) for connection in connections]

    def read(self, reader: Callable[[Health], Iterable[Fact | Unreadable]]) -> Iterator[Fact]:
        """Yields one reader's facts from each server. What a server refuses is noted as a gap."""
        for server in self._servers:
            try:
                facts = list(reader(server))
            except ServerError as error:
                facts = [Unreadable(str(error))]
            self.gaps += [fact.reason for fact in facts if isinstance(fact, Unreadable)]
            yield from (fact for fact in facts if not isinstance(fact, Unreadable))
