"""Chooses what each diagram shows. No diagram is of the whole schema's tables, so none grows with the schema."""

from collections import Counter
from collections.abc import Iterable, Iterator, Sequence
from dataclasses import dataclass

from tschema.reporting.document import ColumnEntry, DomainEntry, Relationship, TableEntry
from tschema.reporting.grouping import find_pulls, split
from tschema.reporting.outline import Outline

#: Tables from other domains that one diagram takes in.
GUEST_LIMIT = 10
#: Of a table's parents, and of its children, in the diagram on its own page.
NEIGHBOUR_LIMIT = 8
#: Between the same two tables, more lines than this say nothing more.
PARALLEL_LIMIT = 4
#: In one diagram. Mermaid refuses one of more than 50,000 characters, and its older versions more than 500 lines.
LINE_LIMIT = 200
#: The rows of one table, and of a whole diagram: the more tables, the fewer columns of each.
COLUMN_LIMIT = 14
ROW_BUDGET = 84
#: In a larger schema a table's page has no diagram. They would be a third of a file that is too large to mail.
NEIGHBOURHOODS_UP_TO = 500


@dataclass(frozen=True)
class View:
    #: Set where a domain takes several diagrams.
    title: str
    #: Shown with their columns.
    tables: tuple[TableEntry, ...]
    #: Shown with only the columns that the relationships use.
    guests: tuple[TableEntry, ...]
    relationships: tuple[Relationship, ...]
    #: How many relationships had no room.
    left_out: int

    def linking_columns(self, table: TableEntry) -> list[ColumnEntry]:
        used = {name for one in self.relationships if one.child == table.name for name in one.columns}
        used |= {name for one in self.relationships if one.parent == table.name for name in one.parent_columns}
        return [column for column in table.columns if column.name in used]

    def main_columns(self, table: TableEntry) -> list[ColumnEntry]:
        """Every key and linking column, and as many of the first others as there is room for."""
        limit = min(COLUMN_LIMIT, ROW_BUDGET // len(self.tables))
        if len(table.columns) <= limit + 1:
            return list(table.columns)
        kept = {column.name for column in self.linking_columns(table)} | set(table.primary_key)
        others = [column.name for column in table.columns if column.name not in kept]
        kept.update(others[: max(0, limit - len(kept))])
        return [column for column in table.columns if column.name in kept]


def domain_views(outline: Outline, domain: DomainEntry) -> Iterator[View]:
    """Its tables and what they refer to."""
    names = outline.drawn(domain)
    pulls = find_pulls(one for name in names for one in outline.outgoing.get(name, ()))
    for part in split(names, pulls, ""):
        starting = [one for name in part.tables for one in outline.outgoing.get(name, ())]
        outside = (one.parent for one in starting if one.parent not in part.tables)
        yield _view(outline, part.name, part.tables, _most_common(outline, outside, GUEST_LIMIT), starting)


def neighbour_view(outline: Outline, table: TableEntry) -> View | None:
    """A table between its parents and its children; None if it has neither."""
    if len(outline.tables) > NEIGHBOURHOODS_UP_TO:
        return None
    starting = outline.outgoing.get(table.name, [])
    arriving = [one for one in outline.incoming.get(table.name, ()) if one.child != table.name]
    parents = _most_common(outline, (one.parent for one in starting if one.parent != table.name), NEIGHBOUR_LIMIT)
    children = _most_common(outline, (one.child for one in arriving), NEIGHBOUR_LIMIT)
    guests = list(dict.fromkeys(parents + children))
    return _view(outline, "", [table.name], guests, starting + arriving) if guests else None


def _most_common(outline: Outline, names: Iterable[str], limit: int) -> list[str]:
    return [name for name, _ in Counter(name for name in names if name in outline.tables).most_common(limit)]


def _view(
    outline: Outline, title: str, tables: Sequence[str], guests: Sequence[str], candidates: Sequence[Relationship]
) -> View:
    present = {*tables, *guests}
    between: Counter[tuple[str, str]] = Counter()
    drawn = []
    for one in candidates:
        between[one.child, one.parent] += 1
        if one.child in present and one.parent in present and between[one.child, one.parent] <= PARALLEL_LIMIT:
            drawn.append(one)
    del drawn[LINE_LIMIT:]
    entries = outline.tables.__getitem__
    return View(
        title, tuple(map(entries, tables)), tuple(map(entries, guests)), tuple(drawn), len(candidates) - len(drawn)
    )
