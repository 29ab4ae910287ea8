"""Turns views of the schema, and the map of its domains, into laid-out diagrams."""

from collections import Counter
from collections.abc import Collection, Mapping, Sequence
from dataclasses import dataclass

from tschema.model.wording import count
from tschema.reporting.diagram.routing import lay_out
from tschema.reporting.diagram.shapes import Box, Diagram, Link, Row
from tschema.reporting.document import ColumnEntry, Relationship, TableEntry
from tschema.reporting.outline import Outline
from tschema.reporting.views import View, domain_views
from tschema.reporting.wording import key_mark, sentence
from tschema.syntax.markup import plain_line

#: Up to this many tables the map names them all, and has lines to those that other domains refer to most.
MAP_TABLES = 70
MAP_HUBS = 6
MAP_LINES = 30
#: Up to this many domains it names a few tables of each, with a line to the domain that each depends on most.
MAP_DOMAINS = 30
MAP_ROWS = 4

Rows = tuple[int, ...]


@dataclass(frozen=True)
class Figure:
    diagram: Diagram
    #: How many relationships have no line.
    left_out: int

    @property
    def styles(self) -> list[str]:
        """The kinds of line that its legend must explain."""
        return list(dict.fromkeys(line.link.style for line in self.diagram.lines))


def table_figure(outline: Outline, view: View, *, brief: bool = False) -> Figure:
    """`brief` shows only the linking columns, of the view's own tables too."""
    boxes, rows = [], []
    for table in view.tables:
        columns = view.linking_columns(table) if brief else view.main_columns(table)
        hidden = len(table.columns) - len(columns)
        boxes.append(_table_box(outline, table, columns, f"+ {count(hidden, 'more column')}" if hidden else ""))
        rows.append(columns)
    home = view.tables[0].domain
    for table in view.guests:
        columns = view.linking_columns(table)
        boxes.append(_table_box(outline, table, columns, f"in {table.domain}" if table.domain != home else "", "guest"))
        rows.append(columns)

    numbers = {table.name: number for number, table in enumerate((*view.tables, *view.guests))}
    places = [{column.name: place for place, column in enumerate(columns)} for columns in rows]
    links = []
    for one in view.relationships:
        child, parent = numbers[one.child], numbers[one.parent]
        child_rows, parent_rows = _rows(places[child], one.columns), _rows(places[parent], one.parent_columns)
        links.append(_link(outline, one, child, child_rows, parent, parent_rows))
    return Figure(lay_out(boxes, links), view.left_out)


def map_figure(outline: Outline) -> Figure | None:
    """A box for each domain with a row for each table; None where there are too many of them, or none.

    The map of a single small domain is its own diagram.
    """
    document = outline.document
    if not 0 < len(document.domains) <= MAP_DOMAINS:
        return None
    if len(document.domains) == 1 and len(views := list(domain_views(outline, document.domains[0]))) == 1:
        return table_figure(outline, views[0])
    whole = sum(table.partition_of not in outline.tables for table in document.tables) <= MAP_TABLES
    boxes = []
    rows: dict[str, int] = {}
    for domain in document.domains:
        names = outline.drawn(domain) if whole else outline.foremost(domain, MAP_ROWS)
        rows |= {name: row for row, name in enumerate(names)}
        hidden = len(domain.tables) - len(names)
        boxes.append(
            Box(
                plain_line(domain.name),
                tuple(Row(plain_line(outline.short(name)), anchor=outline.anchor(name)) for name in names),
                f"+ {hidden:,} more" if hidden else "",
                outline.domain_anchors[domain.name],
                outline.hue(domain.name),
            )
        )

    box_of = {table.name: outline.domain_numbers[table.domain] for table in document.tables}
    crossing = [one for one in document.relationships if box_of[one.child] != box_of.get(one.parent, box_of[one.child])]
    drawable = {(one.child, one.parent): one for one in crossing if one.parent in rows and one.child in rows}
    chosen = (_to_hubs if whole else _strongest)(drawable.values(), box_of)
    links = [
        _link(outline, one, box_of[one.child], (rows[one.child],), box_of[one.parent], (rows[one.parent],))
        for one in chosen
    ]
    return Figure(lay_out(boxes, links), len(crossing) - len(links))


def _to_hubs(candidates: Collection[Relationship], box_of: Mapping[str, int]) -> list[Relationship]:
    """Where a line from each table would be too many, one from each domain, and to fewer tables."""
    uses = Counter(one.parent for one in candidates)
    hubs = [name for name, _ in uses.most_common(MAP_HUBS)]
    if sum(uses[name] for name in hubs) <= MAP_LINES:
        return [one for one in candidates if one.parent in hubs]
    fewer = (one for one in candidates if one.parent in hubs[: MAP_HUBS // 2])
    return list({(box_of[one.child], one.parent): one for one in fewer}.values())


def _strongest(candidates: Collection[Relationship], box_of: Mapping[str, int]) -> list[Relationship]:
    """One for each domain, to the most used table. One that most domains use, such as `tenants`, comes last."""
    pairs = Counter((box_of[one.child], one.parent) for one in candidates)
    users = Counter(parent for _, parent in pairs)
    most = len(set(box_of.values())) // 2
    ranked = sorted(candidates, key=lambda one: (users[one.parent] <= most, users[one.parent]))
    return list({box_of[one.child]: one for one in ranked}.values())


def _table_box(
    outline: Outline, table: TableEntry, columns: Sequence[ColumnEntry], footer: str, style: str = ""
) -> Box:
    rows = tuple(
        Row(plain_line(column.name), plain_line(outline.type_word(column.type)), key_mark(column)) for column in columns
    )
    classes = f"{style} {outline.hue(table.domain)}".strip()
    return Box(plain_line(outline.short(table.name)), rows, plain_line(footer), outline.anchor(table.name), classes)


def _rows(places: Mapping[str, int], columns: Sequence[str]) -> Rows:
    """The last column of a key says most about it, so its row comes first."""
    return tuple(places[name] for name in reversed(columns) if name in places)


def _link(outline: Outline, one: Relationship, child: int, child_rows: Rows, parent: int, parent_rows: Rows) -> Link:
    """A line has the colour of its parent, which makes it easier to follow."""
    hue = outline.hue(outline.tables[one.parent].domain)
    return Link(child, child_rows, parent, parent_rows, one.kind, one.cardinality == "1:N", sentence(one), hue)
