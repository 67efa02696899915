"""What a layer draws on. It keeps a list of marks, which each output then shows in its own way."""

import math
from collections.abc import Callable, Sequence
from functools import lru_cache, partial
from itertools import pairwise
from typing import Any, Literal, NamedTuple, Self, TypedDict, Unpack

import numpy as np
from numpy.typing import ArrayLike

from roadtag.engine.records import Array
from roadtag.errors import MapError, SettingsError
from roadtag.maps import RoadMap
from roadtag.maps.lines import Lines

MAX_TEXT, MAX_TEXT_SIZE = 1_000, 200
_CIRCLE_SIDES = 48
_DOT = Lines.of([[(0, 0), (0, 0)]])
_ARROW_HEAD = np.array([-0.25 + 0.12j, 0, -0.25 - 0.12j])


class Text(NamedTuple):
    """One line of words. `align` says which part of it is at x: 0 its start, 1 its end."""

    words: str
    x: float
    y: float
    size: float
    align: float
    bold: bool


class Placing(NamedTuple):
    """Where a shape's origin goes: by default on the map's, and otherwise as `Canvas` says."""

    at: Array | None = None
    riders: Array | None = None
    pin: tuple[float, float] | None = None
    pixels: bool = False
    zoom: tuple[float, float] | None = None


Shape = Lines | Text | Array | Literal["wake"]
"""An array holds numbers of the map's edges."""


class Mark(NamedTuple):
    """A shape and its look. A width of 0 fills it."""

    shape: Shape
    placing: Placing
    colour: str | None
    opacity: float
    width: float


class Look(TypedDict, total=False):
    """What every drawing call takes. By default a mark is opaque, in its layer's colour."""

    colour: str | None
    opacity: float
    width: float
    """In pixels. A closed shape with a width is outlined, and not filled."""


_ON_THE_MAP = Placing()


class Canvas:
    """Coordinates are the map's: metres east and north. Widths and text sizes are in pixels.

    Attributes:
        map: The map. On a strategy's canvas it is `memory.map`, so None where roads are unknown.
    """

    __slots__ = "_find_edge", "_placing", "map", "marks"

    def __init__(self, city: Any, find_edge: Callable[[int, int], int] | None = None) -> None:
        self.map, self._placing = city, _ON_THE_MAP
        self._find_edge = find_edge or partial(edge_between, city)
        self.marks: list[Mark] = []

    def _placed(self, placing: Placing) -> Self:
        twin = object.__new__(type(self))
        twin.map, twin._placing, twin.marks = self.map, placing, self.marks
        twin._find_edge = self._find_edge
        return twin

    def at(self, points: ArrayLike, pixels: bool = False) -> Self:
        """A canvas that repeats each shape at these points. With `pixels`, shapes are measured in
        those, and keep their size at any zoom."""
        return self._placed(Placing(_points(points), None, None, pixels, self._placing.zoom))

    def riding(self, agents: ArrayLike, pixels: bool = False) -> Self:
        """Like `at`, for agents by number. Shapes glide with them, and x is their heading."""
        return self._placed(Placing(None, _whole(agents), None, pixels, self._placing.zoom))

    def pinned(self, across: float, up: float, pixels: bool = True) -> Self:
        """A canvas whose origin is fixed in the picture: (0, 0) bottom left, (1, 1) top right."""
        return self._placed(Placing(None, None, (across, up), pixels, self._placing.zoom))

    def zoomed(self, least: float, most: float = 1e30) -> Self:
        """A canvas that shows only at these zooms, in pixels a metre."""
        return self._placed(self._placing._replace(zoom=(least, most)))

    def _add(
        self,
        shape: Shape,
        usual_width: float,
        /,
        colour: str | None = None,
        opacity: float = 1.0,
        width: float | None = None,
    ) -> None:
        width = usual_width if width is None else width
        self.marks.append(Mark(shape, self._placing, colour, opacity, width))

    def circle(self, centre: ArrayLike, radius: float, **look: Unpack[Look]) -> None:
        """A disc."""
        if len(_points(centre)) != 1:
            raise SettingsError(
                "A circle has one centre. For many: canvas.at(points).circle((0, 0), r)."
            )
        self.polygon(_points(centre) + sector(radius, math.tau).points, **look)

    def rectangle(self, corner: ArrayLike, opposite: ArrayLike, **look: Unpack[Look]) -> None:
        """An upright rectangle."""
        (west, south), (east, north) = _points([corner, opposite]).tolist()
        self.polygon([(west, south), (east, south), (east, north), (west, north)], **look)

    def polygon(self, points: ArrayLike, **look: Unpack[Look]) -> None:
        """A closed shape."""
        corners = _points(points)
        self._add(_one_line(np.concatenate([corners, corners[:1]])), 0.0, **look)

    def polygons(self, rings: Lines | Sequence[ArrayLike], **look: Unpack[Look]) -> None:
        """Many rings, each ending where it began. One that runs the other way is a hole."""
        self._add(_lines(rings), 0.0, **look)

    def line(self, points: ArrayLike, **look: Unpack[Look]) -> None:
        """A line through two points or more."""
        self._add(_one_line(_points(points)), 2.0, **look)

    def lines(self, lines: Lines | Sequence[ArrayLike], **look: Unpack[Look]) -> None:
        """Many lines, which is far quicker than one by one."""
        self._add(_lines(lines), 2.0, **look)

    def arrow(self, start: ArrayLike, end: ArrayLike, **look: Unpack[Look]) -> None:
        """A line with a head."""
        shaft = _points([start, end])
        tail, tip = shaft.view(np.complex128).ravel()
        head = tip + (tip - tail) * _ARROW_HEAD
        self.lines([shaft, head.view(np.float64).reshape(-1, 2)], **look)

    def dots(self, points: ArrayLike, **look: Unpack[Look]) -> None:
        """Dots on the map, `width` pixels across."""
        self.at(points, pixels=True)._add(_DOT, 5.0, **look)

    def roads(self, edges: ArrayLike, **look: Unpack[Look]) -> None:
        """Rows of the map's `edges`, in their true shape."""
        self._add(_whole(edges), 2.0, **look)

    def path(self, nodes: Sequence[int] | None, **look: Unpack[Look]) -> None:
        """The streets through these nodes; nothing for None, which is no path."""
        steps = pairwise(() if nodes is None else nodes)
        self.roads([self._find_edge(*ends) for ends in steps if ends[0] != ends[1]], **look)

    def wake(self, agents: ArrayLike, **look: Unpack[Look]) -> None:
        """The street that each of these agents has glided along since the step began."""
        self.riding(agents)._add("wake", 2.0, **look)

    def text(
        self,
        place: Sequence[float] | Array,
        words: object,
        size: float = 13,
        align: float = 0.5,
        bold: bool = False,
        **look: Unpack[Look],
    ) -> None:
        """Upright words. `align` is 0 if they start at `place`, and 1 if they end there."""
        if not 1 <= size <= MAX_TEXT_SIZE:
            raise SettingsError(f"A text's size is 1 to {MAX_TEXT_SIZE} pixels (got {size!r}).")
        words = " ".join(str(words)[:MAX_TEXT].splitlines())
        self._add(Text(words, float(place[0]), float(place[1]), size, align, bold), 0.0, **look)

    def __call__(self, other: "Canvas") -> None:
        """Draw all that this canvas holds on another."""
        other.marks += self.marks

    def __getstate__(self) -> tuple[None, dict[str, Any]]:
        """A recorded canvas is only shown again, so it leaves its strategy's memory behind."""
        return None, {"marks": self.marks}


def edge_between(city: RoadMap, source: int, target: int) -> int:
    """The row of `city.edges` that leads from one node to another."""
    if target not in (exits := city.neighbours(source)[1:]):
        raise MapError(f"No edge leads from node {source} to {target!r}.")
    return int(city.first_edge[source]) + exits.index(target)


@lru_cache(maxsize=64)
def sector(radius: float, fov: float) -> Lines:
    """The ring round a field of view that looks along x."""
    turns = np.linspace(-fov / 2, fov / 2, 1 + max(1, math.ceil(_CIRCLE_SIDES * fov / math.tau)))
    rim = radius * np.column_stack([np.cos(turns), np.sin(turns)])
    return _one_line(rim if fov >= math.tau else np.concatenate([[(0, 0)], rim, [(0, 0)]]))


def _points(values: object) -> Array:
    try:
        points = np.array(values, np.float64, order="C", ndmin=2)
        if points.size == 0 or points.shape[1:] == (2,):
            return points.reshape(-1, 2)
    except (TypeError, ValueError):
        pass
    raise SettingsError(f"Expected points (x, y), such as frame.map.xy[node]; got {values!r:.80}.")


def _whole(values: ArrayLike) -> Array:
    numbers = np.asarray(values)
    if numbers.dtype.kind not in "iu" and numbers.size:
        raise SettingsError(f"Expected numbers of agents or edges; got {values!r:.80}.")
    return numbers.astype(np.int64).reshape(-1)


def _one_line(points: Array) -> Lines:
    return Lines(points, np.array([0, len(points)]))


def _lines(lines: Lines | Sequence[ArrayLike]) -> Lines:
    return lines if isinstance(lines, Lines) else Lines.of([_points(line) for line in lines])
