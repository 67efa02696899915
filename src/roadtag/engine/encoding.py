"""The part of an observation that every game shares. A game adds features to each block."""

import math
from enum import IntEnum
from typing import NamedTuple

import numpy as np

from roadtag.engine.arcs import ARC_SLOTS, ARC_UNIT, ArcNode
from roadtag.engine.cache_hints import LINE_FLOATS, prefetch, stream_line
from roadtag.engine.jit import helper, single, unsigned, widened
from roadtag.engine.layout import Block, Layout, feature_names
from roadtag.engine.nearest import HALF_WAY_METRES, squashed_offset
from roadtag.engine.records import NEVER, Array, Record
from roadtag.engine.sensing import AGENT_SLOTS, OPPONENT
from roadtag.engine.stepping import lead_of

MEMORY_SLOTS = 4
MEMORY_STEPS = 20
"""A sighting older than this leaves the observation."""
HALF_WAY_STEPS = 10.0
HALF_WAY_POINTS = 10.0
_CACHED_FLOATS = 2**17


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
    """Where the shared slices begin, and how wide their blocks are. `self` begins at 0.

    None of it depends on the map, so a game's kernel holds it as a constant.
    """

    arc_map: int
    agent_arc: int
    memory: int
    agent_width: int
    neighbours: int
    exit_width: int


def blocks_with(
    num_actions: int,
    own: tuple[str, ...],
    exits: tuple[str, ...],
    agents: tuple[str, ...],
    **slices: Block,
) -> dict[str, Block]:
    """The shared slices, with a game's features after the engine's, and the game's own slices."""
    return {
        "self": Block(1, feature_names(Own) + own),
        "arc_map": Block(ARC_SLOTS, feature_names(ArcNode)),
        "agent_arc": Block(AGENT_SLOTS, feature_names(Seen) + agents),
        "memory": Block(MEMORY_SLOTS, feature_names(Recalled) + agents),
        **slices,
        "neighbours": Block(num_actions - 1, feature_names(Exit) + exits),
        "action_mask": Block(num_actions, ("legal",)),
    }


def offsets_of(layout: Layout) -> Offsets:
    """A layout's numbers, for kernels."""
    return Offsets(
        arc_map=layout["arc_map"].start,
        agent_arc=layout["agent_arc"].start,
        memory=layout["memory"].start,
        agent_width=len(layout.blocks["agent_arc"].features),
        neighbours=layout["neighbours"].start,
        exit_width=len(layout.blocks["neighbours"].features),
    )


@helper
def squashed(value: float, half_way: float) -> float:
    """Map any number into (-1, 1), and `half_way` to 0.5."""
    return single(value) / (abs(single(value)) + single(half_way))


@helper
def _freshness(age: int) -> float:
    return 1 - age * (1 / (MEMORY_STEPS + 1))


@helper
def clear(rows: Array) -> None:
    """Set a whole array to zero, in one sweep."""
    values = rows.flat
    for index in range(rows.size):
        values[index] = 0


@helper
def fetch_row(row: Array) -> None:
    """Start loading floats that a later game will write, as a batch is larger than the cache."""
    for index in range(0, len(row), LINE_FLOATS):
        prefetch(row, index)


@helper
def deliver(rows: Array, observations: Array, num_games: int) -> None:
    """Copy finished rows out. In a large batch they bypass the cache, or they would push out the
    games that are still to come."""
    source, target, done = rows.flat, observations.flat, 0
    if num_games * rows.size > _CACHED_FLOATS:
        done = min(-(widened(observations.ctypes.data) // 4) % LINE_FLOATS, rows.size)
        for index in range(done):
            target[index] = source[index]
        while done + LINE_FLOATS <= rows.size:
            stream_line(rows, observations, done)
            done += LINE_FLOATS
    for index in range(rows.size - done):
        target[done + index] = source[done + index]


@helper
def standing(game: Record, teams: Array, team: int) -> tuple[float, float]:
    """The features that a whole team shares: the time left and its lead."""
    total = 0.0
    for each in teams:
        total += each.score
    time_left = max(1 - game.step / min(game.deadline, game.max_cycles), 0.0)
    return time_left, squashed(lead_of(teams[team].score, total), HALF_WAY_POINTS)


@helper
def encode_self(agent: Record, pose: Record, shared: tuple[float, float], row: Array) -> None:
    """Write the `self` slice. `shared` is the team's `standing`."""
    row[Own.ALIVE] = agent.alive
    row[Own.HEADING_EAST], row[Own.HEADING_NORTH] = pose.east, pose.north
    row[Own.TIME_LEFT], row[Own.LEAD] = shared


@helper
def encode_arc_map(features: Array, row: Array, at: int) -> None:
    """Write the `arc_map` slice from the pose's row of the arc tables."""
    for index in range(len(features)):
        row[at + index] = np.float32(features[index]) * np.float32(1 / ARC_UNIT)


@helper
def allow(action: int, mask_at: int, row: Array, mask: Array) -> None:
    """Mark an action as legal, in the `action_mask` slice and in the separate mask."""
    row[unsigned(mask_at + action)] = mask[action] = 1


@helper
def encode_offset(origin: Record, place: Record, row: Array, at: int) -> None:
    """Write the way from one thing to another as `east` and `north`, with its length squashed."""
    east, north = single(place.x - origin.x), single(place.y - origin.y)
    scale = single(1) / (math.sqrt(east * east + north * north) + single(HALF_WAY_METRES))
    row[at], row[at + 1] = east * scale, north * scale


@helper
def encode_seen(spot: Record, row: Array, at: int) -> None:
    """Write one slot of the `agent_arc` slice."""
    row[at + Seen.SIDE] = 1 if spot.tier == OPPONENT else -1
    row[at + Seen.EAST], row[at + Seen.NORTH] = squashed_offset(spot)


@helper
def encode_recalled(spot: Record, row: Array, at: int) -> None:
    """Write one slot of the `memory` slice."""
    row[at + Recalled.FRESHNESS] = _freshness(spot.detail)
    row[at + Recalled.EAST], row[at + Recalled.NORTH] = squashed_offset(spot)


@helper
def _opponent_near(recalled: Array, move: Record) -> float:
    """1 where an opponent stands now, falling with a sighting's age and to 0 at 250 m from it."""
    most, out_of_reach = 0.0, move.length + HALF_WAY_METRES
    for spot in recalled:
        if spot.squared_distance > out_of_reach * out_of_reach:
            break
        east, north = spot.east - move.east * move.length, spot.north - move.north * move.length
        nearness = 1 - (east * east + north * north) * (1 / HALF_WAY_METRES**2)
        most = max(most, _freshness(spot.detail) * nearness)
    return most


@helper
def encode_exit(
    step: int, move: Record, site: Record, recalled: Array, row: Array, at: int
) -> None:
    """Write one block of the `neighbours` slice. `site` is where the move leads."""
    row[at + Exit.OPEN] = 1
    row[at + Exit.EAST], row[at + Exit.NORTH] = move.east, move.north
    row[at + Exit.LENGTH] = squashed(move.length, HALF_WAY_METRES)
    row[at + Exit.UNVISITED] = site.visited_at == NEVER
    recency = single(HALF_WAY_STEPS) / (single(step - site.visited_at) + single(HALF_WAY_STEPS))
    row[at + Exit.RECENCY] = recency if site.visited_at != NEVER else single(0)
    row[at + Exit.OPPONENT_NEAR] = _opponent_near(recalled, move)
