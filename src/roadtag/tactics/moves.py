"""The last step of any tactic: from what an agent wants to a legal action."""

import math

from roadtag.engine.jit import helper
from roadtag.engine.records import Array, Record
from roadtag.engine.rng import uniform
from roadtag.tactics.reynolds import length


@helper
def point_of(thing: Record) -> complex:
    """Return the `x` and `y` of the record `thing` as a complex number."""
    return complex(thing.x, thing.y)


@helper
def displacement(move: Record) -> complex:
    """Return what the `MOVE` record `move` adds to an agent's position, as complex metres."""
    return complex(move.east * move.length, move.north * move.length)


@helper
def best_move(
    nodes: Array,
    moves: Array,
    agent: Record,
    legal: Array,
    wanted: complex,
    brake: float,
    noise: float,
    rng: Record,
) -> int:
    """Return the legal action that best fits the displacement `wanted`.

    With `brake` 1, that is the move that ends nearest to it, so a slow agent stays. With 0, it is
    the move that goes furthest along it. Each score gains a uniform draw from 0 to `noise`.
    """
    here, chosen, best = nodes[agent.node], 0, -math.inf
    for action in range(here.exits * agent.alive + 1):
        move = moves[here.stay + action]
        along = move.east * wanted.real + move.north * wanted.imag
        score = move.length * (along - brake * move.length / 2) + noise * uniform(rng)
        if score > best and (not len(legal) or legal[action]):
            chosen, best = action, score
    return chosen


@helper
def nearest_to_desirable(results: Array, desirable: Array) -> int:
    """Return the action whose point in `results` is nearest to its own point in `desirable`.

    Gliders2016 calls this action-dependent evaluation. An action with NaN in either array is never
    taken, and if that leaves none, the agent stays.
    """
    chosen, least = 0, math.inf
    for action in range(len(results)):
        distance = length(results[action] - desirable[action])
        if distance < least:
            chosen, least = action, distance
    return chosen
