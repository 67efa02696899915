"""How capture the flag is drawn."""

import math
from collections import defaultdict

import numpy as np

from roadtag.drawing import Canvas, Frame, Layer
from roadtag.drawing.canvas import sector
from roadtag.drawing.regions import nearest_regions
from roadtag.maps.lines import Lines

FLAG = Lines.of([[(-1, 0), (-1, 21), (15, 15), (1, 10), (1, 0), (-1, 0)]])
_CROSS = Lines.of([[(-6, -6), (6, 6)], [(-6, 6), (6, -6)]])
_FLASH_STEPS = 4


def _territories(canvas: Canvas, frame: Frame) -> None:
    replay, radius = frame.replay, float(frame.replay.about["settings"]["territory_radius"])
    own = np.zeros(len(replay.homes), np.bool_)
    own[replay.members[frame.team or ""]] = True
    ground = nearest_regions(frame.map, frame.map.xy[replay.homes], own, radius)
    canvas.polygons(ground, opacity=0.1)
    canvas.polygons(ground, opacity=0.35, width=1)


def _flags(canvas: Canvas, frame: Frame) -> None:
    places = frame.map.xy[frame.replay.homes[frame.replay.members[frame.team or ""]]]
    canvas.dots(places, width=6)
    canvas.at(places, pixels=True).polygons(FLAG)


def _flashes(canvas: Canvas, frame: Frame) -> None:
    """A ring spreads from a capture, and a cross marks a tag."""
    nodes = defaultdict(list)
    for event, _, node, age in frame.events(_FLASH_STEPS):
        nodes[event, age].append(node)
    for (event, age), where in nodes.items():
        there, fading = canvas.at(frame.map.xy[where], pixels=True), 1 - age / _FLASH_STEPS
        ring = sector(13 + 6 * age, math.tau)
        if event == "captures":
            there.polygons(ring, colour="accent", opacity=fading, width=2.5)
            there.text((0, 30 + 4 * age), "+1", 14, bold=True, opacity=fading)
        elif event == "times_tagged":
            there.lines(_CROSS, opacity=fading, width=3.5)
        elif event == "defences":
            there.polygons(ring, opacity=fading, width=2.5)
        elif event == "standoffs":
            there.lines(_CROSS, colour="muted", opacity=fading, width=2.5)


LAYERS = (
    Layer("territories", _territories, 15, "once", "each"),
    Layer("flags", _flags, 60, "once", "each"),
    Layer("flashes", _flashes, 80, teams="own"),
)
