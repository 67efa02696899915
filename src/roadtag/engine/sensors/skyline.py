"""Buildings with their heights and flat roofs, for sensors and drones that are not on a node."""

from collections.abc import Sequence
from typing import NamedTuple

import numpy as np

from roadtag.engine.jit import helper, routine
from roadtag.engine.records import Array, Record, record
from roadtag.engine.sensors.cells import cells_between, list_by_cell, rows_crossed
from roadtag.maps import RoadMap

Point = tuple[float, float, float]
"""Metres east, north and up."""
_GRID = record(first_cell="i8", columns="i8", rows="i8", west="f8", south="f8", side="f8", top="f8")
_BUILDING = record(
    west="f8", south="f8", east="f8", north="f8", height="f8", first_corner="u4", last_corner="u4"
)


class Skyline(NamedTuple):
    """The buildings of all maps of an env, end to end."""

    grids: Array
    """For each map, its cells and the height of its tallest building."""
    starts: Array
    """Where each cell's buildings begin."""
    buildings: Array
    """Cell after cell, so a large one is there several times."""
    corners: Array
    """(n, 2): the footprints."""


def build_skyline(cities: Sequence[RoadMap]) -> Skyline:
    """Sort the maps' buildings into cells."""
    grids = np.zeros(len(cities), _GRID)
    starts, listed = [np.zeros(1, np.int64)], [np.zeros(0, _BUILDING)]
    corners = 0
    for grid, city in zip(grids.view(np.recarray), cities, strict=True):
        rings, grid.top = city.buildings, city.building_heights.max(initial=-1)
        if not len(rings):
            continue
        low = np.minimum.reduceat(rings.points, rings.starts[:-1])
        high = np.maximum.reduceat(rings.points, rings.starts[:-1])
        ends = corners + rings.starts[:-1], corners + rings.starts[1:] - 1
        columns = [*low.T, *high.T, city.building_heights, *ends]
        cells = list_by_cell(low, high)
        grid.first_cell, grid.side = sum(map(len, starts)) - 1, cells.side
        grid.columns, grid.rows, (grid.west, grid.south) = cells.columns, cells.rows, cells.origin
        starts.append(starts[-1][-1] + cells.starts[1:])
        listed.append(np.asarray(np.rec.fromarrays(columns, _BUILDING))[cells.members])
        corners += len(rings.points)
    footprints = np.concatenate([city.buildings.points for city in cities])
    buildings = np.concatenate(listed, dtype=_BUILDING)
    return Skyline(grids, np.concatenate(starts), buildings, footprints)


@helper
def _end_below(low: Point, high: Point, height: float) -> tuple[float, float]:
    """Where the part of a rising line that is no higher than `height` ends."""
    share = 1.0 if high[2] <= height else (height - low[2]) / (high[2] - low[2])
    return low[0] + share * (high[0] - low[0]), low[1] + share * (high[1] - low[1])


@helper
def _touches(building: Record, corners: Array, low: Point, high: Point) -> bool:
    """Whether the part of the line below the roof crosses a wall, or begins indoors."""
    (x, y, z), (end_x, end_y) = low, _end_below(low, high, building.height)
    if z > building.height or min(x, end_x) > building.east or max(x, end_x) < building.west:
        return False
    if min(y, end_y) > building.north or max(y, end_y) < building.south:
        return False
    east, north, indoors = end_x - x, end_y - y, False
    # From here on, the line begins at the origin.
    to_x, to_y = corners[building.last_corner, 0] - x, corners[building.last_corner, 1] - y
    for corner in range(building.first_corner, building.last_corner + 1):
        from_x, from_y, to_x, to_y = to_x, to_y, corners[corner, 0] - x, corners[corner, 1] - y
        from_side, to_side = east * from_y - north * from_x, east * to_y - north * to_x
        start_side = from_x * to_y - from_y * to_x
        wall_straddles = from_side != to_side and from_side * to_side <= 0
        if wall_straddles and start_side * (start_side + from_side - to_side) <= 0:
            return True
        if (from_y > 0) != (to_y > 0):  # An odd number of walls lie east of a point indoors.
            indoors ^= (start_side > 0) == (to_y > 0)
    return indoors


@routine
def is_blocked(skyline: Skyline | None, map_number: int, one: Point, other: Point) -> bool:
    """Whether the straight line between two points touches a building."""
    if skyline is None:
        return False
    grid = skyline.grids[map_number]
    low, high = (one, other) if one[2] <= other[2] else (other, one)
    if low[2] > grid.top:
        return False
    end_x, end_y = _end_below(low, high, grid.top)
    x, y = (low[0] - grid.west) / grid.side, (low[1] - grid.south) / grid.side
    east, north = (end_x - low[0]) / grid.side, (end_y - low[1]) / grid.side
    for column in cells_between(x, x + east, grid.columns):
        for row in rows_crossed(x, y, east, north, column, grid.rows):
            cell = grid.first_cell + column * grid.rows + row
            for building in skyline.buildings[skyline.starts[cell] : skyline.starts[cell + 1]]:
                if _touches(building, skyline.corners, low, high):
                    return True
    return False
