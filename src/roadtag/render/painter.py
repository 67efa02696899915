"""Turn marks into pixels."""

from collections.abc import Iterable
from functools import lru_cache
from typing import Any

import numpy as np

from roadtag.drawing.canvas import Mark, Text
from roadtag.drawing.layer import Layer
from roadtag.drawing.palette import rgb
from roadtag.engine.jit import type_of
from roadtag.engine.records import Array
from roadtag.errors import SettingsError
from roadtag.maps import RoadMap
from roadtag.maps.lines import Lines
from roadtag.render import raster
from roadtag.render.camera import Camera
from roadtag.render.lanes import LANES
from roadtag.render.lettering import set_words
from roadtag.render.raster import Sheet
from roadtag.render.stance import Stance

_ALL: Array = np.empty(0, np.int64)
_ORIGIN: Array = np.zeros((1, 2))
_UNTURNED: Array = np.empty((0, 2))
_SERIALS = 255
_WIDEST = 500.0


@lru_cache(maxsize=256)
def _ink(colour: str, theme: str) -> Array:
    return np.array(rgb(colour, theme) * LANES, np.uint8)


@lru_cache(maxsize=1024)
def _styled(width: float, opacity: float, weight: float, strength: float) -> tuple[float, float]:
    """A line thinner than a pixel is drawn fainter instead."""
    if not width:
        return 0.0, min(opacity * strength, 1.0)
    width = min(width * weight, _WIDEST)
    return max(width, 1.0), min(opacity * strength, 1.0) * min(width, 1.0)


class Painter:
    """For pictures of one size."""

    def __init__(self, width: int, height: int) -> None:
        self.size, self._serial = (width, height), 0
        self._cover = np.zeros(height * width + LANES, np.uint16)
        winding = np.zeros((height, width + 2), np.float32)
        self._arrays = self._cover, winding, np.zeros(width + LANES, np.float32)
        image = np.empty((1, 1), np.uint8)
        sheet = type_of(Sheet(image[0], *self._arrays, 0, image[0], 0.0))
        points, numbers, real, whole = map(type_of, (_ORIGIN, _ALL, 0.0, 0))
        shapes, places = (points, numbers, numbers), (points, points, numbers)
        self._paint = raster.paint.compiled(sheet, *shapes, *places, *[real] * 5)
        self._press = raster.press.compiled(sheet, type_of(image), whole, whole)

    def blank(self, theme: str) -> Array:
        """A new picture, flat and with room to spare."""
        return np.tile(_ink("paper", theme), self.size[0] * self.size[1] // LANES + 2)

    def finished(self) -> Array:
        """The picture that was last aimed at, as (height, width, 3)."""
        width, height = self.size
        return self._image[: 3 * width * height].reshape(height, width, 3)

    def aim(self, image: Array, city: RoadMap, camera: Camera, stance: Stance, theme: str) -> None:
        """Say where the next marks go."""
        self._map, self._stance, self._theme = city, stance, theme
        self._image = image
        self._scale = camera.scale
        self._pixel = camera.pixel
        self._origin = camera.to_pixels((0, 0))

    def paint(self, marks: Iterable[Mark], layer: Layer, usual_colour: str) -> None:
        """Add marks in a layer's style."""
        scale, pixel, stance = self._scale, self._pixel, self._stance
        for shape, (at, riders, pin, in_pixels, zoom), colour, opacity, width in marks:
            if zoom and not zoom[0] <= scale / pixel < zoom[1]:
                continue
            places, headings, picks = _ORIGIN if at is None else at, _UNTURNED, _ALL
            x, y = (pin[0] * self.size[0], (1 - pin[1]) * self.size[1]) if pin else self._origin
            unit, chosen = pixel if in_pixels else scale, _ALL
            if riders is not None:
                if not len(riders):
                    continue
                places, headings, picks = stance.places, stance.headings, riders
            width, opacity = _styled(width, opacity, layer.weight * pixel, layer.opacity)
            if not opacity > 0:
                continue
            sheet = self._sheet(colour or layer.colour or usual_colour, opacity)
            if type(shape) is Text:
                self._write(sheet, shape, places[picks] if len(picks) else places, x, y, unit)
                continue
            if isinstance(shape, np.ndarray):
                chosen, width = shape, width or 1.0
                shape = self._map.shapes
                if not len(chosen):
                    continue
            elif not isinstance(shape, Lines):
                if not stance.phase:
                    continue
                shape, places, headings, picks = stance.wakes(picks), _ORIGIN, _UNTURNED, _ALL
            lines = shape.points, shape.starts, chosen
            if not self._paint(sheet, *lines, places, headings, picks, x, y, scale, unit, width):
                raise SettingsError(f"The layer {layer.name!r} names no such edge or agent.")

    def _sheet(self, colour: str, opacity: float) -> tuple[Any, ...]:
        """The fields of a `Sheet`; a kernel takes a plain tuple for one."""
        if self._serial == _SERIALS:
            self._cover[:], self._serial = 0, 0
        self._serial += 1
        return self._image, *self._arrays, self._serial, _ink(colour, self._theme), opacity

    def _write(
        self, sheet: Any, text: Text, places: Array, x: float, y: float, unit: float
    ) -> None:
        pieces, length = set_words(text.words, text.size * self._pixel, text.bold)
        for east, north in places.tolist():
            start = x + east * self._scale + text.x * unit - text.align * length
            middle = y - north * self._scale - text.y * unit
            if -length < start < self.size[0] and abs(middle) < 2 * self.size[1]:
                for mask, left, top in pieces:
                    self._press(sheet, mask, round(start + left), round(middle) + top)
