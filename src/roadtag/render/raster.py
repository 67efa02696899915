"""Kernels that paint anti-aliased lines and polygons straight into an RGB array.

docs/architecture.md compares them with Skia and Cairo, and says why they are our own.
"""

import math
from typing import NamedTuple

import numpy as np

from roadtag.engine.jit import Kernel, as_float32, as_index, helper, routine
from roadtag.engine.records import Array

_ZERO, _ONE = as_float32(0), as_float32(1)
"""One plain float in an inner loop would turn its arithmetic into the slower float64."""
_FAR = 1e9
"""A point that is this many pixels out, or NaN, is not drawn."""
_SHORTEST = 1.5
"""A segment of fewer pixels than this is joined to the next one, which saves time."""


class Brush(NamedTuple):
    """The picture that one mark is painted on, and the mark's colour.

    Attributes:
        image: The picture, flattened, with three bytes for each pixel.
        coverage: For each pixel, the `serial` of the last mark that drew a line there in the high
            byte, and how much of the pixel it covered in the low byte. This keeps a translucent
            line from getting darker where it overlaps itself, and needs no clearing between marks.
        winding: Working space for filling, shape (height, width + 2). It is zero between fills.
        serial: The mark's number, from 1 to 255.
        colour: Red, green and blue, from 0 to 255.
        opacity: From 0 to 1.
    """

    image: Array
    coverage: Array
    winding: Array
    serial: int
    colour: tuple[int, int, int]
    opacity: float


class Transform(NamedTuple):
    """Takes a shape's points to pixels: its origin, and its rotation times its scale."""

    x: float
    y: float
    cosine: float
    sine: float


@helper
def _to_pixels(transform: Transform, points: Array, index: int) -> tuple[float, float]:
    east, north = points[as_index(index), 0], points[as_index(index), 1]
    return (
        transform.x + transform.cosine * east - transform.sine * north,
        transform.y - transform.sine * east - transform.cosine * north,
    )


@helper
def _size(brush: Brush) -> tuple[int, int]:
    return brush.winding.shape[0], brush.winding.shape[1] - 2


@helper
def _blend(brush: Brush, pixels: Array, index: int, alpha: float) -> None:
    """Mix the brush's colour into one of `pixels`. The casts keep the vectorised sums narrow."""
    weight = np.int32(alpha * as_float32(256) + as_float32(0.5))
    for channel in range(3):
        below, colour = pixels[3 * index + channel], np.uint8(brush.colour[channel])
        pixels[3 * index + channel] = np.uint16(below * (256 - weight) + colour * weight + 128) >> 8


@helper
def _pixel_range(low: float, high: float, size: int) -> tuple[int, int]:
    """The start and the end of the range of pixels whose centres lie between two coordinates."""
    return int(max(low + 0.5, 0.0)), int(min(high + 0.5, size))


@routine
def _stroke_segment(brush: Brush, x0: float, y0: float, x1: float, y1: float, reach: float) -> None:
    """Paint a segment with round ends. Coverage falls to zero at `reach` pixels from its axis."""
    height, width = _size(brush)
    west, east, dx, dy = min(x0, x1) - reach, max(x0, x1) + reach, x1 - x0, y1 - y0
    if east < 0 or west > width:
        return
    slope = dx / dy if abs(dy) > 1e-6 else _FAR
    spread, inverse = (
        reach * math.sqrt(1 + slope * slope),
        as_float32(1 / (dx * dx + dy * dy + 1e-12)),
    )
    run, rise = as_float32(dx), as_float32(dy)
    base, opacity = as_float32(brush.serial << 8), as_float32(brush.opacity)
    top, bottom = _pixel_range(min(y0, y1) - reach, max(y0, y1) + reach, height)
    for row in range(top, bottom):
        down = row + 0.5 - y0
        middle = x0 + slope * down
        first, end = _pixel_range(max(west, middle - spread), min(east, middle + spread), width)
        # A line is only a few pixels wide. The compiler vectorises the loop below in fours, so a
        # whole number of fours is quicker than the exact range. The extra pixels do not change.
        count = min((end - first + 3) // 4 * 4, width - first)
        start = as_index(row * width + first)
        pixels, coverage = brush.image[3 * start :], brush.coverage[start:]
        left, offset = as_float32(first + 0.5 - x0), as_float32(down)
        for index in range(count):
            across = left + as_float32(np.int32(index))
            along = min(max((across * run + offset * rise) * inverse, _ZERO), _ONE)
            off_x, off_y = across - along * run, offset - along * rise
            inside = min(as_float32(reach) - np.sqrt(off_x * off_x + off_y * off_y), _ONE)
            before = max(as_float32(coverage[index]) - base, _ZERO)
            covered = max(np.floor(inside * as_float32(255)), before)
            coverage[index] = np.int32(base + covered)
            # Painted over what is there, this alpha gives the same as painting only once.
            alpha = (covered - before) * opacity / (as_float32(255.01) - before * opacity)
            _blend(brush, pixels, index, alpha)


@helper
def _stroke(brush: Brush, transform: Transform, points: Array, width: float) -> None:
    x0, y0 = _to_pixels(transform, points, 0)
    for index in range(1, len(points)):
        x1, y1 = _to_pixels(transform, points, index)
        if index + 1 < len(points) and abs(x1 - x0) + abs(y1 - y0) < _SHORTEST:
            continue
        if abs(x0) + abs(y0) + abs(x1) + abs(y1) < _FAR:
            _stroke_segment(brush, x0, y0, x1, y1, width / 2 + 0.5)
        x0, y0 = x1, y1


@routine
def _add_side(winding: Array, x0: float, y0: float, x1: float, y1: float) -> None:
    """Note how one side of a polygon changes each pixel's coverage from its left neighbour's."""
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
        # A vertical side is given a width of 1e-9, so that it needs no case of its own.
        density = sign * (lower - upper) / (east - west + 1e-9)
        for column in range(int(west), int(east) + 1):
            left, right = max(west, column), min(east, column + 1)
            rise = density * (right - left + 1e-9 * (column == int(west)))
            beyond = (left + right) / 2 - column
            winding[as_index(row), as_index(column)] += rise * (1 - beyond)
            winding[as_index(row), as_index(column + 1)] += rise * beyond


@helper
def _fill_row(brush: Brush, row: int, first: int, end: int) -> None:
    """A running sum of `winding` is the coverage. Each run of equal coverage is painted at once."""
    winding, row_start, covered = brush.winding[as_index(row)], row * _size(brush)[1], 0.0
    while first < end:
        covered += winding[as_index(first)]
        winding[as_index(first)], stop = 0, first + 1
        while stop < end and winding[as_index(stop)] == 0:
            stop += 1
        alpha = min(abs(covered), 1.0) * brush.opacity
        if alpha > 1e-3:
            pixels = brush.image[3 * as_index(row_start + first) :]
            for index in range(stop - first):
                _blend(brush, pixels, index, as_float32(alpha))
        first = stop
    winding[end] = winding[end + 1] = 0


@routine
def _fill(brush: Brush, transform: Transform, points: Array, starts: Array) -> None:
    height, width = _size(brush)
    west, east, top, bottom = _FAR, -_FAR, _FAR, -_FAR
    for index in range(len(points)):
        x, y = _to_pixels(transform, points, index)
        if not abs(x) + abs(y) < _FAR:
            return
        west, east, top, bottom = min(west, x), max(east, x), min(top, y), max(bottom, y)
    if east < 0 or west > width:
        return
    for ring in range(len(starts) - 1):
        if starts[ring] < starts[ring + 1]:
            x0, y0 = _to_pixels(transform, points, starts[ring + 1] - 1)
            for index in range(starts[ring], starts[ring + 1]):
                x1, y1 = _to_pixels(transform, points, index)
                _add_side(brush.winding, x0, y0, x1, y1)
                x0, y0 = x1, y1
    for row in range(int(max(top, 0.0)), math.ceil(min(bottom, height))):
        _fill_row(brush, row, int(max(west, 0.0)), min(int(east) + 1, width))


@Kernel
def paint_lines(
    brush: Brush,
    points: Array,
    starts: Array,
    chosen: Array,
    places: Array,
    headings: Array,
    x: float,
    y: float,
    scale: float,
    unit: float,
    width: float,
) -> bool:
    """Stroke or fill a shape once at each of several places.

    Args:
        brush: The picture and the colour.
        points: The points of the shape's lines, shape (points, 2).
        starts: Where each line begins in `points`, and lastly where the last one ends.
        chosen: The numbers of the lines to stroke. If it is empty, all are drawn.
        places: Where the shape's origin goes, in metres, shape (places, 2).
        headings: For each place, the unit vector of the shape's x axis; or empty, for east.
        x: The pixel column of the origin that `places` are measured from.
        y: Its pixel row.
        scale: Pixels per metre of `places`.
        unit: Pixels per unit of `points`.
        width: The lines' width in pixels. A width of 0 fills the shape.

    Returns:
        False if `chosen` names a line that does not exist.
    """
    for place in range(len(places)):
        cosine, sine = (headings[place, 0], headings[place, 1]) if len(headings) else (1.0, 0.0)
        east, north = places[place, 0] * scale, places[place, 1] * scale
        transform = Transform(x + east, y - north, cosine * unit, sine * unit)
        if width == 0:
            _fill(brush, transform, points, starts)
            continue
        for index in range(len(chosen) or len(starts) - 1):
            line = chosen[index] if len(chosen) else index
            if not 0 <= line < len(starts) - 1:
                return False
            if starts[line] < starts[line + 1]:
                _stroke(brush, transform, points[starts[line] : starts[line + 1]], width)
    return True


@Kernel
def paint_mask(brush: Brush, mask: Array, left: int, top: int) -> None:
    """Paint through a `mask` of bytes, such as a word's, with its corner at (`left`, `top`)."""
    height, width = _size(brush)
    for row in range(max(top, 0), min(top + mask.shape[0], height)):
        for column in range(max(left, 0), min(left + mask.shape[1], width)):
            covered = mask[as_index(row - top), as_index(column - left)]
            if covered > 0:
                _blend(
                    brush,
                    brush.image,
                    as_index(row * width + column),
                    covered * (brush.opacity / 255),
                )
