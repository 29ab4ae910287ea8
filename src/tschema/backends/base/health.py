"""The facts that a backend reads about a live server's health. The linter decides what they mean."""

from collections.abc import Iterable
from dataclasses import dataclass


@dataclass(frozen=True, slots=True)
class Unreadable:
    """Yielded in place of a fact that this role, or this server, cannot give."""

    reason: str


@dataclass(frozen=True, slots=True)
class Counter:
    """A sequence or an auto-increment column that stops at its limit."""

    value: int
    #: The nearer of its own limit and its column's. For one that counts down, both numbers are negative.
    limit: int
    table: str | None = None
    column: str | None = None
    sequence: str | None = None


@dataclass(frozen=True, slots=True)
class StaleCollation:
    name: str
    recorded: str
    actual: str
    #: The statements that rebuild what depends on it, and then record the new version.
    repair: tuple[str, ...]


@dataclass(frozen=True, slots=True)
class IdleIndex:
    table: str
    name: str
    #: How long the server has been counting.
    days: float


@dataclass(frozen=True, slots=True)
class DanglingRows:
    table: str
    parent: str
    rows: int


@dataclass(frozen=True, slots=True)
class Replication:
    keyspace: str
    strategy: str
    #: By datacenter; under None for a strategy that knows no datacenters.
    factors: dict[str | None, int]
    #: How many nodes each datacenter has.
    nodes: dict[str, int]


@dataclass(frozen=True, slots=True)
class IndexState:
    name: str
    status: str
    unassigned_shards: int
    initialising: bool
    #: The settings that stop writes.
    blocks: tuple[str, ...]


class Health:
    """A backend overrides the readers that its server has facts for. Tables are named as in the model."""

    def tables_being_indexed(self) -> Iterable[str]:
        return ()

    def counters(self) -> Iterable[Counter | Unreadable]:
        return ()

    def stale_collations(self) -> Iterable[StaleCollation]:
        return ()

    def idle_indexes(self) -> Iterable[IdleIndex | Unreadable]:
        return ()

    def dangling_rows(self) -> Iterable[DanglingRows | Unreadable]:
        return ()

    def replication(self) -> Iterable[Replication | Unreadable]:
        return ()

    def disagreements(self) -> Iterable[dict[str, list[str]]]:
        return ()

    def index_states(self) -> Iterable[IndexState]:
        return ()
