"""A team's estimate of the way left to an opposing flag, learned as it walks."""

import math

from roadtag.engine.atlas import squared_distance
from roadtag.engine.jit import helper
from roadtag.engine.records import Array, Record, Scene
from roadtag.engine.sensing import stride
from roadtag.games.ctf.sites import (
    estimate,
    has_opposing_flag,
    is_estimated,
    set_way_left,
    way_left,
)


@helper
def nearest_of(place: Record, flags: Array) -> tuple[int, float]:
    """Which flag is nearest in a straight line, and how many metres away."""
    nearest, least = 0, math.inf
    for number in range(len(flags)):
        distance = squared_distance(place, flags[number])
        nearest = number if distance < least else nearest
        least = min(least, distance)
    return nearest, math.sqrt(least)


@helper
def learn_way_left(scene: Scene, team: int, agents: Array, flags: Array, learned: Array) -> None:
    """LRTA*: a node is first guessed at by the straight line to the opposing `flags`, and once an
    agent stands on it, it is one step more than its best exit."""
    sites, steps_a_metre = scene.sites[team], 1 / stride(scene.teams[team])
    for number, agent in enumerate(agents):
        here, best = scene.nodes[agent.node], math.inf
        for action in range(here.exits + 1):
            node = scene.moves[here.stay + action].target
            site = sites[node]
            if not is_estimated(site):
                flag, metres = nearest_of(scene.nodes[node], flags)
                estimate(site, flag, metres * steps_a_metre)
            best = min(best, way_left(site) if action else math.inf)
        learned[number] = 0.0 if has_opposing_flag(sites[agent.node]) else best + 1
    # Written only now, so that the order of agents cannot matter.
    for number, agent in enumerate(agents):
        set_way_left(sites[agent.node], learned[number])
