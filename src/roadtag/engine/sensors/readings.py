"""The sensors' exact readings, as Python objects."""

from typing import NamedTuple

import numpy as np

from roadtag.engine.engine import Engine
from roadtag.engine.packed_maps import edge_of
from roadtag.engine.sensors.sensing import read_agents, read_pose

Sighted = dict[int, dict[int, int]]
"""For each agent that sees any: the number and the node of each agent that it sees."""
# With a very long range each reading is the whole map, so what is kept has to be bounded.
_MOVES_KEPT = 2_000_000


class Reading(NamedTuple):
    """What one agent's three sensors read, exactly and in full."""

    node: int
    neighbours: list[int]
    """Action k leads to `neighbours[k]`; `neighbours[0]` is `node`."""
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

    def __init__(self, engine: Engine, team: int, members: slice) -> None:
        self._engine, self._team, spec = engine, team, engine.spec
        self.numbers = range(members.start, members.stop)
        self._found = np.empty(len(self.numbers) * 3 * len(spec.agents), np.int64)
        self._read_agents = read_agents.entry(engine.world, 0, 0, 0, self._found)
        self._as_ints = self._found.data

    def read(self, game: int) -> tuple[list[int], list[int], Sighted]:
        """The agents' nodes, their poses, and whom they see."""
        size, first = len(self.numbers), self.numbers.start
        count = self._read_agents(self._engine.world, game, first, size, self._found)
        found = self._as_ints[:count].tolist()
        sighted: Sighted = {}
        for at in range(2 * size, count, 3):
            sighted.setdefault(found[at], {})[found[at + 1]] = found[at + 2]
        return found[:size], found[size : 2 * size], sighted

    def arc(self, map_number: int, pose: int) -> ArcReading:
        """What the arc-map sensor reads from a pose."""
        engine, spec = self._engine, self._engine.spec
        reading: ArcReading | None = spec.arcs_read.get((map_number, self._team, pose))
        if reading:
            return reading
        count = read_pose.call(engine.world, engine.scratch, map_number, self._team, pose)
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
        if len(spec.arcs_read) * count > _MOVES_KEPT:
            spec.arcs_read.clear()
        reading = ArcReading(tuple(nodes), tuple(edges), tuple(numbers))
        spec.arcs_read[map_number, self._team, pose] = reading
        return reading


def sense(engine: Engine, game: int, name: str) -> Reading:
    """One agent's exact readings."""
    spec, number = engine.spec, engine.agent_number(name)
    engine.require_started("sense()")
    team = 0 if number < spec.members[0].stop else 1
    sensors = Sensors(engine, team, slice(number, number + 1))
    (node,), (pose,), sighted = sensors.read(game)
    map_number = int(engine.world.state.games["map"][game])
    arc = sensors.arc(map_number, pose)
    agents = {spec.agents[other]: at for other, at in sighted.get(0, {}).items()}
    neighbours = spec.maps[map_number].neighbours(node)
    return Reading(node, neighbours, list(arc.nodes), list(arc.edges), agents)
