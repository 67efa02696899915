"""The part of an observation that every game shares. A game adds features to each block."""

import math
from enum import IntEnum
from typing import NamedTuple

from roadtag.engine.arcs import ARC_SLOTS, ArcNode, encode_arc, read_arc
from roadtag.engine.jit import helper
from roadtag.engine.layout import Block, Layout, feature_names
from roadtag.engine.nearest import HALF_WAY_METRES, keep_nearest, squashed_offset
from roadtag.engine.records import NEVER, ArcTables, Array, Record, Scene, Scratch, World
from roadtag.engine.sensing import AGENT_SLOTS, OPPONENT, table_row
from roadtag.engine.stepping import lead_of, open_exits

MEMORY_SLOTS = 4
MEMORY_STEPS = 20
"""A sighting older than this leaves the observation."""
HALF_WAY_STEPS = 10.0
HALF_WAY_POINTS = 10.0


class Own(IntEnum):
    """The features of the `self` slice."""

    ALIVE = 0
    HEADING_EAST = 1
    HEADING_NORTH = 2
    TIME_LEFT = 3
    LEAD = 4


class Exit(IntEnum):
    """The features of an exit in the `neighbours` slice."""

    OPEN = 0
    EAST = 1
    NORTH = 2
    LENGTH = 3
    UNVISITED = 4
    RECENCY = 5
    OPPONENT_NEAR = 6


class Seen(IntEnum):
    """The features of an agent in the `agent_arc` slice."""

    SIDE = 0
    EAST = 1
    NORTH = 2


class Recalled(IntEnum):
    """The features of an opponent in the `memory` slice."""

    FRESHNESS = 0
    EAST = 1
    NORTH = 2


class Offsets(NamedTuple):
    """Where the shared slices begin, and how wide their blocks are. `self` begins at 0."""

    neighbours: int
    exit_width: int
    arc_map: int
    agent_arc: int
    memory: int
    agent_width: int
    action_mask: int
    end_of_shared: int


def layout_with(
    num_actions: int,
    own: tuple[str, ...],
    exits: tuple[str, ...],
    agents: tuple[str, ...],
    **slices: Block,
) -> Layout:
    """The shared slices with a game's features after the engine's, then the game's own slices."""
    return Layout(
        {
            "self": Block(1, feature_names(Own) + own),
            "neighbours": Block(num_actions - 1, feature_names(Exit) + exits),
            "arc_map": Block(ARC_SLOTS, feature_names(ArcNode)),
            "agent_arc": Block(AGENT_SLOTS, feature_names(Seen) + agents),
            "memory": Block(MEMORY_SLOTS, feature_names(Recalled) + agents),
            "action_mask": Block(num_actions, ("legal",)),
            **slices,
        }
    )


def offsets_of(layout: Layout) -> Offsets:
    """A layout's numbers, for kernels."""
    return Offsets(
        neighbours=layout["neighbours"].start,
        exit_width=len(layout.blocks["neighbours"].features),
        arc_map=layout["arc_map"].start,
        agent_arc=layout["agent_arc"].start,
        memory=layout["memory"].start,
        agent_width=len(layout.blocks["agent_arc"].features),
        action_mask=layout["action_mask"].start,
        end_of_shared=layout["action_mask"].stop,
    )


@helper
def squashed(value: float, half_way: float) -> float:
    """Map any number into (-1, 1), and `half_way` to 0.5."""
    return value / (abs(value) + half_way)


@helper
def _freshness(age: int) -> float:
    return 1 - age / (MEMORY_STEPS + 1)


@helper
def _encode_self(scene: Scene, agent: Record, row: Array) -> None:
    game, pose = scene.game, scene.moves[agent.pose]
    end = min(game.deadline, game.max_cycles)
    total = 0.0
    for team in scene.teams:
        total += team.score
    row[Own.ALIVE] = agent.alive
    row[Own.HEADING_EAST], row[Own.HEADING_NORTH] = pose.east, pose.north
    row[Own.TIME_LEFT] = max(1 - game.step / end, 0.0)
    row[Own.LEAD] = squashed(lead_of(scene.teams[agent.team].score, total), HALF_WAY_POINTS)


@helper
def _recall(scene: Scene, agent: Record, sightings: Array, spots: Array) -> int:
    """Fill `spots` with the nearest opponents that the team has seen lately."""
    filled = 0
    if scene.game.step - scene.teams[agent.team].last_sighting > MEMORY_STEPS:
        return filled
    for sighting in sightings:
        age = scene.game.step - sighting.step
        if age <= MEMORY_STEPS:
            place = scene.nodes[sighting.node]
            east, north = place.x - agent.x, place.y - agent.y
            filled = keep_nearest(spots, filled, 0, east, north, sighting.node, age)
    return filled


@helper
def _opponent_near(recalled: Array, east: float, north: float) -> float:
    """1 where an opponent stands now, falling with the distance from a sighting and its age."""
    most = 0.0
    for spot in recalled:
        squared = (spot.east - east) ** 2 + (spot.north - north) ** 2
        most = max(most, _freshness(spot.detail) * (1 - math.sqrt(squared) / HALF_WAY_METRES))
    return most


@helper
def _encode_exit(
    scene: Scene, move: Record, visited_at: Array, recalled: Array, row: Array, at: int
) -> None:
    last_visit = visited_at[move.target]
    row[at + Exit.OPEN] = 1
    row[at + Exit.EAST], row[at + Exit.NORTH] = move.east, move.north
    row[at + Exit.LENGTH] = squashed(move.length, HALF_WAY_METRES)
    row[at + Exit.UNVISITED] = last_visit == NEVER
    recency = 1 - squashed(scene.game.step - last_visit, HALF_WAY_STEPS)
    row[at + Exit.RECENCY] = recency * (last_visit != NEVER)
    east, north = move.east * move.length, move.north * move.length
    row[at + Exit.OPPONENT_NEAR] = _opponent_near(recalled, east, north)


@helper
def _encode_arc_map(
    world: World, tables: ArcTables, scratch: Scratch, scene: Scene, agent: Record, features: Array
) -> None:
    row = table_row(world, scene, agent)
    if tables.poses[row].first >= 0:
        for index in range(tables.features.shape[1]):
            features[index] = tables.features[row, index]
    else:
        arc = world.sides[agent.team].arc_map
        reading = scratch.moves[: read_arc(world.atlas, scene.game.map, arc, agent.pose, scratch)]
        encode_arc(scene.nodes, scene.moves, agent.node, reading, scratch.spots, features)


@helper
def encode_shared(
    world: World,
    tables: ArcTables,
    scratch: Scratch,
    offsets: Offsets,
    scene: Scene,
    game: int,
    number: int,
    row: Array,
    mask: Array,
) -> int:
    """Write one agent's row and mask, the game's features left at zero.

    Returns how many memory slots are filled; `scratch.spots` then holds them.
    """
    state, agent = world.state, scene.agents[number]
    exits = open_exits(scene, agent)
    for index in range(len(row)):
        row[index] = 0
    for action in range(len(mask)):
        row[offsets.action_mask + action] = mask[action] = action <= exits
    _encode_self(scene, agent, row)
    if not agent.alive:
        return 0
    _encode_arc_map(world, tables, scratch, scene, agent, row[offsets.arc_map :])

    for slot in range(agent.in_view):
        at, spot = offsets.agent_arc + slot * offsets.agent_width, state.in_view[game, number, slot]
        row[at + Seen.SIDE] = 1 if spot.tier == OPPONENT else -1
        row[at + Seen.EAST], row[at + Seen.NORTH] = squashed_offset(spot)

    others = world.sides[len(world.sides) - 1 - agent.team]
    sightings = state.sightings[game, others.first : others.first + others.size]
    recalled = scratch.spots[: _recall(scene, agent, sightings, scratch.spots[:MEMORY_SLOTS])]
    for slot in range(len(recalled)):
        at = offsets.memory + slot * offsets.agent_width
        row[at + Recalled.FRESHNESS] = _freshness(recalled[slot].detail)
        row[at + Recalled.EAST], row[at + Recalled.NORTH] = squashed_offset(recalled[slot])

    first_exit, visited_at = scene.nodes[agent.node].stay + 1, state.visited_at[game, agent.team]
    for slot in range(exits):
        at = offsets.neighbours + slot * offsets.exit_width
        _encode_exit(scene, scene.moves[first_exit + slot], visited_at, recalled, row, at)
    return len(recalled)
