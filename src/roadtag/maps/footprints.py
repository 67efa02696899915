"""Cut courtyards and passages out of buildings.

A map holds each footprint as one plain ring, so a building with a hole becomes several pieces.
All coordinates here are longitudes and latitudes.
"""

from collections.abc import Iterator
from typing import Any, NamedTuple

import numpy as np
import shapely

from roadtag.maps.geography import EARTH_RADIUS
from roadtag.maps.lines import Floats

PASSAGE_WIDTH_METRES = 4.0


class Footprint(NamedTuple):
    """A closed ring, and the height in metres of the building on it, if that is known."""

    ring: Floats
    height: float | None


def around_courtyards(outer: list[Floats], inner: list[Floats]) -> Iterator[Floats]:
    """The rings that cover a multipolygon, given the ways of its outlines and of its holes."""
    holes = _enclosed(inner)
    for shell in _enclosed(outer):
        courtyards = shapely.union_all(holes[shapely.contains(shell, holes)])
        yield from _pieces(shapely.difference(shell, courtyards))


def around_passages(buildings: list[Footprint], passages: list[Floats]) -> list[Footprint]:
    """The same footprints, less a corridor along each road that leads through a building."""
    lines = _located(passages)
    if not lines or not buildings:
        return buildings
    latitude = buildings[0].ring[0, 1]
    metres_a_degree = np.radians(EARTH_RADIUS) * np.array([np.cos(np.radians(latitude)), 1])
    in_metres = shapely.transform(shapely.MultiLineString(lines), lambda at: at * metres_a_degree)
    widened = shapely.buffer(in_metres, PASSAGE_WIDTH_METRES / 2, quad_segs=1)
    corridors = shapely.transform(widened, lambda at: at / metres_a_degree)
    shapely.prepare(corridors)
    kept: list[Footprint] = []
    for building in buildings:
        if corridors.intersects(area := shapely.Polygon(building.ring)):
            pieces = _pieces(shapely.difference(shapely.make_valid(area), corridors))
            kept.extend(Footprint(piece, building.height) for piece in pieces)
        else:
            kept.append(building)
    return kept


def _located(ways: list[Floats]) -> list[Any]:
    return [shapely.LineString(way) for way in ways if len(way) > 1 and np.isfinite(way).all()]


def _enclosed(ways: list[Floats]) -> Any:
    """A filled polygon for each ring that these ways close."""
    areas = shapely.get_parts(shapely.polygonize(_located(ways)))
    return shapely.polygons(shapely.get_exterior_ring(areas))


def _pieces(area: Any) -> Iterator[Floats]:
    """Cover an area with rings, by cutting it from south to north through each of its holes."""
    for polygon in shapely.get_parts(area):
        if not isinstance(polygon, shapely.Polygon) or polygon.is_empty:
            continue
        _, south, _, north = polygon.bounds
        middles = [shapely.Polygon(hole).point_on_surface().x for hole in polygon.interiors]
        cuts = [shapely.LineString([(x, south), (x, north)]) for x in middles]
        borders = shapely.union_all([polygon.boundary, *cuts])
        for piece in shapely.polygonize([borders]).geoms:
            if polygon.contains(piece.point_on_surface()):
                yield shapely.get_coordinates(shapely.get_exterior_ring(piece))
