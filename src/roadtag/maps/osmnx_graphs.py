"""Read OSMnx graphs, and their GraphML files, as surveys."""

from pathlib import Path
from typing import Any
from xml.etree.ElementTree import ParseError

import networkx as nx
import numpy as np

from roadtag.errors import MapError
from roadtag.maps import tags
from roadtag.maps.graphs import edge_course, node_points
from roadtag.maps.settings import Network
from roadtag.maps.survey import OSM_CREDIT, Survey


def read_graphml(path: Path) -> "nx.Graph[Any]":
    """Open a GraphML file."""
    try:
        graph: nx.Graph[Any] = nx.read_graphml(path, force_multigraph=True)
    except (ParseError, nx.NetworkXError, ValueError, KeyError) as error:
        raise MapError(
            f"{path} is cut short, damaged or not GraphML ({error}). Save it again."
        ) from None
    return graph


def _in_network(data: dict[str, Any], network: Network) -> bool:
    """An edge made of several ways lists all their values, and is out if any of them is."""
    return tags.in_network(lambda key: str(data[key]) if key in data else None, network)


def survey_graph(graph: "nx.Graph[Any]", name: str, network: Network | None) -> Survey:
    """Read the edges of `network`; all of them if that is None or the graph has no road tags."""
    nodes = node_points(graph)
    number = {node: index for index, node in enumerate(graph)}
    links = list(graph.edges(data=True))
    from_osm = any("highway" in data for *_, data in links)
    if from_osm and network is not None:
        links = [link for link in links if _in_network(link[2], network)]
    if not links:
        raise MapError(f"{name} has no roads of the {network!r} network. Try network='all'.")

    bends: dict[tuple[float, ...], int] = {}
    segments: list[tuple[int, int]] = []
    for source, target, data in links:
        start, end = number[source], number[target]
        # The two directions of a street share their bends, and so become one road.
        street = min(start, end), max(start, end)
        course = edge_course(data, nodes[start], nodes[end])[1:-1].tolist()
        path = [bends.setdefault((*street, x, y), len(nodes) + len(bends)) for x, y in course]
        segments += zip([start, *path], [*path, end], strict=True)
    crs = graph.graph.get("crs")
    return Survey(
        name,
        points=np.vstack([nodes, np.array([bend[2:] for bend in bends]).reshape(-1, 2)]),
        segments=np.array(segments),
        directions=np.full(len(segments), tags.FORWARD if graph.is_directed() else tags.BOTH_WAYS),
        crs=None if crs is None else str(crs),
        credit=OSM_CREDIT if from_osm else str(graph.graph.get("credit", "")),
    )
