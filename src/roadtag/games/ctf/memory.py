"""A team's estimate of the way left to an opposing flag, where roads are unknown.

A node that the team has only seen from next door is guessed at by the straight line. A node that
it has stood on is one step more than its best exit. Each discovery is carried back through all
the nodes that it bears on, so the result is the shortest way in any order of agents.
"""

import math

from roadtag.engine.atlas import squared_distance
from roadtag.engine.jit import helper, routine
from roadtag.engine.records import Array, Record, Scene, Scratch
from roadtag.engine.sensing import stride
from roadtag.games.ctf.sites import (
    FARTHEST,
    estimate,
    has_opposing_flag,
    is_estimated,
    is_explored,
    set_explored,
    set_way_left,
    way_left,
)

WINDING = 1.5
"""How much longer than a straight line unknown road is taken to be."""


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
def _by_best_exit(nodes: Array, moves: Array, sites: Array, node: int) -> float:
    best = FARTHEST - 1
    for move in range(nodes[node].stay + 1, nodes[node].stay + 1 + nodes[node].exits):
        best = min(best, way_left(sites[moves[move].target]))
    return best + 1


@helper
def _enqueue(scratch: Scratch, size: int, node: int) -> int:
    if scratch.marks[node]:
        return size
    scratch.nodes[size % len(scratch.nodes)], scratch.marks[node] = node, 1
    return size + 1


@routine
def _carry_back(
    nodes: Array, moves: Array, entries: Array, sites: Array, scratch: Scratch, doubted: int
) -> None:
    """Put right the first `doubted` nodes of `scratch.moves`, and all that lead through them.

    Estimates that no exit supports any more are withdrawn, and then all are lowered as far as
    they go. Raising them bit by bit would take quadratic time in a long dead end.
    """
    for withdrawing in (True, False):
        done, size = 0, 0
        for index in range(doubted):
            size = _enqueue(scratch, size, scratch.moves[index])
        while done < size:
            node = scratch.nodes[done % len(scratch.nodes)]
            done, scratch.marks[node] = done + 1, 0
            held, due = way_left(sites[node]), _by_best_exit(nodes, moves, sites, node)
            if held < due if withdrawing else held > due:
                set_way_left(sites[node], FARTHEST if withdrawing else due)
                scratch.moves[doubted] = node
                doubted += withdrawing
                for entry in range(nodes[node].entries):
                    source = moves[entries[nodes[node].first_entry + entry]].source
                    if source != node and is_explored(sites[source]):
                        size = _enqueue(scratch, size, source)


@helper
def learn_way_left(
    scene: Scene, entries: Array, team: int, agents: Array, flags: Array, scratch: Scratch
) -> None:
    """Take in the nodes that the team stands on for the first time. `flags` are the opponents'."""
    sites, found = scene.sites[team], 0
    for agent in agents:
        if is_explored(sites[agent.node]):
            continue
        here = scene.nodes[agent.node]
        for move in scene.moves[here.stay : here.stay + here.exits + 1]:
            if not is_estimated(sites[move.target]):
                flag, metres = nearest_of(scene.nodes[move.target], flags)
                estimate(sites[move.target], flag, WINDING * metres / stride(scene.teams[team]))
        if not has_opposing_flag(sites[agent.node]):
            set_explored(sites[agent.node])
            scratch.moves[found] = agent.node
            found += 1
    if found:
        _carry_back(scene.nodes, scene.moves, entries, sites, scratch, found)
