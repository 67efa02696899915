"""The road graph that games are played on."""

import hashlib
from functools import cached_property
from typing import TYPE_CHECKING, Any, TypeVar

import numpy as np
from numpy.typing import ArrayLike, NDArray

from roadtag.errors import MapError
from roadtag.files import StrPath
from roadtag.maps import attributes, storage
from roadtag.maps.geography import LONLAT, describe_extent, project
from roadtag.maps.lines import Floats, Ints, Lines
from roadtag.maps.road_classes import ROAD_CLASSES
from roadtag.maps.routes import Routes, checked_node, strong_components
from roadtag.maps.settings import MapSettings

if TYPE_CHECKING:
    import networkx as nx
    from scipy.spatial import KDTree

MAX_NODES = 2_000_000
MAX_DEGREE = 1_000
MAX_COORDINATE = 1e9
_FAR_OFF_METRES = 50_000

_Array = TypeVar("_Array", bound=NDArray[Any])


class RoadMap:
    """A directed, strongly connected graph of roads, with coordinates in metres. It is immutable.

    `load_map` makes one. The constructor takes the attributes below, of which only `xy` and
    `edges` are needed, and raises `MapError` if they make no playable map.

    Nodes are the integers from 0. Edges are sorted by source, then counter-clockwise from east,
    which is the order of actions. Loops are dropped, and of parallel edges the shortest is kept.

    Attributes:
        xy: Each node's position in metres, shape (nodes, 2).
        edges: Each edge's source and target node, shape (edges, 2).
        lengths: Each edge's length along the road in metres, shape (edges,).
        road_classes: Each edge's kind of road as a uint8 index into `roadtag.maps.ROAD_CLASSES`,
            shape (edges,). The constructor also takes the names. The default is `unknown`.
        speed_limits: Each edge's speed limit in km/h, shape (edges,). It is above 0, and is `inf`
            on a road with no limit. The default is the usual limit for the edge's class.
        first_edge: The edges from `first_edge[n]` up to `first_edge[n + 1]` leave node n. Its shape
            is (nodes + 1,).
        shapes: Each edge's polyline from source to target, for drawing.
        buildings: Closed footprints in metres, where the source has them. A building with a
            courtyard or a passage is stored as several pieces.
        building_heights: The height in metres of each footprint in `buildings`, shape
            (footprints,). It is at least 2, and the default is 10.
        lonlat: Each node's longitude and latitude, shape (nodes, 2), or None if the map is nowhere
            on Earth.
        crs: The projection of `xy`, if it is known.
        name: What results and pictures call the map.
        credit: Whom to credit for the data.
        dropped: The share of the source's road length that the map lacks, from 0 to 1.
        built_with: The settings that `load_map` built it with, or None if they are unknown, as
            for a grid or a graph that was taken as it is.
    """

    def __init__(
        self,
        xy: ArrayLike,
        edges: ArrayLike,
        lengths: ArrayLike | None = None,
        *,
        road_classes: ArrayLike | None = None,
        speed_limits: ArrayLike | None = None,
        shapes: Lines | None = None,
        buildings: Lines | None = None,
        building_heights: ArrayLike | None = None,
        lonlat: ArrayLike | None = None,
        crs: str | None = None,
        name: str = "graph",
        credit: str = "",
        dropped: float = 0.0,
        built_with: MapSettings | None = None,
    ) -> None:
        self.name, self.credit, self.crs, self.dropped = name, credit, crs, dropped
        self.built_with = built_with
        self.xy = _frozen(_checked_points(xy, "coordinates"))
        self.lonlat = None if lonlat is None else _frozen(_checked_points(lonlat, "lon and lat"))
        if self.lonlat is not None and len(self.lonlat) != len(self.xy):
            raise MapError("lonlat should have one row a node.")
        pairs = _checked_edges(edges, len(self.xy))
        if shapes is None:
            shapes = Lines(self.xy[pairs.ravel()], np.arange(0, pairs.size + 1, 2))
        shapes = _checked_lines(shapes, "shapes")
        metres = shapes.lengths() if lengths is None else np.array(lengths, np.float64)
        if metres.shape != (len(pairs),) or len(shapes) != len(pairs):
            raise MapError("lengths and shapes should have one entry an edge.")
        classes = attributes.checked_classes(road_classes, pairs)
        limits = attributes.checked_limits(speed_limits, pairs, classes)

        order = _action_order(self.xy, pairs, checked_lengths(pairs, metres))
        if not np.array_equal(order, np.arange(len(pairs))):
            pairs, metres, shapes = pairs[order], metres[order], shapes.take(order)
        self.edges, self.lengths = _frozen(pairs), _frozen(metres)
        self.road_classes, self.speed_limits = _frozen(classes[order]), _frozen(limits[order])
        self.shapes = Lines(_frozen(shapes.points), _frozen(shapes.starts))
        self.buildings = _checked_lines(buildings or Lines.of([]), "buildings")
        heights = attributes.checked_heights(building_heights, len(self.buildings))
        self.building_heights = _frozen(heights)
        self.first_edge: Ints = _frozen(np.searchsorted(pairs[:, 0], np.arange(len(self.xy) + 1)))
        self._check_playable()

    def _check_playable(self) -> None:
        way_out = "load_map(graph) keeps the largest part that is connected both ways."
        degrees = np.diff(self.first_edge)
        if not degrees.all():
            stuck = np.flatnonzero(degrees == 0)
            raise MapError(f"No edge leaves {_listed(stuck)}, so an agent is stuck. {way_out}")
        if degrees.max() > MAX_DEGREE:
            raise MapError(
                f"Node {degrees.argmax()} has {degrees.max()} exits; the limit is {MAX_DEGREE}."
            )
        part = strong_components(self.num_nodes, self.edges)
        if part.any():
            apart = np.flatnonzero(part != np.bincount(part).argmax())
            raise MapError(
                f"The graph is not strongly connected: there is no route both to and from "
                f"{_listed(apart)}. {way_out}"
            )

    @property
    def num_nodes(self) -> int:
        """How many nodes there are."""
        return len(self.xy)

    @property
    def num_edges(self) -> int:
        """How many directed edges there are; a two-way road counts twice."""
        return len(self.edges)

    def neighbours(self, node: int) -> list[int]:
        """Return the node that each action leads to from `node`: itself first, then its exits.

        Raises:
            MapError: The map has no such node.
        """
        node = checked_node(node, self.num_nodes)
        return [node, *self.edges[self.first_edge[node] : self.first_edge[node + 1], 1].tolist()]

    @cached_property
    def reverse_edges(self) -> Ints:
        """For each edge, the index of the edge that runs the other way, or -1. Shape (edges,)."""
        sources, targets = self.edges.astype(np.int64).T
        keys, wanted = sources * self.num_nodes + targets, targets * self.num_nodes + sources
        order = np.argsort(keys)
        found = order[np.searchsorted(keys, wanted, sorter=order) % len(keys)]
        return _frozen(np.where(keys[found] == wanted, found, -1))

    @cached_property
    def routes(self) -> Routes:
        """Cached hop and metre distances, shortest paths and k-hop sets."""
        return Routes(self.num_nodes, self.edges, self.lengths)

    @cached_property
    def digest(self) -> str:
        """A SHA-256 hash of the positions and the edges, which identifies the map in results."""
        return hashlib.sha256(self.xy.tobytes() + self.edges.tobytes()).hexdigest()

    @cached_property
    def digest_with_buildings(self) -> str:
        """A hash that also covers the buildings, for games with line of sight."""
        outlines = self.buildings.points.tobytes() + self.buildings.starts.tobytes()
        return hashlib.sha256(self.digest.encode() + outlines).hexdigest()

    @cached_property
    def digest_of_everything(self) -> str:
        """A hash that also covers the lengths, shapes, road classes, speed limits and heights."""
        digest = hashlib.sha256(self.digest_with_buildings.encode())
        of_edges = self.lengths, self.road_classes, self.speed_limits
        for array in (*of_edges, self.shapes.starts, self.shapes.points, self.building_heights):
            digest.update(array.tobytes())
        return digest.hexdigest()

    def nearest_node(self, lon: float, lat: float) -> int:
        """Find the node nearest to a point on Earth.

        Args:
            lon: Its longitude, in degrees.
            lat: Its latitude, in degrees.

        Returns:
            The node.

        Raises:
            MapError: The map has no projection, or the point is over 50 km from every node.
        """
        if self.lonlat is None or self.crs is None:
            raise MapError(f"{self.name} has no projection. Use nearest_node_xy(x, y).")
        x, y = project(np.array([[lon, lat]], np.float64), LONLAT, self.crs)[0]
        if np.isfinite([x, y]).all():
            node = self.nearest_node_xy(x, y)
            if np.hypot(*(self.xy[node] - (x, y))) <= _FAR_OFF_METRES:
                return node
        raise MapError(
            f"lon={lon}, lat={lat} is far from {self.name}, which spans "
            f"{describe_extent(self.lonlat)}. Longitude comes first."
        )

    def nearest_node_xy(self, x: float, y: float) -> int:
        """Return the node nearest to the point (`x`, `y`), in the map's metres."""
        return int(self._tree.query(_checked_points([[x, y]], "coordinates")[0])[1])

    @cached_property
    def _tree(self) -> "KDTree":
        from scipy.spatial import KDTree

        return KDTree(self.xy)

    @staticmethod
    def from_networkx(graph: "nx.Graph[Any]", name: str = "graph") -> "RoadMap":
        """Take a graph as it is, so that node i of the map is the graph's i-th node.

        Args:
            graph: A strongly connected graph whose nodes have `x` and `y` in metres. Edges may
                have a `length` in metres, a `geometry`, a `road_class` named in `ROAD_CLASSES`
                and a `speed_limit` in km/h. An undirected edge runs both ways.
            name: What results and pictures call the map.

        Returns:
            The map, without the graph's loops and with the shortest of its parallel edges.

        Raises:
            MapError: The graph is not strongly connected, or its coordinates are missing, are
                not metres, or look like degrees. Set `graph.graph["units"] = "metres"` if they
                only look so.
        """
        from roadtag.maps.graphs import map_arguments

        return RoadMap(**map_arguments(graph), name=name)

    def to_networkx(self) -> "nx.DiGraph[int]":
        """Return the map as a directed networkx graph.

        Nodes have `x` and `y` in metres, and `lon` and `lat` if those are known. Edges have a
        `length` in metres, the name of their `road_class`, and a `speed_limit` in km/h.
        """
        import networkx as nx

        graph: nx.DiGraph[int] = nx.DiGraph(name=self.name, credit=self.credit)
        graph.graph.update({"units": "metres"} if self.crs is None else {"crs": self.crs})
        graph.add_nodes_from((n, {"x": x, "y": y}) for n, (x, y) in enumerate(self.xy.tolist()))
        if self.lonlat is not None:
            for node, (lon, lat) in enumerate(self.lonlat.tolist()):
                graph.nodes[node].update(lon=lon, lat=lat)
        columns = *self.edges.T, self.lengths, self.road_classes, self.speed_limits
        rows = zip(*(column.tolist() for column in columns), strict=True)
        graph.add_edges_from(
            (tail, head, {"length": metres, "road_class": ROAD_CLASSES[kind], "speed_limit": limit})
            for tail, head, metres, kind, limit in rows
        )
        return graph

    def save(self, path: StrPath) -> None:
        """Write the map to a file that `load_map` opens.

        Args:
            path: It must end in `.roadmap`.

        Raises:
            MapError: It has another ending.
        """
        storage.save_map(self.arguments(), path)

    def arguments(self) -> dict[str, Any]:
        """Return the keyword arguments with which `RoadMap` builds this map again.

        `building_heights` is None if all are the default, so that `buildings` can be replaced.
        """
        names = (
            "xy edges lengths road_classes speed_limits shapes buildings building_heights lonlat "
            "crs name credit dropped built_with"
        )
        arguments = {name: getattr(self, name) for name in names.split()}
        if (self.building_heights == attributes.USUAL_HEIGHT_METRES).all():
            arguments["building_heights"] = None
        return arguments

    def __getstate__(self) -> dict[str, Any]:
        return self.arguments()

    def __setstate__(self, arguments: dict[str, Any]) -> None:
        RoadMap.__init__(self, **arguments)

    def __deepcopy__(self, memo: object) -> "RoadMap":
        return self

    def __repr__(self) -> str:
        width, height = np.ptp(self.xy, axis=0) / 1000
        dropped = f", {self.dropped:.1%} of the road dropped" if self.dropped else ""
        return (
            f"<RoadMap {self.name!r}: {self.num_nodes:,} nodes, {self.num_edges:,} edges, "
            f"{width:.1f} x {height:.1f} km{dropped}>"
        )


def _frozen(array: _Array) -> _Array:
    array.flags.writeable = False
    return array


def _listed(nodes: Ints) -> str:
    more = f" and {len(nodes) - 5:,} more" if len(nodes) > 5 else ""
    return f"node{'s' * (len(nodes) > 1)} {', '.join(map(str, nodes[:5]))}{more}"


def _checked_points(values: ArrayLike, what: str) -> Floats:
    points = np.array(values, np.float64, order="C")
    if points.ndim != 2 or points.shape[1] != 2:
        raise MapError(f"The {what} should have shape (n, 2), not {points.shape}.")
    if not (np.abs(points) <= MAX_COORDINATE).all():
        bad = np.flatnonzero(~(np.abs(points) <= MAX_COORDINATE))[0] // 2
        raise MapError(
            f"The {what} should be finite numbers, but number {bad} is at {points[bad].tolist()}."
        )
    return points


def _checked_edges(edges: ArrayLike, num_nodes: int) -> NDArray[np.int32]:
    if not 2 <= num_nodes <= MAX_NODES:
        raise MapError(f"A map has 2 to {MAX_NODES:,} nodes, not {num_nodes:,}.")
    pairs = np.asarray(edges)
    if pairs.size == 0:
        raise MapError("The graph has no edges, so no node can be left.")
    if pairs.ndim != 2 or pairs.shape[1] != 2 or pairs.dtype.kind not in "iu":
        raise MapError("Edges should be (source, target) pairs of integers.")
    if pairs.min() < 0 or pairs.max() >= num_nodes:
        raise MapError(f"An edge names a node outside 0 to {num_nodes - 1}.")
    return pairs.astype(np.int32, order="C")


def checked_lengths(edges: Ints, metres: Floats) -> Floats:
    """Return the edges' lengths, or raise MapError if one is negative or not finite."""
    for bad in np.flatnonzero(~(np.isfinite(metres) & (metres >= 0)))[:1]:
        raise MapError(f"Edge {tuple(edges[bad].tolist())} has length {metres[bad]}.")
    return metres


def _checked_lines(lines: Lines, what: str) -> Lines:
    points, starts = _checked_points(lines.points, what), np.array(lines.starts, np.int64)
    if starts[:1].tolist() != [0] or starts[-1] != len(points) or (np.diff(starts) < 2).any():
        raise MapError(f"Each of the {what} should have two points or more.")
    return Lines(_frozen(points), _frozen(starts))


def _action_order(xy: Floats, edges: Ints, lengths: Floats) -> Ints:
    """Return the indices of the edges to keep, in the order of actions."""
    sources, targets = edges.T
    dx, dy = (xy[targets] - xy[sources]).T
    # Adding 0.0 turns -0.0 into 0.0, or an exit due west could have the angle -pi and not pi.
    angles = np.arctan2(dy + 0.0, dx + 0.0)
    order = np.lexsort((lengths, targets, np.hypot(dx, dy), angles, angles < 0, sources))
    repeated = np.concatenate([[False], ~np.diff(edges[order], axis=0).any(axis=1)])
    kept: Ints = order[~repeated & (sources != targets)[order]]
    return kept
