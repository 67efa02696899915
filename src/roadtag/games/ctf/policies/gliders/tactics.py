"""Each tactic maps every legal action to its own desirable state."""

import math

from roadtag.games.ctf.sites import OURS, ground, has_opposing_flag, way_left
from roadtag.games.ctf.way_left import nearest_of
from roadtag.kit import Array, KnownRoads, Record, as_int64, helper, knows, routine
from roadtag.tactics.moves import point_of
from roadtag.tactics.reynolds import length, scaled
from roadtag.tactics.voronoi import clearance

_RANKING = 0.5
"""In ranking Voronoi points, a metre of detour costs this many metres of clearance."""
_GLIDING_REGRET = 1.0
"""A gliding agent considers only exits that lose at most this many steps against the best."""


@helper
def _regret(roads: KnownRoads, here: Record, action: int, best: float) -> float:
    """Return the steps to a flag after this action, less the `best` that any action leaves."""
    return way_left(roads.sites[roads.moves[here.stay + action].target]) - best


@helper
def _best_exit(roads: KnownRoads, here: Record) -> tuple[int, float]:
    chosen, least = 0, math.inf
    for action in range(1, here.exits + 1):
        steps = _regret(roads, here, action, 0.0)
        if steps < least:
            chosen, least = action, steps
    return chosen, least


@helper
def raid(roads: KnownRoads, here: Record, results: Array, desirable: Array) -> None:
    """Give each action a desirable state that is further off the more steps the action loses.

    The state lies towards the best exit's result, so exits that are equally good tie.
    """
    best, least = _best_exit(roads, here)
    for action in range(here.exits + 1):
        lost = _regret(roads, here, action, least) if action else 1.5
        offset = scaled(results[best] - results[action], lost * roads.step_length)
        desirable[action] = results[action] + offset


@routine
def glide(
    roads: KnownRoads,
    here: Record,
    flag: complex,
    known: Array,
    points: Array,
    results: Array,
    desirable: Array,
) -> bool:
    """Give each good exit its best Voronoi point, and return whether any point lies ahead.

    The best point is far from the opponents, and little out of the way to the flag.
    """
    least, any_ahead = _best_exit(roads, here)[1], False
    for action in range(here.exits + 1):
        desirable[action], most = math.nan, -math.inf
        if not action or _regret(roads, here, action, least) > _GLIDING_REGRET:
            continue
        for point in points:
            way = length(point - results[action]) + length(flag - point)
            merit = clearance(point, known) - _RANKING * way
            ahead = length(flag - results[0]) - roads.step_length
            if merit > most and length(flag - point) < ahead:
                desirable[action], most, any_ahead = point, merit, True
    return any_ahead


@helper
def predict_intruder(roads: KnownRoads, node: int, flags: Array) -> int:
    """Return the next node of an intruder on `node`, or -1 if it cannot be tagged there."""
    here, chosen, least = roads.nodes[node], node, math.inf
    flag = flags[nearest_of(here, flags)[0]]
    for move in range(here.stay + 1, here.stay + 1 + here.exits):
        if knows(roads.known, move):
            target = as_int64(roads.moves[move].target)
            there = roads.nodes[target]
            metres = length(point_of(there) - point_of(flag))
            for onward in range(there.stay, there.stay + there.exits + 1):
                if knows(roads.known, onward) and roads.moves[onward].target == flag.node:
                    metres *= 0.01
            if metres < least:
                chosen, least = target, metres
    return -1 if chosen == flag.node or ground(roads.sites[chosen]) != OURS else chosen


@helper
def head_for(roads: KnownRoads, here: Record, node: int, desirable: Array) -> bool:
    """Make `node` the desirable state of all actions. Return whether any of them leads there."""
    reaches = False
    for action in range(here.exits + 1):
        desirable[action] = point_of(roads.nodes[node])
        reaches |= roads.moves[here.stay + action].target == node
    return reaches


@helper
def can_capture(roads: KnownRoads, here: Record) -> bool:
    """Whether an exit leads to an opposing flag, which no opponent can stop."""
    for move in roads.moves[here.stay + 1 : here.stay + 1 + here.exits]:
        if has_opposing_flag(roads.sites[move.target]):
            return True
    return False
