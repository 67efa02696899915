"""A* over the roads that a team has sensed, optimistic about the rest."""

import math
from typing import Any, NamedTuple

import numpy as np

from roadtag.engine.jit import as_int64, helper, inline_jit, routine
from roadtag.engine.packed_maps import roads_of, squared_distance
from roadtag.engine.records import NEVER, Array, record
from roadtag.engine.sensors.sensing import knows
from roadtag.engine.team_view import TeamView, is_allowed

_LABEL = record(search="i8", cost="f4", estimate="f4", move="u4", depth="i4", goal="?", closed="?")
_ENTRY = record(priority="f4", node="u4")
NOWHERE = -1
"""In place of a node."""
NO_ESTIMATE = 0xFFFF


class KnownRoads(NamedTuple):
    """What a team knows of the roads of one game."""

    nodes: Array
    moves: Array
    known: Array
    visited_at: Array
    sites: Any
    """The game's own record for each node, which the search does not read."""
    complete: bool
    """All roads are known, so there is nothing to be optimistic about."""
    step_length: float
    """In metres."""
    steps: Array
    """The steps that each move takes, infinite where it is barred. If it is empty, all take 1."""


_ONE_STEP_EACH = np.empty(0, np.float32)


@inline_jit
def known_roads(view: TeamView, game: int, step_length: float, sites: Array) -> KnownRoads:
    """Return what the team of `view` knows of the roads in the game with the index `game`.
    `step_length` and `sites` are passed on; see `KnownRoads`."""
    nodes, moves = roads_of(view.maps, view.map[game])
    known, visited_at = view.known[game], view.visited_at[game]
    complete = view.roads_known
    return KnownRoads(nodes, moves, known, visited_at, sites, complete, step_length, _ONE_STEP_EACH)


class SearchSpace(NamedTuple):
    """Arrays that searches reuse. A node's label has the number of the search that wrote it, so
    that the labels need no clearing."""

    labels: Array
    heap: Array
    danger: Array
    """What entering each node costs beyond the step itself."""
    searches: Array


class SearchParams(NamedTuple):
    """How to search."""

    horizon: int
    """Look no further than this many edges."""
    caution: float
    """The weight of danger."""
    detour: float
    """How much longer than a straight line unknown road is taken to be."""
    legal: Array
    """The actions that are allowed at the start, as `is_allowed` takes them."""
    estimates: Array
    """Each node's way to the goals, if the game knows better than a straight line, or else empty.
    NO_ESTIMATE marks a node that has none."""
    estimates_a_step: float
    """The size of a step in the units of `estimates`."""


def new_workspace(max_nodes: int, max_moves: int) -> SearchSpace:
    """For maps up to this size."""
    return SearchSpace(
        labels=np.zeros(max_nodes, _LABEL),
        heap=np.empty(max_moves + 1, _ENTRY),
        danger=np.zeros(max_nodes, np.float32),
        searches=np.zeros(1, np.int64),
    )


@helper
def _push(heap: Array, size: int, priority: float, node: int) -> None:
    while size > 0 and heap[(size - 1) >> 1].priority > priority:
        heap[size] = heap[(size - 1) >> 1]
        size = (size - 1) >> 1
    heap[size].priority, heap[size].node = priority, node


@helper
def _drop_top(heap: Array, size: int) -> None:
    """`size` is the size afterwards, so `heap[size]` is the entry that needs a new place."""
    hole, child = 0, 1
    while child < size:
        child += child + 1 < size and heap[child + 1].priority < heap[child].priority
        if heap[child].priority >= heap[size].priority:
            break
        heap[hole] = heap[child]
        hole, child = child, 2 * child + 1
    heap[hole] = heap[size]


@helper
def _estimate(roads: KnownRoads, node: int, goals: Array, params: SearchParams) -> float:
    """The steps from a node to the nearest goal, at a guess."""
    if len(params.estimates) and params.estimates[node] != NO_ESTIMATE:
        return float(params.estimates[node] / params.estimates_a_step)
    nearest = math.inf
    for goal in goals:
        nearest = min(nearest, squared_distance(roads.nodes[node], goal))
    return math.sqrt(nearest) / roads.step_length if len(goals) else 0.0


@routine
def search(
    roads: KnownRoads, space: SearchSpace, params: SearchParams, start: int, goals: Array
) -> int:
    """Search the known `roads` from the node `start`, in `space` and as `params` say.

    `goals` are records with an x, a y and a node. Return the node where the best plan ends: a goal,
    a node that may have unknown exits, or the horizon. With no goals, it only labels all nodes
    within the horizon for `steps_to`, and returns NOWHERE.
    """
    labels, heap = space.labels, space.heap
    space.searches[0] += 1
    number = space.searches[0]
    for goal in goals:
        label = labels[goal.node]
        label.search, label.cost, label.estimate = number, math.inf, 0
        label.goal, label.closed = True, False
    first = labels[start]
    first.goal = first.search == number
    first.search, first.cost, first.depth, first.closed = number, 0, 0, False
    heap[0].priority, heap[0].node, size = 0, start, 1
    # A step can cover more than the usual length, so guesses are scaled down to stay hopeful.
    trust = 1.001 if roads.complete and len(params.estimates) else 0.8
    end, least = NOWHERE, math.inf
    while size > 0 and heap[0].priority < least:
        node = heap[0].node
        size -= 1
        _drop_top(heap, size)
        label = labels[node]
        if label.closed:
            continue
        label.closed = True
        if label.goal:
            return as_int64(node)
        unexplored = not roads.complete and roads.visited_at[node] == NEVER
        if node != start and len(goals) and (unexplored or label.depth >= params.horizon):
            whole = label.cost + label.estimate * (1.0 if roads.complete else params.detour)
            if whole < least:
                end, least = as_int64(node), whole
        if label.depth >= params.horizon:
            continue
        for move in range(
            roads.nodes[node].stay + 1, roads.nodes[node].stay + 1 + roads.nodes[node].exits
        ):
            if not knows(roads.known, move):
                continue
            if node == start and not is_allowed(params.legal, move - roads.nodes[node].stay):
                continue
            target, steps = roads.moves[move].target, roads.steps[move] if len(roads.steps) else 1.0
            onward, cost = (
                labels[target],
                label.cost + steps + params.caution * space.danger[target],
            )
            if onward.search != number:
                onward.search = number
                onward.cost = math.inf
                onward.goal = False
                onward.closed = False
                onward.estimate = _estimate(roads, target, goals, params)
            if cost < onward.cost and not onward.closed:
                onward.cost, onward.move, onward.depth = cost, move, label.depth + 1
                _push(heap, size, cost + trust * onward.estimate, target)
                size += 1
    return end


@helper
def steps_to(space: SearchSpace, node: int) -> int:
    """Return the steps that the latest search in `space` took to `node`; over a billion if it did
    not get there."""
    label = space.labels[node]
    return int(label.depth if label.search == space.searches[0] and label.closed else -NEVER)


@helper
def cost_to(space: SearchSpace, node: int) -> float:
    """Return the travel time and the danger on the way by which the latest search in `space`
    reached `node`; infinity if it did not."""
    label = space.labels[node]
    return float(label.cost if label.search == space.searches[0] and label.closed else math.inf)


@routine
def trace(roads: KnownRoads, space: SearchSpace, end: int, path: Array) -> int:
    """Write to `path` the moves over `roads` by which the latest search in `space` reached the node
    `end`, as many as fit. Return how many."""
    if end == NOWHERE:
        return 0
    length = space.labels[end].depth
    for depth in range(length, 0, -1):
        move = space.labels[end].move
        if depth <= len(path):
            path[depth - 1] = move
        end = as_int64(roads.moves[move].source)
    return int(min(length, len(path)))
