"""The layers that are pinned to the picture: score, clock, scale bar and credit."""

import math
from functools import lru_cache

import numpy as np

from roadtag.drawing import Canvas, Frame, Layer
from roadtag.drawing.canvas import sector
from roadtag.drawing.palette import TEAM_COLOURS
from roadtag.maps.lines import Lines
from roadtag.render.streets import streets_of

STANDING = sector(7, math.tau), Lines.of([[(9, 0), (0, 9), (-9, 0), (0, -9), (9, 0)]])
"""Each team's sign."""
_LEFT, _RIGHT, _ROW = 22, 190, 27
_LONGEST_BAR = 150


@lru_cache(maxsize=16)
def panel(left: float, top: float, right: float, bottom: float) -> Lines:
    """A rectangle with round corners."""
    turns, radius = np.linspace(0, math.tau / 4, 5), 8
    centres = [(right, top), (left, top), (left, bottom), (right, bottom)]
    ring = []
    for quarter, (x, y) in enumerate(centres):
        inward = np.sign([left + right - 2 * x, top + bottom - 2 * y]) * radius
        rim = radius * np.exp(1j * (turns + quarter * math.tau / 4))
        ring.append(np.column_stack([x + rim.real, y + rim.imag]) + inward)
    return Lines.of([np.concatenate([*ring, ring[0][:1]])])


def shortened(words: str, most: int) -> str:
    """With an ellipsis, if they are too long."""
    return words if len(words) <= most else words[: most - 1] + "…"


def _title(canvas: Canvas, frame: Frame) -> None:
    corner, rows = canvas.pinned(0, 1), len(frame.replay.team_specs)
    corner.polygons(panel(10, -10, _RIGHT + 12, -76 - _ROW * rows), colour="panel", opacity=0.92)
    corner.text((_LEFT, -29), shortened(frame.map.name, 22), 13, 0, colour="muted")


@lru_cache(maxsize=2)
def _sign(number: int) -> Lines:
    shape = STANDING[number]
    return Lines(shape.points * 0.8 + (_LEFT + 7, -55 - _ROW * number), shape.starts)


def _score(canvas: Canvas, frame: Frame) -> None:
    corner, players = canvas.pinned(0, 1), frame.replay.players
    for number, score in enumerate(frame.scores.values()):
        height, colour = -55 - _ROW * number, TEAM_COLOURS[number]
        corner.polygons(_sign(number), colour=colour)
        corner.text((_LEFT + 22, height), shortened(players[number], 12), 14, 0)
        corner.text((_RIGHT, height), f"{round(score, 9):z.5g}", 19, 1, True, colour=colour)


def _clock(canvas: Canvas, frame: Frame) -> None:
    replay, corner = frame.replay, canvas.pinned(0, 1)
    step, height = replay.first_step + frame.step, -56 - _ROW * len(replay.team_specs)
    corner.text((_LEFT, height), f"step {step} of {replay.max_cycles}", 12, 0, colour="muted")
    if frame.viewer:
        canvas.pinned(0.5, 1).text((0, -24), f"What {frame.viewer} has sensed", 14, bold=True)


def _scale(canvas: Canvas, frame: Frame) -> None:
    """A bar for each range of zooms."""
    first = math.floor(math.log10(streets_of(frame.map).usual_length)) - 2
    lengths = [each * 10.0**power for power in range(first, first + 7) for each in (1, 2, 5)]
    for metres, longer in zip(lengths, lengths[1:], strict=False):  # noqa: RUF007
        shown = canvas.zoomed(_LONGEST_BAR / longer, _LONGEST_BAR / metres)
        shown.pinned(0.016, 0.03, pixels=False).line([(0, 0), (metres, 0)], width=2.5)
        label = f"{metres / 1000:g} km" if metres >= 1000 else f"{metres:g} m"
        shown.pinned(0.016, 0.03).text((0, 13), label, 12, 0)


def _credit(canvas: Canvas, frame: Frame) -> None:
    canvas.pinned(1, 0).text((-12, 14), frame.map.credit, 11, 1)


CAPTIONS = (
    Layer("title", _title, 90, "once"),
    Layer("score", _score, 91),
    Layer("clock", _clock, 92),
    Layer("scale", _scale, 93, "once", colour="muted"),
    Layer("credit", _credit, 94, "once", colour="muted"),
)
