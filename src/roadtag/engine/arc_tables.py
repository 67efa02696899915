"""Work out the arc-map reading of every pose ahead, so that a step only looks it up."""

from collections.abc import Sequence

import numpy as np

from roadtag.engine.arcs import ARC_SLOTS, ARC_WIDTH, encode_arc, read_arc
from roadtag.engine.atlas import roads_of
from roadtag.engine.cache_hints import aligned_zeros
from roadtag.engine.jit import Kernel, helper, pasted
from roadtag.engine.records import POSE, WORD, ArcTables, Array, Atlas, Scene, Scratch, World

# With a very long range, a full table would grow with the square of the map. It stops at this
# many words, and poses that did not fit are read when an agent takes them: see untabulated.py.
WORDS_A_POSE, SPARE_WORDS = 24, 500_000
# Readings are padded to whole groups, so that most have the same length and need no branch.
WORD_GROUP = 4


def build_arc_tables(atlas: Atlas, arcs: Sequence[Array], scratch: Scratch) -> ArcTables:
    """Tabulate all maps for each arc in turn."""
    count = len(arcs) * len(atlas.moves)
    tables = ArcTables(
        poses=np.zeros(count, POSE),
        words=np.empty(min(WORDS_A_POSE * count + SPARE_WORDS, 2**31 - 1), WORD),
        features=aligned_zeros((count, ARC_SLOTS * ARC_WIDTH), np.int16),
    )
    word_slots = np.full(len(scratch.moves) // 64 + 1, -1)
    used = _tabulate(atlas, np.concatenate(arcs), tables, scratch, word_slots)
    words = aligned_zeros((used,), WORD)
    words[:] = tables.words[:used]
    return tables._replace(words=words)


@pasted
def first_row(world: World, scene: Scene, team: int) -> int:
    """Where the tables begin for this team's sensor on this game's map."""
    return int(world.sides[team].first_pose + world.atlas.maps[scene.game.map].first_move)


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
    atlas: Atlas, arcs: Array, tables: ArcTables, scratch: Scratch, word_slots: Array
) -> int:
    row, used = 0, 0
    for arc in arcs:
        for map_number in range(len(atlas.maps)):
            nodes, moves = roads_of(atlas, map_number)
            for pose in range(len(moves)):
                if used + len(word_slots) + WORD_GROUP > len(tables.words):
                    return used
                reading = scratch.moves[: read_arc(atlas, map_number, arc, pose, scratch)]
                here = moves[pose].target
                encode_arc(nodes, moves, here, reading, scratch.spots, tables.features[row])
                tables.poses[row].first = used
                tables.poses[row].last = used = _pack(reading, tables.words, used, word_slots)
                row += 1
    return used
