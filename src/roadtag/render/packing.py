"""Lines as small whole numbers, which compress well. Replay files and pages share this."""

import math
from typing import NamedTuple

import numpy as np

from roadtag.engine.records import Array
from roadtag.maps import RoadMap
from roadtag.maps.lines import Lines
from roadtag.render.streets import streets_of

_FURTHEST = 2.0**50


class Packed(NamedTuple):
    """Each point is the one before plus a step, times `unit`."""

    unit: float
    counts: Array
    """The points of each line."""
    steps: Array
    """(2, points): east, then north."""


def unit_of(city: RoadMap) -> float:
    """A length that nobody can see: a quarter of a metre on the usual map."""
    return float(2.0 ** round(math.log2(streets_of(city).usual_length / 400)))


def pack(lines: Lines, unit: float) -> Packed:
    """To the nearest `unit`."""
    whole = np.rint(np.nan_to_num(lines.points / unit).clip(-_FURTHEST, _FURTHEST)).astype(np.int64)
    return Packed(unit, np.diff(lines.starts), np.diff(whole, axis=0, prepend=[[0, 0]]).T)


def unpack(packed: Packed) -> Lines:
    """The reverse. It raises ValueError for nonsense."""
    counts, steps = np.asarray(packed.counts, np.int64), np.asarray(packed.steps, np.int64)
    if counts.ndim != 1 or (counts < 0).any() or steps.shape != (2, sum(counts.tolist())):
        raise ValueError("a shape's points do not add up")
    points = np.ascontiguousarray(steps.cumsum(axis=1).T * float(packed.unit))
    return Lines(points, np.concatenate([[0], counts.cumsum()]).astype(np.int64))


def simplified(lines: Lines, tolerance: float) -> Lines:
    """Without the points that make no visible difference."""
    import shapely

    if not len(lines):
        return lines
    owners = np.repeat(np.arange(len(lines)), np.diff(lines.starts))
    shapes = shapely.simplify(
        shapely.linestrings(lines.points, indices=owners), tolerance, preserve_topology=False
    )
    points, owners = shapely.get_coordinates(shapes, return_index=True)
    return Lines(points, np.searchsorted(owners, np.arange(len(lines) + 1)))


def pack_streets(city: RoadMap) -> Packed:
    """The shapes of the edges that are first with theirs."""
    streets, unit = streets_of(city), unit_of(city)
    shapes = city.shapes.take(streets.distinct.nonzero()[0])
    return pack(simplified(shapes, 2 * unit), unit)
