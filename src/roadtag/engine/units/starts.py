"""Start each unit that is kept to some classes of road on a road that it may use."""

import math
from collections.abc import Sequence
from typing import NamedTuple

import numpy as np

from roadtag.engine.jit import Kernel
from roadtag.engine.packed_maps import scene_of, squared_distance
from roadtag.engine.records import Array, World
from roadtag.engine.teams import TeamSpec, UnitSpec, kinds_by_agent
from roadtag.engine.units.tables import class_bits
from roadtag.errors import SettingsError
from roadtag.maps import RoadMap
from roadtag.maps.road_classes import ROAD_CLASSES
from roadtag.maps.routes import strong_components


class Networks(NamedTuple):
    """Where the units that are kept to some classes may start."""

    nodes: Array
    """(networks, the nodes of all maps) bools."""
    of_agent: Array
    """Each agent's row of `nodes`, or -1 if it may start anywhere."""


def usable_edges(city: RoadMap, kind: UnitSpec) -> Array:
    """The (source, target) rows of the map's edges that a unit may use."""
    return np.asarray(city.edges[class_bits(kind) >> city.road_classes.astype(np.int64) & 1 == 1])


def _largest_network(city: RoadMap, kind: UnitSpec, name: str) -> Array:
    """The most nodes among which the unit can drive there and back."""
    edges = usable_edges(city, kind)
    part = strong_components(city.num_nodes, edges) if len(edges) else np.arange(city.num_nodes)
    sizes = np.bincount(part)
    if sizes.max() < 2:
        classes = ", ".join(ROAD_CLASSES[each] for each in np.unique(city.road_classes))
        raise SettingsError(
            f"{name} can use no road of {city.name}: it is kept to {', '.join(kind.roads)}, of "
            f"which none leads there and back. The map's classes are {classes}."
        )
    return np.asarray(part == sizes.argmax())


def find_networks(teams: Sequence[TeamSpec], cities: Sequence[RoadMap]) -> Networks | None:
    """Return None if every unit may use all roads. Raises `SettingsError` if one can use none."""
    found: dict[tuple[str, ...], Array] = {}
    for team in teams:
        for number, kind in enumerate(team.units):
            if kind.roads and kind.roads not in found:
                name = f"units.{team.name}.{number}"
                found[kind.roads] = np.concatenate(
                    [_largest_network(c, kind, name) for c in cities]
                )
    if not found:
        return None
    rows = [list(found).index(kind.roads) if kind.roads else -1 for kind in kinds_by_agent(teams)]
    return Networks(np.stack(list(found.values())), np.array(rows))


@Kernel
def move_homes(world: World, networks: Networks, given: Array, games: Array) -> None:
    """Move each drawn home that is off its unit's network to the nearest node on it. A free node
    goes first, and then a teammate's home. `given` has the homes that the user has fixed, or -1."""
    for game in games:
        state = scene_of(world, game)
        first = world.maps.info[state.game.map].first_node
        for number, agent in enumerate(state.agents):
            row = networks.of_agent[number]
            if row < 0 or given[number] >= 0 or networks.nodes[row, first + agent.home]:
                continue
            drawn, best = state.nodes[agent.home], (3, math.inf, 0)
            for node, place in enumerate(state.nodes):
                squared = squared_distance(drawn, place)
                if networks.nodes[row, first + node] and (0, squared, node) < best:
                    taken = 0
                    for other in state.agents:
                        taken = max(taken, (other.home == node) * (1 + (other.team != agent.team)))
                    best = (taken, squared, node) if (taken, squared, node) < best else best
            agent.home = best[2]
