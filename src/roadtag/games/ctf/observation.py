"""The features that capture the flag adds to an observation."""

import math
from enum import IntEnum

from roadtag.engine.atlas import scene_of, squared_distance
from roadtag.engine.encoding import (
    HALF_WAY_STEPS,
    Exit,
    Offsets,
    Own,
    Seen,
    encode_shared,
    layout_with,
    squashed,
)
from roadtag.engine.jit import Kernel, helper
from roadtag.engine.layout import Block, Layout, feature_names
from roadtag.engine.nearest import HALF_WAY_METRES
from roadtag.engine.records import ArcTables, Array, Record, Scene, Scratch, World
from roadtag.games.ctf.state import Ctf, ground_for, has_flag


class CtfOwn(IntEnum):
    """Added to `self`; the last only where roads are known."""

    GROUND = len(Own)
    WAY_LEFT = GROUND + 1
    WAY_LEFT_AT_HOME = GROUND + 2
    WAY_BACK = GROUND + 3


class CtfExit(IntEnum):
    """Added to each exit; the last only where roads are known."""

    GROUND = len(Exit)
    FLAG = GROUND + 1
    TOWARD_FLAG = GROUND + 2
    PROGRESS = GROUND + 3
    PROGRESS_BACK = GROUND + 4


class CtfAgent(IntEnum):
    """Added to each agent in `agent_arc` and `memory`."""

    GROUND = len(Seen)


class Flag(IntEnum):
    """The features of a flag in the `flags` slice."""

    EAST = 0
    NORTH = 1
    DISTANCE = 2


_FLAG_WIDTH = len(Flag)
_NEAREST, _SECOND_NEAREST, _NEAREST_OWN = range(3)


def ctf_layout(num_actions: int, roads_known: bool) -> Layout:
    """The slices of an observation."""
    kept = slice(None if roads_known else -1)
    return layout_with(
        num_actions,
        own=feature_names(CtfOwn)[kept],
        exits=feature_names(CtfExit)[kept],
        agents=feature_names(CtfAgent),
        flags=Block(3, feature_names(Flag)),
    )


@helper
def _two_nearest(agent: Record, flags: Array) -> tuple[int, int]:
    """Both are the same if there is only one flag."""
    first, second, least, second_least = 0, 0, math.inf, math.inf
    for index in range(len(flags)):
        distance = squared_distance(agent, flags[index])
        second = first if distance < least else index if distance < second_least else second
        second_least = min(second_least, max(least, distance))
        first = index if distance < least else first
        least = min(least, distance)
    return first, second


@helper
def _encode_flag(agent: Record, flag: Record, row: Array, at: int) -> None:
    distance = math.sqrt(squared_distance(agent, flag))
    scale = 1 / max(distance, 1e-9)
    row[at + Flag.EAST], row[at + Flag.NORTH] = (flag.x - agent.x) * scale, (flag.y - agent.y) * scale
    row[at + Flag.DISTANCE] = squashed(distance, HALF_WAY_METRES)


@helper
def _encode_flags(agent: Record, own: Array, opposing: Array, row: Array, at: int) -> None:
    first, second = _two_nearest(agent, opposing)
    _encode_flag(agent, opposing[first], row, at + _NEAREST * _FLAG_WIDTH)
    _encode_flag(agent, opposing[second], row, at + _SECOND_NEAREST * _FLAG_WIDTH)
    _encode_flag(agent, own[_two_nearest(agent, own)[0]], row, at + _NEAREST_OWN * _FLAG_WIDTH)


@helper
def _progress(steps: Array, move: Record) -> float:
    return squashed(steps[move.source] - steps[move.target], 1.0)


@helper
def _encode_routes(
    scene: Scene, ctf: Ctf, offsets: Offsets, game: int, agent: Record, row: Array
) -> None:
    sites, way_left = ctf.sites[game], ctf.way_left[game, agent.team]
    # Known roads are common knowledge, so the opponents' way left is our way back to a flag.
    way_back = ctf.way_left[game, 1 - agent.team]
    row[CtfOwn.GROUND] = ground_for(sites[agent.node], agent.team)
    row[CtfOwn.WAY_LEFT] = squashed(way_left[agent.node], HALF_WAY_STEPS)
    row[CtfOwn.WAY_LEFT_AT_HOME] = squashed(way_left[agent.home], HALF_WAY_STEPS)
    if ctf.roads_known:
        row[CtfOwn.WAY_BACK] = squashed(way_back[agent.node], HALF_WAY_STEPS)
    here, nearest_flag = scene.nodes[agent.node], offsets.end_of_shared + _NEAREST * _FLAG_WIDTH
    flag_east, flag_north = row[nearest_flag + Flag.EAST], row[nearest_flag + Flag.NORTH]
    for slot in range(here.exits):
        at, move = offsets.neighbours + slot * offsets.exit_width, scene.moves[here.stay + 1 + slot]
        site = sites[move.target]
        row[at + CtfExit.GROUND] = ground_for(site, agent.team)
        row[at + CtfExit.FLAG] = has_flag(site, 1 - agent.team)
        toward = move.east * flag_east + move.north * flag_north
        row[at + CtfExit.TOWARD_FLAG] = min(max(toward, -1.0), 1.0)
        row[at + CtfExit.PROGRESS] = _progress(way_left, move)
        if ctf.roads_known:
            row[at + CtfExit.PROGRESS_BACK] = _progress(way_back, move)


@helper
def _encode_grounds(spots: Array, sites: Array, team: int, row: Array, at: int, width: int) -> None:
    for slot in range(len(spots)):
        row[at + slot * width + CtfAgent.GROUND] = ground_for(sites[spots[slot].node], team)


@Kernel
def observe(
    world: World,
    ctf: Ctf,
    scratch: Scratch,
    tables: ArcTables,
    offsets: Offsets,
    observations: Array,
    masks: Array,
    games: Array,
) -> None:
    """Encode what each agent reads and its team remembers."""
    for game in games:
        scene, sites, width = scene_of(world, game), ctf.sites[game], offsets.agent_width
        for team in range(2):
            side, others = world.sides[team], world.sides[1 - team]
            own = ctf.flags[game, side.first : side.first + side.size]
            opposing = ctf.flags[game, others.first : others.first + others.size]
            for number in range(side.first, side.first + side.size):
                agent, row, mask = scene.agents[number], observations[game, number], masks[game, number]
                recalled = encode_shared(world, tables, scratch, offsets, scene, game, number, row, mask)
                in_view = world.state.in_view[game, number, : agent.in_view]
                _encode_grounds(in_view, sites, team, row, offsets.agent_arc, width)
                _encode_grounds(scratch.spots[:recalled], sites, team, row, offsets.memory, width)
                _encode_flags(agent, own, opposing, row, offsets.end_of_shared)
                _encode_routes(scene, ctf, offsets, game, agent, row)
