"""The one route from any survey to a playable map."""

from dataclasses import replace

import numpy as np

from roadtag.errors import MapError
from roadtag.maps import tags
from roadtag.maps.geography import LONLAT, crop_missed, inside_crop, local_crs, project
from roadtag.maps.junctions import tidy_junctions
from roadtag.maps.lines import Flags, Floats, Ints, Lines
from roadtag.maps.roadmap import RoadMap
from roadtag.maps.routes import strong_components
from roadtag.maps.settings import MapSettings
from roadtag.maps.spacing import space_nodes
from roadtag.maps.streets import trace_streets
from roadtag.maps.survey import Survey

MAX_SPAN_METRES = 1_000_000


def build_map(survey: Survey, settings: MapSettings) -> RoadMap:
    """Crop, project, keep the largest part, merge junctions and space the nodes."""
    if settings.bidirectional or settings.network == "walk":
        opened = np.where(survey.directions == tags.CLOSED, tags.CLOSED, tags.BOTH_WAYS)
        survey = replace(survey, directions=opened)
    survey = _without_repeats(_in_metres(_cropped(survey, settings)))
    tails, heads = survey.points[survey.segments.T]
    lengths = np.hypot(*(heads - tails).T)
    kept, dropped = largest_part(survey.name, survey.segments, survey.directions, lengths)
    survey = _only(survey, kept)
    streets = trace_streets(survey.points, survey.segments, survey.directions)
    streets = tidy_junctions(streets, settings.tolerance, settings.resolution)
    if not streets:
        raise MapError(
            f"The connected roads of {survey.name} shrink to a single node at "
            f"tolerance={settings.tolerance:g} and resolution={settings.resolution:g}. "
            "Lower both, or use a larger area."
        )
    xy, edges, shapes = space_nodes(streets, settings.resolution)
    return RoadMap(
        xy,
        edges,
        shapes=shapes,
        buildings=survey.buildings,
        lonlat=None if survey.crs is None else project(xy, survey.crs, LONLAT),
        crs=survey.crs,
        name=survey.name,
        credit=survey.credit,
        dropped=dropped,
        built_with=settings,
    )


def _only(survey: Survey, kept: Flags) -> Survey:
    """Keep these segments, and the points that they use."""
    used, segments = np.unique(survey.segments[kept], return_inverse=True)
    return replace(
        survey,
        points=survey.points[used],
        segments=segments.reshape(-1, 2),
        directions=survey.directions[kept],
    )


def _cropped(survey: Survey, settings: MapSettings) -> Survey:
    """Keep segments with both ends inside, so that a road stops at a gap in the data."""
    if survey.crs is None and settings.crops:
        raise MapError(f"{survey.name} has no longitude and latitude to crop by.")
    if survey.crs not in (None, LONLAT):
        survey = _projected(survey, LONLAT)
    kept = np.asarray(inside_crop(survey.points, settings)[survey.segments].all(axis=1))
    kept &= survey.segments[:, 0] != survey.segments[:, 1]
    if not kept.any() and settings.crops:
        raise crop_missed(survey.name, survey.points)
    if not kept.any():
        raise MapError(f"{survey.name} has no road with two located nodes in a row.")
    rings = survey.buildings
    touched = np.logical_or.reduceat(inside_crop(rings.points, settings), rings.starts[:-1])
    return replace(_only(survey, kept), buildings=rings.take(np.flatnonzero(touched)))


def _projected(survey: Survey, crs: str) -> Survey:
    assert survey.crs is not None
    rings = Lines(project(survey.buildings.points, survey.crs, crs), survey.buildings.starts)
    return replace(survey, points=project(survey.points, survey.crs, crs), buildings=rings, crs=crs)


def _in_metres(survey: Survey) -> Survey:
    if survey.crs is not None:
        survey = _projected(survey, local_crs(survey.points))
    if not (span := np.ptp(survey.points, axis=0).max()) <= MAX_SPAN_METRES:
        raise MapError(
            f"The roads of {survey.name} span {span / 1000:,.0f} km; the limit is "
            f"{MAX_SPAN_METRES // 1000:,} km. Crop them with centre and radius, or with box."
        )
    return survey


def _without_repeats(survey: Survey) -> Survey:
    """Ways that overlap are one road, open in every direction that any of them is."""
    low, high = np.sort(survey.segments, axis=1).T
    _, first, road = np.unique(low * len(survey.points) + high, True, True)
    same_way = survey.segments[:, 0] == survey.segments[first[road], 0]
    reverse = np.array([tags.CLOSED, tags.BACKWARD, tags.FORWARD, tags.BOTH_WAYS])
    directions = np.zeros_like(survey.directions)
    np.bitwise_or.at(
        directions, first[road], np.where(same_way, survey.directions, reverse[survey.directions])
    )
    return _only(replace(survey, directions=directions), first[road] == np.arange(len(road)))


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
