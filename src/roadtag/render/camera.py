"""Which part of the map a picture shows."""

from collections.abc import Sequence
from functools import lru_cache
from typing import NamedTuple

from roadtag.maps import RoadMap

_MARGIN = 0.9
_REFERENCE_HEIGHT = 720


class Camera(NamedTuple):
    """Which part of the map a picture shows.

    Attributes:
        x: The point in the middle of the picture, in metres to the east.
        y: The same point, in metres to the north.
        scale: The zoom, in pixels a metre.
        width: The picture's width in pixels.
        height: Its height in pixels.
    """

    x: float
    y: float
    scale: float
    width: int
    height: int

    @staticmethod
    @lru_cache(maxsize=4)
    def fitting(city: RoadMap, width: int, height: int) -> "Camera":
        """Return a camera that shows all of `city` in `width` by `height` pixels."""
        low, high = city.shapes.points.min(axis=0), city.shapes.points.max(axis=0)
        (x, y), (across, up) = ((low + high) / 2).tolist(), (high - low).tolist()
        return Camera(x, y, _MARGIN / max(across / width, up / height, 1e-9), width, height)

    @property
    def pixel_ratio(self) -> float:
        """Real pixels for each of a layer's pixels, so that large pictures look like small ones."""
        return max(0.85, min(self.width, self.height) / _REFERENCE_HEIGHT)

    def to_pixels(self, point: Sequence[float]) -> tuple[float, float]:
        """Return the pixel, counted from the top left, that shows a `point` of the map."""
        return (
            self.width / 2 + (point[0] - self.x) * self.scale,
            self.height / 2 - (point[1] - self.y) * self.scale,
        )

    def to_map(self, pixel: Sequence[float]) -> tuple[float, float]:
        """Return the point of the map, in metres, that a `pixel` shows."""
        return (
            self.x + (pixel[0] - self.width / 2) / self.scale,
            self.y - (pixel[1] - self.height / 2) / self.scale,
        )

    def panned(self, right: float, down: float) -> "Camera":
        """Return the camera after the map is dragged `right` and `down` by so many pixels."""
        return self._replace(x=self.x - right / self.scale, y=self.y + down / self.scale)

    def zoomed(self, factor: float, pixel: Sequence[float]) -> "Camera":
        """Return the camera zoomed in by `factor`, with what is at `pixel` staying in place."""
        (x, y), closer = self.to_map(pixel), self._replace(scale=self.scale * factor)
        left, top = closer.to_pixels((x, y))
        return closer.panned(pixel[0] - left, pixel[1] - top)
