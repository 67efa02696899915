"""Which of a team's sightings each of its agents has in its observation."""

import math

from roadtag.engine.jit import as_index, helper, inline_jit, routine
from roadtag.engine.records import Array, GameState, Record, World
from roadtag.engine.sensors.nearest import keep_nearest

MEMORY_SLOTS = 4
MEMORY_STEPS = 20
"""A sighting older than this leaves the observation."""
_WORTH_SORTING = 32


@routine
def _sort_west_to_east(nodes: Array, recent: Array) -> None:
    """Shell's sort, since the library's would allocate."""
    gap = len(recent)
    while gap > 1:
        gap = (gap + 1) // 3
        for later in range(gap, len(recent)):
            node, step, at = recent[later].node, recent[later].step, later
            while at >= gap and nodes[recent[at - gap].node].x > nodes[node].x:
                recent[at] = recent[at - gap]
                at -= gap
            recent[at].node, recent[at].step = node, step


@inline_jit
def recent_sightings(world: World, state: GameState, game: int, team: int, recent: Array) -> int:
    """Copy a team's sightings that are not too old to `recent`, for `recall`. Returns how many."""
    specs, count = world.team_specs, 0
    others = specs[len(specs) - 1 - team]
    known = others.size * (len(specs) - 1) * specs[team].shared_memory
    for sighting in world.state.sightings[game, others.first : others.first + known]:
        recent[count] = sighting
        count += state.game.step - sighting.step <= MEMORY_STEPS
    if count >= _WORTH_SORTING:
        _sort_west_to_east(state.nodes, recent[:count])
    return count


@helper
def _weigh(state: GameState, agent: Record, sighting: Record, slots: Array, filled: int) -> int:
    place, age = state.nodes[sighting.node], state.game.step - sighting.step
    return keep_nearest(slots, filled, 0, place.x - agent.x, place.y - agent.y, sighting.node, age)


@helper
def _count_west_of(nodes: Array, recent: Array, x: float) -> int:
    """By halving, with no branch to mispredict."""
    first, count = 0, len(recent)
    while count > 1:
        half = count >> 1
        first += half * (nodes[recent[as_index(first + half - 1)].node].x < x)
        count -= half
    return int(first + (nodes[recent[as_index(first)].node].x < x))


@routine
def _recall_in_a_crowd(state: GameState, agent: Record, recent: Array, slots: Array) -> int:
    """Look in a circle that should hold enough sightings, and widen it until it does."""
    nodes = state.nodes
    width = nodes[recent[len(recent) - 1].node].x - nodes[recent[0].node].x
    reach, filled = 1 + width * math.sqrt(len(slots) / (2 * len(recent))), 0
    while filled < len(slots):
        first = _count_west_of(nodes, recent, agent.x - reach - 1)
        filled, last = 0, _count_west_of(nodes, recent, agent.x + reach + 1)
        for sighting in recent[first:last]:
            east, north = nodes[sighting.node].x - agent.x, nodes[sighting.node].y - agent.y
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
