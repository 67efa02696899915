"""The layers that are pinned to the picture: score, clock, scale bar and credit."""

import math
from functools import lru_cache
from itertools import pairwise

from roadtag.drawing import Canvas, Frame, Layer
from roadtag.drawing.palette import TEAM_COLOURS
from roadtag.maps.lines import Lines
from roadtag.render.streets import streets_of
from roadtag.render.unit_symbols import TEAM_SYMBOLS

_LEFT, _RIGHT, _ROW = 22, 190, 27
_LONGEST_BAR, _CORNER_RADIUS = 150, 8


@lru_cache(maxsize=16)
def panel(left: float, top: float, right: float, bottom: float) -> Lines:
    """Return the outline of a rectangle with round corners, to go behind text."""
    import shapely

    inner = shapely.box(left, bottom, right, top).buffer(-_CORNER_RADIUS)
    return Lines.of([shapely.get_coordinates(inner.buffer(_CORNER_RADIUS, quad_segs=4))])


def shortened(words: str, most: int) -> str:
    """Return `words` cut to at `most` so many characters, with an ellipsis if they were longer."""
    return words if len(words) <= most else words[: most - 1] + "…"


def _title(canvas: Canvas, frame: Frame) -> None:
    corner, rows = canvas.pinned(0, 1), len(frame.replay.team_specs)
    corner.polygons(panel(10, -10, _RIGHT + 12, -76 - _ROW * rows), colour="panel", opacity=0.92)
    corner.text((_LEFT, -29), shortened(frame.map.name, 22), 13, 0, colour="muted")


@lru_cache(maxsize=2)
def _score_symbol(number: int) -> Lines:
    shape = TEAM_SYMBOLS[number]
    return Lines(shape.points * 0.8 + (_LEFT + 7, -55 - _ROW * number), shape.starts)


def _score(canvas: Canvas, frame: Frame) -> None:
    corner, players = canvas.pinned(0, 1), frame.replay.players
    for number, score in enumerate(frame.scores.values()):
        height, colour = -55 - _ROW * number, TEAM_COLOURS[number]
        corner.polygons(_score_symbol(number), colour=colour)
        corner.text((_LEFT + 22, height), shortened(players[number], 12), 14, 0)
        corner.text((_RIGHT, height), f"{round(score, 9):z.5g}", 19, 1, True, colour=colour)


def _clock(canvas: Canvas, frame: Frame) -> None:
    replay, corner = frame.replay, canvas.pinned(0, 1)
    step, height = replay.first_step + frame.step, -56 - _ROW * len(replay.team_specs)
    corner.text((_LEFT, height), f"step {step} of {replay.max_cycles}", 12, 0, colour="muted")
    if frame.viewer:
        canvas.pinned(0.5, 1).text((0, -24), f"What {frame.viewer} has sensed", 14, bold=True)


def _scale(canvas: Canvas, frame: Frame) -> None:
    """Draw a scale bar for each range of zooms, of which the camera then shows one."""
    first = math.floor(math.log10(streets_of(frame.map).median_length)) - 2
    lengths = [each * 10.0**power for power in range(first, first + 7) for each in (1, 2, 5)]
    for metres, longer in pairwise(lengths):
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
