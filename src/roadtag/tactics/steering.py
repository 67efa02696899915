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
from roadtag.tactics.moves import nearest_to_its_own
from roadtag.tactics.reynolds import Reals, Vectors

MAX_VORONOI_POINTS = 32


def by_row(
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
    """Make for the point `look_ahead` metres on from the nearest one of a line; stop at its end."""
    return by_row(_follow_path, [position, velocity], [path], [speed, look_ahead])


def separation(
    position: Vectors, velocity: Vectors, others: Vectors, speed: Reals, radius: Reals = math.inf
) -> Array:
    """Move away from those within `radius`, most from the nearest."""
    return by_row(_separation, [position, velocity], [others], [speed, radius])


def alignment(velocity: Vectors, velocities: Vectors, speed: Reals) -> Array:
    """Take the others' mean heading."""
    return by_row(_alignment, [velocity], [velocities], [speed])


def cohesion(position: Vectors, velocity: Vectors, others: Vectors, speed: Reals) -> Array:
    """Seek the others' centre."""
    return by_row(_cohesion, [position, velocity], [others], [speed])


def repositioning(position: Vectors, opponents: Vectors, radius: Reals) -> Array:
    """Away from each opponent at a distance d within `radius`, by ((radius - d) / radius)²."""
    return by_row(_repositioning, [position], [opponents], [radius])


def combine(*weighted: tuple[Reals, Vectors]) -> Vectors:
    """The sum of (weight, behaviour) pairs. One that is NaN, for lack of a target, adds nothing."""
    return sum(np.nan_to_num(weight * np.asarray(force)) for weight, force in weighted)


def voronoi_points(
    opponents: Vectors,
    centre: Vectors,
    radius: Reals,
    their_flags: Vectors = (),
    our_flags: Vectors = (),
    territory_radius: Reals = 0.0,
) -> Array:
    """(..., 32) points equally far from the nearest opponents, within `radius` of `centre`; then
    NaN. They are the Voronoi vertices, and where edges cross the opponents' territory's border."""
    lists = [opponents, their_flags, our_flags]
    return by_row(_voronoi, [centre], lists, [radius, territory_radius], MAX_VORONOI_POINTS)


def best_points(points: Vectors, merit: Reals) -> Array:
    """From each list, the point of most merit; NaN if it has none."""
    merit = np.nan_to_num(merit + 0 * np.real(points), nan=-math.inf)
    points = np.broadcast_to(points, merit.shape)
    return np.take_along_axis(points, merit.argmax(axis=-1, keepdims=True), axis=-1)[..., 0]


def nearest_actions(results: Vectors, desirable: Vectors) -> Array:
    """For each agent, the action whose result is nearest to its own desirable state."""
    lists = list(np.broadcast_arrays(results, desirable))
    return by_row(_nearest, [], lists, []).real.astype(np.int64)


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
        out[n] = nearest_to_its_own(results[n], desirable[n])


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
