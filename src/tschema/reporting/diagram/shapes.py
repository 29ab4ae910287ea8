"""Boxes, links, and their measurements in pixels. The sizes here match styles/diagram.css."""

import math
import unicodedata
from dataclasses import dataclass
from functools import cached_property

#: Every box and lane starts at a multiple of this, so that lines which can be straight are.
GRID = 10
HEADER_HEIGHT = 32
ROW_HEIGHT = 20
PADDING = 12
#: Labels are monospaced at up to 12px, and no common monospaced font is wider than 0.61 em.
CHARACTER_WIDTH = 7.32
#: Types and key marks are set smaller.
DETAIL_SCALE = 11 / 12
MARK_WIDTH = 22
MIN_BOX_WIDTH = 140
CORNER_RADIUS = 6

Point = tuple[int, int]


def text_width(text: str) -> float:
    """No less than the width of a label, whichever font the reader's browser falls back on."""
    if text.isascii():
        return len(text) * CHARACTER_WIDTH
    return sum(map(_cells, text)) * CHARACTER_WIDTH


def _cells(character: str) -> float:
    if unicodedata.combining(character):
        return 0
    # Monospaced fonts cover Latin, Greek and Cyrillic. Anything else may come from a font with wider letters.
    return 1 if ord(character) < 0x500 else 2.2


def row_middle(row: int) -> int:
    """How far below the top of its box a row's middle is. Row -1 is the header."""
    return HEADER_HEIGHT // 2 if row < 0 else HEADER_HEIGHT + 4 + row * ROW_HEIGHT + ROW_HEIGHT // 2


@dataclass(frozen=True, slots=True)
class Row:
    label: str
    detail: str = ""
    #: Two letters before the label, such as `PK`.
    mark: str = ""
    #: The anchor that the row links to.
    anchor: str = ""


@dataclass(frozen=True)
class Box:
    title: str
    rows: tuple[Row, ...] = ()
    footer: str = ""
    anchor: str = ""
    #: CSS classes.
    style: str = ""

    @cached_property
    def indent(self) -> int:
        """Where the labels of rows start."""
        return PADDING + (MARK_WIDTH if any(row.mark for row in self.rows) else 0)

    @cached_property
    def width(self) -> int:
        rows = (
            self.indent + text_width(row.label) + (16 + text_width(row.detail) * DETAIL_SCALE if row.detail else 0)
            for row in self.rows
        )
        widest = max(PADDING + text_width(self.title), PADDING + text_width(self.footer) * DETAIL_SCALE, *rows)
        return max(MIN_BOX_WIDTH, math.ceil(widest) + PADDING)

    @cached_property
    def height(self) -> int:
        lines = len(self.rows) + bool(self.footer)
        return HEADER_HEIGHT + (8 + lines * ROW_HEIGHT if lines else 0)


@dataclass(frozen=True, slots=True)
class Link:
    """A line from a child to its parent. Boxes and rows are given by position; each end prefers its first row."""

    child: int
    child_rows: tuple[int, ...]
    parent: int
    parent_rows: tuple[int, ...]
    #: A CSS class. Only links of one style share a trunk.
    style: str = ""
    many: bool = True
    label: str = ""
    #: A CSS class.
    colour: str = ""


@dataclass(frozen=True, slots=True)
class PlacedBox:
    box: Box
    x: int
    y: int
    width: int


@dataclass(frozen=True, slots=True)
class Line:
    """A link's route, in level and upright stretches, from the parent to the child."""

    link: Link
    points: tuple[Point, ...]

    @property
    def path(self) -> str:
        """SVG path data, with rounded corners."""
        parts = ["M{} {}".format(*self.points[0])]
        for before, corner, after in zip(self.points, self.points[1:], self.points[2:], strict=False):
            radius = min(CORNER_RADIUS, int(math.dist(before, corner)) // 2, int(math.dist(corner, after)) // 2)
            parts.append("L{} {}".format(*_towards(corner, before, radius)))
            parts.append("Q{} {} {} {}".format(*corner, *_towards(corner, after, radius)))
        return "".join([*parts, "L{} {}".format(*self.points[-1])])

    @property
    def ends(self) -> str:
        """SVG path data for a bar at the parent, and a crow's foot or a bar at the child."""
        bar = "M{} {}m0-5v10"
        child, inward = self.points[-1], self.points[-2]
        foot = "M{} {}L{} {}L{} {}".format(child[0], child[1] - 5, *_towards(child, inward, 9), child[0], child[1] + 5)
        at_child = foot if self.link.many else bar.format(*_towards(child, inward, 7))
        return bar.format(*_towards(self.points[0], self.points[1], 7)) + at_child


def _towards(start: Point, end: Point, distance: int) -> Point:
    (x, y), (to_x, to_y) = start, end
    return x + distance * ((to_x > x) - (to_x < x)), y + distance * ((to_y > y) - (to_y < y))


@dataclass(frozen=True, slots=True)
class Diagram:
    width: int
    height: int
    boxes: tuple[PlacedBox, ...]
    lines: tuple[Line, ...]
