"""One database of a fleet, and the checks that no two are the same."""

from collections.abc import Hashable, Iterable
from dataclasses import dataclass
from typing import Any

from tschema.backends.base.client.target import Target
from tschema.backends.identity import addresses_of, is_same_store, schema_of
from tschema.errors import FileError, TschemaError
from tschema.model.statement import Location


@dataclass(frozen=True)
class Member:
    name: str
    target: Target
    #: Where it is written down.
    location: Location
    #: Which of Temporal's stores it holds, where its entry says so.
    store: str | None = None
    #: Shared by the stores of one Temporal cluster, which are upgraded together.
    cluster: str | None = None
    #: It is a file that holds both stores.
    holds_both: bool = False
    #: Patterns for PostgreSQL's schemas. Once they are looked up, each match takes this member's place.
    schemas: tuple[str, ...] = ()

    def error(self, problem: str) -> TschemaError:
        return FileError(problem, self.location.file, self.location.line)

    def options(self, given: dict[str, Any], compares: bool = False) -> dict[str, Any]:
        """Returns the keywords of a function for one database, with what the entry says in place of `given`."""
        own: dict[str, Any] = {"schemas": self.target.namespaces[:1]} if compares and self.target.namespaces else {}
        if self.store and not (self.holds_both and (compares or given.get("store"))):
            own["store"] = self.store
        return given | own


def require_distinct(members: Iterable[Member]) -> None:
    """Refuses a name or a database that is there twice. Two runs on one database would void each other's plan."""
    seen: dict[Hashable, Member] = {}
    for member in members:
        for address in addresses_of(member.target):
            first = seen.setdefault((address, _part(member)), member)
            is_one_cluster = member.cluster is not None and member.cluster == first.cluster
            if first is member or (is_one_cluster and not is_same_store(first.target, member.target)):
                continue
            advice = (
                ". For a schema of its own, add ?search_path=NAME" if first.target.user != member.target.user else ""
            )
            raise member.error(f"{member.name} is the same database as {_named(first, member)}: keep one{advice}")
        first = seen.setdefault(member.name, member)
        if first is not member:
            raise member.error(f"the name {member.name} is already taken on line {first.location.line}: change one")


def neighbours_schemas(member: Member, members: Iterable[Member]) -> set[Hashable]:
    """Returns the schemas that are meant for the others in its database. By default a role's is the one of its name."""
    addresses = addresses_of(member.target)
    others = (each for each in members if each is not member and addresses_of(each.target) & addresses)
    return {name for each in others for name in (_part(each), each.target.user)}


def _part(member: Member) -> Hashable:
    """Which of a PostgreSQL database's schemas is meant."""
    return member.schemas or schema_of(member.target)


def _named(first: Member, second: Member) -> str:
    if not first.location.line:
        return first.name
    place = f"line {first.location.line}"
    return place if first.name == second.name else f"{first.name}, on {place}"
