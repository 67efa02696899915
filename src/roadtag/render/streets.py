"""Facts about a map's edges that drawing needs for every frame, computed once."""

from functools import cached_property, lru_cache

import numpy as np

from roadtag.engine.records import Array
from roadtag.maps import RoadMap
from roadtag.maps.lines import Lines


class Streets:
    """The drawing geometry of one map. Get it from `streets_of(city)`, which caches it."""

    def __init__(self, city: RoadMap) -> None:
        self._map, self._offsets = city, np.diff(city.xy[city.edges], axis=1)[:, 0].T

    @cached_property
    def canonical(self) -> Array:
        """For each edge, the first edge with the same shape: itself, or its reverse.

        Drawing only these edges draws a two-way street once.
        """
        city, shapes = self._map, self._map.shapes
        numbers = np.arange(city.num_edges)
        back = city.reverse_edges
        counts = np.diff(shapes.starts)
        later = ((back >= 0) & (back < numbers) & (counts == counts[back])).nonzero()[0]
        if len(later):
            ends = shapes.starts[back[later] + 1] - 1, shapes.starts[back[later]]
            own, mirrored = shapes.take(later), shapes.between(shapes.points, *ends)
            gaps = np.abs(own.points - mirrored.points).sum(axis=1)
            same = later[np.maximum.reduceat(gaps, own.starts[:-1]) < 1e-6]
            numbers[same] = back[same]
        return numbers

    @cached_property
    def is_canonical(self) -> Array:
        """Whether each edge is its own canonical edge, shape (edges,)."""
        return np.asarray(self.canonical == np.arange(self._map.num_edges))

    @cached_property
    def headings(self) -> Array:
        """Each edge's direction as a unit vector, shape (edges + 1, 2). Row -1 points east."""
        east, north = self._offsets
        turns = np.append(np.arctan2(north, east), 0)
        return np.column_stack([np.cos(turns), np.sin(turns)])

    @cached_property
    def progress(self) -> Array:
        """For each point of the shapes, twice its edge's number plus its fraction of the way.

        The values increase, so one binary search finds the point at any fraction of any edge.
        """
        shapes = self._map.shapes
        counts, metres = np.diff(shapes.starts), shapes.odometer()
        along = metres - np.repeat(metres[shapes.starts[:-1]], counts)
        share = along / np.repeat(np.maximum(shapes.lengths(), 1e-300), counts)
        progress: Array = np.repeat(2.0 * np.arange(len(counts)), counts) + share
        progress[shapes.starts[1:] - 1] = 2.0 * np.arange(len(counts)) + 1
        return progress

    def along(self, edges: Array, shares: Array | float) -> Array:
        """Return the points at `shares` of the way along the shapes of `edges`, shape (n, 2)."""
        points, ahead = self._map.shapes.points, self.point_ahead(edges, shares)
        passed, coming = self.progress.take(ahead - 1), self.progress.take(ahead)
        before, after = points.take(ahead - 1, axis=0), points.take(ahead, axis=0)
        part = (2.0 * edges + shares - passed) / np.maximum(coming - passed, 1e-12)
        return np.asarray(before + part[:, None] * (after - before))

    def tracks(self, edges: Array, start: Array, end: Array, origins: Array, ends: Array) -> Lines:
        """Return lines from `origins` to `ends`, both of shape (n, 2).

        Each follows the bends of one of `edges` between the shares `start` and `end` of its length.
        Where the edge is -1, the line is straight.
        """
        roads = np.maximum(edges, 0)
        first = self.point_ahead(roads, start) - 1
        last = np.where(edges < 0, first + 1, self.point_ahead(roads, end))
        lines = Lines.between(self._map.shapes.points, first, last)
        lines.points[lines.starts[:-1]], lines.points[lines.starts[1:] - 1] = origins, ends
        return lines

    def point_ahead(self, edges: Array, shares: Array | float) -> Array:
        """Return the next point of the shapes at `shares` of the way along `edges`, by number."""
        found = self.progress.searchsorted(2.0 * edges + shares)
        return np.asarray(np.maximum(found, self._map.shapes.starts.take(edges) + 1))

    @cached_property
    def diagonal(self) -> float:
        """The diagonal of the box around the nodes, in metres."""
        return float(np.hypot(*np.ptp(self._map.xy, axis=0)))

    @cached_property
    def median_length(self) -> float:
        """The median straight length of an edge, in metres. It is never 0."""
        lengths = np.hypot(*self._offsets)
        return float(np.median(lengths)) or float(lengths.max()) or 1.0


streets_of = lru_cache(maxsize=4)(Streets)
