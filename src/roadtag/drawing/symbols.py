"""Symbols that several games draw, measured in pixels."""

import math
from collections import defaultdict
from collections.abc import Collection, Mapping
from functools import partial

from roadtag.drawing.canvas import Canvas, sector
from roadtag.drawing.frame import Frame
from roadtag.drawing.layer import Layer
from roadtag.maps.lines import Lines

FLAG = Lines.of([[(-1, 0), (-1, 21), (15, 15), (1, 10), (1, 0), (-1, 0)]])
CROSS = Lines.of([[(-6, -6), (6, 6)], [(-6, 6), (6, -6)]])
_FLASH_STEPS = 4


def flashes(
    rings: Mapping[str, str], crosses: Collection[str] = (), faint: Collection[str] = ()
) -> Layer:
    """Make the layer "flashes", which marks where events happened and fades over four steps.

    Args:
        rings: The events to mark with a spreading ring, each with the text to write above it. With
            an empty text, the ring is in the team's colour.
        crosses: The events to mark with a cross in the team's colour.
        faint: The events to mark with a grey cross.

    Returns:
        A layer for a game to list among its own.
    """
    return Layer("flashes", partial(_flash, rings, crosses, faint), 80, teams="own")


def _flash(
    rings: Mapping[str, str],
    crosses: Collection[str],
    faint: Collection[str],
    canvas: Canvas,
    frame: Frame,
) -> None:
    alike = defaultdict(list)
    for each in frame.events(_FLASH_STEPS):
        alike[each.event, each.age].append(each)
    for (event, age), events in alike.items():
        there, fading = canvas.at(frame.places(events), pixels=True), 1 - age / _FLASH_STEPS
        if event in rings:
            colour = "accent" if rings[event] else None
            there.polygons(sector(13 + 6 * age, math.tau), colour=colour, opacity=fading, width=2.5)
            if rings[event]:
                there.text((0, 30 + 4 * age), rings[event], 14, bold=True, opacity=fading)
        elif event in crosses:
            there.lines(CROSS, opacity=fading, width=3.5)
        elif event in faint:
            there.lines(CROSS, colour="muted", opacity=fading, width=2.5)
