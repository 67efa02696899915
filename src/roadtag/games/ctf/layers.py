"""How capture the flag is drawn."""

import numpy as np

from roadtag.kit import FLAG, Canvas, Frame, Layer, flashes, nearest_regions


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


LAYERS = (
    Layer("territories", _territories, 15, "once", "each"),
    Layer("flags", _flags, 60, "once", "each"),
    flashes({"captures": "+1", "defences": ""}, ["times_tagged"], ["standoffs"]),
)
