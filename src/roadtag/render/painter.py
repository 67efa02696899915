"""Turn marks into pixels, by handing each one to a kernel of `raster`."""

from collections.abc import Iterable
from typing import Any

import numpy as np

from roadtag.drawing.canvas import Mark, Text, paired
from roadtag.drawing.layer import Layer
from roadtag.drawing.palette import rgb
from roadtag.engine.records import Array
from roadtag.maps.lines import Lines
from roadtag.render import raster
from roadtag.render.camera import Camera
from roadtag.render.poses import AgentPoses
from roadtag.render.text import text_masks

_ALL_LINES: Array = np.empty(0, np.int64)
_ORIGIN: Array = np.zeros((1, 2))
_UNTURNED: Array = np.empty((0, 2))
_LAST_SERIAL = 255
_WIDEST_LINE = 500.0


class Painter:
    """Paints pictures of one size, and owns the kernels' working space for them."""

    def __init__(self, width: int, height: int) -> None:
        self.size, self._serial = (width, height), 0
        self._coverage = np.zeros(height * width, np.uint16)
        self._winding = np.zeros((height, width + 2), np.float32)
        # These examples fix the kernels' types, whichever marks happen to come first.
        mask = np.empty((1, 1), np.uint8)
        brush = raster.Brush(mask[0], self._coverage, self._winding, 0, (0, 0, 0), 0.0)
        arrays = _ORIGIN, _ALL_LINES, _ALL_LINES, _ORIGIN, _UNTURNED
        self._lines_kernel = raster.paint_lines.entry(brush, *arrays, *[0.0] * 5)
        self._mask_kernel = raster.paint_mask.entry(brush, mask, 0, 0)

    def blank(self, theme: str) -> Array:
        """Return a new picture in the background colour of `theme`, shape (height, width, 3)."""
        row = np.tile(np.array(rgb("paper", theme), np.uint8), (self.size[0], 1))
        return np.repeat(row[None], self.size[1], axis=0)

    def begin(self, image: Array, camera: Camera, poses: AgentPoses, theme: str) -> None:
        """Say which `image` the next marks go on, and with which `camera`, `poses` and `theme`."""
        self._image, self._camera, self._poses, self._theme = image.ravel(), camera, poses, theme
        self._pixel_ratio, self._origin = camera.pixel_ratio, camera.to_pixels((0, 0))

    def paint(self, marks: Iterable[Mark], layer: Layer, default_colour: str) -> None:
        """Paint `marks` in the style of `layer`, in `default_colour` where neither names one."""
        scale, ratio, poses = self._camera.scale, self._pixel_ratio, self._poses
        for shape, (at, agents, pin, in_pixels, zoom), colour, opacity, width in marks:
            if zoom and not zoom[0] <= scale / ratio < zoom[1]:
                continue
            opacity = min(opacity * layer.opacity, 1.0)
            if width:  # A line that is thinner than a pixel is drawn fainter instead.
                width = min(width * layer.weight * ratio, _WIDEST_LINE)
                width, opacity = max(width, 1.0), opacity * min(width, 1.0)
            if not opacity > 0:
                continue
            places, headings = _ORIGIN if at is None else at, _UNTURNED
            if agents is not None:
                if not (numbers := agents.tolist()):
                    continue
                if min(numbers) < 0 or max(numbers) >= len(poses.xy):
                    raise layer.index_error()
                places, headings = poses.xy.take(agents, 0), poses.headings.take(agents, 0)
            x, y = (pin[0] * self.size[0], (1 - pin[1]) * self.size[1]) if pin else self._origin
            unit, chosen = ratio if in_pixels else scale, _ALL_LINES
            brush = self._brush(colour or layer.colour or default_colour, opacity)
            if isinstance(shape, Text):
                self._paint_text(brush, shape, places, x, y, unit)
                continue
            if isinstance(shape, np.ndarray):
                chosen, width = shape, width or 1.0
                shape = poses.map.shapes
                if not len(chosen):
                    continue
            elif not isinstance(shape, Lines):
                if agents is None or (shape == "wake" and not poses.phase):
                    continue
                shape = poses.wakes(agents) if shape == "wake" else paired(places)
                places, headings = _ORIGIN, _UNTURNED
            if not self._paint_lines(
                brush, shape, chosen, places, headings, x, y, scale, unit, width
            ):
                raise layer.index_error()

    def _brush(self, colour: str, opacity: float) -> tuple[Any, ...]:
        """The fields of a `Brush`. Kernels accept a plain tuple, which is quicker to make."""
        if self._serial == _LAST_SERIAL:
            self._coverage[:], self._serial = 0, 0
        self._serial += 1
        ink = rgb(colour, self._theme)
        return self._image, self._coverage, self._winding, self._serial, ink, opacity

    def _paint_lines(self, brush: Any, lines: Lines, *rest: Any) -> Any:
        # The kernel checks no types, and a layer may have made these arrays in any way.
        points = np.ascontiguousarray(lines.points, np.float64)
        starts = np.ascontiguousarray(lines.starts, np.int64)
        return self._lines_kernel(brush, points, starts, *rest)

    def _paint_text(
        self, brush: Any, text: Text, places: Array, x: float, y: float, unit: float
    ) -> None:
        masks, length = text_masks(text.words, text.size * self._pixel_ratio, text.bold)
        for east, north in places.tolist():
            start = x + east * self._camera.scale + text.x * unit - text.align * length
            middle = y - north * self._camera.scale - text.y * unit
            if -length < start < self.size[0] and abs(middle) < 2 * self.size[1]:
                for mask, left, top in masks:
                    self._mask_kernel(brush, mask, round(start + left), round(middle) + top)
