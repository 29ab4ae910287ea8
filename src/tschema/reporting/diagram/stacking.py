"""Orders the boxes and lanes of each column and sets their heights, so that lines are short and seldom cross."""

from collections.abc import Sequence
from itertools import combinations, pairwise
from statistics import fmean, median_low

from tschema.reporting.diagram.nets import Item, Pin, Wiring
from tschema.reporting.diagram.shapes import GRID

BOX_GAP = 20
SWEEPS = 3

#: For each item, the two ends of every stretch of line that touches it: its own first.
Ties = dict[Item, list[tuple[Pin, Pin]]]


def stack(wiring: Wiring, count: int) -> list[list[Item]]:
    """Sets every item's `y`, and returns the columns from top to bottom."""
    columns = [[item for item in wiring.items if item.column == column] for column in range(count)]
    ties: Ties = {item: [] for item in wiring.items}
    for track in wiring.tracks:
        source = track.pins[0]
        for pin in track.pins[1:]:
            if pin.item is not source.item:
                ties[pin.item].append((pin, source))
                ties[source.item].append((source, pin))

    for column in columns:
        _settle(column, [0] * len(column))
    _order(columns, ties)
    for _ in range(SWEEPS):
        for column in (*columns, *columns[-2::-1]):
            _settle(column, [_level_with_neighbours(item, ties) for item in column])
    _close_gaps(columns)
    return columns


def bottom(item: Item) -> int:
    """Where the next box may start."""
    return item.y + -(-item.height // GRID) * GRID + BOX_GAP


def _order(columns: list[list[Item]], ties: Ties) -> None:
    """Sorts each column by where its neighbours are, back and forth, and keeps the order with the fewest crossings."""
    best: tuple[int, list[list[Item]]] | None = None
    for sweep in range(2 * SWEEPS):
        side = 1 if sweep % 2 else -1
        for column in columns[::-side]:
            wanted = {item: _middle_of_neighbours(item, ties, side) for item in column}
            column.sort(key=wanted.__getitem__)
            _settle(column, [round(wanted[item]) - item.height // 2 for item in column])
        crossings = _crossings(columns, ties)
        if best is None or crossings < best[0]:
            best = (crossings, [list(column) for column in columns])
        if not crossings:
            break
    for column, chosen in zip(columns, best[1] if best else columns, strict=True):
        column[:] = chosen
        _settle(column, [0] * len(column))


def _middle_of_neighbours(item: Item, ties: Ties, side: int) -> float:
    heights = [other.y for _, other in ties[item] if other.item.column - item.column in (side, 0)]
    return fmean(heights) if heights else item.y + item.height / 2


def _level_with_neighbours(item: Item, ties: Ties) -> int:
    tops = [other.y - own.offset for own, other in ties[item] if other.item.column != item.column]
    return median_low(tops) if tops else item.y


def _crossings(columns: list[list[Item]], ties: Ties) -> int:
    total = 0
    for column in columns:
        ends = [(own.y, other.y) for item in column for own, other in ties[item] if other.item.column > item.column]
        total += sum((one[0] - two[0]) * (one[1] - two[1]) < 0 for one, two in combinations(ends, 2))
    return total


def _settle(column: Sequence[Item], wanted: Sequence[int]) -> None:
    """Puts each item as near its wanted height as the order allows. Items that collide move on as one block."""
    starts = [0]
    for above, below in pairwise(column):
        starts.append(starts[-1] + _pitch(above, below))
    blocks: list[list[int]] = []
    for start, top in zip(starts, wanted, strict=False):
        blocks.append([top - start])
        while len(blocks) > 1 and median_low(blocks[-2]) > median_low(blocks[-1]):
            blocks[-2:] = [blocks[-2] + blocks[-1]]
    shifts = [median_low(block) // GRID * GRID for block in blocks for _ in block]
    for item, start, shift in zip(column, starts, shifts, strict=False):
        item.y = start + shift


def _pitch(above: Item, below: Item) -> int:
    """The least distance from the top of one item to the top of the next."""
    boxes = (above.box is not None) + (below.box is not None)
    return bottom(above) - above.y - BOX_GAP + BOX_GAP * boxes // 2


def _close_gaps(columns: list[list[Item]]) -> None:
    """Keeps every column within the height that the fullest needs, or little more, and starts the diagram at 0."""
    columns = [column for column in columns if column]
    if not columns:
        return
    needs = [sum(map(_pitch, column, column[1:])) + column[-1].height for column in columns]
    fullest = columns[needs.index(max(needs))]
    top = fullest[0].y
    limit = top + max(needs) * 11 // 10
    for column in columns:
        ceiling = (limit - column[-1].height) // GRID * GRID
        for place in reversed(range(len(column))):
            column[place].y = min(column[place].y, ceiling)
            ceiling = column[place].y - _pitch(column[place - 1], column[place])
        floor = top
        for place, item in enumerate(column):
            item.y = max(item.y, floor)
            floor = item.y + _pitch(item, column[(place + 1) % len(column)])
    highest = min(column[0].y for column in columns)
    for column in columns:
        for item in column:
            item.y -= highest
