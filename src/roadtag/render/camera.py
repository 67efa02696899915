"""Which part of the map a picture shows."""

from collections.abc import Sequence
from typing import NamedTuple

from roadtag.maps import RoadMap

_MARGIN = 0.9
_USUAL_HEIGHT = 720


class Camera(NamedTuple):
    """The point in the middle, the pixels a metre, and the picture's size."""

    x: float
    y: float
    scale: float
    width: int
    height: int

    @staticmethod
    def fitting(city: RoadMap, width: int, height: int) -> "Camera":
        """One that shows the whole map."""
        low, high = city.shapes.points.min(axis=0), city.shapes.points.max(axis=0)
        (x, y), (across, up) = ((low + high) / 2).tolist(), (high - low).tolist()
        return Camera(x, y, _MARGIN / max(across / width, up / height, 1e-9), width, height)

    @property
    def pixel(self) -> float:
        """How many real pixels a layer's pixel is, so that large pictures look like small ones."""
        return max(0.85, min(self.width, self.height) / _USUAL_HEIGHT)

    def to_pixels(self, point: Sequence[float]) -> tuple[float, float]:
        """Where a point of the map is in the picture, from its top left."""
        return (
            self.width / 2 + (point[0] - self.x) * self.scale,
            self.height / 2 - (point[1] - self.y) * self.scale,
        )

    def to_map(self, pixel: Sequence[float]) -> tuple[float, float]:
        """The reverse."""
        return (
            self.x + (pixel[0] - self.width / 2) / self.scale,
            self.y - (pixel[1] - self.height / 2) / self.scale,
        )

    def panned(self, right: float, down: float) -> "Camera":
        """With the map dragged by so many pixels."""
        return self._replace(x=self.x - right / self.scale, y=self.y + down / self.scale)

    def zoomed(self, factor: float, pixel: Sequence[float]) -> "Camera":
        """Closer, with this pixel staying where it is."""
        (x, y), closer = self.to_map(pixel), self._replace(scale=self.scale * factor)
        left, top = closer.to_pixels((x, y))
        return closer.panned(pixel[0] - left, pixel[1] - top)
