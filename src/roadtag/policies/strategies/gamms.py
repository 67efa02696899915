"""Run a strategy that was written for GAMMS's "realistic scenarios" tutorial."""

import sys
from collections.abc import Callable, Mapping
from dataclasses import dataclass, field
from enum import Enum
from functools import cache, lru_cache
from random import Random
from typing import Any, NamedTuple, cast

from roadtag.errors import PolicyError
from roadtag.kit.memory import memory_of
from roadtag.kit.policy import PolicyContext
from roadtag.maps import RoadMap
from roadtag.policies.strategies.runners import action_to


class SensorType(Enum):
    """GAMMS's names and numbers for the three sensors."""

    NEIGHBOR = 1
    ARC = 5
    AGENT_ARC = 7


class Node(NamedTuple):
    """Like GAMMS's node, but immutable, so that games can share it."""

    id: int
    x: float
    y: float


@dataclass(frozen=True, slots=True)
class Edge:
    """Like GAMMS's `OSMEdge`."""

    id: int
    source: int
    target: int
    length: float
    _city: RoadMap = field(repr=False, compare=False)

    @property
    def linestring(self) -> Any:
        """The road's course."""
        import shapely

        return shapely.LineString(self._city.shapes[self.id])


@lru_cache(maxsize=4)
def _lookups(city: RoadMap) -> tuple[Callable[[int], Node], Callable[[int], Edge]]:
    """Return functions that give a map's nodes and edges by number, and make each only once."""

    def edge(number: int) -> Edge:
        source, target = city.edges[number].tolist()
        return Edge(number, source, target, city.lengths.item(number), city)

    return cache(lambda node: Node(node, *city.xy[node].tolist())), cache(edge)


class GammsTeam:
    """Plays one game with a GAMMS module. Agents are named `agent_i`, with red's numbered first."""

    def __init__(
        self, fresh: Callable[[], Any], context: PolicyContext, game: int, _: Random
    ) -> None:
        self._sensors, self._game, self._map = context.sensors(), game, int(context.view.map[game])
        city, memory = context.spec.maps[self._map], cast("Any", memory_of(context, game))
        self._node, self._edge = _lookups(city)
        self._first_edge, self._targets = city.first_edge.data, city.edges[:, 1].data
        self._everyone = [f"agent_{number}" for number in range(len(context.spec.agents))]
        names = [self._everyone[number] for number in self._sensors.numbers]
        flags = {node: self._node(node) for node in memory.flags}
        given = fresh()(names.copy(), *memory._territories(), flags)
        if not isinstance(given, Mapping) or not all(callable(given.get(name)) for name in names):
            raise PolicyError(
                f"mapper() should return a dict with a function for each name, not {given!r:.200}."
            )
        self._members = [
            (name, given[name], f"neigh_{number}", f"map_{number}", f"agent_{number}")
            for name, number in zip(names, self._sensors.numbers, strict=True)
        ]
        # A strategy that imports GAMMS compares against its types.
        kinds = getattr(sys.modules.get("gamms.typing"), "SensorType", SensorType)
        self._kinds = kinds.NEIGHBOR, kinds.ARC, kinds.AGENT_ARC

    def __call__(self) -> list[int]:
        standing, poses, sighted = self._sensors.read(self._game)
        (neighbour, arc_map, agent_arc), actions = self._kinds, []
        first = self._first_edge
        for number, (name, strategy, neigh_key, map_key, agent_key) in enumerate(self._members):
            node, arc = standing[number], self._sensors.arc(self._map, poses[number], number)
            neighbours = (node, *self._targets[first[node] : first[node + 1]].tolist())
            nodes = dict(zip(arc.nodes, map(self._node, arc.nodes), strict=True))
            roads = {"nodes": nodes, "edges": list(map(self._edge, arc.edge_numbers))}
            seen = {self._everyone[other]: at for other, at in sighted.get(number, {}).items()}
            sensors = {
                neigh_key: (neighbour, list(neighbours)),
                map_key: (arc_map, roads),
                agent_key: (agent_arc, seen),
            }
            strategy(state := {"curr_pos": node, "sensor": sensors})
            if "action" not in state:
                raise PolicyError(f'The strategy of {name} did not set state["action"].')
            actions.append(action_to(name, neighbours, state["action"], {}))
        return actions
