"""What a policy needs to plan by travel time, and to steer a drone."""

import math
from typing import NamedTuple

import numpy as np

from roadtag.engine.jit import as_index, helper, inline_jit
from roadtag.engine.packed_maps import roads_of
from roadtag.engine.records import Array
from roadtag.engine.team_view import TeamView, UnitView
from roadtag.engine.units.travel import EAST, NORTH
from roadtag.kit.astar import KnownRoads
from roadtag.kit.policy import PolicyContext


class TravelTimes(NamedTuple):
    """The steps that each move takes each agent of a team."""

    steps: Array
    """(kinds, the moves of all maps): at least 1, and infinite on a road that it may not use."""
    kind: Array
    """(agents,): each agent's row of `steps`."""


def travel_times(context: PolicyContext, opponents: bool = False) -> TravelTimes:
    """Return the travel times of the team in `context` or, if `opponents` is true, of the other."""
    spec, units = context.spec, context.units.opposing_units if opponents else context.units.units
    kinds = spec.teams[context.view.team ^ opponents].kinds
    sizes, roads = [kind.size for kind in kinds], spec.road_tables.roads
    steps = np.ones((len(kinds), len(spec.packed_maps.moves)), np.float32)
    for row, unit in zip(steps, units[np.cumsum(sizes) - 1], strict=True):
        if spec.is_mixed:
            speed = np.minimum(unit["speed"], roads["limit"] if unit["obeys_limits"] else math.inf)
            row[:] = np.maximum(roads["length"] / np.maximum(speed, 1e-9), 1)
            row[unit["road_classes"] >> roads["road_class"] & 1 == 0] = math.inf
    return TravelTimes(steps, np.repeat(np.arange(len(kinds)), sizes))


@inline_jit
def roads_known_to(
    view: TeamView, units: UnitView, game: int, member: int, steps: Array, pace: float, sites: Array
) -> KnownRoads:
    """Return what one agent knows of the roads, like `known_roads`.

    Args:
        view: The team's view.
        units: Its units.
        game: The game's index.
        member: The agent's place in its team.
        steps: A row of `TravelTimes.steps`, for whoever is to travel.
        pace: The metres of a step of theirs, by which unknown roads are guessed at.
        sites: See `KnownRoads`.
    """
    nodes, moves = roads_of(view.maps, view.map[game])
    row = as_index(view.agents[game, member].memory - units.first_memory)
    known, visited_at = units.known[game, row], units.visited_at[game, row]
    own = steps[view.maps.info[view.map[game]].first_move :]
    return KnownRoads(nodes, moves, known, visited_at, sites, view.roads_known, pace, own)


@helper
def fly_towards(to_east: float, to_north: float, speed: float, legal: Array) -> int:
    """Return the action that brings a drone nearest to a point `to_east` and `to_north` metres from
    it, given its `speed` and its mask `legal`. It hovers if no flight gets it nearer."""
    best, least = 0, math.inf
    for action in range(len(EAST)):
        east, north = speed * EAST[action] - to_east, speed * NORTH[action] - to_north
        if legal[action] and east * east + north * north < least:
            best, least = action, east * east + north * north
    return best
