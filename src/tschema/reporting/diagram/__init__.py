"""Lays out boxes and the lines between them, the same way every time.

Boxes stand in columns, parents to the left of their children. Lines run only in the channels between columns, and
cross a column in a lane that is kept free for them, so no line can pass through a box.

- `shapes`: what goes in and what comes out
- `columns`: which column each box stands in
- `nets`: which lines share a trunk, and where they meet their boxes
- `stacking`: the order and height of what stands in a column
- `routing`: the tracks in each channel, and the finished diagram
"""
