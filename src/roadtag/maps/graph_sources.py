"""Make a map of a user's graph, changing only what the settings ask for."""

import logging
from typing import Any

import networkx as nx
import numpy as np

from roadtag.errors import MapError
from roadtag.maps import graphs, tags
from roadtag.maps.geography import empty_crop_error, inside_crop
from roadtag.maps.lines import Flags, Ints, Lines
from roadtag.maps.osmnx_graphs import from_osm, roads_of_graph
from roadtag.maps.pipeline import build_map, largest_part
from roadtag.maps.roadmap import RoadMap, checked_lengths
from roadtag.maps.settings import MapSettings

_log = logging.getLogger("roadtag")


def map_from_graph(graph: "nx.Graph[Any]", name: str, settings: MapSettings) -> RoadMap:
    """Build a map from a graph.

    An OSMnx graph goes through the whole pipeline. Any other keeps its own nodes, unless a
    resolution or a tolerance is given.
    """
    given = settings.given
    if all(source == target for source, target in graph.edges()):
        raise MapError(f"{name} has no edges between nodes, so no node can be left.")
    if from_osm(graph):
        raw = roads_of_graph(graph, name, given.get("network"))
        return build_map(raw, MapSettings.parse({"network": "all"} | given))
    settings.refuse_network(name)
    settings = MapSettings.parse({"tolerance": 0, "bidirectional": False} | given)
    if "resolution" in given or "tolerance" in given:
        return build_map(roads_of_graph(graph, name, None), settings)
    return _with_own_nodes(graph, name, settings)


def _with_own_nodes(graph: "nx.Graph[Any]", name: str, settings: MapSettings) -> RoadMap:
    """Project, crop and keep the largest part. The nodes that remain keep their order."""
    whole = graphs.map_arguments(graph, reproject=True)
    xy, lonlat, edges, shapes = whole["xy"], whole["lonlat"], whole["edges"], whole["shapes"]
    lengths = checked_lengths(edges, whole["lengths"])
    original: Ints = np.arange(len(edges))
    if settings.bidirectional:
        edges, original, shapes = _two_way(edges, shapes)
    lengths = lengths[original]

    kept = np.flatnonzero(edges[:, 0] != edges[:, 1])
    if settings.crops:
        if lonlat is None:
            raise MapError(f"{name} has no longitude and latitude to crop by.")
        kept = kept[inside_crop(lonlat, settings)[edges[kept]].all(axis=1)]
        if not len(kept):
            raise empty_crop_error(name, lonlat)
    # The two directions of a road count as one road.
    roads = np.where(_has_reverse(edges), lengths / 2, lengths)[kept]
    connected, dropped = largest_part(name, edges[kept], np.full(len(kept), tags.FORWARD), roads)
    kept = kept[connected]
    nodes, renumbered = np.unique(edges[kept], return_inverse=True)
    if len(nodes) < len(xy):
        notice = "%s: kept %d of %d nodes. They keep their order, and are numbered from 0 again."
        _log.warning(notice, name, len(nodes), len(xy))
    return RoadMap(
        xy[nodes],
        renumbered.reshape(-1, 2),
        lengths[kept],
        road_classes=whole["road_classes"][original[kept]],
        speed_limits=whole["speed_limits"][original[kept]],
        shapes=shapes.take(kept),
        lonlat=None if lonlat is None else lonlat[nodes],
        crs=whole["crs"],
        name=name,
        credit=whole["credit"],
        dropped=dropped,
        built_with=settings if settings.crops or settings.bidirectional else None,
    )


def _has_reverse(edges: Ints) -> Flags:
    size = int(edges.max()) + 1
    return np.isin(edges @ (1, size), edges @ (size, 1))


def _two_way(edges: Ints, shapes: Lines) -> tuple[Ints, Ints, Lines]:
    """Add the reverse of each one-way edge. Also say which given edge each one is a copy of."""
    one_way = np.flatnonzero(~_has_reverse(edges))
    first, last = shapes.starts[:-1], shapes.starts[1:] - 1
    return (
        np.concatenate([edges, edges[one_way, ::-1]]),
        np.append(np.arange(len(edges)), one_way),
        Lines.between(
            shapes.points, np.append(first, last[one_way]), np.append(last, first[one_way])
        ),
    )
