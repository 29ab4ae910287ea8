"""Gives each net a track in the channels that it uses, and turns the columns into a finished diagram."""

from collections.abc import Sequence
from itertools import accumulate

from tschema.reporting.diagram.columns import assign_columns, column_count
from tschema.reporting.diagram.nets import Item, Pin, Track, wire
from tschema.reporting.diagram.shapes import GRID, Box, Diagram, Line, Link, PlacedBox, Point
from tschema.reporting.diagram.stacking import BOX_GAP, bottom, stack

#: Between a box and the nearest track: room for a crow's foot and a corner.
CLEARANCE = 24
TRACK_GAP = 10
#: Two lines that would run along each other, which is far worse than two that cross.
OVERLAP_COST = 100
NUDGE = 4


def lay_out(boxes: Sequence[Box], links: Sequence[Link]) -> Diagram:
    """The work grows with the square of the number of boxes: callers keep that to a page's worth."""
    column_of = assign_columns(boxes, links)
    wiring = wire(boxes, links, column_of)
    columns = stack(wiring, column_count(boxes))
    _add_unlinked(columns, boxes, [box for box in range(len(boxes)) if box not in column_of])
    columns = [column for column in columns if column]

    widths = [max(boxes[item.box].width for item in column if item.box is not None) for column in columns]
    lefts, right = [], 0
    for channel, width in enumerate(widths):
        lefts.append(right)
        tracks = [track for track in wiring.tracks if track.channel == channel]
        right += width + _place_tracks(tracks, right + width)

    def edge(pin: Pin, track: Track) -> Point:
        column = pin.item.column
        return lefts[column] + (widths[column] if track.channel == column else 0), pin.y

    lines = []
    for link, tracks, end in wiring.routes:
        points = [edge(tracks[0].pins[0], tracks[0])]
        for track, leaving in zip(tracks, [*(track.pins[0] for track in tracks[1:]), end], strict=True):
            if leaving.y != track.pins[0].y or leaving.item.column == track.pins[0].item.column:
                points += [(track.x, track.pins[0].y), (track.x, leaving.y)]
        lines.append(Line(link, (*points, edge(end, tracks[-1]))))

    items = [item for column in columns for item in column]
    placed = {
        item.box: PlacedBox(boxes[item.box], lefts[item.column], item.y, widths[item.column])
        for item in items
        if item.box is not None
    }
    width = max([lefts[-1] + widths[-1], *(track.x for track in wiring.tracks)])
    height = max(item.y + item.height for item in items)
    return Diagram(width, height, tuple(placed[box] for box in range(len(boxes))), tuple(lines))


def _add_unlinked(columns: list[list[Item]], boxes: Sequence[Box], unlinked: Sequence[int]) -> None:
    """Each goes to the foot of the shortest column."""
    for box in unlinked:
        feet = [bottom(column[-1]) if column else 0 for column in columns]
        shortest = feet.index(min(feet))
        columns[shortest].append(Item(shortest, boxes[box].height, box, feet[shortest]))


def _place_tracks(tracks: list[Track], left: int) -> int:
    """Sets each track's `x` in a channel that starts at `left`, and returns the channel's width."""
    if not tracks:
        return BOX_GAP + GRID
    ordered: list[Track] = []
    for track in tracks:
        changes = (_cost(other, track) - _cost(track, other) for other in ordered)
        costs = list(accumulate(changes, initial=0))
        ordered.insert(costs.index(min(costs)), track)
    spans = [track.span for track in ordered]
    for place, track in enumerate(ordered):
        top, foot = spans[place]
        beside = (other.x for other, span in zip(ordered[:place], spans, strict=False) if _near(span, top, foot))
        track.x = max(beside, default=left + CLEARANCE - TRACK_GAP) + TRACK_GAP
    _part_overlaps(ordered)
    return max(track.x for track in tracks) + CLEARANCE - left


def _near(span: tuple[int, int], top: int, foot: int) -> bool:
    return span[0] - GRID <= foot and top <= span[1] + GRID


def _cost(left: Track, right: Track) -> int:
    """What it costs for one track to be left of another: each line that must then cross the other track."""
    outgoing, incoming = left.heights(left.channel + 1), right.heights(right.channel)
    (left_top, left_foot), (right_top, right_foot) = left.span, right.span
    crossings = sum(right_top <= y <= right_foot for y in outgoing) + sum(left_top <= y <= left_foot for y in incoming)
    return crossings + OVERLAP_COST * len(set(outgoing) & set(incoming))


def _part_overlaps(ordered: list[Track]) -> None:
    """Where no order keeps two lines off the same stretch, one of them moves down a little."""
    for place, track in enumerate(ordered):
        incoming = {y for other in ordered[place + 1 :] for y in other.heights(track.channel)}
        for pin in track.pins:
            if pin.item.column > track.channel and pin.y in incoming:
                pin.offset += NUDGE
