"""Work out the arc-map reading of every pose ahead, so that a step only looks it up."""

from typing import NamedTuple

import numpy as np

from roadtag.engine.cache_hints import aligned_zeros
from roadtag.engine.jit import Kernel, helper, inline_jit
from roadtag.engine.packed_maps import roads_of
from roadtag.engine.records import Array, GameState, PackedMaps, Record, Scratch, World, record
from roadtag.engine.scratch import new_scratch
from roadtag.engine.sensors.arcs import ARC_SLOTS, ARC_WIDTH, encode_arc, read_arc

# With a very long range, a full table would grow with the square of the map. It stops at this
# many words, and poses that did not fit are read when an agent takes them: see `read_untabulated`.
WORDS_A_POSE, SPARE_WORDS = 24, 500_000
# Readings are padded to whole groups, so that most have the same length and need no branch.
WORD_GROUP = 4
# A pose's reading is a sparse bit set over moves: a run of words, which is empty if it did not fit.
POSE = record(first="u4", last="u4")
WORD = record(index="u4", bits="i8")


class ArcTables(NamedTuple):
    """What the arc-map sensor reads from each pose, and its features in the observation."""

    poses: Array
    words: Array
    features: Array


def build_arc_tables(maps: PackedMaps, arcs: Array) -> ArcTables:
    """Tabulate all maps for each arc in turn."""
    count, scratch = len(arcs) * len(maps.moves), new_scratch(int(maps.info["moves"].max()))
    tables = ArcTables(
        poses=np.zeros(count, POSE),
        words=np.empty(min(WORDS_A_POSE * count + SPARE_WORDS, 2**31 - 1), WORD),
        features=aligned_zeros((count, ARC_SLOTS * ARC_WIDTH), np.int16),
    )
    word_slots = np.full(len(scratch.moves) // 64 + 1, -1)
    used = _tabulate(maps, arcs, tables, scratch, word_slots)
    words = aligned_zeros((used,), WORD)
    words[:] = tables.words[:used]
    return tables._replace(words=words)


@inline_jit
def first_row(world: World, state: GameState, team: int) -> int:
    """Where the tables begin for this team's sensor on this game's map."""
    return int(world.team_specs[team].first_pose + world.maps.info[state.game.map].first_move)


@helper
def read_untabulated(
    world: World, poses: Array, scratch: Scratch, state: GameState, agent: Record
) -> int:
    """`read_arc` for an agent whose pose is not in the tables. For any other, it reads nothing."""
    if not agent.alive or poses[first_row(world, state, agent.team) + agent.pose].last > 0:
        return 0
    arc = world.team_specs[agent.team].arc_map
    return read_arc(world.maps, state.game.map, arc, agent.pose, scratch)


@helper
def _pack(reading: Array, words: Array, first: int, word_slots: Array) -> int:
    """Write a list of moves as the words of a bit set, from `first` on. Returns where they end."""
    used = first
    for move in reading:
        if word_slots[move >> 6] < first:
            word_slots[move >> 6] = used
            words[used].index, words[used].bits = move >> 6, 0
            used += 1
        words[word_slots[move >> 6]].bits |= 1 << (move & 63)
    while (used - first) % WORD_GROUP:
        words[used] = words[first]
        used += 1
    return used


@Kernel
def _tabulate(
    maps: PackedMaps, arcs: Array, tables: ArcTables, scratch: Scratch, word_slots: Array
) -> int:
    row, used = 0, 0
    for arc in arcs:
        for map_number in range(len(maps.info)):
            nodes, moves = roads_of(maps, map_number)
            for pose in range(len(moves)):
                if used + len(word_slots) + WORD_GROUP > len(tables.words):
                    return used
                reading = scratch.moves[: read_arc(maps, map_number, arc, pose, scratch)]
                here = moves[pose].target
                encode_arc(nodes, moves, here, reading, scratch.nearby, tables.features[row])
                tables.poses[row].first = used
                tables.poses[row].last = used = _pack(reading, tables.words, used, word_slots)
                row += 1
    return used
