"""The sensors' exact readings, as Python objects."""

from functools import partial
from typing import NamedTuple

import numpy as np

from roadtag.engine.engine import Engine
from roadtag.engine.packed_maps import edge_of
from roadtag.engine.records import Record
from roadtag.engine.sensors.sensing import read_agents, read_pose
from roadtag.engine.teams import arc_records
from roadtag.engine.units.sensing import read_unit

Sighted = dict[int, dict[int, int]]
"""For each agent that sees any: the number and the node of each agent that it sees."""
# With a very long range each reading is the whole map, so what is kept has to be bounded.
_MOVES_KEPT = 2_000_000


class Reading(NamedTuple):
    """What one agent's three sensors read, exactly and in full."""

    node: int
    """Between nodes, the last that it stood on. For a drone, the nearest."""
    neighbours: list[int]
    """Action k leads to `neighbours[k]`; `neighbours[0]` is `node`. Between nodes, the one ahead
    and any that it may turn back to follow. A drone has no more."""
    nodes: list[int]
    """The nodes in the arc-map sensor's arc, in rising order."""
    edges: list[tuple[int, int]]
    """The (source, target) edges with both ends in that arc."""
    agents: dict[str, int]
    """The node of each other agent in the agent-arc sensor's arc."""


class ArcReading(NamedTuple):
    """The arc-map sensor's reading from one pose."""

    nodes: tuple[int, ...]
    edges: tuple[tuple[int, int], ...]
    edge_numbers: tuple[int, ...]
    """Rows of the map's `edges`."""


class Sensors:
    """The sensors of some agents of one team.

    Attributes:
        numbers: Those agents' numbers in the game.
    """

    def __init__(self, engine: Engine, members: slice) -> None:
        self._engine, spec = engine, engine.spec
        self.numbers = range(members.start, members.stop)
        self._found = np.empty(len(self.numbers) * 3 * len(spec.agents), np.int64)
        fixed = engine.world, spec.eyes
        entry = spec.compiled(read_agents, read_agents, *fixed, 0, 0, 0, self._found)
        self._read_agents, self._as_ints = partial(entry, *fixed), self._found.data

    def read(self, game: int) -> tuple[list[int], list[int], Sighted]:
        """The agents' nodes, their poses, and whom they see."""
        size, first = len(self.numbers), self.numbers.start
        count = self._read_agents(game, first, size, self._found)
        found = self._as_ints[:count].tolist()
        sighted: Sighted = {}
        for at in range(2 * size, count, 3):
            sighted.setdefault(found[at], {})[found[at + 1]] = found[at + 2]
        return found[:size], found[size : 2 * size], sighted

    def arc(self, map_number: int, pose: int, member: int) -> ArcReading:
        """What the arc-map sensor of one of the agents reads from a pose on a node."""
        engine, spec = self._engine, self._engine.spec
        key = map_number, spec.kinds[self.numbers[member]].arc_map, pose
        reading: ArcReading | None = spec.arcs_read.get(key)
        if reading:
            return reading
        count = read_pose.call(engine.world, engine.scratch, map_number, arc_records(key[1]), pose)
        if len(spec.arcs_read) * count > _MOVES_KEPT:
            spec.arcs_read.clear()
        spec.arcs_read[key] = reading = self._listed(map_number, count)
        return reading

    def arc_now(self, game: int, member: int) -> ArcReading:
        """What the arc-map sensor of one of the agents reads from wherever that is."""
        engine, spec, number = self._engine, self._engine.spec, self.numbers[member]
        agent, map_number = self.agent(game, member), engine.world.state.games["map"].item(game)
        if agent["on_node"]:
            return self.arc(map_number, int(agent["pose"]), member)
        arguments = engine.world, *spec.eyes, engine.scratch, game, number
        return self._listed(map_number, spec.compiled(read_unit, read_unit, *arguments)(*arguments))

    def agent(self, game: int, member: int) -> Record:
        """The `AGENT` record of one of the agents."""
        return self._engine.world.state.agents[game, self.numbers[member]]

    def neighbours(self, game: int, member: int) -> list[int]:
        """The node that each move of one of the agents leads towards; see `Reading`."""
        agent, spec = self.agent(game, member), self._engine.spec
        node, map_number = int(agent["node"]), self._engine.world.state.games["map"].item(game)
        if agent["on_node"] or agent["flies"]:
            return [node] if agent["flies"] else spec.maps[map_number].neighbours(node)
        maps = spec.packed_maps
        road = maps.moves[maps.info["first_move"][map_number] + agent["pose"]]
        return [node, int(road["target"]), *[int(road["source"])] * bool(road["reverse"] >= 0)]

    def _listed(self, map_number: int, count: int) -> ArcReading:
        """The reading that a kernel has left in `scratch.moves`."""
        engine, spec = self._engine, self._engine.spec
        moves = np.sort(engine.scratch.moves[:count])
        found = spec.packed_maps.moves[spec.packed_maps.info["first_move"][map_number] + moves]
        ends = zip(moves.tolist(), found["source"].tolist(), found["target"].tolist(), strict=True)
        nodes, edges, numbers = [], [], []
        for move, source, target in ends:
            if source == target:
                nodes.append(source)
            else:
                edges.append((source, target))
                numbers.append(edge_of(move, source))
        return ArcReading(tuple(nodes), tuple(edges), tuple(numbers))


def sense(engine: Engine, game: int, name: str) -> Reading:
    """One agent's exact readings."""
    spec, number = engine.spec, engine.agent_number(name)
    engine.require_started("sense()")
    sensors = Sensors(engine, slice(number, number + 1))
    (node,), _, sighted = sensors.read(game)
    arc = sensors.arc_now(game, 0)
    agents = {spec.agents[other]: at for other, at in sighted.get(0, {}).items()}
    return Reading(node, sensors.neighbours(game, 0), list(arc.nodes), list(arc.edges), agents)
