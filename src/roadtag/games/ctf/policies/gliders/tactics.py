"""Each tactic maps every legal action to its own desirable state."""

import math

from roadtag.games.ctf.sites import OURS, ground, has_opposing_flag, way_left
from roadtag.games.ctf.way_left import nearest_of
from roadtag.kit import Array, KnownRoads, Record, as_int64, helper, knows, routine
from roadtag.tactics.moves import place_of
from roadtag.tactics.reynolds import length, scaled
from roadtag.tactics.voronoi import clearance

_RANKING = 0.5
"""In the measure of a Voronoi point, a metre of detour against a metre clear of the opponents."""
_GLIDING_REGRET = 1.0


@helper
def _regret(roads: KnownRoads, here: Record, action: int, best: float) -> float:
    return way_left(roads.sites[roads.moves[here.stay + action].target]) - best


@helper
def _downhill(roads: KnownRoads, here: Record) -> tuple[int, float]:
    chosen, least = 0, math.inf
    for action in range(1, here.exits + 1):
        steps = _regret(roads, here, action, 0.0)
        if steps < least:
            chosen, least = action, steps
    return chosen, least


@helper
def raid(roads: KnownRoads, here: Record, results: Array, desirable: Array) -> None:
    """An action's desirable state lies towards the best one's result, as many usual steps off as the
    steps that it would lose. So an exit that is as good is as near to its own."""
    best, least = _downhill(roads, here)
    for action in range(here.exits + 1):
        lost = _regret(roads, here, action, least) if action else 1.5
        desirable[action] = results[action] + scaled(
            results[best] - results[action], lost * roads.step_length
        )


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
    """Each action that loses little wants the Voronoi point that ranks best from its result: far
    from the opponents, and little out of the way. Returns whether any point lies ahead."""
    least, any_ahead = _downhill(roads, here)[1], False
    for action in range(here.exits + 1):
        desirable[action], most = math.nan, -math.inf
        if not action or _regret(roads, here, action, least) > _GLIDING_REGRET:
            continue
        for point in points:
            way = length(point - results[action]) + length(flag - point)
            merit = clearance(point, known) - _RANKING * way
            if (
                merit > most
                and length(flag - point) < length(flag - results[0]) - roads.step_length
            ):
                desirable[action], most, any_ahead = point, merit, True
    return any_ahead


@helper
def next_of(roads: KnownRoads, node: int, flags: Array) -> int:
    """Where an intruder will go, by the roads that we know; -1 if it cannot be tagged there."""
    here, chosen, least = roads.nodes[node], node, math.inf
    flag = flags[nearest_of(here, flags)[0]]
    for move in range(here.stay + 1, here.stay + 1 + here.exits):
        if knows(roads.known, move):
            target = as_int64(roads.moves[move].target)
            there = roads.nodes[target]
            metres = length(place_of(there) - place_of(flag))
            for onward in range(there.stay, there.stay + there.exits + 1):
                if knows(roads.known, onward) and roads.moves[onward].target == flag.node:
                    metres *= 0.01
            if metres < least:
                chosen, least = target, metres
    return -1 if chosen == flag.node or ground(roads.sites[chosen]) != OURS else chosen


@helper
def make_for(roads: KnownRoads, here: Record, node: int, desirable: Array) -> bool:
    """All actions want one node. Returns whether any leads there."""
    reaches = False
    for action in range(here.exits + 1):
        desirable[action] = place_of(roads.nodes[node])
        reaches |= roads.moves[here.stay + action].target == node
    return reaches


@helper
def scores_now(roads: KnownRoads, here: Record) -> bool:
    """Whether an exit leads to an opposing flag, which no opponent can stop."""
    for move in roads.moves[here.stay + 1 : here.stay + 1 + here.exits]:
        if has_opposing_flag(roads.sites[move.target]):
            return True
    return False
