"""Which of a team's sightings each of its agents has in its observation."""

import math

from roadtag.engine.encoding import MEMORY_STEPS
from roadtag.engine.jit import helper, routine, unsigned
from roadtag.engine.nearest import keep_nearest
from roadtag.engine.records import Array, Record, Scene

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


@helper
def recent_sightings(scene: Scene, sightings: Array, recent: Array) -> int:
    """Copy the sightings that are not too old to `recent`, for `recall`. Returns how many."""
    count = 0
    for sighting in sightings:
        recent[count] = sighting
        count += scene.game.step - sighting.step <= MEMORY_STEPS
    if count >= _WORTH_SORTING:
        _sort_west_to_east(scene.nodes, recent[:count])
    return count


@helper
def _weigh(scene: Scene, agent: Record, sighting: Record, spots: Array, filled: int) -> int:
    place, age = scene.nodes[sighting.node], scene.game.step - sighting.step
    return keep_nearest(spots, filled, 0, place.x - agent.x, place.y - agent.y, sighting.node, age)


@helper
def _count_west_of(nodes: Array, recent: Array, x: float) -> int:
    """By halving, with no branch to mispredict."""
    first, count = 0, len(recent)
    while count > 1:
        half = count >> 1
        first += half * (nodes[recent[unsigned(first + half - 1)].node].x < x)
        count -= half
    return int(first + (nodes[recent[unsigned(first)].node].x < x))


@routine
def _recall_in_a_crowd(scene: Scene, agent: Record, recent: Array, spots: Array) -> int:
    """Look in a circle that should hold enough sightings, and widen it until it does."""
    nodes = scene.nodes
    width = nodes[recent[len(recent) - 1].node].x - nodes[recent[0].node].x
    reach, filled = 1 + width * math.sqrt(len(spots) / (2 * len(recent))), 0
    while filled < len(spots):
        first = _count_west_of(nodes, recent, agent.x - reach - 1)
        filled, last = 0, _count_west_of(nodes, recent, agent.x + reach + 1)
        for sighting in recent[first:last]:
            east, north = nodes[sighting.node].x - agent.x, nodes[sighting.node].y - agent.y
            if east * east + north * north <= reach * reach:
                filled = _weigh(scene, agent, sighting, spots, filled)
        reach *= 1.6
    return filled


@helper
def recall(scene: Scene, agent: Record, recent: Array, spots: Array) -> int:
    """Fill `spots` with the recent sightings that are nearest to the agent. Returns how many."""
    if len(recent) >= _WORTH_SORTING:
        return _recall_in_a_crowd(scene, agent, recent, spots)
    filled = 0
    for sighting in recent:
        filled = _weigh(scene, agent, sighting, spots, filled)
    return filled
