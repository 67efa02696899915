"""Figures of a map's edges that drawing needs again and again."""

from functools import cached_property, lru_cache

import numpy as np

from roadtag.engine.records import Array
from roadtag.maps import RoadMap


class Streets:
    """Get one from `streets_of`."""

    def __init__(self, city: RoadMap) -> None:
        self._map = city

    @cached_property
    def twins(self) -> Array:
        """For each edge, the first edge with its shape: itself, or the one that runs back."""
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
    def distinct(self) -> Array:
        """Whether each edge is the first with its shape."""
        first: Array = self.twins == np.arange(len(self.twins))
        return first

    @cached_property
    def headings(self) -> Array:
        """A unit vector for each edge, and east for edge -1."""
        east, north = np.diff(self._map.xy[self._map.edges], axis=1)[:, 0].T
        turns = np.append(np.arctan2(north, east), 0)
        return np.column_stack([np.cos(turns), np.sin(turns)])

    @cached_property
    def odometer(self) -> Array:
        """For each point of the shapes, its edge's number times two, plus its share of the way."""
        shapes = self._map.shapes
        counts, metres = np.diff(shapes.starts), shapes.odometer()
        along = metres - np.repeat(metres[shapes.starts[:-1]], counts)
        share = along / np.repeat(np.maximum(shapes.lengths(), 1e-300), counts)
        marks: Array = np.repeat(2.0 * np.arange(len(counts)), counts) + share
        marks[shapes.starts[1:] - 1] = 2.0 * np.arange(len(counts)) + 1
        return marks

    @cached_property
    def usual_length(self) -> float:
        """Of an edge, in a straight line."""
        lengths = np.hypot(*np.diff(self._map.xy[self._map.edges], axis=1)[:, 0].T)
        return float(np.median(lengths)) or float(lengths.max()) or 1.0


streets_of = lru_cache(maxsize=4)(Streets)
