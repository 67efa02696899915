"""Work out the arc-map reading of every pose ahead, so that a step only looks it up."""

from collections.abc import Sequence

import numpy as np

from roadtag.engine.arcs import ARC_SLOTS, ARC_WIDTH, encode_arc, read_arc
from roadtag.engine.atlas import roads_of
from roadtag.engine.jit import Kernel
from roadtag.engine.records import POSE, WORD, ArcTables, Array, Atlas, Scratch

# With a very long range, a full table would grow with the square of the map. It stops at this
# many words, and poses that did not fit are read when an agent takes them.
WORDS_A_POSE, SPARE_WORDS = 24, 500_000


def build_arc_tables(atlas: Atlas, arcs: Sequence[Array], scratch: Scratch) -> ArcTables:
    """Tabulate all maps for each arc in turn."""
    count = len(arcs) * len(atlas.moves)
    tables = ArcTables(
        poses=np.full(count, np.array((-1, -1), POSE)),
        words=np.empty(min(WORDS_A_POSE * count + SPARE_WORDS, 2**31 - 1), WORD),
        features=np.zeros((count, ARC_SLOTS * ARC_WIDTH), np.float32),
    )
    word_slots = np.full(len(scratch.moves) // 64 + 1, -1)
    used = _tabulate(atlas, np.concatenate(arcs), tables, scratch, word_slots)
    return tables._replace(words=tables.words[:used].copy())


@Kernel
def _tabulate(
    atlas: Atlas, arcs: Array, tables: ArcTables, scratch: Scratch, word_slots: Array
) -> int:
    row, used = 0, 0
    for arc in arcs:
        for map_number in range(len(atlas.maps)):
            nodes, moves = roads_of(atlas, map_number)
            for pose in range(len(moves)):
                if used + len(word_slots) > len(tables.words):
                    return used
                reading = scratch.moves[: read_arc(atlas, map_number, arc, pose, scratch)]
                here = moves[pose].target
                encode_arc(nodes, moves, here, reading, scratch.spots, tables.features[row])
                first = used
                for move in reading:
                    if word_slots[move >> 6] < first:
                        word_slots[move >> 6] = used
                        tables.words[used].index, tables.words[used].bits = move >> 6, 0
                        used += 1
                    tables.words[word_slots[move >> 6]].bits |= 1 << (move & 63)
                tables.poses[row].first, tables.poses[row].last = first, used
                row += 1
    return used
