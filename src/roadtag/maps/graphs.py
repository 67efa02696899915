"""Convert between RoadMap and networkx, changing nothing."""

from typing import Any

import networkx as nx
import numpy as np
import shapely

from roadtag.errors import MapError
from roadtag.maps.geography import in_metres
from roadtag.maps.lines import Floats, Lines
from roadtag.maps.roadmap import RoadMap


def node_points(graph: "nx.Graph[Any]", first: str = "x", second: str = "y") -> Floats:
    """Two numeric attributes of every node, as an (n, 2) array."""
    points = np.empty((len(graph), 2))
    for index, (node, data) in enumerate(graph.nodes(data=True)):
        try:
            points[index] = float(data[first]), float(data[second])
        except (KeyError, TypeError, ValueError):
            points[index] = np.nan
        if not np.isfinite(points[index]).all():
            raise MapError(
                f"Node {node!r} has no usable coordinates: every node needs finite numbers "
                f"{first!r} and {second!r}, and it has {data!r:.100}."
            )
    return points


def edge_course(data: dict[str, Any], start: Floats, end: Floats) -> Floats:
    """An edge's points from `start` to `end`, along its geometry if it has one."""
    line = data.get("geometry", data.get("linestring"))
    if isinstance(line, str):
        line = shapely.from_wkt(line, on_invalid="ignore")
        if line is None:
            raise MapError(f"An edge's geometry is not a WKT line: {data!r:.200}")
    if not isinstance(line, shapely.LineString) or line.is_empty:
        return np.stack([start, end])
    points = shapely.get_coordinates(line)
    if np.abs(points[[0, -1]] - [end, start]).sum() < np.abs(points[[0, -1]] - [start, end]).sum():
        points = points[::-1]
    return np.vstack([start, points[1:-1], end])


def from_networkx(graph: "nx.Graph[Any]", name: str) -> RoadMap:
    """See `RoadMap.from_networkx`."""
    if not isinstance(graph, nx.Graph):
        raise MapError(f"Expected a networkx graph, not {type(graph).__name__}.")
    crs = None if graph.graph.get("crs") is None else str(graph.graph["crs"])
    if crs is not None and not in_metres(crs):
        raise MapError(f"This graph's x and y are not metres (crs {crs}). Use load_map(graph).")
    xy = node_points(graph)
    number = {node: index for index, node in enumerate(graph)}
    links = list(graph.to_directed(as_view=True).edges(data=True))
    edges = [(number[source], number[target]) for source, target, _ in links]
    shapes = Lines.of(
        [edge_course(data, xy[s], xy[t]) for (s, t), (*_, data) in zip(edges, links, strict=True)]
    )
    lengths = shapes.lengths()
    for index, (source, target, data) in enumerate(links):
        try:
            lengths[index] = float(data.get("length", lengths[index]))
        except (TypeError, ValueError):
            raise MapError(f"Edge {(source, target)} has length {data['length']!r}.") from None
    located = all("lon" in data and "lat" in data for _, data in graph.nodes(data=True))
    return RoadMap(
        xy,
        edges,
        lengths,
        shapes=shapes,
        lonlat=node_points(graph, "lon", "lat") if located else None,
        crs=crs,
        name=name,
        credit=str(graph.graph.get("credit", "")),
    )


def to_networkx(city: RoadMap) -> "nx.DiGraph[int]":
    """See `RoadMap.to_networkx`."""
    graph: nx.DiGraph[int] = nx.DiGraph(name=city.name, credit=city.credit)
    graph.add_nodes_from((node, {"x": x, "y": y}) for node, (x, y) in enumerate(city.xy.tolist()))
    if city.crs is not None:
        graph.graph["crs"] = city.crs
    if city.lonlat is not None:
        for node, (lon, lat) in enumerate(city.lonlat.tolist()):
            graph.nodes[node].update(lon=lon, lat=lat)
    graph.add_edges_from(
        (source, target, {"length": length})
        for (source, target), length in zip(city.edges.tolist(), city.lengths.tolist(), strict=True)
    )
    return graph
