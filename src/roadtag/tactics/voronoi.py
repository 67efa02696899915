"""Points that are equally far from the nearest known opponents.

A diagram of the whole team is never built. Only a handful of opponents bear on the points near an
agent, and trying their pairs and triples needs no care for collinear or coincident ones.
"""

import math
from typing import NamedTuple

from roadtag.engine.jit import helper, routine
from roadtag.engine.records import Array
from roadtag.tactics.reynolds import is_known, length

_TOLERANCE = 1e-6


class Territory(NamedTuple):
    """The ground within `radius` of one of `theirs`, and nearer to that than to any of `ours`."""

    theirs: Array
    ours: Array
    radius: float


@helper
def clearance(point: complex, others: Array) -> float:
    """Return the distance from `point` to the nearest of the `others`, in metres."""
    least = math.inf
    for other in others:
        distance = length(point - other)
        if distance < least:
            least = distance
    return least


@helper
def _dot(one: complex, other: complex) -> float:
    return one.real * other.real + one.imag * other.imag


@helper
def _bisector_crossing(middle: complex, along: complex, one: complex, other: complex) -> complex:
    """Where a line meets the bisector of two points; NaN if they are parallel."""
    across = _dot(along, other - one)
    if abs(across) <= _TOLERANCE:
        return complex(math.nan)
    return middle + along * (_dot((one + other) * 0.5 - middle, other - one) / across)


@helper
def _on_border(point: complex, ground: Territory, home: complex) -> bool:
    distance = length(point - home)
    nearest = min(clearance(point, ground.theirs), clearance(point, ground.ours), ground.radius)
    return bool(distance <= nearest + _TOLERANCE)


@routine
def _add_point(point: complex, site: complex, opponents: Array, found: Array, count: int) -> int:
    """Add a point, unless another opponent is nearer to it than `site`, or it is there already."""
    new = clearance(point, found[:count]) > _TOLERANCE and count < len(found)
    if new and length(point - site) <= clearance(point, opponents) + _TOLERANCE:
        found[count] = point
        return count + 1
    return count


@routine
def voronoi_points(
    opponents: Array, centre: complex, radius: float, ground: Territory, found: Array
) -> int:
    """`tactics.voronoi_points` for one centre. It writes to `found`, and returns the count."""
    count = 0
    # A point in range is no further from its own sites than from the centre's nearest opponent.
    reach = 2 * radius + clearance(centre, opponents)
    for first, site in enumerate(opponents):
        for second in range(first + 1, len(opponents) if length(site - centre) <= reach else 0):
            apart = length(opponents[second] - site)
            if not (apart > _TOLERANCE and length(opponents[second] - centre) <= reach):
                continue
            middle = (site + opponents[second]) * 0.5
            along = (opponents[second] - site) * (1j / apart)
            if abs(_dot(centre - middle, along * 1j)) > radius:
                continue
            for third in opponents[second + 1 :]:
                point = _bisector_crossing(middle, along, site, third)
                if length(point - centre) <= radius:
                    count = _add_point(point, site, opponents, found, count)
            for home in ground.theirs:
                if not length(home - centre) <= radius + ground.radius:
                    continue
                foot = middle + along * _dot(home - middle, along)
                half = math.sqrt(ground.radius**2 - length(home - foot) ** 2)  # NaN if it misses
                # -2 and -1 stand for the two crossings with the circle round the flag.
                for other in range(-2, len(ground.ours)):
                    point = foot + along * (half * (2 * other + 3))
                    if other >= 0:
                        point = _bisector_crossing(middle, along, home, ground.ours[other])
                    in_range = is_known(point) and length(point - centre) <= radius
                    if in_range and _on_border(point, ground, home):
                        count = _add_point(point, site, opponents, found, count)
    return count
