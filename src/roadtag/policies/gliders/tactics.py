"""Each tactic maps every legal action to its own desirable state."""

import math

from roadtag.engine.jit import helper, routine, widened
from roadtag.engine.records import Array, Record
from roadtag.engine.sensing import knows
from roadtag.games.ctf.memory import nearest_of
from roadtag.games.ctf.sites import OURS, ground, has_opposing_flag, way_left
from roadtag.policies.search import Chart
from roadtag.tactics.moves import place_of
from roadtag.tactics.reynolds import length, scaled
from roadtag.tactics.voronoi import clearance

_RANKING = 0.5
"""In the measure of a Voronoi point, a metre of detour against a metre clear of the opponents."""
_GLIDING_REGRET = 1.0


@helper
def _regret(chart: Chart, here: Record, action: int, best: float) -> float:
    return way_left(chart.sites[chart.moves[here.stay + action].target]) - best


@helper
def _downhill(chart: Chart, here: Record) -> tuple[int, float]:
    chosen, least = 0, math.inf
    for action in range(1, here.exits + 1):
        steps = _regret(chart, here, action, 0.0)
        if steps < least:
            chosen, least = action, steps
    return chosen, least


@helper
def raid(chart: Chart, here: Record, results: Array, desirable: Array) -> None:
    """An action's desirable state lies towards the best one's result, as many strides off as the
    steps that it would lose. So an exit that is as good is as near to its own."""
    best, least = _downhill(chart, here)
    for action in range(here.exits + 1):
        lost = _regret(chart, here, action, least) if action else 1.5
        desirable[action] = results[action] + scaled(
            results[best] - results[action], lost * chart.stride
        )


@routine
def glide(
    chart: Chart,
    here: Record,
    flag: complex,
    known: Array,
    points: Array,
    results: Array,
    desirable: Array,
) -> bool:
    """Each action that loses little wants the Voronoi point that ranks best from its result: far
    from the opponents, and little out of the way. Returns whether any point lies ahead."""
    least, any_ahead = _downhill(chart, here)[1], False
    for action in range(here.exits + 1):
        desirable[action], most = math.nan, -math.inf
        if not action or _regret(chart, here, action, least) > _GLIDING_REGRET:
            continue
        for point in points:
            way = length(point - results[action]) + length(flag - point)
            merit = clearance(point, known) - _RANKING * way
            if merit > most and length(flag - point) < length(flag - results[0]) - chart.stride:
                desirable[action], most, any_ahead = point, merit, True
    return any_ahead


@helper
def next_of(chart: Chart, node: int, flags: Array) -> int:
    """Where an intruder will go, by the roads that we know; -1 if it cannot be tagged there."""
    here, chosen, least = chart.nodes[node], node, math.inf
    flag = flags[nearest_of(here, flags)[0]]
    for move in range(here.stay + 1, here.stay + 1 + here.exits):
        if knows(chart.known, move):
            target = widened(chart.moves[move].target)
            there = chart.nodes[target]
            metres = length(place_of(there) - place_of(flag))
            for onward in range(there.stay, there.stay + there.exits + 1):
                if knows(chart.known, onward) and chart.moves[onward].target == flag.node:
                    metres *= 0.01
            if metres < least:
                chosen, least = target, metres
    return -1 if chosen == flag.node or ground(chart.sites[chosen]) != OURS else chosen


@helper
def make_for(chart: Chart, here: Record, node: int, desirable: Array) -> bool:
    """All actions want one node. Returns whether any leads there."""
    reaches = False
    for action in range(here.exits + 1):
        desirable[action] = place_of(chart.nodes[node])
        reaches |= chart.moves[here.stay + action].target == node
    return reaches


@helper
def scores_now(chart: Chart, here: Record) -> bool:
    """Whether an exit leads to an opposing flag, which no opponent can stop."""
    for move in chart.moves[here.stay + 1 : here.stay + 1 + here.exits]:
        if has_opposing_flag(chart.sites[move.target]):
            return True
    return False
