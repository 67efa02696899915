"""The last step of any tactic: from what an agent wants to a legal action."""

import math

from roadtag.engine.jit import helper
from roadtag.engine.records import Array, Record
from roadtag.engine.rng import uniform
from roadtag.tactics.reynolds import length


@helper
def place_of(thing: Record) -> complex:
    """Of anything with an x and a y."""
    return complex(thing.x, thing.y)


@helper
def displacement(move: Record) -> complex:
    """What a move adds to an agent's position."""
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
    """With `brake` 1, the action whose displacement is nearest to `wanted`, so a slow agent stays.
    With 0, the one that goes furthest along it. Each score gains a uniform draw up to `noise`."""
    here, chosen, best = nodes[agent.node], 0, -math.inf
    for action in range(here.exits * agent.alive + 1):
        move = moves[here.stay + action]
        along = move.east * wanted.real + move.north * wanted.imag
        score = move.length * (along - brake * move.length / 2) + noise * uniform(rng)
        if score > best and (not len(legal) or legal[action]):
            chosen, best = action, score
    return chosen


@helper
def nearest_to_its_own(results: Array, desirable: Array) -> int:
    """Action-dependent evaluation: the action whose result is nearest to its own desirable state.
    An action with NaN for either is never taken; if all have one, the agent stays."""
    chosen, least = 0, math.inf
    for action in range(len(results)):
        distance = length(results[action] - desirable[action])
        if distance < least:
            chosen, least = action, distance
    return chosen
