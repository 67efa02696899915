"""A grid of square cells, which finds the walls or the buildings that a line may touch."""

from typing import NamedTuple

import numpy as np

from roadtag.engine.jit import helper
from roadtag.engine.records import Array


class CellLists(NamedTuple):
    """Things listed under each cell that their bounding box touches."""

    members: Array
    """The things' numbers, cell after cell."""
    starts: Array
    """Where the members of cell `column * rows + row` begin."""
    columns: int
    rows: int
    origin: Array
    side: float
    """In metres, as is `origin`."""


def list_by_cell(low: Array, high: Array) -> CellLists:
    """List boxes with these (n, 2) corners by cell. There is about one cell a box."""
    origin, extent = low.min(axis=0), high.max(axis=0) - low.min(axis=0)
    side = max(extent.max() / np.sqrt(len(low)), (high - low).max(axis=1).mean(), 1e-3)
    origin -= side / 2
    # The margin keeps rounding from leading a line past a box on the border of two cells.
    first = ((low - origin) / side - 1e-3).astype(np.int64)
    last = ((high - origin) / side + 1e-3).astype(np.int64)
    columns, rows = (last.max(axis=0) + 1).tolist()
    widths, heights = (last - first + 1).T
    counts = widths * heights
    box = np.repeat(np.arange(len(low)), counts)
    east, north = np.divmod(np.arange(len(box)) - (np.cumsum(counts) - counts)[box], heights[box])
    cells = (first[box, 0] + east) * rows + first[box, 1] + north
    order = np.argsort(cells, kind="stable")
    starts = np.searchsorted(cells[order], np.arange(columns * rows + 1))
    return CellLists(box[order], starts, columns, rows, origin, side)


@helper
def cells_between(start: float, end: float, count: int) -> range:
    """Which of `count` cells along one axis lie between two positions, from `start` on."""
    low = int(max(min(start, end), 0.0))
    high = int(np.floor(min(max(start, end), count - 1.0)))
    return range(low, high + 1, 1) if start <= end else range(high, low - 1, -1)


@helper
def rows_crossed(x: float, y: float, east: float, north: float, column: int, rows: int) -> range:
    """The cells of one column that a line from (x, y) passes through. All is measured in cells."""
    enters, leaves = 0.0, 1.0  # How far along the line that is.
    if east != 0:
        one, two = (column - x) / east, (column + 1 - x) / east
        enters, leaves = max(min(one, two), 0.0), min(max(one, two), 1.0)
    return cells_between(y + enters * north, y + leaves * north, rows)
