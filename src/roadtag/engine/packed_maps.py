"""Lay maps out for kernels, and find the nodes near a point."""

from collections.abc import Sequence
from functools import lru_cache
from typing import Any

import numpy as np

from roadtag.engine.jit import as_index, helper, inline_jit, routine
from roadtag.engine.records import MAP, MOVE, NODE, Array, GameState, PackedMaps, Record, World
from roadtag.engine.sensors.sight import hidden_nodes
from roadtag.maps import RoadMap

_USUAL_ROW = 8
"""A row of the cells near an agent seldom holds more nodes than this."""


def pack_maps(cities: Sequence[RoadMap], sight_range: float = 0.0) -> PackedMaps:
    """Join the maps' arrays. Line of sight is worked out up to `sight_range` metres."""
    each = [_packed(city, sight_range) for city in cities]
    maps = PackedMaps(*map(np.concatenate, zip(*each, strict=True)))
    info = maps.info
    for first, counts in (
        ("first_node", info["nodes"]),
        ("first_move", info["moves"]),
        ("first_cell", info["columns"] * info["rows"] + 1),
        ("first_hidden", np.array([len(one.hidden) for one in each])),
    ):
        info[first] = np.cumsum(counts) - counts
    return maps


def _packed(city: RoadMap, sight_range: float) -> PackedMaps:
    numbers = np.arange(city.num_nodes)
    nodes = np.zeros(city.num_nodes, NODE)
    nodes["x"], nodes["y"] = city.xy.T
    nodes["stay"] = _stays(city)
    nodes["exits"] = np.diff(city.first_edge)

    sources, targets = city.edges.T
    edge_moves = move_of(np.arange(city.num_edges), sources)
    moves = np.zeros(city.num_nodes + city.num_edges, MOVE)
    moves["source"] = moves["target"] = np.repeat(numbers, np.diff(city.first_edge) + 1)
    moves["target"][edge_moves] = targets
    moves["reverse"] = -1
    moves["reverse"][edge_moves] = np.append(edge_moves, -1)[city.reverse_edges]
    east, north = (city.xy[moves["target"]] - city.xy[moves["source"]]).T
    moves["length"] = length = np.sqrt(east * east + north * north)
    moves["east"], moves["north"] = np.stack([east, north]) / np.where(length, length, 1)

    entries = np.zeros(len(moves), np.uint32)  # As long as `moves`, so that one offset finds both.
    entries[: len(sources)] = sources[np.argsort(targets, kind="stable")]
    nodes["entries"] = np.bincount(targets)
    nodes["first_entry"] = np.cumsum(nodes["entries"]) - nodes["entries"]

    info = np.zeros(1, MAP)
    info["nodes"], info["moves"] = len(nodes), len(moves)
    return PackedMaps(
        info, nodes, moves, entries, *_index_cells(city.xy, info), hidden_nodes(city, sight_range)
    )


@helper
def move_of(edge: Any, source: Any) -> Any:
    """The move that takes a row of a map's `edges`, which leaves the node `source`.

    A node's moves are its stay and then its edges, so the stays of `source + 1` nodes come first.
    """
    return edge + source + 1


@helper
def edge_of(move: Any, source: Any) -> Any:
    """The row of a map's `edges` that a move out of the node `source` takes. It is not a stay."""
    return move - source - 1


def edges_of(city: RoadMap, moves: Array) -> Array:
    """The rows of the map's `edges` that these moves take. None of them may be a stay."""
    return np.asarray(edge_of(moves, np.searchsorted(_stays(city), moves, side="right") - 1))


@lru_cache(maxsize=4)
def _stays(city: RoadMap) -> Array:
    return city.first_edge[:-1] + np.arange(city.num_nodes)


def _index_cells(xy: Array, info: Any) -> tuple[Array, Array]:
    """Sort the nodes into square cells, about four cells a node."""
    corner, extent = xy.min(axis=0), np.ptp(xy, axis=0)
    size = max(np.sqrt(extent.prod() / (4 * len(xy))), extent.max() / len(xy), 1e-6)
    column, row = ((xy - corner) / size).astype(np.int64).T
    columns, rows = column.max() + 1, row.max() + 1
    info["west"], info["south"] = corner
    info["east"], info["north"] = xy.max(axis=0)
    info["cell_size"], info["columns"], info["rows"] = size, columns, rows
    cell = row * columns + column
    order = np.argsort(cell, kind="stable")
    starts = np.searchsorted(cell[order], np.arange(columns * rows + 1))
    return starts.astype(np.int32), order.astype(np.int32)


@helper
def roads_of(maps: PackedMaps, map_number: int) -> tuple[Array, Array]:
    """Return the `NODE` and the `MOVE` records of the map numbered `map_number` in `maps`."""
    info = maps.info[as_index(map_number)]
    first_node, first_move = as_index(info.first_node), as_index(info.first_move)
    nodes = maps.nodes[first_node : first_node + as_index(info.nodes)]
    return nodes, maps.moves[first_move : first_move + as_index(info.moves)]


@inline_jit
def entries_of(maps: PackedMaps, map_number: int) -> Array:
    """One map's `entries`, which each node's `first_entry` counts from."""
    return maps.entries[maps.info[map_number].first_move :]


@inline_jit
def scene_of(world: World, game: int) -> GameState:
    """Return the part of the `world` that belongs to the game with the index `game`."""
    state, maps, record = world.state, world.maps, world.state.games[game]
    nodes, moves = roads_of(maps, record.map)
    entries = entries_of(maps, record.map)
    hidden = maps.hidden[maps.info[record.map].first_hidden :]
    teams, agents, visited_at = state.teams[game], state.agents[game], state.visited_at[game]
    travel, sightings, known = state.travel[game], state.sightings[game], state.known[game]
    return GameState(
        record, teams, agents, travel, sightings, known, visited_at, nodes, moves, entries, hidden
    )


@helper
def squared_distance(one: Record, other: Record) -> float:
    """Return the square of the metres between `one` and `other`, records with an x and a y."""
    east: float = other.x - one.x
    north: float = other.y - one.y
    return east * east + north * north


@helper
def scaled_position(info: Record, place: Record) -> tuple[Any, Any]:
    """A place's east and north, scaled to [-1, 1] on its map. It works on record arrays too."""
    half_span = np.maximum(info.columns, info.rows) * info.cell_size / 2
    return (place.x - info.west) / half_span - 1, (place.y - info.south) / half_span - 1


@helper
def _cell_along(offset: float, size: float, count: int) -> int:
    return int(min(max(offset / size, 0.0), count - 1.0))


@routine
def nodes_around(
    maps: PackedMaps, map_number: int, centre: Record, reach: float, found: Array
) -> int:
    """List nearby nodes of the map numbered `map_number` in `maps`, and return how many.

    The array `found` gets all nodes within `reach` metres of `centre`, which is a record with an x
    and a y, and also some that are a little further off.
    """
    reach = reach * 1.000001 + 1e-6
    box = centre.x - reach, centre.x + reach, centre.y - reach, centre.y + reach
    return nodes_in_box(maps, map_number, box, found)


@helper
def nodes_in_box(maps: PackedMaps, map_number: int, box: Any, found: Array) -> int:
    """Like `nodes_around`, for a `box` of (west, east, south, north) in metres."""
    info, count = maps.info[as_index(map_number)], 0
    west = _cell_along(box[0] - info.west, info.cell_size, info.columns)
    east = _cell_along(box[1] - info.west, info.cell_size, info.columns)
    south = _cell_along(box[2] - info.south, info.cell_size, info.rows)
    north = _cell_along(box[3] - info.south, info.cell_size, info.rows)
    last = min(len(maps.cell_nodes) - info.first_node, len(found)) - _USUAL_ROW
    for row in range(south, north + 1):
        first = info.first_cell + row * info.columns
        start, stop = maps.cells[as_index(first + west)], maps.cells[as_index(first + east + 1)]
        source, done = as_index(info.first_node + start), 0
        if start <= last:  # A copy of fixed length has no branch to mispredict.
            for index in range(_USUAL_ROW):
                found[as_index(count) + index] = maps.cell_nodes[source + index]
            done = _USUAL_ROW
        for index in range(done, stop - start):
            found[as_index(count + index)] = maps.cell_nodes[as_index(source + index)]
        count += stop - start
    return count
