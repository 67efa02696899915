"""Smooth-edged strokes and fills, straight into an RGB array.

Matplotlib's Agg takes longer over 500 streets than a whole frame may take,
and pygame has no smooth or translucent wide lines.
"""

import math
from typing import NamedTuple

from roadtag.engine.jit import Kernel, as_float32, as_index, helper, routine
from roadtag.engine.records import Array
from roadtag.render import lanes
from roadtag.render.lanes import LANES

_FAR = 1e9
"""Pixels. A point further out, or NaN, is left out."""
_SHORTEST = 1.5
"""Pixels. Shorter pieces of a line are joined to the next."""


class Sheet(NamedTuple):
    """Where one mark goes, and in what ink."""

    image: Array
    """Flat: three bytes a pixel. It and `cover` have LANES spare pixels at the end."""
    cover: Array
    """For each pixel, the serial of the last stroke on it and, in the low byte, how much that
    covers. So a translucent line is no darker where it overlaps itself."""
    winding: Array
    """Zeros, but while a shape is being filled. It has two spare columns."""
    shares: Array
    """Room for one row, and LANES more."""
    serial: int
    ink: Array
    """LANES pixels in the mark's colour."""
    opacity: float


class Stamp(NamedTuple):
    """Takes a shape's points to pixels."""

    x: float
    y: float
    cosine: float
    sine: float


@helper
def _on_sheet(stamp: Stamp, points: Array, index: int) -> tuple[float, float]:
    east, north = points[as_index(index), 0], points[as_index(index), 1]
    return (
        stamp.x + stamp.cosine * east - stamp.sine * north,
        stamp.y - stamp.sine * east - stamp.cosine * north,
    )


@helper
def _size(sheet: Sheet) -> tuple[int, int]:
    return sheet.winding.shape[0], sheet.winding.shape[1] - 2


@helper
def _ink_row(sheet: Sheet, row: int, first: int, end: int) -> None:
    """By `sheet.shares`."""
    start = row * _size(sheet)[1]
    for lane in range(LANES):
        sheet.shares[as_index(end + lane)] = 0
    for column in range(first, end, LANES):
        lanes.blend(sheet.image, sheet.ink, start + column, sheet.shares, column, sheet.opacity)


@helper
def _within(low: float, high: float, size: int) -> tuple[int, int]:
    """The range of the pixels whose centres lie between two places."""
    return int(max(low + 0.5, 0.0)), int(min(high + 0.5, size))


@routine
def _stroke(sheet: Sheet, x0: float, y0: float, x1: float, y1: float, radius: float) -> None:
    """A piece of line with round ends."""
    height, width = _size(sheet)
    reach, dx, dy = radius + 0.5, x1 - x0, y1 - y0
    if max(x0, x1) < -reach or min(x0, x1) > width + reach:
        return
    slope = dx / dy if abs(dy) > 1e-6 else _FAR
    spread = reach * math.sqrt(1 + slope * slope)
    west, east = min(x0, x1) - reach, max(x0, x1) + reach
    line = (
        as_float32(dx),
        as_float32(dy),
        as_float32(1 / (dx * dx + dy * dy + 1e-12)),
        as_float32(reach),
    )
    ink = as_float32(sheet.serial << 8), as_float32(sheet.opacity)
    top, bottom = _within(min(y0, y1) - reach, max(y0, y1) + reach, height)
    for row in range(top, bottom):
        down = row + 0.5 - y0
        middle = x0 + slope * down
        first, end = _within(max(west, middle - spread), min(east, middle + spread), width)
        for column in range(first, end, LANES):
            offset = as_float32(column + 0.5 - x0), as_float32(down)
            figures = offset + line + (as_float32(width - column),) + ink
            lanes.stroke(sheet.image, sheet.ink, row * width + column, sheet.cover, figures)


@helper
def _trace(sheet: Sheet, stamp: Stamp, points: Array, first: int, end: int, radius: float) -> None:
    x0, y0 = _on_sheet(stamp, points, first)
    for index in range(first + 1, end):
        x1, y1 = _on_sheet(stamp, points, index)
        if index + 1 < end and abs(x1 - x0) + abs(y1 - y0) < _SHORTEST:
            continue
        if abs(x0) + abs(y0) + abs(x1) + abs(y1) < _FAR:
            _stroke(sheet, x0, y0, x1, y1, radius)
        x0, y0 = x1, y1


@routine
def _wind(winding: Array, x0: float, y0: float, x1: float, y1: float) -> None:
    """Note how a side changes the covered share of each pixel from that of its left neighbour."""
    height, width = winding.shape[0], winding.shape[1] - 2
    sign = 1.0 if y1 > y0 else -1.0
    top, bottom = max(min(y0, y1), 0.0), min(max(y0, y1), height)
    if top >= bottom:
        return
    slope = (x1 - x0) / (y1 - y0)
    for row in range(int(top), math.ceil(bottom)):
        upper, lower = max(top, row), min(bottom, row + 1)
        one, other = x0 + slope * (upper - y0), x0 + slope * (lower - y0)
        west, east = min(max(min(one, other), 0.0), width), min(max(one, other, 0.0), width)
        density = sign * (lower - upper) / (east - west + 1e-9)
        for column in range(int(west), int(east) + 1):
            left, right = max(west, column), min(east, column + 1)
            rise = density * (right - left + 1e-9 * (column == int(west)))
            beyond = (left + right) / 2 - column
            winding[as_index(row), as_index(column)] += rise * (1 - beyond)
            winding[as_index(row), as_index(column + 1)] += rise * beyond


@routine
def _fill(sheet: Sheet, stamp: Stamp, points: Array, starts: Array) -> None:
    height, width = _size(sheet)
    west, east, top, bottom = _FAR, -_FAR, _FAR, -_FAR
    for index in range(len(points)):
        x, y = _on_sheet(stamp, points, index)
        if not abs(x) + abs(y) < _FAR:
            return
        west, east, top, bottom = min(west, x), max(east, x), min(top, y), max(bottom, y)
    if east < 0 or west > width:
        return
    for ring in range(len(starts) - 1):
        if starts[ring] < starts[ring + 1]:
            x0, y0 = _on_sheet(stamp, points, starts[ring + 1] - 1)
            for index in range(starts[ring], starts[ring + 1]):
                x1, y1 = _on_sheet(stamp, points, index)
                _wind(sheet.winding, x0, y0, x1, y1)
                x0, y0 = x1, y1
    first, end = int(max(west, 0.0)), min(int(east) + 1, width)
    for row in range(int(max(top, 0.0)), math.ceil(min(bottom, height))):
        inside, winding = as_float32(0), sheet.winding[as_index(row)]
        for column in range(first, end):
            inside += winding[as_index(column)]
            sheet.shares[as_index(column)], winding[as_index(column)] = inside, 0
        winding[end] = winding[end + 1] = 0
        _ink_row(sheet, row, first, end)


@Kernel
def paint(
    sheet: Sheet,
    points: Array,
    starts: Array,
    chosen: Array,
    places: Array,
    headings: Array,
    picks: Array,
    x: float,
    y: float,
    scale: float,
    unit: float,
    width: float,
) -> bool:
    """Put the `chosen` lines at the places in `picks`; an empty list means all. The map's origin
    is at pixel (x, y); `scale` applies to places, and `unit` to shapes. A width of 0 fills.
    Returns whether every number was in range."""
    for turn in range(len(picks) or len(places)):
        pick = picks[turn] if len(picks) else turn
        if not 0 <= pick < len(places):
            return False
        cosine, sine = (headings[pick, 0], headings[pick, 1]) if len(headings) else (1.0, 0.0)
        east, north = places[pick, 0] * scale, places[pick, 1] * scale
        stamp = Stamp(x + east, y - north, cosine * unit, sine * unit)
        if width == 0:
            _fill(sheet, stamp, points, starts)
            continue
        for index in range(len(chosen) or len(starts) - 1):
            line = chosen[index] if len(chosen) else index
            if not 0 <= line < len(starts) - 1:
                return False
            if starts[line] < starts[line + 1]:
                _trace(sheet, stamp, points, starts[line], starts[line + 1], width / 2)
    return True


@Kernel
def press(sheet: Sheet, mask: Array, left: int, top: int) -> None:
    """Put ink through a mask of bytes, such as a word's."""
    height, width = _size(sheet)
    first, end = max(left, 0), min(left + mask.shape[1], width)
    for row in range(max(top, 0), min(top + mask.shape[0], height) if first < end else 0):
        for column in range(first, end):
            share = mask[as_index(row - top), as_index(column - left)]
            sheet.shares[as_index(column)] = as_float32(share) * as_float32(1 / 255)
        _ink_row(sheet, row, first, end)
