"""Chooses a column for each box: parents left of their children, in a shape that suits a page."""

from collections.abc import Sequence

from tschema.reporting.diagram.shapes import Box, Link

PAGE_WIDTH = 1240
#: What a channel usually takes.
CHANNEL_WIDTH = 56
#: How much shorter a column must be to be worth a line that is one column longer.
DETOUR_COST = 170


def column_count(boxes: Sequence[Box]) -> int:
    """How many columns fit across a page."""
    widths = sorted(box.width for box in boxes)
    typical = widths[len(widths) * 4 // 5]
    return max(3, min(5, (PAGE_WIDTH + CHANNEL_WIDTH) // (typical + CHANNEL_WIDTH)))


def assign_columns(boxes: Sequence[Box], links: Sequence[Link]) -> dict[int, int]:
    """The column of each box that a link touches, parents first. No column is left empty."""
    order = _parents_first(links)
    position = {box: place for place, box in enumerate(order)}
    parents: dict[int, list[int]] = {box: [] for box in order}
    children: dict[int, list[int]] = {box: [] for box in order}
    for link in links:
        if position[link.parent] < position[link.child]:
            parents[link.child].append(link.parent)
            children[link.parent].append(link.child)

    count = column_count(boxes)
    column: dict[int, int] = {}
    for box in order:
        column[box] = min(count - 1, max((column[parent] + 1 for parent in parents[box]), default=0))
    for box in reversed(order):
        if len(children[box]) > len(parents[box]):
            column[box] = max(column[box], min(column[child] for child in children[box]) - 1)
    _spread_leaves([box for box in order if not children[box]], column, boxes, count)

    used = sorted(set(column.values()))
    return {box: used.index(column[box]) for box in order}


def _parents_first(links: Sequence[Link]) -> list[int]:
    """A topological order. A cycle is entered at the box with the fewest parents left, then the most children."""
    waiting: dict[int, set[int]] = {box: set() for link in links for box in (link.parent, link.child)}
    children = dict.fromkeys(waiting, 0)
    for link in links:
        if link.parent != link.child:
            waiting[link.child].add(link.parent)
            children[link.parent] += 1
    order = []
    while waiting:
        chosen = min(waiting, key=lambda box: (len(waiting[box]), -children[box], box))
        order.append(chosen)
        del waiting[chosen]
        for parents in waiting.values():
            parents.discard(chosen)
    return order


def _spread_leaves(leaves: list[int], column: dict[int, int], boxes: Sequence[Box], count: int) -> None:
    """Moves boxes that have no children to the right, so that a table's many children do not make one tall column."""
    heights = [0] * count
    for box in column.keys() - leaves:
        heights[column[box]] += boxes[box].height
    for box in sorted(leaves, key=lambda leaf: -column[leaf]):
        column[box] = min(range(column[box], count), key=lambda choice: heights[choice] + DETOUR_COST * choice)
        heights[column[box]] += boxes[box].height
