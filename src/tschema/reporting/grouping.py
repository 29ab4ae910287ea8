"""Sorts tables into domains: those of tschema.yaml, and for the rest, groups made from schemas, names and links."""

from collections import Counter, defaultdict
from collections.abc import Container, Iterable, Mapping, Sequence
from dataclasses import dataclass

from tschema.config.settings import Domain
from tschema.model.table import Table
from tschema.reporting.document import DomainEntry, Relationship
from tschema.reporting.names import namespace_of, stems, words

#: The most tables that one diagram shows legibly.
GROUP_LIMIT = 20
#: A group takes in tables of other names only until it has this many.
JOIN_LIMIT = 12
#: Fewer tables than this look for a group to join.
SMALL = 3
OTHERS = "Other tables"

#: For each table, how strongly it is drawn to each of its neighbours.
Pulls = Mapping[str, Mapping[str, float]]


@dataclass(eq=False)
class Group:
    name: str
    tables: list[str]


def find_domains(
    tables: Mapping[str, Table], declared: Sequence[Domain], relationships: Sequence[Relationship], qualified: bool
) -> list[DomainEntry]:
    """Every table is in exactly one. A partition that no domain names goes with its parent.

    Unless names can be `qualified` by a schema, a dot is only part of a name, as in `logs-2025.01`.
    """
    members: list[tuple[Domain | None, Group]] = []
    home: dict[str, Group] = {}
    for domain in declared:
        group = Group(
            domain.name, [name for name in dict.fromkeys(domain.tables) if name in tables and name not in home]
        )
        home.update(dict.fromkeys(group.tables, group))
        members.append((domain, group))

    leaders = {name: _leader(name, tables, home) for name in tables if name not in home}
    by_namespace = defaultdict(list)
    for name, leader in leaders.items():
        if leader == name:
            by_namespace[namespace_of(name) if qualified else ""].append(name)
    pulls = find_pulls(relationships)
    whole = OTHERS if home else "Tables"
    for namespace, names in sorted(by_namespace.items()):
        for group in split(names, pulls, namespace or whole):
            if namespace and len(names) > GROUP_LIMIT and len(by_namespace) > 1:
                group.name = f"{namespace}: {group.name}"
            home.update(dict.fromkeys(group.tables, group))
            members.append((None, group))

    for name, leader in leaders.items():
        if leader != name:
            home[leader].tables.append(name)

    taken: Counter[str] = Counter()
    entries = []
    for source, group in members:
        if group.tables:
            taken[group.name] += 1
            name = group.name if taken[group.name] == 1 else f"{group.name} ({taken[group.name]})"
            entries.append(DomainEntry(name, source.description if source else "", bool(source), tuple(group.tables)))
    return entries


def _leader(name: str, tables: Mapping[str, Table], placed: Container[str]) -> str:
    """The table that decides where this one goes: itself, unless it is a partition."""
    line = [name]
    while line[-1] not in placed and (parent := tables[line[-1]].partition_of or "") in tables:
        if parent in line:
            return parent
        line.append(parent)
    return line[-1]


def find_pulls(relationships: Iterable[Relationship]) -> Pulls:
    """A link to a table that everything refers to, such as `users`, says little about where its child belongs."""
    pairs = dict.fromkeys((one.child, one.parent) for one in relationships if one.child != one.parent)
    children = Counter(parent for _, parent in pairs)
    pulls: dict[str, dict[str, float]] = defaultdict(dict)
    for child, parent in pairs:
        pulls[child][parent] = pulls[parent][child] = 1 / children[parent]
    return pulls


def split(names: Sequence[str], pulls: Pulls, whole: str) -> list[Group]:
    """Groups of at most GROUP_LIMIT tables, by name, with what fits nowhere last. Few enough tables stay `whole`."""
    if len(names) <= GROUP_LIMIT:
        return [Group(whole, sorted(names))]
    families = [part for family in _families(list(names), 0) for part in _coherent(family, pulls)]
    groups = _join_small(families, pulls)
    loose = sorted(name for group in groups if len(group.tables) < SMALL for name in group.tables)
    kept = sorted((group for group in groups if len(group.tables) >= SMALL), key=lambda group: group.name.lower())
    for group in kept:
        group.tables.sort()
    return [*kept, *_in_runs(OTHERS, loose)]


def _families(names: list[str], depth: int) -> list[Group]:
    """Tables whose names start alike, given that the first `depth` words are the same in all."""
    by_word = defaultdict(list)
    for name in names:
        by_word[stems(name)[depth : depth + 1]].append(name)
    groups, remainder = [], []
    for word, family in by_word.items():
        if word and len(family) > GROUP_LIMIT:
            groups += _families(family, depth + 1)
        elif not word or (depth and len(family) < SMALL):
            remainder += family
        else:
            groups.append(Group(_family_name(family, depth + 1), family))
    if depth and 0 < len(remainder) <= GROUP_LIMIT:
        return [Group(_family_name(remainder, depth), remainder), *groups]
    return [*groups, *(Group(_family_name([name], 0), [name]) for name in remainder)]


def _family_name(family: Sequence[str], length: int) -> str:
    """As much of the shortest name as all the names share."""
    spellings = [stems(name) for name in family]
    while all(len(one) > length and one[length] == spellings[0][length] for one in spellings):
        length += 1
    text = " ".join(words(min(family, key=len))[:length]) or family[0]
    return text[0].upper() + text[1:]


def _coherent(family: Group, pulls: Pulls) -> list[Group]:
    """A few tables that start alike but are each linked only to others, as `applied_*`, go their own ways."""
    names = family.tables
    apart = all(pulls.get(name) and pulls[name].keys().isdisjoint(names) for name in names)
    if apart and len(names) < 2 * SMALL and len(stems(family.name)) == 1:
        return [Group(_family_name([name], 0), [name]) for name in names]
    return [family]


def _join_small(groups: list[Group], pulls: Pulls) -> list[Group]:
    """Each small group joins the one that pulls it hardest and has room, the strongest pulls first."""
    home = {name: group for group in groups for name in group.tables}
    pairs = [(pull, name, other) for name in home for other, pull in pulls.get(name, {}).items() if other in home]

    def weight(group: Group) -> int:
        return max(len(pulls.get(name, ())) for name in group.tables)

    for limit in (JOIN_LIMIT, GROUP_LIMIT):
        for _, name, other in sorted(pairs, key=lambda pair: -pair[0]):
            guest, host = home[name], home[other]
            if guest is host or len(guest.tables) >= SMALL or len(guest.tables) + len(host.tables) > limit:
                continue
            # A group is named for its best-connected table, unless its own tables are the many.
            if weight(guest) > weight(host) and len(host.tables) < 2 * SMALL:
                host.name = guest.name
            host.tables += guest.tables
            home.update(dict.fromkeys(guest.tables, host))
            guest.tables = []
    return [group for group in groups if group.tables]


def _in_runs(title: str, names: Sequence[str]) -> list[Group]:
    """Runs of about equal length, each named for its first table."""
    count = -(-len(names) // GROUP_LIMIT)
    runs = [list(names[len(names) * run // count : len(names) * (run + 1) // count]) for run in range(count)]
    return [Group(title if count == 1 else f"{title}, from {run[0].rpartition('.')[2]}", run) for run in runs]
