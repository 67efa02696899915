"""A team's estimate of the way left to an opposing flag, where roads are unknown.

A node that the team has only seen from next door is guessed at by the straight line. A node that
it has stood on is one step more than its best exit. Each discovery is carried back through all
the nodes that it bears on, so the result is the shortest way in any order of agents.
"""

import math

from roadtag import kit
from roadtag.games.ctf.sites import (
    FARTHEST,
    STEP,
    eighths_left,
    estimate,
    has_opposing_flag,
    is_estimated,
    is_explored,
    nearest_flag,
    set_eighths_left,
    set_explored,
    way_left,
)
from roadtag.kit import Array, GameState, Record, Scratch, helper, routine

WINDING = 1.5
"""How much longer than a straight line unknown road is taken to be."""
USUAL_STEP_LENGTH = 100.0
"""Metres a step, for agents who cannot pool the lengths of the roads that they have met."""


@helper
def nearest_of(place: Record, flags: Array) -> tuple[int, float]:
    """Which flag is nearest in a straight line, and how many metres away."""
    nearest, least = 0, math.inf
    for number in range(len(flags)):
        distance = kit.squared_distance(place, flags[number])
        nearest = number if distance < least else nearest
        least = min(least, distance)
    return nearest, math.sqrt(least)


@routine
def guess_way_left(nodes: Array, sites: Array, flags: Array) -> None:
    """Estimate every node by the straight line. Without shared memory that is all there is, since
    a better estimate would tell an agent what its teammates have found."""
    for node, place in enumerate(nodes):
        flag, metres = nearest_of(place, flags)
        estimate(sites[node], flag, WINDING * metres / USUAL_STEP_LENGTH)


@routine
def count_steps(nodes: Array, entries: Array, flags: Array, sites: Array, queue: Array) -> None:
    """Fill in the fewest steps from each node to any of the flags, searching backwards."""
    queued = 0
    for number in range(len(flags)):
        if not is_estimated(sites[flags[number].node]):
            estimate(sites[flags[number].node], number, 0.0)
            queue[queued] = flags[number].node
            queued += 1
    for position in range(len(nodes)):
        node, reached = nodes[queue[position]], sites[queue[position]]
        for entry in range(node.first_entry, node.first_entry + node.entries):
            source = entries[entry]
            if not is_estimated(sites[source]):
                estimate(sites[source], nearest_flag(reached), way_left(reached) + 1)
                queue[queued] = source
                queued += 1


@helper
def _by_best_exit(nodes: Array, moves: Array, sites: Array, node: int) -> int:
    best, stay, exits, action = FARTHEST - STEP, nodes[node].stay, nodes[node].exits, 0
    while action < exits:
        for _ in range(4):  # Four at a time leaves most nodes with no branch to mispredict.
            action = min(action + 1, kit.as_int64(exits))
            best = min(best, eighths_left(sites[moves[kit.as_index(stay + action)].target]))
    return best + STEP


@helper
def _next_slot(queue: Array, slot: int) -> int:
    return slot + 1 if slot + 1 < len(queue) else 0


@routine
def carry_back(
    nodes: Array, moves: Array, entries: Array, sites: Array, scratch: Scratch, doubted: int
) -> None:
    """Put right the first `doubted` nodes of `scratch.moves`, and all that lead through them.

    Estimates that no exit supports any more are withdrawn, and then all are lowered as far as
    they go. Raising them bit by bit would take quadratic time in a long dead end.
    """
    queue, queued = scratch.nodes, scratch.marks
    for withdrawing in (True, False):
        head, tail = 0, doubted
        for index in range(doubted):
            queue[index] = scratch.moves[index]
            queued[kit.as_index(queue[index])] = 1
        while head != tail:
            node, head = kit.as_index(queue[kit.as_index(head)]), _next_slot(queue, head)
            queued[node] = 0
            held, due = eighths_left(sites[node]), _by_best_exit(nodes, moves, sites, node)
            if held >= due if withdrawing else held <= due:
                continue
            set_eighths_left(sites[node], FARTHEST if withdrawing else due)
            scratch.moves[kit.as_index(doubted)] = node
            doubted += withdrawing
            # Only a node that is further off can have leant on this one, or gain by it.
            further, first = held if withdrawing else due + STEP, nodes[node].first_entry
            for entry in range(first, first + nodes[node].entries):
                source = entries[kit.as_index(entry)]
                site = sites[source]
                wanted = is_explored(site) & (eighths_left(site) > further) & (queued[source] == 0)
                wanted &= (eighths_left(site) < FARTHEST) | (not withdrawing)
                # Written either way, and kept by moving the tail: a branch here is a coin toss.
                queue[kit.as_index(tail)] = source
                queued[source] |= wanted
                tail = _next_slot(queue, tail) if wanted else tail


@helper
def _take_in(
    state: GameState, visited_at: Array, sites: Array, flags: Array, step_length: float, node: int
) -> bool:
    """Estimate a node and, if someone has stood on it, its neighbours. Returns whether it is now
    explored, and so must be given to `carry_back`."""
    here, visited = state.nodes[node], visited_at[node] != kit.NEVER
    for move in state.moves[here.stay : here.stay + here.exits * visited + 1]:
        if not is_estimated(sites[move.target]):
            flag, metres = nearest_of(state.nodes[move.target], flags)
            estimate(sites[move.target], flag, WINDING * metres / step_length)
    if visited and not has_opposing_flag(sites[node]):
        set_explored(sites[node])
    return is_explored(sites[node])


@helper
def learn_own_nodes(
    state: GameState, agents: Array, sites: Array, flags: Array, scratch: Scratch
) -> None:
    """Take in the nodes that some agents of one memory stand on for the first time. `flags` are
    the opponents'."""
    found = 0
    for agent in agents:
        if not is_explored(sites[agent.node]):
            pooled, visited_at = agent.memory == agent.team, state.visited_at[agent.memory]
            step_length = kit.step_length(state.teams[agent.team]) if pooled else USUAL_STEP_LENGTH
            node = scratch.moves[found] = kit.as_int64(agent.node)
            found += _take_in(state, visited_at, sites, flags, step_length, node)
    if found:
        carry_back(state.nodes, state.moves, state.entries, sites, scratch, found)


@routine
def learn_visits(
    state: GameState, memory: int, sites: Array, flags: Array, scratch: Scratch
) -> None:
    """Take in all the nodes that a memory has gained by radio."""
    found, visited_at = 0, state.visited_at[memory]
    for word in range(state.known.shape[1]):
        for index in kit.sensed_nodes(state, memory, word):
            node = kit.as_index(index)
            if (visited_at[node] != kit.NEVER) & (not is_explored(sites[node])):
                scratch.moves[found] = node
                found += _take_in(state, visited_at, sites, flags, USUAL_STEP_LENGTH, node)
    carry_back(state.nodes, state.moves, state.entries, sites, scratch, found)
