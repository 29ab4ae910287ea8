"""Gathers the links that lead to one key into a net with one trunk, and gives each end a place on its box.

Channel N lies to the right of column N. A net has one upright track in each channel that it uses, and pins that join
the track from the columns on either side.
"""

from collections import Counter
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field

from tschema.reporting.diagram.shapes import GRID, Box, Link, row_middle

#: Where a line runs within its lane: in step with the middles of rows, so that the two can line up.
LANE_MIDDLE = row_middle(0) % GRID


@dataclass(eq=False, slots=True)
class Item:
    """What stands in a column: a box, or a lane in which one net crosses the column."""

    column: int
    height: int
    box: int | None = None
    y: int = 0


@dataclass(eq=False, slots=True)
class Pin:
    item: Item
    #: From the top of the item.
    offset: int

    @property
    def y(self) -> int:
        return self.item.y + self.offset


@dataclass(eq=False, slots=True)
class Track:
    """A net's part in one channel. The first pin is the one that leads to the parent."""

    channel: int
    pins: list[Pin] = field(default_factory=list)
    x: int = 0

    def heights(self, column: int) -> list[int]:
        return [pin.y for pin in self.pins if pin.item.column == column]

    @property
    def span(self) -> tuple[int, int]:
        heights = [pin.y for pin in self.pins]
        return min(heights), max(heights)


@dataclass(slots=True)
class Wiring:
    #: Boxes in the order given, then lanes.
    items: list[Item]
    tracks: list[Track] = field(default_factory=list)
    #: For each link: the tracks that it follows from the parent, and its pin on the child.
    routes: list[tuple[Link, list[Track], Pin]] = field(default_factory=list)


def wire(boxes: Sequence[Box], links: Sequence[Link], columns: Mapping[int, int]) -> Wiring:
    items = {box: Item(column, boxes[box].height, box) for box, column in columns.items()}
    wiring = Wiring(list(items.values()))
    taken: dict[tuple[int, int], list[int]] = {}

    def pin(box: int, rows: tuple[int, ...], channel: int) -> Pin:
        used = taken.setdefault((box, channel), [])
        used.append(_free_offset(boxes[box], rows, used))
        return Pin(items[box], used[-1])

    nets: dict[tuple[object, ...], list[Track]] = {}
    # A link with one column has no other row to go to, so it chooses first; then the commonest style does.
    styles = Counter(link.style for link in links)
    for link in sorted(links, key=lambda link: (len(link.child_rows), -styles[link.style])):
        start, end = columns[link.parent], columns[link.child]
        step = -1 if end < start else 1
        first = start - 1 if end < start else start
        key = (link.parent, link.parent_rows, link.style, step)
        if key not in nets:
            nets[key] = [Track(first, [pin(link.parent, link.parent_rows, first)])]
        net, length = nets[key], max(1, abs(end - start))
        while len(net) < length:
            lane = Pin(Item(start + step * len(net), GRID), LANE_MIDDLE)
            wiring.items.append(lane.item)
            net[-1].pins.append(lane)
            net.append(Track(net[-1].channel + step, [lane]))
        last = net[length - 1]
        last.pins.append(pin(link.child, link.child_rows, last.channel))
        wiring.routes.append((link, net[:length], last.pins[-1]))
    wiring.tracks = [track for net in nets.values() for track in net]
    return wiring


def _free_offset(box: Box, rows: tuple[int, ...], used: list[int]) -> int:
    """Beside one of its own rows if any is free, else on the header, else as near to its row as there is room."""
    wanted = [row_middle(row) for row in (*rows, -1)]
    others = sorted(range(LANE_MIDDLE, box.height - 4, GRID), key=lambda offset: abs(offset - wanted[0]))
    return next((offset for offset in (*wanted, *others) if offset not in used), wanted[0])
