"""The fewest steps between any two nodes. Each target is searched once, when it is first asked."""

from typing import NamedTuple

import numpy as np

from roadtag.engine.jit import as_int64, helper, inline_jit, routine
from roadtag.engine.packed_maps import entries_of, roads_of
from roadtag.engine.records import Array, PackedMaps, Scratch
from roadtag.errors import SettingsError

MAX_CELLS = 2**31
"""At two bytes each: one map of 46,000 nodes."""


class Hops(NamedTuple):
    """Shared by all games on the same maps. Memory is taken only for rows that are filled."""

    maps: PackedMaps
    starts: Array
    filled: Array
    table: Array


def new_hops(maps: PackedMaps) -> Hops:
    """An empty table."""
    cells = maps.info["nodes"] ** 2
    if cells.sum() > MAX_CELLS:
        raise SettingsError(
            f"This game counts steps between nodes, which works up to 46,000 nodes; these maps "
            f"have {maps.info['nodes'].sum():,}. Crop them, or raise their resolution."
        )
    filled, table = np.zeros(len(maps.nodes), np.bool_), np.zeros(cells.sum(), np.uint16)
    return Hops(maps, np.cumsum(cells) - cells, filled, table)


@routine
def _search(maps: PackedMaps, map_number: int, target: int, scratch: Scratch, row: Array) -> None:
    """It works apart from `row`, so that two threads at once only write the same numbers."""
    nodes, entries = roads_of(maps, map_number)[0], entries_of(maps, map_number)
    queue, steps, count = scratch.nodes, scratch.moves, 1
    for node in range(len(nodes)):
        steps[node] = -1
    queue[0], steps[target] = target, 0
    for position in range(len(nodes)):
        here = nodes[queue[position]]
        for source in entries[here.first_entry : here.first_entry + here.entries]:
            if steps[source] < 0:
                queue[count], steps[source], count = source, steps[queue[position]] + 1, count + 1
    for node in range(len(nodes)):
        row[node] = steps[node]


@helper
def _filled_row(hops: Hops, map_number: int, target: int, scratch: Scratch) -> tuple[Array]:
    info = hops.maps.info[map_number]
    if not 0 <= target < info.nodes:
        raise IndexError("hops_to() was given a target that is not a node.")
    first = hops.starts[map_number] + target * info.nodes
    row = hops.table[first : first + info.nodes]
    if not hops.filled[info.first_node + target]:
        _search(hops.maps, map_number, target, scratch, row)
        hops.filled[info.first_node + target] = True
    return (row,)


@inline_jit
def hops_to(hops: Hops, map_number: int, target: int, scratch: Scratch) -> Array:
    """Look up the fewest steps from each node to one node.

    Args:
        hops: The env's table, which `Part.bind` finds in `spec.hops`.
        map_number: The game's map, `state.game.map`.
        target: The node to reach. One that is not on the map raises IndexError.
        scratch: The first call for a target overwrites its `nodes` and `moves`.

    Returns:
        A (nodes,) uint16 array, which must not be changed.
    """
    return _filled_row(hops, as_int64(map_number), as_int64(target), scratch)[0]
