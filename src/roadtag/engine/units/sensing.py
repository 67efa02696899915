"""The sensing phase of a game with units or a radio. The usual kernel then only encodes."""

from typing import NamedTuple

import numpy as np

from roadtag.engine.cache_hints import prefetch
from roadtag.engine.jit import Kernel, as_index, as_int64, helper
from roadtag.engine.movement import open_actions
from roadtag.engine.packed_maps import scene_of
from roadtag.engine.records import NEVER, Array, GameState, Record, Scratch, World
from roadtag.engine.rng import random_bits, scrambled
from roadtag.engine.sensors.arc_tables import ArcTables
from roadtag.engine.sensors.sensing import (
    learn_arc,
    learn_exits,
    learn_move,
    node_hash,
    sense_agents,
    visit,
)
from roadtag.engine.sensors.skyline import Skyline
from roadtag.engine.sensors.visibility import nodes_in_view, read_map
from roadtag.engine.units.radio import link_teammates
from roadtag.engine.units.readings import encode_reading, learn_reading, pass_on
from roadtag.engine.units.travel import bar_flights, bar_roads


class UnitSensors(NamedTuple):
    """What is fixed about the units' sensing."""

    units: Array
    roads: Array
    tables: ArcTables
    skyline: Skyline | None
    reach: float
    """The longest range of any agent-arc sensor."""
    needs_luck: bool
    """Whether any sensor misses, or any radio loses."""
    num_moves: int


@helper
def _draw_luck(state: GameState, team_specs: Array) -> None:
    """One number from the game's stream is mixed with each agent's home and place in its team. So
    nobody's luck depends on what others do, or on the teams' colours."""
    drawn = random_bits(state.game)
    for number, agent in enumerate(state.agents):
        member = number - team_specs[agent.team].first
        state.travel[number].luck = scrambled(
            drawn ^ np.uint64(as_int64(agent.home) << 16 | member)
        )


@helper
def _visit(state: GameState, agent: Record) -> bool:
    """Tell the team's memory and the agent's own of the node that it stands on."""
    if agent.memory != agent.team:
        if state.visited_at[agent.memory, agent.node] == NEVER:
            state.travel[agent.memory - len(state.teams)].visited_hash ^= node_hash(agent.node)
            learn_exits(state, state.known[agent.memory], state.nodes[agent.node])
        state.visited_at[agent.memory, agent.node] = state.game.step
    return visit(state, agent)


@helper
def _read_roads(
    world: World,
    state: GameState,
    sensors: UnitSensors,
    scratch: Scratch,
    number: int,
    features: Array,
) -> bool:
    """Run an agent's arc-map sensor. Returns whether its team has learnt anything."""
    agent, unit, travel = state.agents[number], sensors.units[number], state.travel[number]
    ours, own, tables = state.known[agent.team], state.known[agent.memory], sensors.tables
    is_teams = agent.memory == agent.team  # Otherwise the team has at least what the agent has.
    if not agent.on_node and agent.x == travel.read_x and agent.y == travel.read_y:
        return False
    travel.read_x, travel.read_y = agent.x, agent.y
    row = as_index(unit.first_pose + world.maps.info[state.game.map].first_move + agent.pose)
    if agent.on_node and tables.poses[row].last:
        for index in range(len(features)):
            features[index] = tables.features[row, index]
        learned = learn_arc(own, tables.words, tables.poses[row])
        return learned and (is_teams or learn_arc(ours, tables.words, tables.poses[row]))
    count = nodes_in_view(world.maps, state, sensors.skyline, agent, unit, scratch.nodes)
    seen = scratch.nodes[: as_index(count)]
    learned = learn_reading(state, own, agent, seen, scratch)
    encode_reading(state, agent, seen, scratch, features)
    if learned and not is_teams:
        return learn_move(ours, state.nodes[agent.node].stay) | pass_on(state, own, ours, seen)
    return learned


@helper
def _fetch_ahead(world: World, sensors: UnitSensors, arc_features: Array, game: int) -> None:
    """Start loading what the agents of the next game will read and write."""
    state, tables = scene_of(world, game), sensors.tables
    first = world.maps.info[state.game.map].first_move
    for number, agent in enumerate(state.agents):
        prefetch(state.known[agent.memory], state.nodes[agent.node].stay >> 6)
        prefetch(state.travel, number)
        prefetch(arc_features[game], number * arc_features.shape[2])
        if agent.on_node:
            row = as_index(sensors.units[number].first_pose + first + agent.pose)
            prefetch(tables.words, tables.poses[row].first)
            prefetch(tables.features, row * tables.features.shape[1])
            prefetch(state.visited_at[agent.memory], agent.node)
            prefetch(state.visited_at[agent.team], agent.node)


@Kernel
def sense_units(
    world: World,
    sensors: UnitSensors,
    arc_features: Array,
    legal: Array,
    scratch: Scratch,
    games: Array,
) -> None:
    """Link the radios, run the three sensors, and mask the moves that a unit cannot make.

    `arc_features` gets each agent's slice `arc_map`, in the form of the tables' features.
    """
    units = sensors.units
    for turn, game in enumerate(games):
        _fetch_ahead(world, sensors, arc_features, games[min(turn + 1, len(games) - 1)])
        state = scene_of(world, game)
        info = world.maps.info[state.game.map]
        if sensors.needs_luck:
            _draw_luck(state, world.team_specs)
        link_teammates(state, world.team_specs, units, scratch)
        open_actions(state, legal[game], sensors.num_moves)
        for number, agent in enumerate(state.agents):
            agent.in_view, unit, mask = 0, units[number], legal[game, number]
            if not agent.alive:
                continue
            learned = _visit(state, agent) if agent.on_node else False
            learned |= _read_roads(
                world, state, sensors, scratch, number, arc_features[game, number]
            )
            if learned:
                state.teams[agent.team].last_discovery = state.game.step
            if agent.flies:
                bar_flights(state, info, sensors.skyline, agent, unit, mask)
            else:
                bar_roads(state, sensors.roads[info.first_move :], unit, number, mask)
        by_x, slots = world.state.by_x[game], world.state.in_view[game]
        sense_agents(state, (units, sensors.skyline), sensors.reach, by_x, slots, scratch.distances)


@Kernel
def read_unit(
    world: World, units: Array, skyline: Skyline | None, scratch: Scratch, game: int, number: int
) -> int:
    """`read_map`, for one agent as it is now."""
    state = scene_of(world, game)
    return read_map(world.maps, state, skyline, state.agents[number], units[number], scratch)
