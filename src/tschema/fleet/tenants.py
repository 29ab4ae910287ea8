"""Turns a pattern for PostgreSQL's schemas into one member for each schema that matches."""

from collections.abc import Sequence
from dataclasses import replace
from fnmatch import fnmatchcase

from tschema.backends import get_backend
from tschema.backends.identity import addresses_of, search_path_of
from tschema.fleet.crew import Crew, done
from tschema.fleet.member import Member, require_distinct
from tschema.fleet.results import TargetResult
from tschema.model.wording import listed


def with_tenants(crew: Crew, members: Sequence[Member]) -> list[Member | TargetResult]:
    """Returns the members in order, with a result in the place of each pattern that could not be looked up."""
    patterns = [member for member in members if member.schemas]
    tenants: dict[str, list[Member]] = {}

    def look_up(member: Member) -> TargetResult:
        addresses = addresses_of(member.target)
        taken = [each for other in patterns if addresses_of(other.target) & addresses for each in other.schemas]
        tenants[member.name] = _tenants(member, taken)
        return done(member)

    results = {each.name: each for each in crew.read("finding schemas", patterns, look_up)} if patterns else {}
    found: list[Member | TargetResult] = []
    for member in members:
        result = results.get(member.name)
        found += [member] if result is None else tenants[member.name] if result.ok else [result]
    require_distinct(each for each in found if isinstance(each, Member))
    return found


def _tenants(member: Member, taken: Sequence[str]) -> list[Member]:
    """`taken` are all the patterns for this database. A schema that none of them matches is shared."""
    target, backend = member.target, get_backend(member.target.backend)
    with backend.connect(target) as connection:
        names = backend.namespaces(connection)
    for pattern in member.schemas:
        if not any(fnmatchcase(name, pattern) for name in names):
            there = f"It has {listed(names)}" if names else "It has none"
            raise member.error(f"no schema of {target} matches {pattern}. {there}")
    shared = [name for name in names if not _matches(name, taken)]
    # Only if the URL asks for it: with `public` behind a tenant, a statement could reach a shared table by mistake.
    behind = search_path_of(target)

    def tenant(name: str) -> Member:
        options = {**target.options, "search_path": ", ".join(filter(None, (backend.quote(name), behind)))}
        own = replace(target, options=options, namespaces=(name, *shared))
        return replace(member, name=f"{member.name}/{name}", target=own, schemas=())

    return [tenant(name) for name in names if _matches(name, member.schemas)]


def _matches(name: str, patterns: Sequence[str]) -> bool:
    return any(fnmatchcase(name, pattern) for pattern in patterns)
