"""What a layer draws on. It keeps a list of marks, which each output then paints in its own way."""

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
    """One line of text. `align` says which part of it is at `x`: 0 its start, and 1 its end."""

    words: str
    x: float
    y: float
    size: float
    align: float
    bold: bool


class Placement(NamedTuple):
    """Where a shape is drawn. By default its coordinates are simply the map's.

    Attributes:
        at: Points of the map to repeat the shape at, shape (points, 2).
        agents: The numbers of agents to repeat the shape on.
        pin: A fixed point of the picture to use as the origin, in fractions of its size.
        pixels: Whether the shape is measured in pixels rather than in metres.
        zoom: The range of zooms, in pixels a metre, in which the shape is shown.
    """

    at: Array | None = None
    agents: Array | None = None
    pin: tuple[float, float] | None = None
    pixels: bool = False
    zoom: tuple[float, float] | None = None


Shape = Lines | Text | Array | Literal["wake", "tethers"]
"""What a mark draws. An array holds rows of the map's `edges`, and a word names a method."""


class Mark(NamedTuple):
    """One drawing call: a shape, its placement and its style. A width of 0 fills the shape."""

    shape: Shape
    placement: Placement
    colour: str | None
    opacity: float
    width: float


class Style(TypedDict, total=False):
    """The keyword arguments that every drawing call takes. `Canvas` describes them."""

    colour: str | None
    opacity: float
    width: float


_ON_THE_MAP = Placement()


class Canvas:
    """What a layer or a strategy draws on. Coordinates are the map's: metres east and north.

    Every drawing method takes three optional keyword arguments, its `style`:

    - `colour` is "#rrggbb", a CSS name, or a colour of the theme such as "red", "blue", "accent"
      or "ink". By default it is the layer's colour.
    - `opacity` is from 0 to 1, and is 1 by default.
    - `width` is a line's width in pixels. A closed shape is outlined if it is given a width, and
      is filled otherwise.

    A method raises `SettingsError` if it is given something that is not a point or a number.

    Args:
        city: The map, or None if whoever draws must not see it.
        find_edge: A function that returns the row of the edge between two nodes, for `path`. By
            default the edge is looked up in `city`.

    Attributes:
        map: The map. On a strategy's canvas it is `memory.map`, so None if the roads are unknown.
        marks: Everything that has been drawn so far, in order.
    """

    __slots__ = "_find_edge", "_placement", "map", "marks"

    def __init__(self, city: Any, find_edge: Callable[[int, int], int] | None = None) -> None:
        self.map, self._placement = city, _ON_THE_MAP
        self._find_edge = find_edge or partial(edge_between, city)
        self.marks: list[Mark] = []

    def _placed(self, placement: Placement) -> Self:
        twin = object.__new__(type(self))
        twin.map, twin._placement, twin.marks = self.map, placement, self.marks
        twin._find_edge = self._find_edge
        return twin

    def at(self, points: ArrayLike, pixels: bool = False) -> Self:
        """Return a canvas that repeats each shape at several points of the map.

        Args:
            points: Where each shape's origin goes, in metres, shape (points, 2) or (2,).
            pixels: Whether shapes are measured in pixels, and so keep their size at any zoom.
        """
        return self._placed(Placement(_points(points), None, None, pixels, self._placement.zoom))

    def riding(self, agents: ArrayLike, pixels: bool = False) -> Self:
        """Return a canvas that repeats each shape on some agents, and moves and turns it with them.

        Args:
            agents: The agents' numbers, such as `frame.numbers`. A shape's x axis is their heading.
            pixels: Whether shapes are measured in pixels, and so keep their size at any zoom.
        """
        return self._placed(Placement(None, _integers(agents), None, pixels, self._placement.zoom))

    def pinned(self, across: float, up: float, pixels: bool = True) -> Self:
        """Return a canvas whose origin is fixed in the picture, as for a caption.

        Args:
            across: Where the origin is, from 0 at the left edge to 1 at the right.
            up: Likewise, from 0 at the bottom to 1 at the top.
            pixels: Whether shapes are measured in pixels. Otherwise they are in metres.
        """
        return self._placed(Placement(None, None, (across, up), pixels, self._placement.zoom))

    def zoomed(self, least: float, most: float = 1e30) -> Self:
        """Return a canvas that shows only at zooms from `least` up to `most` pixels a metre."""
        return self._placed(self._placement._replace(zoom=(least, most)))

    def _add(
        self,
        shape: Shape,
        default_width: float,
        /,
        colour: str | None = None,
        opacity: float = 1.0,
        width: float | None = None,
    ) -> None:
        width = default_width if width is None else width
        self.marks.append(Mark(shape, self._placement, colour, opacity, width))

    def circle(self, centre: ArrayLike, radius: float, **style: Unpack[Style]) -> None:
        """Draw a disc of `radius` metres around one point `centre`, in a `style`."""
        if len(centre := _points(centre)) != 1:
            raise SettingsError(
                "A circle has one centre. For many: canvas.at(points).circle((0, 0), r)."
            )
        self.polygon(centre + sector(radius, math.tau).points, **style)

    def rectangle(self, corner: ArrayLike, opposite: ArrayLike, **style: Unpack[Style]) -> None:
        """Draw an upright rectangle from a `corner` to the `opposite` one, in a `style`."""
        (west, south), (east, north) = _points([corner, opposite]).tolist()
        self.polygon([(west, south), (east, south), (east, north), (west, north)], **style)

    def polygon(self, points: ArrayLike, **style: Unpack[Style]) -> None:
        """Draw a closed shape with the corners `points`, shape (corners, 2), in a `style`."""
        corners = _points(points)
        self._add(one_line(np.concatenate([corners, corners[:1]])), 0.0, **style)

    def polygons(self, rings: Lines | Sequence[ArrayLike], **style: Unpack[Style]) -> None:
        """Draw many closed shapes at once.

        Args:
            rings: Arrays of shape (corners, 2), each ending where it began. A ring that runs the
                other way round inside another is a hole.
            **style: `colour`, `opacity` and `width`, as the class describes them.
        """
        self._add(_lines(rings), 0.0, **style)

    def line(self, points: ArrayLike, **style: Unpack[Style]) -> None:
        """Draw a line through two or more `points`, shape (points, 2), in a `style`."""
        self._add(one_line(_points(points)), 2.0, **style)

    def lines(self, lines: Lines | Sequence[ArrayLike], **style: Unpack[Style]) -> None:
        """Draw many `lines`, each of shape (points, 2), in one `style`.

        This is far quicker than drawing them one by one.
        """
        self._add(_lines(lines), 2.0, **style)

    def arrow(self, start: ArrayLike, end: ArrayLike, **style: Unpack[Style]) -> None:
        """Draw an arrow from the point `start` to the point `end`, in a `style`."""
        shaft = _points([start, end])
        tail, tip = shaft.view(np.complex128).ravel()
        head = tip + (tip - tail) * _ARROW_HEAD
        self.lines([shaft, head.view(np.float64).reshape(-1, 2)], **style)

    def dots(self, points: ArrayLike, **style: Unpack[Style]) -> None:
        """Draw a dot at each of `points`, shape (points, 2). The `style`'s width is their size."""
        self.at(points, pixels=True)._add(_DOT, 5.0, **style)

    def roads(self, edges: ArrayLike, **style: Unpack[Style]) -> None:
        """Draw `edges`, which are rows of the map's edges, along their streets, in a `style`."""
        self._add(_integers(edges), 2.0, **style)

    def path(self, nodes: Sequence[int] | None, **style: Unpack[Style]) -> None:
        """Draw the streets along a path.

        Args:
            nodes: The path's nodes in order. None, which stands for no path, draws nothing.
            **style: `colour`, `opacity` and `width`, as the class describes them.

        Raises:
            MapError: No edge leads from one of the nodes to the next.
        """
        steps = pairwise(() if nodes is None else nodes)
        self.roads([self._find_edge(*ends) for ends in steps if ends[0] != ends[1]], **style)

    def wake(self, agents: ArrayLike, **style: Unpack[Style]) -> None:
        """Draw the way that each agent has come so far, between two steps.

        Args:
            agents: The agents' numbers.
            **style: `colour`, `opacity` and `width`, as the class describes them.
        """
        self.riding(agents)._add("wake", 2.0, **style)

    def tethers(self, pairs: ArrayLike, **style: Unpack[Style]) -> None:
        """Draw straight lines between agents, which follow them as they move.

        Args:
            pairs: The numbers of the two agents at the ends of each line, shape (lines, 2).
            **style: `colour`, `opacity` and `width`, as the class describes them.
        """
        if len(numbers := _integers(pairs)) % 2:
            raise SettingsError(f"Expected pairs of agents' numbers; got {pairs!r:.80}.")
        self.riding(numbers)._add("tethers", 2.0, **style)

    def text(
        self,
        place: Sequence[float] | Array,
        words: object,
        size: float = 13,
        align: float = 0.5,
        bold: bool = False,
        **style: Unpack[Style],
    ) -> None:
        """Draw one line of upright text, in DejaVu Sans.

        Args:
            place: The point (x, y) where it goes.
            words: What to write. It is turned into a string, and cut to 1,000 characters.
            size: The font size, from 1 to 200 pixels.
            align: 0 if the text starts at `place`, 0.5 if it is centred, and 1 if it ends there.
            bold: Whether to use the bold font.
            **style: `colour`, `opacity` and `width`, as the class describes them.

        Raises:
            SettingsError: `size` is out of range.
        """
        if not 1 <= size <= MAX_TEXT_SIZE:
            raise SettingsError(f"A text's size is 1 to {MAX_TEXT_SIZE} pixels (got {size!r}).")
        words = " ".join(str(words)[:MAX_TEXT].splitlines())
        self._add(Text(words, float(place[0]), float(place[1]), size, align, bold), 0.0, **style)

    def __call__(self, other: "Canvas") -> None:
        """Copy this canvas's marks to `other`. This makes a canvas a recorder's `Drawing`."""
        other.marks += self.marks

    def __getstate__(self) -> tuple[None, dict[str, Any]]:
        """Pickle only the marks, since `find_edge` may hold a strategy's whole memory."""
        return None, {"marks": self.marks}


def edge_between(city: RoadMap, source: int, target: int) -> int:
    """Return the row of `city.edges` that leads from `source` to `target`, or raise MapError."""
    if target not in (exits := city.neighbours(source)[1:]):
        raise MapError(f"No edge leads from node {source} to {target!r}.")
    return int(city.first_edge[source]) + exits.index(target)


@lru_cache(maxsize=64)
def sector(radius: float, fov: float) -> Lines:
    """Return the outline of a field of view of `fov` radians and `radius`, which looks along x."""
    turns = np.linspace(-fov / 2, fov / 2, 1 + max(1, math.ceil(_CIRCLE_SIDES * fov / math.tau)))
    rim = radius * np.column_stack([np.cos(turns), np.sin(turns)])
    return one_line(rim if fov >= math.tau else np.concatenate([[(0, 0)], rim, [(0, 0)]]))


def _points(values: object) -> Array:
    try:
        points = np.array(values, np.float64, order="C", ndmin=2)
        if points.size == 0 or points.shape[1:] == (2,):
            return points.reshape(-1, 2)
    except (TypeError, ValueError):
        pass
    raise SettingsError(f"Expected points (x, y), such as frame.map.xy[node]; got {values!r:.80}.")


def _integers(values: ArrayLike) -> Array:
    numbers = np.asarray(values)
    if numbers.dtype.kind not in "iu" and numbers.size:
        raise SettingsError(f"Expected numbers of agents or edges; got {values!r:.80}.")
    return numbers.astype(np.int64).reshape(-1)


def one_line(points: Array) -> Lines:
    """Return `points`, shape (n, 2), as `Lines` that hold a single line."""
    return Lines(points, np.array([0, len(points)]))


def paired(points: Array) -> Lines:
    """Return straight lines from the first of `points`, shape (n, 2), to the second, and so on."""
    return Lines(points, np.arange(0, len(points) + 1, 2))


def _lines(lines: Lines | Sequence[ArrayLike]) -> Lines:
    return lines if isinstance(lines, Lines) else Lines.of([_points(line) for line in lines])
