"""The layers that only games with units or a radio have."""

import math
from collections import defaultdict

import numpy as np

from roadtag.drawing import Canvas, Frame, Layer
from roadtag.drawing.palette import TEAM_COLOURS
from roadtag.engine.teams import UnitSpec
from roadtag.engine.units.tables import ground_reach
from roadtag.render.captions import panel
from roadtag.render.unit_symbols import symbols_of

_ROW, _COLUMN, _BOTTOM, _LETTER = 30, 42, 30, 6.7
_MOST_ROWS = 12


def _radio(canvas: Canvas, frame: Frame) -> None:
    links = frame.replay.links[frame.step, frame.numbers]
    pairs = np.column_stack([frame.numbers, links])[links >= 0]
    canvas.tethers(pairs, opacity=0.18, width=5)
    canvas.tethers(pairs, colour="ink", opacity=0.5, width=1)


def _described(kind: UnitSpec, first: int) -> str:
    """Say which agents of a team are of a kind, how fast they are and how far they see others."""
    numbers = f"{first}-{first + kind.size - 1}" if kind.size > 1 else first
    speed = f"{kind.speed:g} m a step" if kind.speed < math.inf else "an edge a step"
    if kind.obeys_limits and kind.speed == math.inf:
        speed = "at the speed limit"
    reach = max(ground_reach(kind.agent_arc, kind.altitude), 0)
    sight = f"sees {reach:.0f} m" if reach < 1e6 else "sees any distance"
    return f"{numbers}: {'drone, ' * (kind.altitude > 0)}{speed}, {sight}"


def _key(canvas: Canvas, frame: Frame) -> None:
    """Draw a row for each kind of unit. The teams share one where their kinds are alike."""
    teams, rows = frame.replay.team_specs, defaultdict(list)
    for number, team in enumerate(teams):
        first = 0
        for kind, symbol in zip(team.kinds, symbols_of(team.units, number), strict=True):
            rows[_described(kind, first)].append((number, symbol))
            first += kind.size
    shown = list(rows.items())
    if len(shown) > _MOST_ROWS:
        shown[_MOST_ROWS - 1 :] = [(f"and {len(shown) - _MOST_ROWS + 1} more kinds", [])]
    corner, top = canvas.pinned(1, 0), _BOTTOM + _ROW * len(shown) + 8
    words_at = -22 - round(_LETTER * max(len(words) for words, _ in shown))
    left = words_at - _COLUMN * len(teams)
    corner.polygons(panel(left - 8, top, -10, _BOTTOM), colour="panel", opacity=0.92)
    for row, (words, symbols) in enumerate(shown):
        height = top - 4 - _ROW * (row + 0.5)
        corner.text((words_at, height), words, 12, 0)
        for number, symbol in symbols:
            place = left + _COLUMN * (number + 0.4), height
            symbol.moved(*place).draw(corner, colour=TEAM_COLOURS[number])


RADIO = Layer("radio", _radio, 45, teams="own")
KEY = Layer("units", _key, 95, "once")
