"""What each backend's `health` module reads from a live server. The linter decides what it means.

Each reader takes a connection and yields facts. Tables have the names that the model gives them.
"""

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
