"""Find the teammates and opponents that are nearest to an agent, for slices to describe."""

from typing import Any

from roadtag.engine.jit import as_index, as_int64, helper, inline_jit, routine
from roadtag.engine.movement import is_harmless
from roadtag.engine.observations.slices import AgentView
from roadtag.engine.records import Array, Scratch
from roadtag.engine.sensors.nearest import keep_nearest
from roadtag.engine.sensors.recall import MEMORY_STEPS
from roadtag.engine.sensors.sensing import knows

_TEAMMATES, _OPPONENTS = 1, 2
"""Their rows of `scratch.nearest`."""
_END = -1
"""The `detail` that follows the last filled slot of a row."""
_WORTH_SEARCHING = 700.0
"""An opponent who is more metres away than this is not followed along the roads."""


@helper
def find_nearest(view: AgentView, own: Any) -> None:
    """Work out what `nearest_teammates` and `nearest_opponents` return."""
    state, agent, rows = view.state, view.agent, view.scratch.nearest
    teammates, opponents = 0, 0
    for number in range(len(state.agents) * agent.alive):
        other, seen = state.agents[number], view.sightings[number]
        age = state.game.step - seen.step
        if other.team == agent.team:
            if other.alive and number != view.number and other.memory == agent.memory:
                east, north, slots = other.x - agent.x, other.y - agent.y, rows[_TEAMMATES, :-1]
                teammates = keep_nearest(slots, teammates, 0, east, north, other.node, number)
        elif age <= MEMORY_STEPS and not is_harmless(other):
            east, north, tier = seen.x - agent.x, seen.y - agent.y, as_int64(age > 0)
            slots = rows[_OPPONENTS, :-1]
            opponents = keep_nearest(slots, opponents, tier, east, north, seen.node, number)
    rows[_TEAMMATES, teammates].detail = rows[_OPPONENTS, opponents].detail = _END


@helper
def _filled(row: Array) -> int:
    count = 0
    while row[count].detail != _END:
        count += 1
    return count


@inline_jit
def nearest_teammates(view: AgentView) -> Array:
    """Return the 4 nearest teammates that the agent in `view` can reach, seen or not, as `NEARBY`
    records whose `detail` is the teammate's index. It is for encoders that add to `team`, `moves`
    or `context`."""
    row: Array = view.scratch.nearest[_TEAMMATES]
    return row[: _filled(row)]


@inline_jit
def nearest_opponents(view: AgentView) -> Array:
    """Return the 4 nearest opponents that the team of the agent in `view` has seen lately, like
    `nearest_teammates`. Those who are seen now have the `tier` 0 and come first."""
    row: Array = view.scratch.nearest[_OPPONENTS]
    return row[: _filled(row)]


@routine
def mark_reach(
    nodes: Array, moves: Array, known: Array, others: Array, tier: int, hops: int, scratch: Scratch
) -> int:
    """Mark where some agents could be within a few steps, by the roads that a team knows.

    Args:
        nodes: The map's nodes.
        moves: Its moves.
        known: The team's bit set of known moves.
        others: `NEARBY` records of the agents.
        tier: Only those of this tier count.
        hops: The most steps to follow.
        scratch: For each node within reach, its `marks` gets one more than the fewest steps.

    Returns:
        How many nodes are marked. Give that to `clear_reach` afterwards.
    """
    queue, marks, count = scratch.nodes, scratch.marks, 0
    for other in others:
        near = other.squared_distance < _WORTH_SEARCHING**2
        if other.tier == tier and near and not marks[other.node]:
            queue[count], marks[other.node], count = other.node, 1, count + 1
    position = 0
    while position < count and marks[as_index(queue[position])] <= hops:
        node = as_index(queue[position])
        for move in range(nodes[node].stay + 1, nodes[node].stay + 1 + nodes[node].exits):
            target = moves[move].target
            if knows(known, move) and not marks[target]:
                queue[count], marks[target], count = target, marks[node] + 1, count + 1
        position += 1
    return count


@helper
def clear_reach(scratch: Scratch, count: int) -> None:
    """Clear the `count` marks that `mark_reach` has set in `scratch`."""
    for node in scratch.nodes[:count]:
        scratch.marks[as_index(node)] = 0
