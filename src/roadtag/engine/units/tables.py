"""What the kernels for units read: each agent's kind, and each road's length, shape and class."""

import math
from collections.abc import Sequence
from typing import NamedTuple

import numpy as np

from roadtag.engine.packed_maps import move_of
from roadtag.engine.records import UNIT, Array, record
from roadtag.engine.teams import Arc, TeamSpec, UnitSpec, arc_records
from roadtag.maps import RoadMap
from roadtag.maps.road_classes import ROAD_CLASSES

# `limit` is in metres a step, and `share` is the part of its road's shape that lies before a bend.
ROAD = record(length="f8", limit="f8", first_bend="u4", last_bend="u4", road_class="i8")
BEND = record(x="f8", y="f8", share="f8")
ALL_ROADS = -1


class RoadTables(NamedTuple):
    """The roads of all maps of an env, end to end."""

    roads: Array
    """A `ROAD` record for each move of the packed maps."""
    bends: Array


def road_tables(cities: Sequence[RoadMap], step_seconds: float) -> RoadTables:
    """Lay the maps' roads out for kernels."""
    all_roads, all_bends = [np.zeros(0, ROAD)], [np.zeros(0, BEND)]
    for city in cities:
        roads, shapes = np.zeros(city.num_nodes + city.num_edges, ROAD), city.shapes
        moves, first = (
            move_of(np.arange(city.num_edges), city.edges[:, 0]),
            sum(map(len, all_bends)),
        )
        roads["length"][moves], roads["road_class"][moves] = city.lengths, city.road_classes
        roads["limit"][moves] = city.speed_limits / 3.6 * step_seconds
        roads["first_bend"][moves] = first + shapes.starts[:-1]
        roads["last_bend"][moves] = first + shapes.starts[1:] - 1
        bends, metres = np.zeros(len(shapes.points), BEND), shapes.odometer()
        bends["x"], bends["y"] = shapes.points.T
        counts = np.diff(shapes.starts)
        metres -= np.repeat(metres[shapes.starts[:-1]], counts)
        bends["share"] = metres / np.repeat(np.maximum(metres[shapes.starts[1:] - 1], 1e-9), counts)
        all_roads.append(roads)
        all_bends.append(bends)
    return RoadTables(np.concatenate(all_roads, dtype=ROAD), np.concatenate(all_bends, dtype=BEND))


def tabulated_arcs(teams: Sequence[TeamSpec]) -> tuple[Arc, ...]:
    """The different arc-map sensors that stand on nodes, whose readings are put in tables."""
    kinds = (kind for team in teams for kind in team.kinds)
    return tuple(dict.fromkeys(kind.arc_map for kind in kinds if not kind.altitude))


def ground_reach(arc: Arc, altitude: float) -> float:
    """The metres over the ground that a sensor sees from an altitude, or -1 for none."""
    if arc.range < altitude:
        return -1.0
    cone = altitude * math.tan(arc.fov / 2) if altitude and arc.fov < math.pi else math.inf
    return min(cone, math.sqrt(arc.range**2 - altitude**2))


def class_bits(kind: UnitSpec) -> int:
    """A bit for each class of road that a unit may use."""
    return sum({1 << ROAD_CLASSES.index(name) for name in kind.roads}) or ALL_ROADS


def unit_records(teams: Sequence[TeamSpec], poses: int) -> Array:
    """A `UNIT` record for each agent. Each sensor of `tabulated_arcs` has `poses` rows."""
    arcs, rows = tabulated_arcs(teams), []
    for team in teams:
        for kind in team.kinds:
            row = (
                *(kind.speed, kind.altitude, ground_reach(kind.arc_map, kind.altitude)),
                *(team.radio or (math.inf, 0.0)),
                *arc_records(kind.arc_map, kind.agent_arc),
                0 if kind.altitude else arcs.index(kind.arc_map) * poses,
                *(class_bits(kind), bool(team.radio), kind.obeys_limits, kind.captures, kind.tags),
            )
            rows += [row] * kind.size
    return np.array(rows, UNIT)
