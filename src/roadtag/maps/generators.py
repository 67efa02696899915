"""Seeded maps that need no data."""

import re
from typing import Annotated

import numpy as np
from pydantic import Field

from roadtag.errors import MapError
from roadtag.maps.lattices import in_spanning_tree, lattice_links
from roadtag.maps.pipeline import build_map
from roadtag.maps.roadmap import MAX_NODES, RoadMap
from roadtag.maps.settings import MapSettings
from roadtag.settings import Finite, checked, whole_number

MAX_SEED = 2**63 - 1


def grid_map(
    columns: int = 40,
    rows: int | None = None,
    spacing: float = 100.0,
    *,
    missing: float = 0.0,
    jitter: float = 0.0,
    seed: int = 0,
) -> RoadMap:
    """Generate a grid of two-way roads, in which each node has up to four neighbours.

    Args:
        columns: The number of nodes from west to east.
        rows: The number of nodes from south to north. By default it equals `columns`.
        spacing: The metres between neighbours.
        missing: The share of roads to remove, as far as the grid stays connected.
        jitter: Shift each node by up to this share of `spacing` along each axis. It is below 0.5.
        seed: Decides which roads are missing, and the shifts.

    Returns:
        The map. Node `row * columns + column` is at that crossing, counted from the south-west.

    Raises:
        SettingsError: An argument is out of range.
        MapError: The grid would have fewer than 2 or more than 2 million nodes.
    """
    columns = whole_number("columns", columns, 1, MAX_NODES)
    rows = whole_number("rows", columns if rows is None else rows, 1, MAX_NODES)
    if not 2 <= columns * rows <= MAX_NODES:
        raise MapError(f"A grid has 2 to {MAX_NODES:,} nodes, not {columns} x {rows}.")
    spacing = checked("spacing", spacing, Annotated[Finite, Field(gt=0)])
    missing = checked("missing", missing, Annotated[Finite, Field(ge=0, le=1)])
    jitter = checked("jitter", jitter, Annotated[Finite, Field(ge=0, lt=0.5)])
    random = np.random.default_rng(whole_number("seed", seed, 0, MAX_SEED))

    row, column = np.divmod(np.arange(rows * columns), columns)
    xy = (np.column_stack([column, row]) + random.uniform(-jitter, jitter, (len(row), 2))) * spacing
    roads = lattice_links(rows, columns)
    if missing:
        spare = np.flatnonzero(~in_spanning_tree(roads, random.random(len(roads))))
        roads = np.delete(roads, random.permutation(spare)[: round(missing * len(roads))], axis=0)
    return RoadMap(xy, np.concatenate([roads, roads[:, ::-1]]), name=f"grid:{columns}x{rows}")


def city_map(
    seed: int = 0, size: float = 4000.0, *, resolution: float = 100.0, tolerance: float = 30.0
) -> RoadMap:
    """Generate a city, with districts of blocks, old lanes and cul-de-sacs, parks and a river.

    Args:
        seed: Each seed gives another city.
        size: The side of the square that it fills, in metres, from 1,000 to 20,000.
        resolution: Nodes stand about this many metres apart along the roads.
        tolerance: Junctions closer than this many metres along the road become one node.

    Returns:
        The map, whose roads are all two-way. Main roads are `primary`, the rest `residential`.

    Raises:
        SettingsError: An argument is out of range.
    """
    return _city(seed, size, MapSettings.parse({"resolution": resolution, "tolerance": tolerance}))


def _city(seed: object, size: float, settings: MapSettings) -> RoadMap:
    from roadtag.maps.invented_city import invent_city

    settings.refuse_network("An invented city")
    size = checked("size", size, Annotated[Finite, Field(ge=1000, le=20_000)])
    return build_map(invent_city(whole_number("seed", seed, 0, MAX_SEED), size), settings)


def generate(name: str, settings: MapSettings) -> RoadMap:
    """Make the map called `grid`, `grid:COLUMNSxROWS`, `city` or `city:SEED`."""
    if match := re.fullmatch(r"grid(?::(\d+)(?:x(\d+))?)?", name):
        return grid_map(*(int(count) for count in match.groups() if count))
    if match := re.fullmatch(r"city(?::(\d+))?", name):
        return _city(match[1] or 0, 4000.0, settings)
    raise MapError(f"Cannot make {name!r}. Generated maps are named like grid:30x20 or city:7.")
