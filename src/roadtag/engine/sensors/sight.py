"""Which nodes buildings hide from each other. It is worked out once, for sensors on nodes."""

import sys
import time
from typing import NamedTuple

import numpy as np

from roadtag.engine.jit import Kernel, helper
from roadtag.engine.records import Array
from roadtag.engine.sensors.cells import cells_between, list_by_cell, rows_crossed
from roadtag.errors import SettingsError
from roadtag.maps import RoadMap

MAX_PAIRS = 5_000_000
PROGRESS_SECONDS = 1.5
# Python runs between batches, which is when it can report progress and notice Ctrl-C.
_PAIRS_AT_ONCE = 20_000
_CLEAR, _BLOCKED, _GRAZING = 0, 1, 2


class _WallGrid(NamedTuple):
    """The walls of all buildings, listed under each square cell that they may pass through."""

    walls: Array
    """(n, 2, 2): both ends of each wall in metres, cell after cell."""
    starts: Array
    """Where the walls of cell `column * rows + row` begin."""
    columns: int
    rows: int
    nodes: Array
    """(nodes, 2): the position of each node of the map, measured in cells."""


def hidden_nodes(city: RoadMap, reach: float) -> Array:
    """For each node, the sorted nodes within `reach` whose line to it touches a footprint. The
    first `num_nodes + 1` numbers say where each node's list begins."""
    pairs = _hidden_pairs(city, reach) if reach and len(city.buildings) else np.empty((0, 2), int)
    count = city.num_nodes
    keys = np.sort(np.concatenate([pairs @ (count, 1), pairs @ (1, count)]))
    starts = np.searchsorted(keys, np.arange(count + 1) * count) + count + 1
    return np.concatenate([starts, keys % count]).astype(np.int32)


def _hidden_pairs(city: RoadMap, reach: float) -> Array:
    """The answer is that of shapely's `intersects`, which decides the lines that graze a wall."""
    import shapely
    from scipy.spatial import KDTree

    nodes, reach = KDTree(city.xy), min(reach * 1.000001, 1e12)
    if (count := (nodes.count_neighbors(nodes, reach) - city.num_nodes) // 2) > MAX_PAIRS:
        raise SettingsError(
            f"Line of sight over {reach:,.0f} m needs {count:,} lines on {city.name}; the limit is "
            f"{MAX_PAIRS:,}. Shorten the range, or crop the map."
        )
    outlines = city.buildings.take(np.flatnonzero(np.diff(city.buildings.starts) > 2))
    if not len(outlines):
        return np.empty((0, 2), int)
    owners = np.repeat(np.arange(len(outlines)), np.diff(outlines.starts))
    rings = np.asarray(shapely.linearrings(outlines.points, indices=owners))
    footprints = shapely.STRtree(np.asarray(shapely.polygons(rings)))
    corners, ring = shapely.get_coordinates(rings, return_index=True)
    grid = _wall_grid(np.stack([corners[:-1], corners[1:]], 1)[ring[:-1] == ring[1:]], city.xy)
    indoors = np.zeros(city.num_nodes, np.bool_)
    indoors[footprints.query(shapely.points(city.xy), "intersects")[0]] = True

    pairs: Array = nodes.query_pairs(reach, output_type="ndarray")
    verdicts = np.full(len(pairs), _CLEAR, np.uint8)
    last_report = None
    for first in range(0, len(pairs), _PAIRS_AT_ONCE):
        batch, found = (each[first : first + _PAIRS_AT_ONCE] for each in (pairs, verdicts))
        _trace_lines(grid, city.xy, indoors, batch, found)
        grazing = np.flatnonzero(found == _GRAZING)
        lines = shapely.linestrings(city.xy[batch[grazing]])
        found[grazing[footprints.query(lines, "intersects")[0]]] = _BLOCKED
        last_report = last_report or time.monotonic()  # The first batch may have been compiling.
        if time.monotonic() - last_report >= PROGRESS_SECONDS:
            last_report, done = time.monotonic(), (first + len(batch)) / len(pairs)
            print(f"roadtag: line of sight on {city.name}: {done:.0%}", file=sys.stderr, flush=True)
    return pairs[np.flatnonzero(verdicts == _BLOCKED)]


def _wall_grid(walls: Array, xy: Array) -> _WallGrid:
    grid = list_by_cell(walls.min(axis=1), walls.max(axis=1))
    nodes = (xy - grid.origin) / grid.side
    return _WallGrid(walls[grid.members], grid.starts, grid.columns, grid.rows, nodes)


@helper
def _side(start: Array, end: Array, point: Array) -> int:
    """1 if the point is left of the line, -1 if right, 0 if rounding could tip the answer."""
    left = (end[0] - start[0]) * (point[1] - start[1])
    right = (end[1] - start[1]) * (point[0] - start[0])
    if abs(left - right) <= 1e-14 * (abs(left) + abs(right)):
        return 0
    return 1 if left > right else -1


@helper
def _trace(grid: _WallGrid, xy: Array, node: int, other: int) -> int:
    """Walk the cells from one node to the other, and stop at the first wall that is crossed."""
    verdict, here, there = _CLEAR, xy[node], xy[other]
    x, y = grid.nodes[node, 0], grid.nodes[node, 1]
    east, north = grid.nodes[other, 0] - x, grid.nodes[other, 1] - y
    for column in cells_between(x, x + east, grid.columns):
        for row in rows_crossed(x, y, east, north, column, grid.rows):
            cell = column * grid.rows + row
            for index in range(grid.starts[cell], grid.starts[cell + 1]):
                start, end = grid.walls[index, 0], grid.walls[index, 1]
                wall_straddles = _side(here, there, start) * _side(here, there, end)
                if wall_straddles > 0:
                    continue
                line_straddles = _side(start, end, here) * _side(start, end, there)
                if wall_straddles < 0 and line_straddles < 0:
                    return _BLOCKED
                if line_straddles <= 0:
                    verdict = _GRAZING
    return verdict


@Kernel
def _trace_lines(grid: _WallGrid, xy: Array, indoors: Array, pairs: Array, verdicts: Array) -> None:
    for index in range(len(pairs)):
        node, other = pairs[index, 0], pairs[index, 1]
        inside = indoors[node] or indoors[other]
        verdicts[index] = _BLOCKED if inside else _trace(grid, xy, node, other)


@helper
def is_hidden(hidden: Array, node: int, other: int) -> bool:
    """Look a pair up in one map's `hidden_nodes`."""
    low, high = hidden[node], hidden[node + 1]
    while low < high:
        middle = (low + high) >> 1
        low, high = (middle + 1, high) if hidden[middle] < other else (low, middle)
    return bool(low < hidden[node + 1] and hidden[low] == other)
