"""No box of a diagram overlaps another, and no line runs through a box or along an unrelated line."""

from itertools import combinations, pairwise

import pytest

import tschema
from tests.reporting.support import report_of, tangled_schema
from tschema.reporting.figures import map_figure, table_figure
from tschema.reporting.outline import Outline
from tschema.reporting.views import domain_views, neighbour_view


def diagrams(report):
    outline = Outline(report.document)
    views = [view for domain in report.document.domains for view in domain_views(outline, domain)]
    neighbours = filter(None, (neighbour_view(outline, table) for table in report.document.tables))
    figures = [table_figure(outline, view) for view in views]
    figures += [table_figure(outline, view, brief=True) for view in neighbours]
    return [figure.diagram for figure in (*figures, map_figure(outline)) if figure]


def meet(one, other):
    """Whether two rectangles share more than an edge."""
    return one[0] < other[2] and other[0] < one[2] and one[1] < other[3] and other[1] < one[3]


def stretches(line):
    for (x, y), (to_x, to_y) in pairwise(line.points):
        assert x == to_x or y == to_y
        yield min(x, to_x), min(y, to_y), max(x, to_x), max(y, to_y)


def run_together(one, other):
    level = one[1] == one[3] == other[1] == other[3] and one[0] < other[2] and other[0] < one[2]
    return level or (one[0] == one[2] == other[0] == other[2] and one[1] < other[3] and other[1] < one[3])


def check(diagram):
    boxes = [(one.x, one.y, one.x + one.width, one.y + one.box.height) for one in diagram.boxes]
    assert not any(meet(*pair) for pair in combinations(boxes, 2))
    routes = [(line, list(stretches(line))) for line in diagram.lines]
    for left, top, right, foot in (*boxes, *(part for _, parts in routes for part in parts)):
        assert 0 <= left <= right <= diagram.width and 0 <= top <= foot <= diagram.height
    for line, parts in routes:
        assert not any(meet(part, box) for part in parts for box in boxes), line.link.label
        for (x, y), end in ((line.points[0], line.link.parent), (line.points[-1], line.link.child)):
            assert x in boxes[end][::2] and boxes[end][1] < y < boxes[end][3], line.link.label
    for (line, parts), (other, others) in combinations(routes, 2):
        if line.link.parent != other.link.parent:
            assert not any(run_together(a, b) for a in parts for b in others), (line.link.label, other.link.label)


@pytest.mark.parametrize("backend", ["postgresql", "cassandra"])
def test_temporal(backend):
    found = diagrams(tschema.report(backend))
    assert any(diagram.lines for diagram in found)
    for diagram in found:
        check(diagram)


def test_tangled_schemas(tmp_path, thorough):
    for seed in range(200 if thorough else 12):
        for diagram in diagrams(report_of(tmp_path, tangled_schema((3, 12, 20, 60, 110)[seed % 5], seed))):
            check(diagram)
