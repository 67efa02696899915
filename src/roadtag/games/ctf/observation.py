"""The observation of capture the flag: the engine's features, with the game's added."""

import math
from enum import IntEnum

from roadtag.engine import encoding
from roadtag.engine.arc_tables import first_row
from roadtag.engine.atlas import entries_of, scene_of
from roadtag.engine.encoding import HALF_WAY_STEPS, MEMORY_SLOTS, Exit, Own, Seen, squashed
from roadtag.engine.jit import Kernel, helper, single
from roadtag.engine.layout import Block, Layout, feature_names
from roadtag.engine.nearest import HALF_WAY_METRES
from roadtag.engine.recalling import recall, recent_sightings
from roadtag.engine.records import ArcTables, Array, Record, Scene, Scratch, World
from roadtag.engine.sensing import fetch_ahead, sense
from roadtag.engine.stepping import open_exits
from roadtag.games.ctf.memory import learn_way_left
from roadtag.games.ctf.sites import (
    STEP,
    eighths_left,
    ground,
    has_opposing_flag,
    nearest_flag,
    way_left,
)
from roadtag.games.ctf.state import Ctf


class CtfOwn(IntEnum):
    """Added to `self`."""

    GROUND = len(Own)
    WAY_LEFT = GROUND + 1


class CtfExit(IntEnum):
    """Added to each exit in `neighbours`."""

    GROUND = len(Exit)
    FLAG = GROUND + 1
    PROGRESS = GROUND + 2


class CtfAgent(IntEnum):
    """Added to each agent in `agent_arc` and `memory`."""

    GROUND = len(Seen)


class Flag(IntEnum):
    """The `flags` slice has these for the nearest opposing flag, then for the agent's home."""

    EAST = 0
    NORTH = 1
    DISTANCE = 2


class Route(IntEnum):
    """The `routes` slice has these for where each action leads."""

    TO_OPPOSING_FLAG = 0
    TO_OWN_FLAG = 1


def ctf_layout(num_actions: int, roads_known: bool) -> Layout:
    """The slices of an observation."""
    blocks = encoding.blocks_with(
        num_actions,
        own=feature_names(CtfOwn),
        exits=feature_names(CtfExit),
        agents=feature_names(CtfAgent),
        flags=Block(2, feature_names(Flag)),
    )
    if not roads_known:
        return Layout("ctf-v0", blocks)
    return Layout("ctf-open-v0", blocks | {"routes": Block(num_actions, feature_names(Route))})


_ANY_LAYOUT = ctf_layout(num_actions=1, roads_known=False)
_OFFSETS = encoding.offsets_of(_ANY_LAYOUT)
_NEAREST_FLAG = _ANY_LAYOUT["flags"].start
_HOME = _NEAREST_FLAG + len(Flag)
_ROUTE_WIDTH = len(Route)


@helper
def _encode_flag(agent: Record, flag: Record, row: Array, at: int) -> None:
    east, north = single(flag.x - agent.x), single(flag.y - agent.y)
    distance = math.sqrt(east * east + north * north)
    divisor = distance + single(1e-9)
    row[at + Flag.EAST], row[at + Flag.NORTH] = east / divisor, north / divisor
    row[at + Flag.DISTANCE] = squashed(distance, HALF_WAY_METRES)


@helper
def _encode_place(
    scene: Scene, agent: Record, flags: Array, recalled: Array, ctf: Ctf, row: Array, mask: Array
) -> None:
    """Where the agent stands, and its exits."""
    sites, node = scene.sites[agent.team], scene.nodes[agent.node]
    here = sites[agent.node]
    row[CtfOwn.GROUND] = ground(here)
    row[CtfOwn.WAY_LEFT] = squashed(way_left(here), HALF_WAY_STEPS)
    _encode_flag(agent, flags[nearest_flag(here)], row, _NEAREST_FLAG)
    _encode_flag(agent, scene.nodes[agent.home], row, _HOME)
    encoding.allow(0, ctf.mask_at, row, mask)
    for slot in range(open_exits(scene, agent)):
        encoding.allow(slot + 1, ctf.mask_at, row, mask)
        at = _OFFSETS.neighbours + slot * _OFFSETS.exit_width
        move = scene.moves[node.stay + 1 + slot]
        there = sites[move.target]
        encoding.encode_exit(scene.game.step, move, there, recalled, row, at)
        if not ctf.shared_memory:
            row[at + Exit.UNVISITED] = row[at + Exit.RECENCY] = 0
        row[at + CtfExit.GROUND], row[at + CtfExit.FLAG] = ground(there), has_opposing_flag(there)
        row[at + CtfExit.PROGRESS] = squashed(eighths_left(here) - eighths_left(there), STEP)


@helper
def _encode_agents(sites: Array, in_view: Array, recalled: Array, row: Array) -> None:
    for slot in range(len(in_view)):
        at = _OFFSETS.agent_arc + slot * _OFFSETS.agent_width
        encoding.encode_seen(in_view[slot], row, at)
        row[at + CtfAgent.GROUND] = ground(sites[in_view[slot].node])
    for slot in range(len(recalled)):
        at = _OFFSETS.memory + slot * _OFFSETS.agent_width
        encoding.encode_recalled(recalled[slot], row, at)
        row[at + CtfAgent.GROUND] = ground(sites[recalled[slot].node])


@helper
def _encode_routes(scene: Scene, agent: Record, row: Array, start: int) -> None:
    """Known roads are known to both teams, so the opponents' way left is ours to our own flags."""
    ours = scene.sites[agent.team]
    theirs = scene.sites[1 - agent.team]
    node = scene.nodes[agent.node]
    for action in range(node.exits + 1):
        at, there = start + action * _ROUTE_WIDTH, scene.moves[node.stay + action].target
        row[at + Route.TO_OPPOSING_FLAG] = squashed(way_left(ours[there]), HALF_WAY_STEPS)
        row[at + Route.TO_OWN_FLAG] = squashed(way_left(theirs[there]), HALF_WAY_STEPS)


@Kernel
def perceive(
    world: World,
    ctf: Ctf,
    scratch: Scratch,
    tables: ArcTables,
    games: Array,
    sensing: bool,
    outputs: tuple[Array, Array] | None,
) -> None:
    """Sense and remember; then encode what each agent reads and its team remembers."""
    spots = scratch.spots[:MEMORY_SLOTS]
    for turn, game in enumerate(games):
        scene, following = scene_of(world, game), games[min(turn + 1, len(games) - 1)]
        upcoming = scene_of(world, following)
        if sensing:
            sense(scene, world, tables, scratch, game)
        for team in range(2):
            side, others = world.sides[team], world.sides[1 - team]
            first, last = side.first, side.first + side.size
            flags = ctf.flags[game, others.first : others.first + others.size]
            if sensing and ctf.shared_memory and not ctf.roads_known:
                entries = entries_of(world.atlas, scene.game.map)
                learn_way_left(scene, entries, team, scene.agents[first:last], flags, scratch)
            if outputs is None:
                continue
            rows, masks = scratch.rows[: side.size], outputs[1][game]
            encoding.clear(rows)
            encoding.clear(masks[first:last])
            sightings = world.state.sightings[
                game, others.first : others.first + others.size * ctf.shared_memory
            ]
            recent = scratch.recent[: recent_sightings(scene, sightings, scratch.recent)]
            standing = encoding.standing(scene.game, scene.teams, team)
            arcs = tables.features[first_row(world, scene, team) :]
            upcoming_known = world.state.known[following, team]
            upcoming_row = first_row(world, upcoming, team)
            for number in range(first, last):
                fetch_ahead(upcoming, upcoming_known, tables, upcoming_row, upcoming.agents[number])
                agent, row = scene.agents[number], rows[number - first]
                in_view = world.state.in_view[game, number, : agent.in_view]
                recalled = spots[: recall(scene, agent, recent, spots) if agent.alive else 0]
                encoding.encode_self(agent, scene.moves[agent.pose], standing, row)
                if agent.alive:
                    encoding.encode_arc_map(arcs[agent.pose], row, _OFFSETS.arc_map)
                _encode_agents(scene.sites[team], in_view, recalled, row)
                _encode_place(scene, agent, flags, recalled, ctf, row, masks[number])
                if ctf.roads_known:
                    _encode_routes(scene, agent, row, ctf.mask_at + masks.shape[1])
            encoding.deliver(rows, outputs[0][game, first:last], len(games))
