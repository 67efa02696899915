"""Interpolate the agents' positions and headings between two steps."""

import numpy as np

from roadtag.drawing.replay_data import ReplayData, points_of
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
        headings: Their headings as unit vectors, shape (agents, 2). A drone's is always east.
    """

    def __init__(self, replay: ReplayData, step: int, phase: float) -> None:
        self.map, self.phase, now = replay.map, phase, replay.agent_steps[step]
        self._streets, self._travel = streets_of(self.map), None
        self.xy: Array = self.map.xy.take(now["node"], axis=0)
        if replay.is_mixed:
            self.xy = points_of(replay.travel_steps[step])
        self.headings: Array = self._streets.headings.take(now["facing"], axis=0)
        if not phase:
            return
        if replay.is_mixed:
            self._travel = replay.travel_steps[step + 1]
            self._edges = self._travel["road"]
            self._move_units(self._travel, moving := self._edges >= 0)
        else:
            self._edges = replay.agent_steps["walked"][step + 1]
            moving = self._edges >= 0
            self.xy[moving] = self._streets.along(self._edges[moving], phase)
        self._turn(now["facing"], moving)

    def _move_units(self, travel: Array, on_road: Array) -> None:
        """A unit goes straight between its true positions, plus however far its road bends away.

        So it never jumps, even though a file holds the roads' shapes only roughly.
        """
        self._origins, self.xy = self.xy, self._between(self.xy, points_of(travel, "reached_"))
        self._shares = self._between(travel["start"], travel["end"])
        first, now, last = (
            self._streets.along(self._edges[on_road], shares[on_road])
            for shares in (travel["start"], self._shares, travel["end"])
        )
        self.xy[on_road] += now - self._between(first, last)

    def _between(self, before: Array, after: Array) -> Array:
        return np.asarray(before + self.phase * (after - before))

    def _turn(self, facing: Array, moving: Array) -> None:
        # As complex numbers, headings turn by multiplication.
        headings = self.headings.view(np.complex128)[:, 0]
        new = self._streets.headings.view(np.complex128)[self._edges[moving], 0]
        turn = np.angle(headings[moving] / new * np.exp(1j * TURN_BIAS)) - TURN_BIAS
        still_to_turn = max(0, 1 - self.phase / TURN_FRACTION) * (facing[moving] >= 0)
        headings[moving] = new * np.exp(1j * turn * still_to_turn)

    def wakes(self, agents: Array) -> Lines:
        """Return the way that each of `agents` has come so far in this step."""
        if self._travel is not None:
            shares = self._travel["start"][agents], self._shares[agents]
            ends = self._origins[agents], self.xy[agents]
            return self._streets.tracks(self._edges[agents], *shares, *ends)
        agents, shapes = agents[self._edges.take(agents) >= 0], self.map.shapes
        edges = self._edges.take(agents)
        last = self._streets.point_ahead(edges, self.phase)
        lines = Lines.between(shapes.points, shapes.starts.take(edges), last)
        lines.points[lines.starts[1:] - 1] = self.xy.take(agents, axis=0)
        return lines
