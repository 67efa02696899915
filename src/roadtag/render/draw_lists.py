"""Draw lists: the marks that layers draw at each step, as JSON.

Each distinct shape and mark is stored once, and a step lists its marks by number. An HTML page
holds the draw lists of all layers. A replay file holds those of the game's and the policies'
layers, so that it can be drawn without their code.
"""

from collections.abc import Callable, Iterable
from functools import partial
from typing import Any

import numpy as np

from roadtag.drawing import Canvas, Frame, Layer
from roadtag.drawing.canvas import MAX_TEXT, MAX_TEXT_SIZE, Mark, Placement, Shape, Text, one_line
from roadtag.drawing.layer import Redraw, Teams
from roadtag.drawing.palette import rgb
from roadtag.drawing.replay_data import ReplayData
from roadtag.engine.records import Array
from roadtag.maps.lines import Lines
from roadtag.render.line_encoding import (
    EncodedLines,
    decode_lines,
    encode_lines,
    resolution_of,
    simplified,
)
from roadtag.render.renderer import Renderer
from roadtag.settings import Finite, checked

_PIXEL_UNIT = 1 / 16
_STYLE: dict[str, Any] = {
    "order": Finite,
    "redraw": Redraw,
    "teams": Teams,
    "colour": str | None,
    "opacity": Finite,
    "weight": Finite,
}
"""The fields of a layer that are stored, and their types."""


class _Table:
    """A list without repeats, whose items are numbered in the order in which they first come."""

    def __init__(self) -> None:
        self.items: list[Any] = []
        self._numbers: dict[Any, int] = {}

    def number(self, key: Any, make: Callable[[], Any]) -> int:
        """Return the number of the item with this `key`. If it is new, `make()` gives the item."""
        if key not in self._numbers:
            self._numbers[key] = len(self.items)
            self.items.append(make())
        return self._numbers[key]


class _Encoder:
    """Collects the tables of shapes and marks for one replay."""

    def __init__(self, replay: ReplayData) -> None:
        self._replay, self._unit = replay, resolution_of(replay.map)
        self.shapes, self.marks = _Table(), _Table()

    def _numbers(self, kind: str, values: Array, limit: int, layer: Layer, sort: bool) -> int:
        def make() -> Any:
            if not 0 <= values.min() <= values.max() < limit:
                raise layer.index_error()
            return {kind: np.diff(np.sort(values) if sort else values, prepend=0).tolist()}

        return self.shapes.number((kind, sort, values.tobytes()), make)

    def _lines(self, lines: Lines, unit: float) -> int:
        def make() -> Any:
            is_buildings = lines is self._replay.map.buildings
            return encode_lines(
                simplified(lines, 2 * unit) if is_buildings else lines, unit
            ).as_json()

        return self.shapes.number((unit, lines.points.tobytes(), lines.starts.tobytes()), make)

    def _shape(self, shape: Shape, pixels: bool, layer: Layer) -> int:
        if isinstance(shape, Lines):
            return self._lines(shape, _PIXEL_UNIT if pixels else self._unit)
        if isinstance(shape, np.ndarray):
            return self._numbers("edges", shape, self._replay.map.num_edges, layer, sort=True)
        return self.shapes.number(shape, lambda: {"text": shape} if type(shape) is Text else shape)

    def add(self, marks: Iterable[Mark], layer: Layer) -> list[int]:
        """Add those of a `layer`'s `marks` that are not empty, and return their numbers."""
        numbers, limit = [], len(self._replay.homes)
        for shape, (at, agents, pin, pixels, zoom), colour, opacity, width in marks:
            if any(isinstance(each, np.ndarray) and not len(each) for each in (shape, at, agents)):
                continue
            sort = not isinstance(shape, str) or shape == "wake"  # Tethers join agents in order.
            row = (
                self._shape(shape, pixels, layer),
                None if at is None else self._lines(one_line(at), self._unit),
                None if agents is None else self._numbers("agents", agents, limit, layer, sort),
                pin,
                pixels,
                zoom,
                colour,
                round(float(opacity), 3),
                float(width),
            )
            numbers.append(self.marks.number(row, partial(list, row)))
        return numbers


def encode_layers(scene: Renderer, layers: Iterable[Layer], steps: range) -> dict[str, Any]:
    """Return the draw lists of the `layers` of a `scene`, for every view, over `steps`.

    Marks that stay from before those steps are listed under the first of them. A layer's "pages"
    has the key "viewer/team" for each of its parts, with a list of marks for each step.
    """
    replay, layers = scene.replay, list(layers)
    encoder, teams = _Encoder(replay), list(replay.members)
    pages: list[dict[str, list[list[int]]]] = [{} for _ in layers]
    for step in range(steps.stop):
        for viewer in (None, *teams):
            frames = {team: scene.frame(step, viewer, team) for team in (None, *teams)}
            for layer, own in zip(layers, pages, strict=True):
                is_past = layer.redraw == "always" and step < steps.start
                if is_past or (layer.redraw == "once" and step > 0):
                    continue
                for team in layer.parts(teams, viewer):
                    rows = own.setdefault(f"{viewer or ''}/{team or ''}", [])
                    if not rows or step > steps.start:
                        rows.append([])
                    rows[-1] += encoder.add(layer.marks(frames[team]), layer)
    described = [
        {"name": layer.name, "pages": own, "shown": [t for t in teams if layer.shows(t)]}
        | {key: getattr(layer, key) for key in _STYLE}
        for layer, own in zip(layers, pages, strict=True)
    ]
    return {"shapes": encoder.shapes.items, "marks": encoder.marks.items, "layers": described}


def decode_layers(
    draw_lists: dict[str, Any], edges: int, agents: int
) -> tuple[tuple[Layer, ...], Any]:
    """Return a replay's `layers` and `drawings`, from the `draw_lists` in its file.

    `edges` and `agents` say how many of each the game has. Damaged input raises ValueError,
    TypeError or LookupError.
    """
    shapes = [_shape_from(each, edges, agents) for each in draw_lists["shapes"]]
    marks = [_mark_from(shapes, *row) for row in draw_lists["marks"]]
    layers, drawings = [], {}
    for each in draw_lists["layers"]:
        name = str(each["name"])
        rgb(each["colour"] or "ink")  # It raises if the colour is unknown.
        style = {key: checked(key, each[key], kind) for key, kind in _STYLE.items()}
        layers.append(
            Layer(name, partial(_draw_stored, name), visible=bool(each["shown"]), **style)
        )
        drawings[name] = {
            part: [[marks[number] for number in row] for row in rows]
            for part, rows in each["pages"].items()
        }
    return tuple(layers), drawings


def _draw_stored(name: str, canvas: Canvas, frame: Frame) -> None:
    rows = frame.replay.drawings[name].get(f"{frame.viewer or ''}/{frame.team or ''}", ())
    canvas.marks += rows[frame.step] if frame.step < len(rows) else []


def _shape_from(value: Any, edges: int, agents: int) -> Shape:
    if value in ("wake", "tethers"):
        return "wake" if value == "wake" else "tethers"
    if "text" in value:
        words, x, y, size, align, bold = value["text"]
        if len(words) > MAX_TEXT or not 1 <= size <= MAX_TEXT_SIZE:
            raise ValueError("a text is too large")
        return Text(str(words), float(x), float(y), float(size), float(align), bool(bold))
    for kind, limit in (("edges", edges), ("agents", agents)):
        if kind in value:
            numbers = np.cumsum(np.array(value[kind], np.int64))
            if not 0 <= numbers.min() <= numbers.max() < limit:
                raise ValueError(f"a drawing names {kind} that are not there")
            return numbers
    return decode_lines(EncodedLines(**value))


def _mark_from(shapes: list[Any], shape: int, at: Any, agents: Any, *rest: Any) -> Mark:
    pin, pixels, zoom, colour, opacity, width = rest
    rgb(colour or "ink")
    pin, zoom = (pair and (float(pair[0]), float(pair[1])) for pair in (pin, zoom))
    at = None if at is None else shapes[at].points
    agents = None if agents is None else np.asarray(shapes[agents], np.int64).reshape(-1)
    placement = Placement(at, agents, pin, bool(pixels), zoom)
    return Mark(shapes[shape], placement, colour, float(opacity), float(width))
