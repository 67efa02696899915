"""A* over the roads that a team has sensed, optimistic about the rest."""

import math
from typing import NamedTuple

import numpy as np

from roadtag.engine.atlas import roads_of, squared_distance
from roadtag.engine.jit import helper, pasted, routine, widened
from roadtag.engine.records import NEVER, Array, record
from roadtag.engine.sensing import knows
from roadtag.engine.view import TeamView
from roadtag.games.ctf.memory import WINDING
from roadtag.games.ctf.sites import is_estimated, way_left
from roadtag.policies.common import is_allowed

_LABEL = record(search="i8", cost="f4", estimate="f4", move="u4", depth="i4", goal="?", closed="?")
_ENTRY = record(priority="f4", node="u4")
NOWHERE = -1


class Chart(NamedTuple):
    """What a team knows of the roads of one game."""

    nodes: Array
    moves: Array
    known: Array
    sites: Array
    complete: bool
    """All roads are known, so there is nothing to be optimistic about."""
    stride: float


@pasted
def chart_of(view: TeamView, game: int, stride: float) -> Chart:
    """A team's, in one game."""
    nodes, moves = roads_of(view.atlas, view.map[game])
    return Chart(nodes, moves, view.known[game], view.sites[game], view.roads_known, stride)


class Workspace(NamedTuple):
    """Arrays that searches reuse. A label counts only if it bears the latest search's number."""

    labels: Array
    heap: Array
    danger: Array
    """What entering each node costs beyond the step itself."""
    searches: Array


class Quest(NamedTuple):
    """How to search."""

    horizon: int
    """Look no further than this many steps."""
    caution: float
    """The weight of danger."""
    detour: float
    """How much longer than a straight line unknown road is taken to be."""
    informed: bool
    """The goals are those that `way_left` estimates the way to, so use that."""
    legal: Array
    """The actions that are allowed at the start, as `is_allowed` takes them."""


def new_workspace(max_nodes: int, max_moves: int) -> Workspace:
    """For maps up to this size."""
    return Workspace(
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
def _estimate(chart: Chart, node: int, goals: Array, informed: bool) -> float:
    """The steps from a node to the nearest goal, at a guess."""
    if informed and is_estimated(chart.sites[node]):
        return way_left(chart.sites[node]) / (1.0 if chart.complete else WINDING)
    nearest = math.inf
    for goal in goals:
        nearest = min(nearest, squared_distance(chart.nodes[node], goal))
    return math.sqrt(nearest) / chart.stride if len(goals) else 0.0


@routine
def search(chart: Chart, space: Workspace, quest: Quest, start: int, goals: Array) -> int:
    """Find the node where the best plan ends: a goal, a node that may have unknown exits, or
    the horizon. With no goals, just label all nodes within the horizon, and return NOWHERE."""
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
    # A step can cover more than the usual stride, so guesses are scaled down to stay hopeful.
    trust = 1.001 if chart.complete and quest.informed else 0.8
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
            return widened(node)
        unexplored = not chart.complete and chart.sites[node].visited_at == NEVER
        if node != start and len(goals) and (unexplored or label.depth >= quest.horizon):
            whole = label.cost + label.estimate * (1.0 if chart.complete else quest.detour)
            if whole < least:
                end, least = widened(node), whole
        if label.depth >= quest.horizon:
            continue
        for move in range(
            chart.nodes[node].stay + 1, chart.nodes[node].stay + 1 + chart.nodes[node].exits
        ):
            if not knows(chart.known, move):
                continue
            if node == start and not is_allowed(quest.legal, move - chart.nodes[node].stay):
                continue
            target = chart.moves[move].target
            onward, cost = labels[target], label.cost + 1 + quest.caution * space.danger[target]
            if onward.search != number:
                onward.search = number
                onward.cost = math.inf
                onward.goal = False
                onward.closed = False
                onward.estimate = _estimate(chart, target, goals, quest.informed)
            if cost < onward.cost and not onward.closed:
                onward.cost, onward.move, onward.depth = cost, move, label.depth + 1
                _push(heap, size, cost + trust * onward.estimate, target)
                size += 1
    return end


@helper
def steps_to(space: Workspace, node: int) -> int:
    """How many steps the latest search took to this node; very many if it did not get there."""
    label = space.labels[node]
    return int(label.depth if label.search == space.searches[0] and label.closed else -NEVER)


@routine
def trace(chart: Chart, space: Workspace, end: int, path: Array) -> int:
    """Write the moves of the latest search's path to `end`, as many as fit. Returns how many."""
    if end == NOWHERE:
        return 0
    length = space.labels[end].depth
    for depth in range(length, 0, -1):
        move = space.labels[end].move
        if depth <= len(path):
            path[depth - 1] = move
        end = widened(chart.moves[move].source)
    return int(min(length, len(path)))
