"""What an agent sees from wherever it is: on a node, between two, or in the air."""

import math

from roadtag.engine.jit import as_index, helper, routine
from roadtag.engine.packed_maps import nodes_in_box
from roadtag.engine.records import Array, GameState, PackedMaps, Record, Scratch
from roadtag.engine.rng import as_uniform, scrambled
from roadtag.engine.sensors.arcs import in_arc, in_sector, in_sight, list_reading
from roadtag.engine.sensors.skyline import Point, Skyline, is_blocked

EYE_HEIGHT = 1.6
"""The metres above the road from which a sensor on the ground looks past buildings."""
_ROUNDING = 1e-9
_RIM = 1e-3
"""In metres."""
_SAME_SPOT = 1e-6
"""In metres. Two that have come to one spot by different ways may be this far apart."""


@helper
def in_view_from(
    state: GameState, skyline: Skyline | None, arc: Record, pose: int, eye: Point, target: Point
) -> bool:
    """Whether a sensor at `eye` sees `target`. In the air it looks down, and otherwise along its
    `pose`. What is on the ground has a height of 0."""
    east, north, down = target[0] - eye[0], target[1] - eye[1], eye[2] - target[2]
    level = east * east + north * north
    if level + down * down > arc.range * arc.range:
        return False
    if eye[2] > 0:
        is_inside = down + _SAME_SPOT >= math.sqrt(level + down * down) * arc.cosine
    else:
        is_inside = in_sector(arc, state.moves[pose], level < _SAME_SPOT**2, east, north)
    if not (is_inside and arc.line_of_sight) or level + down * down < _SAME_SPOT**2:
        return bool(is_inside)
    return not is_blocked(
        skyline, state.game.map, (eye[0], eye[1], max(eye[2], EYE_HEIGHT)), target
    )


@helper
def sees_node(
    state: GameState, skyline: Skyline | None, arc: Record, agent: Record, unit: Record, node: int
) -> bool:
    """Return whether the sensor `arc`, carried by `agent` of the game `state`, sees `node`. `unit`
    is the agent's row of `spec.unit_records`, and `skyline` is `spec.skyline`."""
    if agent.on_node:
        return in_sight(state, arc, agent.pose, node)
    eye, there = (agent.x, agent.y, unit.altitude), state.nodes[node]
    return in_view_from(state, skyline, arc, agent.pose, eye, (there.x, there.y, 0.0))


@helper
def seen_from_node(
    state: GameState, skyline: Skyline | None, arc: Record, agent: Record, unit: Record, node: int
) -> bool:
    """Return whether the sensor `arc`, fixed on `node`, sees `agent`. It looks all round. `state`,
    `skyline` and `unit` are as in `sees_node`."""
    here, target = state.nodes[node], (agent.x, agent.y, unit.altitude)
    if agent.on_node:
        return in_sight(state, arc, here.stay, agent.node)
    return in_view_from(state, skyline, arc, here.stay, (here.x, here.y, 0.0), target)


@routine
def _sees_off_the_nodes(
    state: GameState, units: Array, skyline: Skyline | None, number: int, other: int
) -> bool:
    agent, seen, arc = state.agents[number], state.agents[other], units[number].agent_arc
    eye, target = (
        (agent.x, agent.y, units[number].altitude),
        (seen.x, seen.y, units[other].altitude),
    )
    return in_view_from(state, skyline, arc, agent.pose, eye, target)


@helper
def sees(state: GameState, units: Array, skyline: Skyline | None, number: int, other: int) -> bool:
    """The agent-arc sensor's test, for the agents with these two indices."""
    agent, seen, arc = state.agents[number], state.agents[other], units[number].agent_arc
    east, north = seen.x - agent.x, seen.y - agent.y
    if not (agent.alive and seen.alive):
        return False
    if agent.on_node and seen.on_node:
        in_view = in_arc(arc, state.hidden, state.moves[agent.pose], seen.node, east, north)
    else:
        in_view = _sees_off_the_nodes(state, units, skyline, number, other)
    if arc.miss and in_view:
        up = units[other].altitude - units[number].altitude
        luck = as_uniform(
            scrambled(scrambled(state.travel[number].luck) + state.travel[other].luck)
        )
        return bool(luck * arc.range**2 >= arc.miss * (east * east + north * north + up * up))
    return in_view


@helper
def _box_of_view(agent: Record, unit: Record, pose: Record) -> tuple[float, float, float, float]:
    """The west, east, south and north of all that an arc-map sensor may see."""
    reach, arc = min(max(unit.map_reach, 0.0), 1e12) + _RIM, unit.arc_map
    # A sector reaches furthest along an axis that lies within it, or else with one of its corners.
    west = east = south = north = 1.0
    if (pose.east or pose.north) and arc.cosine > 0:
        sine = math.sqrt(1 - arc.cosine * arc.cosine)
        east = _reach_along(pose.east, pose.north, arc.cosine, sine)
        west = _reach_along(-pose.east, pose.north, arc.cosine, sine)
        north = _reach_along(pose.north, pose.east, arc.cosine, sine)
        south = _reach_along(-pose.north, pose.east, arc.cosine, sine)
    x, y = agent.x, agent.y
    return x - west * reach, x + east * reach, y - south * reach, y + north * reach


@helper
def _reach_along(along: float, across: float, cosine: float, sine: float) -> float:
    corner = max(along * cosine + abs(across) * sine, 0.0) + _ROUNDING
    return 1.0 if along >= cosine else corner


@helper
def nodes_in_view(
    maps: PackedMaps,
    state: GameState,
    skyline: Skyline | None,
    agent: Record,
    unit: Record,
    seen: Array,
) -> int:
    """List the nodes that an agent's arc-map sensor sees in `seen`, and return how many.

    A rough test with no branches settles all but those on the rim, which `sees_node` decides.
    """
    pose, reach, count, doubts = state.moves[agent.pose], unit.map_reach, 0, 0
    cosine = unit.arc_map.cosine if pose.east or pose.north else -2.0
    x, y, ahead_east, ahead_north = agent.x, agent.y, pose.east, pose.north
    for index in range(nodes_in_box(maps, state.game.map, _box_of_view(agent, unit, pose), seen)):
        node = seen[as_index(count)] = as_index(seen[index])
        east, north = state.nodes[node].x - x, state.nodes[node].y - y
        distance = math.sqrt(east * east + north * north)
        to_side = east * ahead_east + north * ahead_north - distance * cosine
        count += (reach - distance > -_RIM) & (to_side > -_RIM)
        doubts += (abs(reach - distance) <= _RIM) | (abs(to_side) <= _RIM)
    if doubts or unit.arc_map.line_of_sight:
        return _keep_visible(state, skyline, agent, unit, seen[:count])
    return count


@routine
def _keep_visible(
    state: GameState, skyline: Skyline | None, agent: Record, unit: Record, nodes: Array
) -> int:
    count = 0
    for node in nodes:
        nodes[count] = node
        count += sees_node(state, skyline, unit.arc_map, agent, unit, as_index(node))
    return count


@helper
def read_map(
    maps: PackedMaps,
    state: GameState,
    skyline: Skyline | None,
    agent: Record,
    unit: Record,
    scratch: Scratch,
) -> int:
    """`read_arc`, from wherever the agent is."""
    count = nodes_in_view(maps, state, skyline, agent, unit, scratch.nodes)
    return list_reading(state.nodes, state.moves, count, scratch)
