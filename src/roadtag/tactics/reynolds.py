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
"""A float, or an array of them."""
_TINY = 1e-9


@helper
def _squared(vector: Vectors) -> Reals:
    return vector.real * vector.real + vector.imag * vector.imag


@helper
def length(vector: Vectors) -> Reals:
    """Return the length of `vector`. `abs` is several times slower in a kernel."""
    return np.sqrt(_squared(vector))


@helper
def scaled(vector: Vectors, size: Reals) -> Vectors:
    """Return `vector` scaled to the length `size`. A zero vector stays zero."""
    return vector * (size / np.maximum(length(vector), _TINY))


@helper
def attraction(position: Vectors, source: Vectors, strength: Reals) -> Vectors:
    """Compute a pull that falls with the inverse of the distance, as in a potential field.

    Args:
        position: Where each agent is, as complex metres.
        source: The point that pulls.
        strength: The size of the pull at 1 metre. A negative one pushes.

    Returns:
        A vector towards `source`, of length `strength` / distance. It is not a steering force.
    """
    return (source - position) * (strength / np.maximum(_squared(source - position), _TINY))


@helper
def seek(position: Vectors, velocity: Vectors, target: Vectors, speed: Reals) -> Vectors:
    """Head straight for a point at full speed.

    Args:
        position: Where each agent is, as complex metres.
        velocity: Each agent's velocity, as complex metres a step.
        target: The point to head for.
        speed: The full speed, in metres a step.

    Returns:
        The steering force, which is the desired velocity minus `velocity`.
    """
    return scaled(target - position, speed) - velocity


@helper
def flee(position: Vectors, velocity: Vectors, threat: Vectors, speed: Reals) -> Vectors:
    """Head straight away from a point at full speed.

    Args:
        position: Where each agent is, as complex metres.
        velocity: Each agent's velocity, as complex metres a step.
        threat: The point to get away from.
        speed: The full speed, in metres a step.

    Returns:
        The steering force, which is the desired velocity minus `velocity`.
    """
    return seek(position, velocity, threat, -speed)


@helper
def _predicted(position: Vectors, other: Vectors, its_velocity: Vectors, speed: Reals) -> Vectors:
    """Return where `other` will be after the time that it takes to reach its present position."""
    return other + its_velocity * (length(other - position) / np.maximum(speed, _TINY))


@helper
def pursue(
    position: Vectors, velocity: Vectors, target: Vectors, its_velocity: Vectors, speed: Reals
) -> Vectors:
    """Head for where a moving target will be.

    Args:
        position: Where each agent is, as complex metres.
        velocity: Each agent's velocity, as complex metres a step.
        target: Where the target is now.
        its_velocity: The target's velocity, in metres a step.
        speed: The full speed, in metres a step.

    Returns:
        The steering force, which is the desired velocity minus `velocity`.
    """
    return seek(position, velocity, _predicted(position, target, its_velocity, speed), speed)


@helper
def evade(
    position: Vectors, velocity: Vectors, threat: Vectors, its_velocity: Vectors, speed: Reals
) -> Vectors:
    """Flee from where a moving threat will be.

    It looks ahead by the time in which the two could meet, so the predicted point is never beyond
    the agent.

    Args:
        position: Where each agent is, as complex metres.
        velocity: Each agent's velocity, as complex metres a step.
        threat: Where the threat is now.
        its_velocity: The threat's velocity, in metres a step.
        speed: The full speed, in metres a step.

    Returns:
        The steering force, which is the desired velocity minus `velocity`.
    """
    both = speed + length(its_velocity)
    return flee(position, velocity, _predicted(position, threat, its_velocity, both), speed)


@helper
def arrive(
    position: Vectors, velocity: Vectors, target: Vectors, speed: Reals, slowing: Reals
) -> Vectors:
    """Head for a point, and slow down evenly to stop there.

    Args:
        position: Where each agent is, as complex metres.
        velocity: Each agent's velocity, as complex metres a step.
        target: The point to stop at.
        speed: The full speed, in metres a step.
        slowing: The distance from the target at which slowing begins, in metres.

    Returns:
        The steering force, which is the desired velocity minus `velocity`.
    """
    share = np.minimum(length(target - position) / np.maximum(slowing, _TINY), 1.0)
    return seek(position, velocity, target, speed * share)


@helper
def wander(velocity: Vectors, angle: Reals, speed: Reals) -> Vectors:
    """Turn smoothly at random, by heading for a point on a circle that lies ahead.

    Args:
        velocity: Each agent's velocity, as complex metres a step.
        angle: The point's place on the circle, in radians. It should change a little at each step,
            as `team.drift` does.
        speed: The full speed, in metres a step.

    Returns:
        The steering force, which is the desired velocity minus `velocity`.
    """
    ahead = scaled(velocity, 1.0) + (_squared(velocity) == 0) * np.exp(1j * angle)
    return scaled(ahead * (1.5 + np.exp(1j * angle)), speed) - velocity


def follow_field(position: Vectors, velocity: Vectors, field: Any, speed: Reals) -> Vectors:
    """Go along a flow field.

    Args:
        position: Where each agent is, as complex metres.
        velocity: Each agent's velocity, as complex metres a step.
        field: The flow's direction at each agent, or a function that gives it at any points. A
            function is asked about `position + velocity`.
        speed: The full speed, in metres a step.

    Returns:
        The steering force, which is the desired velocity minus `velocity`.
    """
    return scaled(field(position + velocity) if callable(field) else field, speed) - velocity


@helper
def is_known(point: complex) -> bool:
    """Return whether `point` is not NaN, which marks an unseen agent or an unused slot."""
    return not math.isnan(point.real + point.imag)


# The rest take one agent and a list of points. `steering` has them for arrays.


@helper
def follow_path(
    position: complex, velocity: complex, path: Array, speed: float, look_ahead: float
) -> complex:
    """`tactics.follow_path` for one agent."""
    end, nearest, least, count = position, 0.0, math.inf, 0
    walked = 0.0
    while count < len(path) and is_known(path[count]):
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
    """`tactics.separation` for one agent."""
    push = 0j
    for other in others:
        if _squared(other - position) <= radius * radius:
            push -= attraction(position, other, 1.0)
    return complex(scaled(push, speed) - velocity) if push else 0j


@helper
def _mean(vectors: Array) -> complex:
    total, count = 0j, 0
    for vector in vectors:
        if is_known(vector):
            total, count = total + vector, count + 1
    return total * (1 / count) if count else complex(math.nan)


@helper
def alignment(velocity: complex, velocities: Array, speed: float) -> complex:
    """`tactics.alignment` for one agent."""
    mean = _mean(velocities)
    return complex(scaled(mean, speed) - velocity) if is_known(mean) and mean else 0j


@helper
def cohesion(position: complex, velocity: complex, others: Array, speed: float) -> complex:
    """`tactics.cohesion` for one agent."""
    centre = _mean(others)
    return complex(seek(position, velocity, centre, speed)) if is_known(centre) else 0j


@helper
def repositioning(position: complex, opponents: Array, radius: float) -> complex:
    """`tactics.repositioning` for one agent."""
    push = 0j
    for opponent in opponents:
        distance = length(position - opponent)
        if distance < radius:
            push += scaled(position - opponent, ((radius - distance) / radius) ** 2)
    return push
