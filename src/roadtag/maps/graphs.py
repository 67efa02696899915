"""Read the nodes and edges of a networkx graph as arrays."""

import math
from typing import Any

import networkx as nx
import numpy as np
import shapely

from roadtag.errors import MapError
from roadtag.maps.attributes import limit_error
from roadtag.maps.geography import LONLAT, in_metres, metric_crs, project
from roadtag.maps.lines import Floats, Lines
from roadtag.maps.road_classes import USUAL_LIMITS, class_number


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


def edge_shape(data: dict[str, Any], start: Floats, end: Floats) -> Floats:
    """Return an edge's polyline from `start` to `end`, along its geometry if it has one."""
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


def class_and_limit(source: object, target: object, data: dict[str, Any]) -> tuple[int, float]:
    """Read an edge's `road_class` as an index into `ROAD_CLASSES`, and its `speed_limit`."""
    name = str(data.get("road_class", "unknown"))
    number = class_number(name)
    try:
        limit = float(data.get("speed_limit", USUAL_LIMITS[name]))
    except (TypeError, ValueError):
        limit = math.nan
    if not limit > 0:
        raise limit_error((source, target), data["speed_limit"])
    return number, limit


def graph_crs(graph: "nx.Graph[Any]", xy: Floats) -> str | None:
    """Return the graph's coordinate system, or None for plain metres. It must agree with `xy`."""
    if (crs := graph.graph.get("crs")) is not None:
        if not (np.abs(project(xy, str(crs), LONLAT)) <= (360, 90)).all():
            raise MapError(
                f"This graph's x and y are not on Earth in its crs, {crs}. "
                "Correct graph.graph['crs'], or check that x is the longitude."
            )
        return str(crs)
    if graph.graph.get("units") not in ("metres", "meters") and _look_like_degrees(graph, xy):
        raise MapError(
            "This graph has no crs, and its x and y look like degrees. If they are longitude and "
            f"latitude, set graph.graph['crs'] = {LONLAT!r} and use load_map(graph). If they are "
            "metres, set graph.graph['units'] = 'metres'. For a GraphML file, set either one "
            "before networkx.write_graphml."
        )
    return None


def _look_like_degrees(graph: "nx.Graph[Any]", xy: Floats) -> bool:
    """Streets in degrees are short, and lie far from (0, 0), which is at sea. An abstract graph
    has edges of about a unit, or fills a square of about a unit round the origin."""
    if not graph.number_of_edges() or (np.abs(xy) > (360, 90)).any():
        return False
    at = dict(zip(graph, xy.tolist(), strict=True))
    usual_edge = np.median([math.dist(at[source], at[target]) for source, target in graph.edges()])
    low, high = xy.min(axis=0), xy.max(axis=0)
    from_origin = np.abs(np.clip(0, low, high)).max()
    return bool(0 < usual_edge < 0.5 and (from_origin > 4 or (high - low).max() < 0.05))


def map_arguments(graph: "nx.Graph[Any]", *, reproject: bool = False) -> dict[str, Any]:
    """Return the arguments of `RoadMap` that hold a graph's own nodes and edges.

    Coordinates that are not metres are refused, unless `reproject` allows converting them.
    """
    if not isinstance(graph, nx.Graph):
        raise MapError(f"Expected a networkx graph, not {type(graph).__name__}.")
    xy, lonlat = node_points(graph), None
    crs = graph_crs(graph, xy)
    if crs is not None and not reproject and not in_metres(crs):
        raise MapError(f"This graph's x and y are not metres (crs {crs}). Use load_map(graph).")
    if all("lon" in data and "lat" in data for _, data in graph.nodes(data=True)):
        lonlat = node_points(graph, "lon", "lat")
    number = {node: index for index, node in enumerate(graph)}
    links = list(graph.to_directed(as_view=True).edges(data=True))
    edges = np.array([(number[s], number[t]) for s, t, _ in links], np.int64).reshape(-1, 2)
    shapes = Lines.of([edge_shape(data, xy[number[s]], xy[number[t]]) for s, t, data in links])
    if crs is not None and reproject:
        lonlat = project(xy, crs, LONLAT) if lonlat is None else lonlat
        source_crs, crs = crs, metric_crs(xy, crs)
        xy = project(xy, source_crs, crs)
        shapes = Lines(project(shapes.points, source_crs, crs), shapes.starts)
    lengths = shapes.lengths()
    for index, (source, target, data) in enumerate(links):
        try:
            lengths[index] = float(data.get("length", lengths[index]))
        except (TypeError, ValueError):
            raise MapError(f"Edge {(source, target)} has length {data['length']!r}.") from None
    arrays = {"xy": xy, "edges": edges, "lengths": lengths, "shapes": shapes, "lonlat": lonlat}
    classes, limits = np.array([class_and_limit(*link) for link in links]).reshape(-1, 2).T
    arrays |= {"road_classes": classes.astype(np.uint8), "speed_limits": limits}
    return arrays | {"crs": crs, "credit": str(graph.graph.get("credit", ""))}
