"""Lines as small integers, which compress well. Replay files and HTML pages both use this."""

import math
from typing import Any, NamedTuple

import numpy as np

from roadtag.engine.records import Array
from roadtag.maps import RoadMap
from roadtag.maps.lines import Lines
from roadtag.render.streets import streets_of

_FURTHEST = 2.0**50


class EncodedLines(NamedTuple):
    """Lines with each point stored as its difference from the point before.

    Attributes:
        unit: The length that a difference of 1 stands for.
        counts: How many points each line has.
        steps: The differences, east and then north, shape (2, points).
    """

    unit: float
    counts: Array
    steps: Array

    def as_json(self) -> dict[str, Any]:
        """Return the fields as a dict of plain numbers and lists."""
        return {"unit": self.unit, "counts": self.counts.tolist(), "steps": self.steps.tolist()}


def resolution_of(city: RoadMap) -> float:
    """Return a length too small to see on `city`: a quarter of a metre for edges of 100 m."""
    return float(2.0 ** round(math.log2(streets_of(city).median_length / 400)))


def encode_lines(lines: Lines, unit: float) -> EncodedLines:
    """Return `lines` encoded, with each point rounded to the nearest `unit`."""
    whole = np.rint(np.nan_to_num(lines.points / unit).clip(-_FURTHEST, _FURTHEST)).astype(np.int64)
    return EncodedLines(unit, np.diff(lines.starts), np.diff(whole, axis=0, prepend=[[0, 0]]).T)


def decode_lines(encoded: EncodedLines) -> Lines:
    """Return the lines that `encoded` holds, or raise ValueError if its arrays do not agree."""
    counts, steps = np.asarray(encoded.counts, np.int64), np.asarray(encoded.steps, np.int64)
    if counts.ndim != 1 or (counts < 0).any() or steps.shape != (2, sum(counts.tolist())):
        raise ValueError("a shape's points do not add up")
    points = np.ascontiguousarray(steps.cumsum(axis=1).T * float(encoded.unit))
    return Lines(points, np.concatenate([[0], counts.cumsum()]).astype(np.int64))


def simplified(lines: Lines, tolerance: float) -> Lines:
    """Return `lines` without the points that move them by less than `tolerance` metres."""
    import shapely

    if not len(lines):
        return lines
    owners = np.repeat(np.arange(len(lines)), np.diff(lines.starts))
    shapes = shapely.simplify(
        shapely.linestrings(lines.points, indices=owners), tolerance, preserve_topology=False
    )
    points, owners = shapely.get_coordinates(shapes, return_index=True)
    return Lines(points, np.searchsorted(owners, np.arange(len(lines) + 1)))


def encode_streets(city: RoadMap) -> EncodedLines:
    """Return the encoded shapes of `city`'s canonical edges, so of each street once."""
    streets, unit = streets_of(city), resolution_of(city)
    shapes = city.shapes.take(streets.is_canonical.nonzero()[0])
    return encode_lines(simplified(shapes, 2 * unit), unit)
