"""Which of the sightings that it knows of an agent has in its observation."""

import math

from roadtag.engine.jit import as_index, as_int64, helper, inline_jit, routine
from roadtag.engine.movement import is_harmless
from roadtag.engine.records import Array, GameState, Record
from roadtag.engine.sensors.nearest import keep_nearest

MEMORY_SLOTS = 4
MEMORY_STEPS = 20
"""A sighting older than this leaves the observation."""
_WORTH_SORTING = 32


@helper
def first_sighting(state: GameState, memory: int) -> int:
    """Where a memory's sightings begin. The teams' memories share the first."""
    return as_index(max(as_int64(memory) - len(state.teams) + 1, 0) * len(state.agents))


@inline_jit
def sightings_of(state: GameState, memory: int) -> Array:
    """Return the `SIGHTING` of each agent of the game `state`, as the `memory` with this index has
    it. Only those of its opponents are filled in."""
    first = first_sighting(state, memory)
    return state.sightings[first : first + len(state.agents)]


@routine
def _sort_west_to_east(recent: Array) -> None:
    """Shell's sort, since the library's would allocate."""
    gap = len(recent)
    while gap > 1:
        gap = (gap + 1) // 3
        for later in range(gap, len(recent)):
            held, at = recent[later], later
            x, y, node, step = held.x, held.y, held.node, held.step
            while at >= gap and recent[at - gap].x > x:
                recent[at] = recent[at - gap]
                at -= gap
            recent[at].x, recent[at].y, recent[at].node, recent[at].step = x, y, node, step


@helper
def recent_sightings(specs: Array, state: GameState, agent: Record, recent: Array) -> int:
    """Copy the sightings in an agent's memory that are not too old to `recent`, for `recall`.
    Returns how many. A harmless drone is left out, so that it is not taken for a threat."""
    count, sightings = 0, sightings_of(state, agent.memory)
    others = specs[len(specs) - 1 - agent.team]
    known = others.size * (len(specs) - 1) * specs[agent.team].shared_memory
    for index in range(others.first, others.first + known):
        number = as_index(index)
        if state.game.step - sightings[number].step <= MEMORY_STEPS:
            recent[count] = sightings[number]
            count += not is_harmless(state.agents[number])
    if count >= _WORTH_SORTING:
        _sort_west_to_east(recent[:count])
    return count


@helper
def _weigh(state: GameState, agent: Record, sighting: Record, slots: Array, filled: int) -> int:
    east, north, age = sighting.x - agent.x, sighting.y - agent.y, state.game.step - sighting.step
    return keep_nearest(slots, filled, 0, east, north, sighting.node, age)


@helper
def _count_west_of(recent: Array, x: float) -> int:
    """By halving, with no branch to mispredict."""
    first, count = 0, len(recent)
    while count > 1:
        half = count >> 1
        first += half * (recent[as_index(first + half - 1)].x < x)
        count -= half
    return int(first + (recent[as_index(first)].x < x))


@routine
def _recall_in_a_crowd(state: GameState, agent: Record, recent: Array, slots: Array) -> int:
    """Look in a circle that should hold enough sightings, and widen it until it does."""
    width = recent[len(recent) - 1].x - recent[0].x
    reach, filled = 1 + width * math.sqrt(len(slots) / (2 * len(recent))), 0
    while filled < len(slots):
        first = _count_west_of(recent, agent.x - reach - 1)
        filled, last = 0, _count_west_of(recent, agent.x + reach + 1)
        for sighting in recent[first:last]:
            east, north = sighting.x - agent.x, sighting.y - agent.y
            if east * east + north * north <= reach * reach:
                filled = _weigh(state, agent, sighting, slots, filled)
        reach *= 1.6
    return filled


@helper
def recall(state: GameState, agent: Record, recent: Array, slots: Array) -> int:
    """Fill `slots` with the recent sightings that are nearest to the agent. Returns how many."""
    if not agent.alive:
        return 0
    if len(recent) >= _WORTH_SORTING:
        return _recall_in_a_crowd(state, agent, recent, slots)
    filled = 0
    for sighting in recent:
        filled = _weigh(state, agent, sighting, slots, filled)
    return filled
