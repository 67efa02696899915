"""Move units along the roads at their speeds, and drones through the air."""

import math

import numpy as np

from roadtag.engine.jit import Kernel, as_index, as_int64, helper, inline_jit
from roadtag.engine.movement import (
    DIRECTIONS,
    GO_ON,
    TURN_BACK,
    begin_step,
    move_chosen,
    open_exits,
    take_pose,
)
from roadtag.engine.packed_maps import nodes_around, scene_of, squared_distance
from roadtag.engine.records import Array, GameState, PackedMaps, Record, Scratch, World
from roadtag.engine.sensors.skyline import Skyline, is_blocked
from roadtag.engine.units.tables import ALL_ROADS, RoadTables

_DIAGONAL = math.sqrt(0.5)
EAST = np.array([0, 1, _DIAGONAL, 0, -_DIAGONAL, -1, -_DIAGONAL, 0, _DIAGONAL])
NORTH = np.array([0, 0, _DIAGONAL, 1, _DIAGONAL, 0, -_DIAGONAL, -1, -_DIAGONAL])
"""The direction of each action of a drone."""
_ROUNDING = 1e-9
"""Times and shares of an edge that differ by less than this count as equal."""


@helper
def steps_for(unit: Record, road: Record) -> float:
    """Return the steps, with their fraction, that a `UNIT` needs for the whole of a `ROAD`. It is 0
    without a speed."""
    return float(road.length / (min(unit.speed, road.limit) if unit.obeys_limits else unit.speed))


@helper
def may_use(unit: Record, road: Record) -> bool:
    """Return whether a `UNIT` may use the class of a `ROAD`."""
    return bool(unit.road_classes >> road.road_class & 1)


@helper
def road_of(state: GameState, agent: Record, travel: Record, action: int) -> tuple[int, float]:
    """The move along which an action takes a unit on the ground, and the share of it behind it."""
    if agent.on_node:
        return as_int64(state.nodes[agent.node].stay + action), 0.0
    if action == TURN_BACK:
        return as_int64(state.moves[agent.pose].reverse), 1 - travel.end
    return as_int64(agent.pose), travel.end


@helper
def point_along(bends: Array, road: Record, share: float) -> tuple[float, float]:
    """Where a road's shape is at a share of its length."""
    low, high = as_int64(road.first_bend), as_int64(road.last_bend)
    while high - low > 1:
        middle = (low + high) >> 1
        low, high = (middle, high) if bends[as_index(middle)].share <= share else (low, middle)
    before, after = bends[as_index(low)], bends[as_index(high)]
    part = (share - before.share) / max(after.share - before.share, 1e-300) * (after.share > 0)
    return before.x + part * (after.x - before.x), before.y + part * (after.y - before.y)


@helper
def _drive(
    state: GameState, roads: Array, bends: Array, unit: Record, number: int, action: int
) -> None:
    """A unit stops at each node, to choose its next road. The rest of that step is carried over."""
    agent, travel = state.agents[number], state.travel[number]
    stay = state.nodes[agent.node].stay
    time = 1 + travel.carry * (agent.pose != stay)  # One that was put on its node carries nothing.
    move, behind = road_of(state, agent, travel, action)
    travel.road, travel.start, travel.end, travel.carry = move, behind, behind, 0
    agent.pose, agent.move = move, stay
    if action == 0:
        travel.road = -1 if agent.on_node else move
        return
    steps = steps_for(unit, roads[as_index(move)])
    spare = time - (1 - behind) * steps
    agent.on_node = spare >= -_ROUNDING
    if agent.on_node:
        take_pose(state, agent, as_index(move))
        agent.move, travel.end, travel.carry = move, 1, min(max(spare, 0.0), 1.0)
    else:
        travel.end = behind + time / steps
        agent.x, agent.y = point_along(bends, roads[as_index(move)], travel.end)


@helper
def _fly(
    maps: PackedMaps, state: GameState, unit: Record, number: int, action: int, scratch: Scratch
) -> None:
    """A drone's `node` is the nearest, which is no further off than the one that it had."""
    agent, state.travel[number].direction = state.agents[number], action
    agent.x, agent.y = agent.x + unit.speed * EAST[action], agent.y + unit.speed * NORTH[action]
    nearest, least = as_int64(agent.node), squared_distance(agent, state.nodes[agent.node])
    if action:
        count = nodes_around(maps, state.game.map, agent, math.sqrt(least), scratch.nodes)
        for node in scratch.nodes[:count]:
            squared = squared_distance(agent, state.nodes[as_index(node)])
            is_nearer = (squared < least) | ((squared == least) & (node < nearest))
            nearest, least = as_int64(node) if is_nearer else nearest, min(squared, least)
    agent.node = nearest
    agent.pose = agent.move = state.nodes[agent.node].stay


@Kernel
def move_units(
    world: World,
    units: Array,
    tables: RoadTables,
    actions: Array,
    legal: Array,
    chosen: Array,
    num_moves: int,
    scratch: Scratch,
    games: Array,
) -> None:
    """`move_agents`, for a game with units."""
    for game in games:
        state = scene_of(world, game)
        roads = tables.roads[world.maps.info[state.game.map].first_move :]
        begin_step(state)
        for number, agent in enumerate(state.agents):
            action = move_chosen(state, actions, legal, chosen, num_moves, game, number)
            if agent.flies:
                _fly(world.maps, state, units[number], number, action, scratch)
            else:
                _drive(state, roads, tables.bends, units[number], number, action)
            state.travel[number].reached_x, state.travel[number].reached_y = agent.x, agent.y


@helper
def bar_roads(state: GameState, roads: Array, unit: Record, number: int, legal: Array) -> None:
    """Mask the moves along roads of a class that the unit may not use."""
    agent = state.agents[number]
    for action in range(1, (open_exits(state, agent) + 1) * (unit.road_classes != ALL_ROADS)):
        legal[action] = may_use(unit, roads[road_of(state, agent, state.travel[number], action)[0]])


@helper
def bar_flights(
    state: GameState,
    info: Record,
    skyline: Skyline | None,
    agent: Record,
    unit: Record,
    legal: Array,
) -> None:
    """Mask the flights that would leave the map's bounds or hit a building."""
    here = agent.x, agent.y, unit.altitude
    # A drone that starts on a road through a tall building may fly out of it.
    minds_buildings = not is_blocked(skyline, state.game.map, here, here)
    for action in range(1, DIRECTIONS + 1):
        x, y = agent.x + unit.speed * EAST[action], agent.y + unit.speed * NORTH[action]
        outside = max(info.west - x, x - info.east, info.south - y, y - info.north)
        legal[action] &= outside <= 1e-6
        if minds_buildings:
            legal[action] &= not is_blocked(skyline, state.game.map, here, (x, y, unit.altitude))


@helper
def share_a_node(agent: Record, other: Record) -> bool:
    """Return whether `agent` and `other` stand on one node."""
    return bool(agent.on_node & other.on_node & (agent.node == other.node))


@helper
def passed(state: GameState, number: int, other: int) -> bool:
    """Return whether the agents with the indices `number` and `other` in the game `state` passed or
    overtook each other on a road in this step, or ended it at one spot between nodes."""
    if not len(state.travel):
        back = state.moves[state.agents[number].move].reverse
        return bool(back == state.agents[other].move)
    one, two = state.travel[number], state.travel[other]
    if one.road < 0 or two.road < 0:
        return False
    if one.road == two.road:
        before, after = one.start - two.start, one.end - two.end
    elif state.moves[one.road].reverse == two.road:
        before, after = one.start + two.start - 1, one.end + two.end - 1
    else:
        return False
    if abs(after) <= _ROUNDING:
        return bool(one.end < 1)
    return bool(abs(before) > _ROUNDING and before * after < 0)


@helper
def is_over(state: GameState, number: int, place: Record) -> bool:
    """Return whether the drone with the index `number` in the game `state` is within one step's
    flight of being above `place`, a record with an x and a y. It cannot always get much nearer."""
    reach = state.travel[number].speed * (1 + _ROUNDING)
    return bool(squared_distance(state.agents[number], place) <= reach * reach)


@helper
def hops_from(state: GameState, number: int, hops: Array) -> float:
    """Return the entry of `hops`, a row from `hops_to`, for the agent with the index `number` in
    the game `state`. Between nodes, it is that of the better end plus the share of edge to it."""
    agent = state.agents[number]
    if agent.on_node or agent.flies:
        return float(hops[agent.node])
    road, behind = state.moves[agent.pose], state.travel[number].end
    return float(min(hops[road.source] + behind, hops[road.target] + 1 - behind))


@helper
def heading_of(state: GameState, number: int) -> tuple[float, float]:
    """The direction of an agent's road or of a drone's last flight, or zeros after staying."""
    agent = state.agents[number]
    if agent.flies:
        return EAST[state.travel[number].direction], NORTH[state.travel[number].direction]
    return state.moves[agent.pose].east, state.moves[agent.pose].north


@inline_jit
def options_of(state: GameState, agent: Record, unit: Record, scratch: Scratch) -> Array:
    """A `MOVE` record for staying and for each of the agent's exits, as they are from its place."""
    if agent.on_node:
        stay = as_index(state.nodes[agent.node].stay)
        return state.moves[stay : stay + as_index(open_exits(state, agent)) + 1]
    _describe_options(state, agent, unit, scratch.options)
    return scratch.options[: as_index(open_exits(state, agent)) + 1]


@helper
def _describe_options(state: GameState, agent: Record, unit: Record, options: Array) -> None:
    for action in range(DIRECTIONS + 1 if agent.flies else 1):
        option = options[action]
        option.east, option.north, option.length = EAST[action], NORTH[action], unit.speed
        option.source = option.target = agent.node
    options[0].length = 0
    if not agent.flies:
        road = state.moves[agent.pose]
        _aim(state, agent, road.source, road.target, options[GO_ON])
        _aim(state, agent, road.target, road.source, options[TURN_BACK])


@helper
def _aim(state: GameState, agent: Record, source: int, target: int, option: Record) -> None:
    east, north = state.nodes[target].x - agent.x, state.nodes[target].y - agent.y
    length = math.sqrt(east * east + north * north)
    option.east, option.north = east / (length + _ROUNDING), north / (length + _ROUNDING)
    option.source, option.target, option.length = source, target, length
