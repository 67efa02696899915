"""What the sensors read in a recorded game. Replays do not store this, so it is computed again."""

from typing import NamedTuple

import numpy as np

from roadtag.drawing.replay_data import ReplayData
from roadtag.engine.jit import Kernel, helper
from roadtag.engine.packed_maps import edge_of, move_of, pack_maps
from roadtag.engine.records import Array, PackedMaps, Record, Scratch
from roadtag.engine.scratch import clear, new_scratch
from roadtag.engine.sensors.arcs import in_arc, read_arc
from roadtag.engine.teams import TeamSpec, arc_records, sight_range_of
from roadtag.maps import RoadMap

_NEVER = np.iinfo(np.int64).max
_SIGHTINGS_EACH = 64
"""The room for sightings, for each agent. In a denser crowd, more lines would show nothing more."""


class Sensed(NamedTuple):
    """What a team's sensors read in one step.

    Attributes:
        nodes: The nodes that the `arc_map` sensors read.
        edges: The edges that they read, as rows of the map's `edges`.
        exits: The edges that the neighbour sensors read.
        sightings: Pairs of an agent's node and the different node of an agent that it sees, shape
            (pairs, 2).
    """

    nodes: Array
    edges: Array
    exits: Array
    sightings: Array


class Perception:
    """Runs the engine's own sensors over replays of these `teams` on the map `city`."""

    def __init__(self, city: RoadMap, teams: tuple[TeamSpec, ...]) -> None:
        self.map = city
        moves, agents = city.num_nodes + city.num_edges, sum(team.size for team in teams)
        self._arcs = {team.name: arc_records(team.arc_map, team.agent_arc) for team in teams}
        pairs = np.empty((agents * min(agents, _SIGHTINGS_EACH), 2), np.int64)
        self._found = Sensed._make([*np.empty((3, moves), np.int64), pairs])
        listed, reach = np.zeros(moves, np.uint8), sight_range_of(teams)
        self._fixed = pack_maps([city], reach), city.edges, new_scratch(moves), listed, self._found
        self._lineage: int | None = None

    def sensed(self, replay: ReplayData, step: int, team: str) -> Sensed:
        """Return the readings of all of `team`'s agents together, at a `step` of `replay`."""
        members, found = replay.members[team], self._found
        arguments = *self._fixed, self._arcs[team], replay.agent_steps[step], members.start
        # `call` needs types that never vary. A RoadMap always has read-only int32 edges, and a
        # step of a replay is always one contiguous row of AGENT_STEP records.
        counts = _sense.call(*arguments, members.stop)
        return Sensed._make(each[:count].copy() for each, count in zip(found, counts, strict=True))

    def first_sensed(self, replay: ReplayData, step: int, team: str) -> Array:
        """Return the step at which `team` first sensed each edge, shape (edges,).

        For an edge that it has not sensed by `step`, the number is only sure to be greater.
        """
        if replay.lineage != self._lineage:
            self._lineage, self._first_sensed = replay.lineage, dict[str, tuple[Array, int]]()
        times, done = self._first_sensed.get(team) or (np.full(self.map.num_edges, _NEVER), 0)
        for each in range(done, step + 1):
            sensed = self.sensed(replay, each, team)
            for edges in (sensed.edges, sensed.exits):
                times[edges] = np.minimum(times[edges], each)
        self._first_sensed[team] = times, max(done, step + 1)
        return times


_IN_ARC, _AN_EXIT = 1, 2


@helper
def _first_time(listed: Array, move: int, bit: int) -> bool:
    """Set a `bit` for this move, and return whether it was clear, so nothing is listed twice."""
    new = not listed[move] & bit
    listed[move] |= bit
    return new


@helper
def _sightings(maps: PackedMaps, arc: Record, pose: int, agent_steps: Array, pairs: Array) -> int:
    """Write what an agent with this `pose` sees to `pairs`, and return how many pairs that is."""
    count, node = 0, maps.moves[pose].target
    here = maps.nodes[node]
    for other in agent_steps:
        there = maps.nodes[other.node]
        wanted = count < len(pairs) and other.alive and other.node != node
        east, north = there.x - here.x, there.y - here.y
        if wanted and in_arc(arc, maps.hidden, maps.moves[pose], other.node, east, north):
            pairs[count, 0], pairs[count, 1] = node, other.node
            count += 1
    return count


@Kernel
def _sense(
    maps: PackedMaps,
    edges: Array,
    scratch: Scratch,
    listed: Array,
    found: Sensed,
    arcs: Array,
    agent_steps: Array,
    first: int,
    last: int,
) -> tuple[int, int, int, int]:
    """Fill `found` with the readings of agents `first` to `last`, and return its four lengths."""
    nodes = seen = exits = pairs = 0
    for agent in agent_steps[first:last]:
        if not agent.alive:
            continue
        here = maps.nodes[agent.node]
        pose = move_of(agent.facing, edges[agent.facing, 0]) if agent.facing >= 0 else here.stay
        for move in scratch.moves[: read_arc(maps, 0, arcs[0], pose, scratch)]:
            source = maps.moves[move].source
            if not _first_time(listed, move, _IN_ARC):
                continue
            if source == maps.moves[move].target:
                found.nodes[nodes] = source
                nodes += 1
            else:
                found.edges[seen] = edge_of(move, source)
                seen += 1
        for move in range(here.stay + 1, here.stay + here.exits + 1):
            if _first_time(listed, move, _AN_EXIT):
                found.exits[exits] = edge_of(move, agent.node)
                exits += 1
        pairs += _sightings(maps, arcs[1], pose, agent_steps, found.sightings[pairs:])
    clear(listed)
    return nodes, seen, exits, pairs
