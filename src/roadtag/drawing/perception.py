"""What the sensors of a recorded game read, worked out again with the engine's own tests."""

from typing import NamedTuple

import numpy as np

from roadtag.drawing.history import History
from roadtag.engine.jit import Kernel, helper
from roadtag.engine.packed_maps import edge_of, move_of, pack_maps
from roadtag.engine.records import Array, PackedMaps, Record, Scratch
from roadtag.engine.scratch import new_scratch
from roadtag.engine.sensors.arcs import in_arc, read_arc
from roadtag.engine.teams import TeamSpec, arc_records, sight_range_of
from roadtag.maps import RoadMap

_NOT_YET = np.iinfo(np.int64).max
_SIGHTINGS_EACH = 64
"""On average. In a denser crowd, more lines would show nothing more."""


class Sensed(NamedTuple):
    """What a team's sensors read in one step. Edges are rows of the map's `edges`."""

    nodes: Array
    edges: Array
    exits: Array
    """The neighbour sensor's edges."""
    sightings: Array
    """(pairs, 2): the node of an agent, and of another that it sees elsewhere."""


class Perception:
    """For one map and its teams."""

    def __init__(self, city: RoadMap, teams: tuple[TeamSpec, ...]) -> None:
        self.map, self.teams = city, teams
        moves, agents = city.num_nodes + city.num_edges, sum(team.size for team in teams)
        self._arcs = {team.name: arc_records(team.arc_map, team.agent_arc) for team in teams}
        pairs = np.empty((agents * min(agents, _SIGHTINGS_EACH), 2), np.int64)
        self._found = Sensed._make([*np.empty((3, moves), np.int64), pairs])
        taken, reach = np.zeros(moves, np.uint8), sight_range_of(teams)
        self._fixed = pack_maps([city], reach), city.edges, new_scratch(moves), taken, self._found
        self._lineage: int | None = None

    def sensed(self, history: History, step: int, team: str) -> Sensed:
        """The readings of all the team's agents together."""
        members, found = history.members[team], self._found
        arguments = *self._fixed, self._arcs[team], history.moments[step], members.start
        nodes, edges, exits, pairs = _sense.call(*arguments, members.stop)
        return Sensed(
            found.nodes[:nodes].copy(),
            found.edges[:edges].copy(),
            found.exits[:exits].copy(),
            found.sightings[:pairs].copy(),
        )

    def learned_at(self, history: History, step: int, team: str) -> Array:
        """For each edge, when the team first sensed it; later than `step` if it had not by then."""
        if history.lineage != self._lineage:
            self._lineage, self._learned = history.lineage, dict[str, tuple[Array, int]]()
        times, done = self._learned.get(team) or (np.full(self.map.num_edges, _NOT_YET), 0)
        for each in range(done, step + 1):
            sensed = self.sensed(history, each, team)
            for edges in (sensed.edges, sensed.exits):
                times[edges] = np.minimum(times[edges], each)
        self._learned[team] = times, max(done, step + 1)
        return times


_IN_ARC, _AN_EXIT = 1, 2


@helper
def _first_time(taken: Array, move: int, bit: int) -> bool:
    new = not taken[move] & bit
    taken[move] |= bit
    return new


@helper
def _sightings(maps: PackedMaps, arc: Record, pose: int, moments: Array, pairs: Array) -> int:
    count, node = 0, maps.moves[pose].target
    here = maps.nodes[node]
    for other in moments:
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
    taken: Array,
    found: Sensed,
    arcs: Array,
    moments: Array,
    first: int,
    last: int,
) -> tuple[int, int, int, int]:
    nodes = seen = exits = pairs = 0
    for agent in moments[first:last]:
        if not agent.alive:
            continue
        here = maps.nodes[agent.node]
        pose = move_of(agent.facing, edges[agent.facing, 0]) if agent.facing >= 0 else here.stay
        for move in scratch.moves[: read_arc(maps, 0, arcs[0], pose, scratch)]:
            source = maps.moves[move].source
            if not _first_time(taken, move, _IN_ARC):
                continue
            if source == maps.moves[move].target:
                found.nodes[nodes] = source
                nodes += 1
            else:
                found.edges[seen] = edge_of(move, source)
                seen += 1
        for move in range(here.stay + 1, here.stay + here.exits + 1):
            if _first_time(taken, move, _AN_EXIT):
                found.exits[exits] = edge_of(move, agent.node)
                exits += 1
        pairs += _sightings(maps, arcs[1], pose, moments, found.sightings[pairs:])
    for move in range(len(taken)):
        taken[move] = 0
    return nodes, seen, exits, pairs
