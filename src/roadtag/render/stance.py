"""Where agents are between two steps."""

from functools import cached_property

import numpy as np

from roadtag.drawing.history import History
from roadtag.engine.records import Array
from roadtag.maps.lines import Lines
from roadtag.render.streets import streets_of

TURNING = 0.4
"""The share of a step in which an agent turns to its new heading."""
BIAS = 0.1
"""Radians. It sends every about-turn the same way round, where rounding would decide."""


class Stance:
    """At `phase`, from 0 to 1, of the way from a step to the next.

    Attributes:
        places: (agents, 2) metres.
        headings: (agents, 2) unit vectors.
    """

    def __init__(self, history: History, step: int, phase: float) -> None:
        self._map, self._streets, now = history.map, streets_of(history.map), history.moments[step]
        self.places: Array = self._map.xy.take(now["node"], axis=0)
        self.headings: Array = self._streets.headings.take(now["facing"], axis=0)
        self.phase = phase
        if phase:
            self._edges = history.moments["walked"][step + 1]
            self._glide(now["facing"])

    def _glide(self, facing: Array) -> None:
        moving = (self._edges >= 0).nonzero()[0]
        edges = self._edges[moving]
        odometer = self._streets.odometer
        points = self._map.shapes.points
        ahead = self._ahead[moving]
        share = (2 * edges + self.phase - odometer[ahead - 1]) / np.maximum(
            odometer[ahead] - odometer[ahead - 1], 1e-12
        )
        self.places[moving] = points[ahead - 1] + share[:, None] * (
            points[ahead] - points[ahead - 1]
        )
        old, new = (
            each.view(np.complex128)[:, 0]
            for each in (self.headings[moving], self._streets.headings[edges])
        )
        to_turn = (
            (np.angle(old / new * np.exp(1j * BIAS)) - BIAS)
            * max(0, 1 - self.phase / TURNING)
            * (facing[moving] >= 0)
        )
        self.headings[moving] = (new * np.exp(1j * to_turn)).view(np.float64).reshape(-1, 2)

    @cached_property
    def _ahead(self) -> Array:
        """The next point of the shape that each agent is on."""
        return np.asarray(self._streets.odometer.searchsorted(2.0 * self._edges + self.phase))

    def wakes(self, agents: Array) -> Lines:
        """The streets that these agents have come along in this step."""
        agents, shapes = agents[self._edges[agents] >= 0], self._map.shapes
        lines = Lines.between(
            shapes.points, shapes.starts[self._edges[agents]], self._ahead[agents]
        )
        lines.points[lines.starts[1:] - 1] = self.places[agents]
        return lines
