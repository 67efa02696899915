"""Read the raw roads of a networkx graph, such as OSMnx's, or of its GraphML file."""

import re
from pathlib import Path
from typing import Any
from xml.etree.ElementTree import ParseError

import networkx as nx
import numpy as np

from roadtag.errors import MapError
from roadtag.maps import tag_values, tags
from roadtag.maps.graphs import class_and_limit, edge_shape, graph_crs, node_points
from roadtag.maps.raw_roads import OSM_CREDIT, RawRoads
from roadtag.maps.settings import Network


def read_graphml(path: Path) -> "nx.Graph[Any]":
    """Open a GraphML file."""
    try:
        graph: nx.Graph[Any] = nx.read_graphml(path, force_multigraph=True)
    except (ParseError, nx.NetworkXError, ValueError, KeyError) as error:
        raise MapError(
            f"{path} is cut short, damaged or not GraphML ({error}). Save it again."
        ) from None
    return graph


def from_osm(graph: "nx.Graph[Any]") -> bool:
    """Whether a graph's edges are OpenStreetMap's roads, as OSMnx's are."""
    return any("highway" in data for *_, data in graph.edges(data=True))


def _is_road(data: dict[str, Any], network: Network | None) -> bool:
    """An edge made of several ways lists all their values, and is excluded if any of them is."""
    if network is None:
        return "highway" in data  # osmnx.graph_from_xml also makes edges of fences and walls.
    return tags.in_network(lambda key: str(data[key]) if key in data else None, network)


def _tagged_class_and_limits(data: dict[str, Any]) -> tuple[int, float, float]:
    """Return an OSMnx edge's class, and its speed limits along and against it."""

    def tag(key: str) -> str | None:
        # A list of the values of several ways, or its text in GraphML, becomes OSM's own "a;b".
        text = str(data.get(key, ""))
        return re.sub(r"""[][ '"]""", "", text).replace(",", ";") if text[:1] == "[" else text

    number, forward, backward = tag_values.class_and_limits(tag)
    turned = tag("reversed") or ""
    if ";" in turned:
        return number, min(forward, backward), min(forward, backward)
    return (number, backward, forward) if turned == "True" else (number, forward, backward)


def roads_of_graph(graph: "nx.Graph[Any]", name: str, network: Network | None) -> RawRoads:
    """Read a graph's edges. If it is from OSM, those outside `network` are closed."""
    nodes = node_points(graph)
    number = {node: index for index, node in enumerate(graph)}
    links, tagged = list(graph.edges(data=True)), from_osm(graph)
    is_open = [not tagged or _is_road(data, network) for *_, data in links]
    if not any(is_open):
        raise MapError(f"{name} has no roads of the {network!r} network. Try network='all'.")

    direction = tags.FORWARD if graph.is_directed() else tags.BOTH_WAYS
    directions: list[int] = []
    values: list[tuple[int, float, float]] = []
    bends: dict[tuple[float, ...], int] = {}
    segments: list[tuple[int, int]] = []
    for (source, target, data), opened in zip(links, is_open, strict=True):
        start, end = number[source], number[target]
        # The two directions of a street share their bends, and so become one road.
        street = min(start, end), max(start, end)
        course = edge_shape(data, nodes[start], nodes[end])[1:-1].tolist()
        path = [bends.setdefault((*street, x, y), len(nodes) + len(bends)) for x, y in course]
        segments += zip([start, *path], [*path, end], strict=True)
        directions += [direction if opened else tags.CLOSED] * (len(path) + 1)
        if tagged:
            values += [_tagged_class_and_limits(data)] * (len(path) + 1)
        else:
            kind, limit = class_and_limit(source, target, data)
            values += [(kind, limit, limit)] * (len(path) + 1)
    table = np.array(values)
    return RawRoads(
        name,
        points=np.vstack([nodes, np.array([bend[2:] for bend in bends]).reshape(-1, 2)]),
        segments=np.array(segments),
        directions=np.array(directions),
        classes=table[:, [0, 0]].astype(np.uint8),
        limits=table[:, 1:],
        crs=graph_crs(graph, nodes),
        credit=OSM_CREDIT if tagged else str(graph.graph.get("credit", "")),
    )
