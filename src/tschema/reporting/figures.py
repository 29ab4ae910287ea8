"""Turns views of the schema, and the map of its domains, into laid-out diagrams."""

from collections import Counter
from collections.abc import Mapping, Sequence
from dataclasses import dataclass

from tschema.reporting.diagram.routing import lay_out
from tschema.reporting.diagram.shapes import Box, Diagram, Link, Row
from tschema.reporting.document import ColumnEntry, Relationship, TableEntry
from tschema.reporting.outline import Outline
from tschema.reporting.views import View
from tschema.reporting.wording import counted, key_mark, sentence, short_type
from tschema.syntax.markup import printable

#: Beyond this many tables the map is a list of domains, with no lines.
MAP_LIMIT = 120
#: The map has lines to this many tables: those that other domains refer to most.
MAP_HUBS = 6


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
        boxes.append(_table_box(outline, table, columns, f"+ {counted(hidden, 'more column')}" if hidden else ""))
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
        links.append(_link(one, child, child_rows, parent, parent_rows))
    return Figure(lay_out(boxes, links), view.left_out)


def map_figure(outline: Outline) -> Figure | None:
    """A box for each domain with a row for each table; None where there are too many tables, or none."""
    document = outline.document
    if not 0 < len(document.tables) <= MAP_LIMIT:
        return None
    boxes = []
    places: dict[str, tuple[int, int]] = {}
    for number, domain in enumerate(document.domains):
        rows = tuple(Row(printable(name), anchor=outline.anchor(name)) for name in domain.tables)
        anchor = outline.domain_anchors[domain.name]
        boxes.append(Box(printable(domain.name), rows, "", anchor, f"area {outline.hue(domain.name)}"))
        places |= {name: (number, row) for row, name in enumerate(domain.tables)}

    known = (one for one in document.relationships if one.parent in places)
    crossing = {(one.child, one.parent): one for one in known if places[one.child][0] != places[one.parent][0]}
    hubs = dict(Counter(parent for _, parent in crossing).most_common(MAP_HUBS))
    links = []
    for one in crossing.values():
        if one.parent in hubs:
            (child, child_row), (parent, parent_row) = places[one.child], places[one.parent]
            links.append(_link(one, child, (child_row,), parent, (parent_row,)))
    return Figure(lay_out(boxes, links), len(crossing) - len(links))


def _table_box(
    outline: Outline, table: TableEntry, columns: Sequence[ColumnEntry], footer: str, style: str = ""
) -> Box:
    rows = tuple(
        Row(printable(column.name), printable(short_type(column.type)), key_mark(column)) for column in columns
    )
    classes = f"{style} {outline.hue(table.domain)}".strip()
    return Box(printable(table.name), rows, printable(footer), outline.anchor(table.name), classes)


def _rows(places: Mapping[str, int], columns: Sequence[str]) -> tuple[int, ...]:
    """The last column of a key says most about it, so its row comes first."""
    return tuple(places[name] for name in reversed(columns) if name in places)


def _link(
    one: Relationship, child: int, child_rows: tuple[int, ...], parent: int, parent_rows: tuple[int, ...]
) -> Link:
    return Link(child, child_rows, parent, parent_rows, one.kind, one.cardinality == "1:N", sentence(one))
