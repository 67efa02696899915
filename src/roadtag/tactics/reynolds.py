"""Reynolds's steering behaviours, for one agent in a kernel or, where noted, for NumPy arrays.

A point or a vector is a complex number: metres east, plus 1j times metres north. A velocity is
metres a step. Each behaviour returns the desired velocity minus the present one.
"""

import math
from typing import Any

import numpy as np

from roadtag.engine.jit import helper
from roadtag.engine.records import Array

Vectors = Any
"""A complex number, or an array of them. Arrays broadcast."""
Reals = Any
_TINY = 1e-9


@helper
def _squared(vector: Vectors) -> Reals:
    return vector.real * vector.real + vector.imag * vector.imag


@helper
def length(vector: Vectors) -> Reals:
    """Like `abs`, which is several times slower in a kernel."""
    return np.sqrt(_squared(vector))


@helper
def scaled(vector: Vectors, size: Reals) -> Vectors:
    """A vector of that length along this one; nothing stays nothing."""
    return vector * (size / np.maximum(length(vector), _TINY))


@helper
def attraction(position: Vectors, source: Vectors, strength: Reals) -> Vectors:
    """A pull of `strength` over the distance. It is a piece of behaviours, and not one itself."""
    return (source - position) * (strength / np.maximum(_squared(source - position), _TINY))


@helper
def seek(position: Vectors, velocity: Vectors, target: Vectors, speed: Reals) -> Vectors:
    """Head for a point at full speed."""
    return scaled(target - position, speed) - velocity


@helper
def flee(position: Vectors, velocity: Vectors, threat: Vectors, speed: Reals) -> Vectors:
    """Head straight away from a point."""
    return seek(position, velocity, threat, -speed)


@helper
def _foreseen(position: Vectors, other: Vectors, its_velocity: Vectors, speed: Reals) -> Vectors:
    """Where it will be after the time that it takes to get to where it is."""
    return other + its_velocity * (length(other - position) / np.maximum(speed, _TINY))


@helper
def pursue(
    position: Vectors, velocity: Vectors, target: Vectors, its_velocity: Vectors, speed: Reals
) -> Vectors:
    """Seek where a moving target will be."""
    return seek(position, velocity, _foreseen(position, target, its_velocity, speed), speed)


@helper
def evade(
    position: Vectors, velocity: Vectors, threat: Vectors, its_velocity: Vectors, speed: Reals
) -> Vectors:
    """Flee from where a moving threat will be half way here, which is never beyond the agent."""
    both = speed + length(its_velocity)
    return flee(position, velocity, _foreseen(position, threat, its_velocity, both), speed)


@helper
def arrive(
    position: Vectors, velocity: Vectors, target: Vectors, speed: Reals, slowing: Reals
) -> Vectors:
    """Seek, but slow down evenly over the last `slowing` metres."""
    share = np.minimum(length(target - position) / np.maximum(slowing, _TINY), 1.0)
    return seek(position, velocity, target, speed * share)


@helper
def wander(velocity: Vectors, angle: Reals, speed: Reals) -> Vectors:
    """Head for a point on a circle that lies ahead. `angle` is its place on the circle, and should
    drift a little at each step."""
    ahead = scaled(velocity, 1.0) + (_squared(velocity) == 0) * np.exp(1j * angle)
    return scaled(ahead * (1.5 + np.exp(1j * angle)), speed) - velocity


def follow_field(position: Vectors, velocity: Vectors, field: Any, speed: Reals) -> Vectors:
    """Go with a flow: its direction at each agent, or a function that gives it at any points.
    A function is asked where the agent will be after this step."""
    return scaled(field(position + velocity) if callable(field) else field, speed) - velocity


@helper
def is_there(point: complex) -> bool:
    """NaN stands for an agent that is not seen, or a place that a list does not use."""
    return not math.isnan(point.real + point.imag)


# The rest take one agent and a list of points. `steering` has them for arrays.


@helper
def follow_path(
    position: complex, velocity: complex, path: Array, speed: float, look_ahead: float
) -> complex:
    """Make for the point `look_ahead` metres on from the nearest one of a line; stop at its end."""
    end, nearest, least, count = position, 0.0, math.inf, 0
    walked = 0.0
    while count < len(path) and is_there(path[count]):
        start, end = path[max(count - 1, 0)], path[count]
        metres = length(end - start)
        along = ((position - start) * scaled(end - start, 1.0).conjugate()).real
        along = min(max(along, 0.0), metres)
        off = length(start + scaled(end - start, along) - position)
        if off <= least:
            nearest, least = walked + along, off
        walked, count = walked + metres, count + 1
    left = nearest + look_ahead
    for index in range(1, count):
        piece = path[index] - path[index - 1]
        if left < length(piece):
            return complex(seek(position, velocity, path[index - 1] + scaled(piece, left), speed))
        left -= length(piece)
    return complex(arrive(position, velocity, end, speed, speed))


@helper
def separation(
    position: complex, velocity: complex, others: Array, speed: float, radius: float
) -> complex:
    """Move away from those within `radius`, most from the nearest. With none, nothing."""
    push = 0j
    for other in others:
        if _squared(other - position) <= radius * radius:
            push -= attraction(position, other, 1.0)
    return complex(scaled(push, speed) - velocity) if push else 0j


@helper
def _mean(vectors: Array) -> complex:
    total, count = 0j, 0
    for vector in vectors:
        if is_there(vector):
            total, count = total + vector, count + 1
    return total * (1 / count) if count else complex(math.nan)


@helper
def alignment(velocity: complex, velocities: Array, speed: float) -> complex:
    """Take the others' mean heading. With none, or none that moves, nothing."""
    mean = _mean(velocities)
    return complex(scaled(mean, speed) - velocity) if is_there(mean) and mean else 0j


@helper
def cohesion(position: complex, velocity: complex, others: Array, speed: float) -> complex:
    """Seek the others' centre. With none, nothing."""
    centre = _mean(others)
    return complex(seek(position, velocity, centre, speed)) if is_there(centre) else 0j


@helper
def repositioning(position: complex, opponents: Array, radius: float) -> complex:
    """Gliders' push: away from each opponent at a distance d within `radius`, by
    ((radius - d) / radius) squared. It has no unit, and is no change of velocity."""
    push = 0j
    for opponent in opponents:
        distance = length(position - opponent)
        if distance < radius:
            push += scaled(position - opponent, ((radius - distance) / radius) ** 2)
    return push
