"""The behaviours that look at a list of points, for arrays of agents.

A list is the last axis of its argument, with NaN where there is nobody. The other axes broadcast.
"""

import math
from typing import Any

import numpy as np

from roadtag.engine.jit import Kernel
from roadtag.engine.records import Array
from roadtag.errors import PolicyError
from roadtag.tactics import reynolds, voronoi
from roadtag.tactics.moves import nearest_to_desirable
from roadtag.tactics.reynolds import Reals, Vectors

MAX_VORONOI_POINTS = 32


def _by_row(
    kernel: Kernel, vectors: list[Any], lists: list[Any], reals: list[Any], width: int | None = None
) -> Array:
    """Broadcast the arguments, and call `kernel(*vectors, *lists, *reals, out)` on their rows."""
    lists = [np.atleast_1d(each) for each in lists]
    shapes = [*map(np.shape, [*vectors, *reals]), *(each.shape[:-1] for each in lists)]
    try:
        shape = np.broadcast_shapes(*shapes)
    except ValueError:
        raise PolicyError(
            f"The agents' axes do not match: {shapes}. A list for a whole team needs an axis for "
            "its agents, as in team.opponents[:, None]."
        ) from None

    def rows(values: Any, kind: type, *last: int) -> Array:
        whole: Array = np.array(np.broadcast_to(values, (*shape, *last)), kind, order="C")
        return whole.reshape(math.prod(shape), *last)

    last = () if width is None else (width,)
    out = rows(math.nan, complex, *last)
    kernel(
        *(rows(each, complex) for each in vectors),
        *(rows(each, complex, each.shape[-1]) for each in lists),
        *(rows(each, float) for each in reals),
        out,
    )
    return out.reshape((*shape, *last))


def follow_path(
    position: Vectors, velocity: Vectors, path: Vectors, speed: Reals, look_ahead: Reals
) -> Array:
    """Follow a line of points, and stop at its end.

    Args:
        position: Where each agent is, as complex metres.
        velocity: Each agent's velocity, as complex metres a step.
        path: The line's points, shape (..., points). The first NaN ends it.
        speed: The full speed, in metres a step.
        look_ahead: The agent heads for the point this many metres beyond the nearest one.

    Returns:
        The steering force, which is the desired velocity minus `velocity`.
    """
    return _by_row(_follow_path, [position, velocity], [path], [speed, look_ahead])


def separation(
    position: Vectors, velocity: Vectors, others: Vectors, speed: Reals, radius: Reals = math.inf
) -> Array:
    """Move away from nearby agents, and most from the nearest.

    Args:
        position: Where each agent is, as complex metres.
        velocity: Each agent's velocity, as complex metres a step.
        others: Where the others are, shape (..., others).
        speed: The full speed, in metres a step.
        radius: Only those within this many metres count.

    Returns:
        The steering force, which is the desired velocity minus `velocity`. With nobody in range it
        is 0.
    """
    return _by_row(_separation, [position, velocity], [others], [speed, radius])


def alignment(velocity: Vectors, velocities: Vectors, speed: Reals) -> Array:
    """Take the mean heading of other agents.

    Args:
        velocity: Each agent's velocity, as complex metres a step.
        velocities: The others' velocities, shape (..., others).
        speed: The full speed, in metres a step.

    Returns:
        The steering force, which is the desired velocity minus `velocity`. If none of the others
        moves, it is 0.
    """
    return _by_row(_alignment, [velocity], [velocities], [speed])


def cohesion(position: Vectors, velocity: Vectors, others: Vectors, speed: Reals) -> Array:
    """Head for the centre of other agents.

    Args:
        position: Where each agent is, as complex metres.
        velocity: Each agent's velocity, as complex metres a step.
        others: Where the others are, shape (..., others).
        speed: The full speed, in metres a step.

    Returns:
        The steering force, which is the desired velocity minus `velocity`. With no others it is 0.
    """
    return _by_row(_cohesion, [position, velocity], [others], [speed])


def repositioning(position: Vectors, opponents: Vectors, radius: Reals) -> Array:
    """Compute the push away from opponents that `gliders` adds to its desirable states.

    Args:
        position: The points to push, as complex metres.
        opponents: Where the opponents are, shape (..., opponents).
        radius: Only opponents within this many metres push.

    Returns:
        The sum of the pushes. One from the distance d has the size ((radius - d) / radius)², so it
        has no unit and is not a steering force.
    """
    return _by_row(_repositioning, [position], [opponents], [radius])


def combine(*weighted: tuple[Reals, Vectors]) -> Vectors:
    """Add steering forces up.

    Args:
        *weighted: (weight, force) pairs. A force that is NaN, for lack of a target, adds nothing.

    Returns:
        The weighted sum, for `team.steer`.
    """
    return sum(np.nan_to_num(weight * np.asarray(force)) for weight, force in weighted)


def voronoi_points(
    opponents: Vectors,
    centre: Vectors,
    radius: Reals,
    their_flags: Vectors = (),
    our_flags: Vectors = (),
    territory_radius: Reals = 0.0,
) -> Array:
    """Find the gaps between opponents: points that are equally far from the nearest of them.

    These are the vertices of the opponents' Voronoi diagram and, if flags are given, the points
    where its edges cross the border of their territory.

    Args:
        opponents: Where the opponents are, as complex metres, shape (..., opponents).
        centre: The point to search round.
        radius: How far from `centre` to search, in metres.
        their_flags: Where the opponents' flags are, shape (..., flags).
        our_flags: Where the team's own flags are, shape (..., flags).
        territory_radius: How far a flag's territory reaches, in metres.

    Returns:
        The points, shape (..., 32), padded with NaN.
    """
    lists = [opponents, their_flags, our_flags]
    return _by_row(_voronoi, [centre], lists, [radius, territory_radius], MAX_VORONOI_POINTS)


def best_points(points: Vectors, merit: Reals) -> Array:
    """Pick the best point of each list.

    Args:
        points: The lists, shape (..., points), padded with NaN.
        merit: A score for each point, where higher is better. It broadcasts against `points`.

    Returns:
        The points with the highest scores, shape (...), with NaN for an empty list.
    """
    # Adding 0 times the points broadcasts the merit, and makes it NaN where there is no point.
    merit = np.nan_to_num(merit + 0 * np.real(points), nan=-math.inf)
    points = np.broadcast_to(points, merit.shape)
    return np.take_along_axis(points, merit.argmax(axis=-1, keepdims=True), axis=-1)[..., 0]


def nearest_actions(results: Vectors, desirable: Vectors) -> Array:
    """Return each agent's action whose point in `results` is nearest to its `desirable` one."""
    lists = list(np.broadcast_arrays(results, desirable))
    return _by_row(_nearest, [], lists, []).real.astype(np.int64)


@Kernel
def _follow_path(
    at: Array, velocity: Array, path: Array, speed: Array, ahead: Array, out: Array
) -> None:
    for n in range(len(out)):
        out[n] = reynolds.follow_path(at[n], velocity[n], path[n], speed[n], ahead[n])


@Kernel
def _separation(
    at: Array, velocity: Array, others: Array, speed: Array, radius: Array, out: Array
) -> None:
    for n in range(len(out)):
        out[n] = reynolds.separation(at[n], velocity[n], others[n], speed[n], radius[n])


@Kernel
def _alignment(velocity: Array, velocities: Array, speed: Array, out: Array) -> None:
    for n in range(len(out)):
        out[n] = reynolds.alignment(velocity[n], velocities[n], speed[n])


@Kernel
def _cohesion(at: Array, velocity: Array, others: Array, speed: Array, out: Array) -> None:
    for n in range(len(out)):
        out[n] = reynolds.cohesion(at[n], velocity[n], others[n], speed[n])


@Kernel
def _repositioning(at: Array, opponents: Array, radius: Array, out: Array) -> None:
    for n in range(len(out)):
        out[n] = reynolds.repositioning(at[n], opponents[n], radius[n])


@Kernel
def _nearest(results: Array, desirable: Array, out: Array) -> None:
    for n in range(len(out)):
        out[n] = nearest_to_desirable(results[n], desirable[n])


@Kernel
def _voronoi(
    centre: Array,
    opponents: Array,
    theirs: Array,
    ours: Array,
    radius: Array,
    reach: Array,
    out: Array,
) -> None:
    for n in range(len(out)):
        ground = voronoi.Territory(theirs[n], ours[n], reach[n])
        voronoi.voronoi_points(opponents[n], centre[n], radius[n], ground, out[n])
