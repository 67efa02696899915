"""The steps that turn the raw roads of any source into a playable map."""

from dataclasses import replace

import numpy as np

from roadtag.errors import MapError
from roadtag.maps import tags
from roadtag.maps.geography import LONLAT, empty_crop_error, inside_crop, local_crs, project
from roadtag.maps.junctions import simplify_junctions
from roadtag.maps.lines import Flags, Floats, Ints, Lines
from roadtag.maps.raw_roads import RawRoads
from roadtag.maps.roadmap import RoadMap
from roadtag.maps.routes import strong_components
from roadtag.maps.settings import MapSettings
from roadtag.maps.spacing import space_nodes
from roadtag.maps.streets import trace_streets

MAX_SPAN_METRES = 1_000_000


def build_map(raw: RawRoads, settings: MapSettings) -> RoadMap:
    """Crop, project, keep the largest part, merge junctions and space the nodes."""
    raw = _without_repeats(_in_metres(_cropped(raw, settings)))
    if settings.bidirectional or settings.network == "walk":
        opened = np.where(raw.directions == tags.CLOSED, tags.CLOSED, tags.BOTH_WAYS)
        raw = replace(raw, directions=opened)
    tails, heads = raw.points[raw.segments.T]
    lengths = np.hypot(*(heads - tails).T)
    kept, dropped = largest_part(raw.name, raw.segments, raw.directions, lengths)
    raw = _only(raw, kept)
    streets = trace_streets(raw.points, raw.segments, raw.directions)
    streets = simplify_junctions(streets, settings.tolerance, settings.resolution)
    if not streets:
        raise MapError(
            f"The connected roads of {raw.name} shrink to a single node at "
            f"tolerance={settings.tolerance:g} and resolution={settings.resolution:g}. "
            "Lower both, or use a larger area."
        )
    xy, edges, shapes, coverage = space_nodes(streets, settings.resolution)
    return RoadMap(
        xy,
        edges,
        road_classes=coverage.classes(raw.classes),
        speed_limits=coverage.limits(raw.limits),
        shapes=shapes,
        buildings=raw.buildings,
        building_heights=raw.heights,
        lonlat=None if raw.crs is None else project(xy, raw.crs, LONLAT),
        crs=raw.crs,
        name=raw.name,
        credit=raw.credit,
        dropped=dropped,
        built_with=settings,
    )


def _only(raw: RawRoads, kept: Flags) -> RawRoads:
    """Keep these segments, and the points that they use."""
    used, segments = np.unique(raw.segments[kept], return_inverse=True)
    return replace(
        raw,
        points=raw.points[used],
        segments=segments.reshape(-1, 2),
        directions=raw.directions[kept],
        classes=raw.classes.compress(kept, axis=0),
        limits=raw.limits.compress(kept, axis=0),
    )


def _cropped(raw: RawRoads, settings: MapSettings) -> RawRoads:
    """Keep segments with both ends inside, so that a road stops at a gap in the data."""
    if raw.crs is None and settings.crops:
        raise MapError(f"{raw.name} has no longitude and latitude to crop by.")
    if raw.crs not in (None, LONLAT):
        raw = _projected(raw, LONLAT)
    kept = np.asarray(inside_crop(raw.points, settings)[raw.segments].all(axis=1))
    kept &= raw.segments[:, 0] != raw.segments[:, 1]
    if not kept.any() and settings.crops:
        raise empty_crop_error(raw.name, raw.points)
    if not kept.any():
        raise MapError(f"{raw.name} has no road with two located nodes in a row.")
    rings = raw.buildings
    touched = np.logical_or.reduceat(inside_crop(rings.points, settings), rings.starts[:-1])
    buildings, heights = rings.take(np.flatnonzero(touched)), raw.heights[touched]
    return replace(_only(raw, kept), buildings=buildings, heights=heights)


def _projected(raw: RawRoads, crs: str) -> RawRoads:
    assert raw.crs is not None
    rings = Lines(project(raw.buildings.points, raw.crs, crs), raw.buildings.starts)
    return replace(raw, points=project(raw.points, raw.crs, crs), buildings=rings, crs=crs)


def _in_metres(raw: RawRoads) -> RawRoads:
    if raw.crs is not None:
        raw = _projected(raw, local_crs(raw.points))
    if not (span := np.ptp(raw.points, axis=0).max()) <= MAX_SPAN_METRES:
        raise MapError(
            f"The roads of {raw.name} span {span / 1000:,.0f} km; the limit is "
            f"{MAX_SPAN_METRES // 1000:,} km. Crop them with centre and radius, or with box."
        )
    return raw


def _without_repeats(raw: RawRoads) -> RawRoads:
    """Ways that overlap are one road, open in every direction that any of them is."""
    low, high = np.sort(raw.segments, axis=1).T
    _, first, road = np.unique(low * len(raw.points) + high, True, True)
    same_way = raw.segments[:, 0] == raw.segments[first[road], 0]
    aligned = np.where(same_way, raw.directions, np.take(tags.REVERSED, raw.directions))
    directions = np.zeros_like(raw.directions)
    np.bitwise_or.at(directions, first[road], aligned)
    raw = replace(_best_of_repeats(raw, first[road], same_way), directions=directions)
    return _only(raw, first[road] == np.arange(len(road)))


def _best_of_repeats(raw: RawRoads, first: Ints, same_way: Flags) -> RawRoads:
    """Give the `first` of overlapping segments, in each direction, the class and limit of the
    fastest one that is open that way."""
    repeats = np.flatnonzero(np.bincount(first)[first] > 1)
    segment, side = np.repeat(repeats, 2), np.tile([0, 1], len(repeats))
    ways = raw.directions[segment]
    open_so = ways & np.take([tags.FORWARD, tags.BACKWARD], side) > 0
    order = np.lexsort((-raw.limits[segment, side], ways == tags.CLOSED, ~open_so))
    segment, side = segment[order], side[order]
    courses, best = np.unique(2 * first[segment] + (side ^ ~same_way[segment]), return_index=True)
    classes, limits = raw.classes.copy(), raw.limits.copy()
    for values in (classes, limits):
        values.put(courses, values[segment[best], side[best]])
    return replace(raw, classes=classes, limits=limits)


def largest_part(name: str, roads: Ints, directions: Ints, lengths: Floats) -> tuple[Flags, float]:
    """Find the strongly connected part with the most road.

    Returns:
        Which of the (n, 2) `roads` lie in it, and the share of all length that does not.
    """
    forward = roads[directions & tags.FORWARD > 0]
    backward = roads[directions & tags.BACKWARD > 0, ::-1]
    part = strong_components(int(roads.max()) + 1, np.concatenate([forward, backward]))
    tails, heads = roads.T
    within = (part[tails] == part[heads]) & (directions != tags.CLOSED)
    if not lengths[within].any():
        raise MapError(
            f"No road of {name} can be driven there and back. "
            "Use bidirectional=True, or a larger area."
        )
    kept = within & (part[tails] == np.bincount(part[tails], lengths * within).argmax())
    return kept, float(lengths[~kept].sum() / lengths.sum())
