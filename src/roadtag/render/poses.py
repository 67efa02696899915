"""Interpolate the agents' positions and headings between two steps."""

import numpy as np

from roadtag.drawing.replay_data import ReplayData
from roadtag.engine.records import Array
from roadtag.maps.lines import Lines
from roadtag.render.streets import streets_of

TURN_FRACTION = 0.4
"""The fraction of a step that an agent takes to turn to its new heading."""
TURN_BIAS = 0.1
"""In radians. It sends every U-turn the same way round, where otherwise rounding would decide."""


class AgentPoses:
    """Where all agents are at `phase`, from 0 to 1, of the way from `step` to the next.

    Attributes:
        xy: Their positions in metres, shape (agents, 2).
        headings: Their headings as unit vectors, shape (agents, 2).
    """

    def __init__(self, replay: ReplayData, step: int, phase: float) -> None:
        self.map, self.phase, now = replay.map, phase, replay.agent_steps[step]
        self.xy: Array = self.map.xy.take(now["node"], axis=0)
        self.headings: Array = streets_of(self.map).headings.take(now["facing"], axis=0)
        if phase:
            self._edges = replay.agent_steps["walked"][step + 1]
            self._interpolate(now["facing"])

    def _interpolate(self, facing: Array) -> None:
        streets, points, moving = streets_of(self.map), self.map.shapes.points, self._edges >= 0
        wanted = 2.0 * self._edges + self.phase
        self._next_points = streets.progress.searchsorted(wanted)
        ahead = self._next_points[moving]
        passed, coming = streets.progress[ahead - 1], streets.progress[ahead]
        share = (wanted[moving] - passed) / np.maximum(coming - passed, 1e-12)
        self.xy[moving] = points[ahead - 1] + share[:, None] * (points[ahead] - points[ahead - 1])
        # As complex numbers, headings turn by multiplication.
        headings = self.headings.view(np.complex128)[:, 0]
        new = streets.headings.view(np.complex128)[self._edges[moving], 0]
        turn = np.angle(headings[moving] / new * np.exp(1j * TURN_BIAS)) - TURN_BIAS
        still_to_turn = max(0, 1 - self.phase / TURN_FRACTION) * (facing[moving] >= 0)
        headings[moving] = new * np.exp(1j * turn * still_to_turn)

    def wakes(self, agents: Array) -> Lines:
        """Return the part of its edge that each of `agents` has covered so far in this step."""
        agents, shapes = agents[self._edges[agents] >= 0], self.map.shapes
        first, last = shapes.starts[self._edges[agents]], self._next_points[agents]
        lines = Lines.between(shapes.points, first, last)
        lines.points[lines.starts[1:] - 1] = self.xy[agents]
        return lines
