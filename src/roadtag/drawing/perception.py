"""What the sensors read in a recorded game. Replays do not store this, so it is computed again."""

from typing import NamedTuple

import numpy as np

from roadtag.drawing.replay_data import ReplayData
from roadtag.engine.jit import Compiled, Kernel, helper, type_of
from roadtag.engine.packed_maps import edge_of, move_of, pack_maps, scene_of, squared_distance
from roadtag.engine.records import AGENT, GAME, TRAVEL, Array, BatchState, GameState, Scratch, World
from roadtag.engine.scratch import clear, new_scratch
from roadtag.engine.sensors.skyline import Skyline, build_skyline
from roadtag.engine.sensors.visibility import read_map, sees
from roadtag.engine.teams import TeamSpec, sight_range_of
from roadtag.engine.units.tables import unit_records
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
        sightings: The nodes of the agents in `pairs`, shape (pairs, 2).
        pairs: The number of an agent, and that of one that it sees in another place, shape
            (pairs, 2).
    """

    nodes: Array
    edges: Array
    exits: Array
    sightings: Array
    pairs: Array


class Perception:
    """Runs the engine's own sensors over replays of these `teams` on the map `city`."""

    def __init__(self, city: RoadMap, teams: tuple[TeamSpec, ...]) -> None:
        self.map = city
        moves, agents = city.num_nodes + city.num_edges, sum(team.size for team in teams)
        pairs = np.empty((2, agents * min(agents, _SIGHTINGS_EACH), 2), np.int64)
        self._found = Sensed._make([*np.empty((3, moves), np.int64), *pairs])
        world, units = _world_of(city, teams), unit_records(teams, moves)
        is_blocked = units["arc_map"]["line_of_sight"] | units["agent_arc"]["line_of_sight"]
        leaves_nodes = any(kind.leaves_nodes for team in teams for kind in team.kinds)
        self._skyline = build_skyline([city]) if leaves_nodes and is_blocked.any() else None
        work = new_scratch(moves), np.zeros(moves, np.uint8), self._found
        self._fixed = world, units, self._skyline, city.edges, *work
        self._with_skyline: Compiled | None = None
        self._lineage: int | None = None

    def sensed(self, replay: ReplayData, step: int, team: str) -> Sensed:
        """Return the readings of all of `team`'s agents together, at a `step` of `replay`."""
        members, found = replay.members[team], self._found
        rows = replay.agent_steps[step], replay.travel_steps[step]
        arguments = *self._fixed, *rows, members.start, members.stop
        # An entry point needs types that never vary. A RoadMap always has read-only int32 edges,
        # and a step of a replay is always one contiguous row of each kind of record.
        if self._skyline and not self._with_skyline:
            self._with_skyline = _sense.compiled(*map(type_of, arguments))
        counts = (self._with_skyline or _sense.call)(*arguments)
        return Sensed(*[each[:count].copy() for each, count in zip(found, counts, strict=True)])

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


def _world_of(city: RoadMap, teams: tuple[TeamSpec, ...]) -> World:
    """A world of one game, with only what the sensors look at."""
    shape, nothing = (1, sum(team.size for team in teams)), np.zeros((1, 0))
    state = BatchState._make(nothing for _ in BatchState._fields)._replace(
        games=np.zeros(1, GAME), agents=np.zeros(shape, AGENT), travel=np.zeros(shape, TRAVEL)
    )
    return World(pack_maps([city], sight_range_of(teams)), nothing, state)


_IN_ARC, _AN_EXIT = 1, 2


@helper
def _first_time(listed: Array, move: int, bit: int) -> bool:
    """Set a `bit` for this move, and return whether it was clear, so nothing is listed twice."""
    new = not listed[move] & bit
    listed[move] |= bit
    return new


@helper
def _restore(
    state: GameState, units: Array, edges: Array, agent_steps: Array, travel_steps: Array
) -> None:
    """Put the agents where they were in a recorded step."""
    for number, agent in enumerate(state.agents):
        then = agent_steps[number]
        here, facing = state.nodes[then.node], then.facing
        agent.node, agent.alive, agent.flies = then.node, then.alive, units[number].altitude > 0
        agent.pose = move_of(facing, edges[facing, 0]) if facing >= 0 else here.stay
        agent.x, agent.y, agent.on_node = here.x, here.y, True
    for number, travel in enumerate(travel_steps):
        agent, state.travel[number].luck = state.agents[number], travel.luck
        agent.x, agent.y, agent.on_node = travel.x, travel.y, travel.on_node


@Kernel
def _sense(
    world: World,
    units: Array,
    skyline: Skyline | None,
    edges: Array,
    scratch: Scratch,
    listed: Array,
    found: Sensed,
    agent_steps: Array,
    travel_steps: Array,
    first: int,
    last: int,
) -> tuple[int, int, int, int, int]:
    """Fill `found` with the readings of agents `first` to `last`, and return its five lengths."""
    state, nodes, seen, exits, pairs = scene_of(world, 0), 0, 0, 0, 0
    _restore(state, units, edges, agent_steps, travel_steps)
    for number in range(first, last):
        agent, unit = state.agents[number], units[number]
        if not agent.alive:
            continue
        for move in scratch.moves[: read_map(world.maps, state, skyline, agent, unit, scratch)]:
            source = state.moves[move].source
            if not _first_time(listed, move, _IN_ARC):
                continue
            if source == state.moves[move].target:
                found.nodes[nodes] = source
                nodes += 1
            else:
                found.edges[seen] = edge_of(move, source)
                seen += 1
        here = state.nodes[agent.node]
        for move in range(here.stay + 1, here.stay + here.exits * agent.on_node + 1):
            if _first_time(listed, move, _AN_EXIT):
                found.exits[exits] = edge_of(move, agent.node)
                exits += 1
        for index, other in enumerate(state.agents):
            if pairs == len(found.pairs) or not sees(state, units, skyline, number, index):
                continue
            # A file's buildings are rounded, so the record has the last word on an opponent.
            is_known = first <= index < last or agent_steps[index].seen
            if is_known and (other.node != agent.node or squared_distance(agent, other) > 0):
                found.sightings[pairs, 0], found.sightings[pairs, 1] = agent.node, other.node
                found.pairs[pairs, 0], found.pairs[pairs, 1] = number, index
                pairs += 1
    clear(listed)
    return nodes, seen, exits, pairs, pairs
