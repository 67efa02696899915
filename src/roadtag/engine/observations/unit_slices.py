"""The slices that units and a radio add. docs/units.md describes each feature."""

import math
from typing import NamedTuple

from roadtag.engine.cache_hints import prefetch
from roadtag.engine.jit import as_index, helper
from roadtag.engine.movement import GO_ON, TURN_BACK
from roadtag.engine.observations.slices import AgentView, Slice, squashed
from roadtag.engine.packed_maps import squared_distance
from roadtag.engine.records import Array, GameState, Record
from roadtag.engine.sensors.nearest import HALF_WAY_METRES
from roadtag.engine.sensors.recall import first_sighting
from roadtag.engine.sensors.sensing import AGENT_SLOTS
from roadtag.engine.units.travel import road_of, steps_for

_HALF_WAY_SPEED, _HALF_WAY_STEPS = 50.0, 3.0
_KIND = "speed", "flies", "captures", "tags"
_OWN = "altitude", "map_range", "map_fov", "agent_range", "agent_fov", "on_node"


class EngineTables(NamedTuple):
    """What the engine's own hooks and encoders get as `own`."""

    units: Array
    roads: Array
    """Empty in a game without units."""
    poses: Array
    """Those of the arc tables."""


def unit_slices(moves: int, has_units: bool, has_radio: bool) -> dict[str, Slice]:
    """Return the four slices. Those that a game does not need have no slots."""
    return {
        "unit": Slice(has_units, (*_KIND, *_OWN), _encode_unit),
        "units_seen": Slice(AGENT_SLOTS * has_units, _KIND, _encode_units_seen),
        "travel": Slice(moves * has_units, ("steps",), _encode_travel),
        "radio": Slice(has_units or has_radio, ("in_reach", "signal"), _encode_radio),
    }


@helper
def fetch_unit(state: GameState, number: int, roads: Array, arc_features: Array) -> None:
    """`fetch_ahead`, for a game in which the sensors have already run. `roads` begins with those
    of its map, and `arc_features` with the agent's."""
    agent, count = state.agents[number], len(state.agents)
    road = as_index(state.nodes[agent.node].stay + 1 if agent.on_node else agent.pose)
    prefetch(state.visited_at[agent.memory], agent.node)
    prefetch(state.visited_at[agent.memory], state.moves[road].target)
    prefetch(roads, road)
    prefetch(arc_features, 0)
    prefetch(state.travel, number)
    prefetch(state.teams, agent.team)
    opponents = first_sighting(state, agent.memory) + count // 2 * (1 - agent.team)
    for index in range(0, 6, 2):
        prefetch(state.sightings, opponents + index)


@helper
def _bounded(value: float, half_way: float) -> float:
    """`squashed`, for a setting that may be infinite."""
    return squashed(min(value, 1e18), half_way)


@helper
def _encode_kind(unit: Record, out: Array) -> None:
    out[0], out[1] = _bounded(unit.speed, _HALF_WAY_SPEED), unit.altitude > 0
    out[2], out[3] = unit.captures, unit.tags


@helper
def _encode_unit(view: AgentView, own: EngineTables, out: Array) -> None:
    unit, row = own.units[view.number], out[0]
    _encode_kind(unit, row)
    row[4], row[9] = squashed(unit.altitude, HALF_WAY_METRES), view.agent.on_node
    row[5], row[6] = _bounded(unit.arc_map.range, HALF_WAY_METRES), unit.arc_map.half_fov / math.pi
    row[7] = _bounded(unit.agent_arc.range, HALF_WAY_METRES)
    row[8] = unit.agent_arc.half_fov / math.pi


@helper
def _encode_units_seen(view: AgentView, own: EngineTables, out: Array) -> None:
    for slot, other in enumerate(view.in_view):
        _encode_kind(own.units[as_index(other.detail)], out[slot])


@helper
def _encode_travel(view: AgentView, own: EngineTables, out: Array) -> None:
    state, agent, unit = view.state, view.agent, own.units[view.number]
    first = view.world.maps.info[state.game.map].first_move
    roads, stay = own.roads[first:], state.nodes[agent.node].stay
    if agent.on_node:
        for action in range(1, len(view.options)):
            out[action, 0] = squashed(
                steps_for(unit, roads[as_index(stay + action)]), _HALF_WAY_STEPS
            )
    elif not agent.flies:
        for action in (GO_ON, TURN_BACK):
            move, behind = road_of(state, agent, state.travel[view.number], action)
            steps = (1 - behind) * steps_for(unit, roads[as_index(max(move, 0))])
            out[action, 0] = squashed(steps, _HALF_WAY_STEPS) if action < len(view.options) else 0


@helper
def _encode_radio(view: AgentView, own: EngineTables, out: Array) -> None:
    agent, spec = view.agent, view.world.team_specs[view.agent.team]
    in_reach, least = 0, math.inf
    for number in range(spec.first, spec.first + spec.size):
        other = view.state.agents[as_index(number)]
        if other.memory == agent.memory and other.alive and number != view.number:
            in_reach, least = in_reach + 1, min(least, squared_distance(agent, other))
    if in_reach:
        out[0, 0] = in_reach / (spec.size - 1)
        out[0, 1] = 1 - min(math.sqrt(least) / (own.units[view.number].radio_range + 1e-9), 1.0)
