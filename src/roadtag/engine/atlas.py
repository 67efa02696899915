"""Lay maps out for kernels, and find the nodes near a point."""

from collections.abc import Sequence
from functools import lru_cache
from typing import Any

import numpy as np

from roadtag.engine.jit import helper, pasted, routine
from roadtag.engine.records import MAP, MOVE, NODE, Array, Atlas, Record, Scene, World
from roadtag.engine.sight import hidden_nodes
from roadtag.maps import RoadMap


def build_atlas(cities: Sequence[RoadMap], sight_range: float = 0.0) -> Atlas:
    """Join the maps' arrays. Line of sight is worked out up to `sight_range` metres."""
    each = [_atlas_of(city, sight_range) for city in cities]
    atlas = Atlas(*map(np.concatenate, zip(*each, strict=True)))
    maps = atlas.maps
    for first, counts in (
        ("first_node", maps["nodes"]),
        ("first_move", maps["moves"]),
        ("first_cell", maps["columns"] * maps["rows"] + 1),
        ("first_hidden", np.array([len(one.hidden) for one in each])),
    ):
        maps[first] = np.cumsum(counts) - counts
    return atlas


def _atlas_of(city: RoadMap, sight_range: float) -> Atlas:
    numbers = np.arange(city.num_nodes)
    nodes = np.zeros(city.num_nodes, NODE)
    nodes["x"], nodes["y"] = city.xy.T
    nodes["stay"] = _stays(city)
    nodes["exits"] = np.diff(city.first_edge)

    sources, targets = city.edges.T
    edge_moves = np.arange(city.num_edges) + sources + 1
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
    return Atlas(
        info, nodes, moves, entries, *_index_cells(city.xy, info), hidden_nodes(city, sight_range)
    )


def edges_of(city: RoadMap, moves: Array) -> Array:
    """The rows of the map's `edges` that these moves take. None of them may be a stay."""
    edges: Array = moves - np.searchsorted(_stays(city), moves, side="right")
    return edges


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
    info["cell_size"], info["columns"], info["rows"] = size, columns, rows
    cell = row * columns + column
    order = np.argsort(cell, kind="stable")
    starts = np.searchsorted(cell[order], np.arange(columns * rows + 1))
    return starts.astype(np.int32), order.astype(np.int32)


@helper
def roads_of(atlas: Atlas, map_number: int) -> tuple[Array, Array]:
    """One map's nodes and moves."""
    info = atlas.maps[map_number]
    return (
        atlas.nodes[info.first_node : info.first_node + info.nodes],
        atlas.moves[info.first_move : info.first_move + info.moves],
    )


@pasted
def entries_of(atlas: Atlas, map_number: int) -> Array:
    """One map's `entries`, which each node's `first_entry` counts from."""
    return atlas.entries[atlas.maps[map_number].first_move :]


@pasted
def scene_of(world: World, game: int) -> Scene:
    """One game's part of the world."""
    state = world.state
    nodes, moves = roads_of(world.atlas, state.games[game].map)
    teams, agents, sites = state.teams[game], state.agents[game], state.sites[game]
    hidden = world.atlas.hidden[world.atlas.maps[state.games[game].map].first_hidden :]
    return Scene(state.games[game], teams, agents, sites, nodes, moves, hidden)


@helper
def squared_distance(one: Record, other: Record) -> float:
    """Between any two records with an x and a y."""
    east: float = other.x - one.x
    north: float = other.y - one.y
    return east * east + north * north


@helper
def _cell_along(offset: float, size: float, count: int) -> int:
    return int(min(max(offset / size, 0.0), count - 1.0))


@routine
def nodes_around(atlas: Atlas, map_number: int, centre: Record, reach: float, found: Array) -> int:
    """List in `found` all nodes within `reach` of `centre`, and some beyond. Returns how many."""
    info = atlas.maps[map_number]
    reach = reach * 1.000001 + 1e-6
    west = _cell_along(centre.x - reach - info.west, info.cell_size, info.columns)
    east = _cell_along(centre.x + reach - info.west, info.cell_size, info.columns)
    south = _cell_along(centre.y - reach - info.south, info.cell_size, info.rows)
    north = _cell_along(centre.y + reach - info.south, info.cell_size, info.rows)
    count = 0
    for row in range(south, north + 1):
        first = info.first_cell + row * info.columns
        for index in range(atlas.cells[first + west], atlas.cells[first + east + 1]):
            found[count] = atlas.cell_nodes[info.first_node + index]
            count += 1
    return count
