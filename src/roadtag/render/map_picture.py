"""Draw a map as a PNG."""

from pathlib import Path

import numpy as np
from matplotlib.collections import LineCollection, PolyCollection
from matplotlib.figure import Figure

from roadtag.errors import SettingsError
from roadtag.files import StrPath, atomic_write
from roadtag.maps import RoadMap
from roadtag.maps.lines import Floats, Lines

_PAPER, _BUILDING, _INK = "#faf8f4", "#e0d9cd", "#22303c"
_TWO_WAY, _ONE_WAY = "#5b7486", "#d55e00"
_INCHES = 10


def _separate(lines: Lines) -> list[Floats]:
    return np.split(lines.points, lines.starts[1:-1]) if len(lines) else []


def draw_map(city: RoadMap, path: StrPath) -> None:
    """Write a PNG of `city`'s roads, nodes and buildings to `path`. One-way roads are orange."""
    if Path(path).suffix.lower() != ".png":
        raise SettingsError(f"The picture is a PNG, so its name ends in .png; {path} does not.")
    low, high = city.shapes.points.min(axis=0), city.shapes.points.max(axis=0)
    span = max(float((high - low).max()), 1.0)
    half = np.maximum((high - low) / 2, span / 4) + 0.07 * span
    west, south = (low + high) / 2 - half
    east, north = (low + high) / 2 + half
    width, height = _INCHES * half / half.max()
    figure = Figure(figsize=(width, height), dpi=150, facecolor=_PAPER)
    axes = figure.add_axes((0, 0, 1, 1), xlim=(west, east), ylim=(south, north))
    axes.set_axis_off()

    stroke = float(np.clip(np.median(city.lengths) / span * 45, 0.25, 1.6))
    colours = np.where(city.reverse_edges >= 0, _TWO_WAY, _ONE_WAY).tolist()
    axes.add_collection(PolyCollection(_separate(city.buildings), fc=_BUILDING, lw=0))
    axes.add_collection(LineCollection(_separate(city.shapes), colors=colours, lw=stroke))
    axes.scatter(city.xy[:, 0], city.xy[:, 1], s=(2.2 * stroke) ** 2, c=_INK, lw=0, zorder=3)

    bar = 10 ** np.floor(np.log10(span / 3))
    left, bottom = west + 0.02 * span, south + 0.02 * span
    axes.plot([left, left + bar], [bottom, bottom], c=_INK, lw=2)
    axes.text(left, bottom + 0.008 * span, f"{bar:,g} m", c=_INK, size=9)
    figure.text(0.02, 0.985, city.name, c=_INK, size=15, va="top", parse_math=False)
    figure.text(0.98, 0.015, city.credit, c=_INK, size=8, ha="right", parse_math=False)
    with atomic_write(path) as file:
        figure.savefig(file, format="png")
