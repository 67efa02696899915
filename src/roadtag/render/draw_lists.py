"""What layers draw at each step, as JSON in which each shape and each mark stands once.

A page holds an album of all layers. A replay file holds one of the game's and its policies', so
that it can be drawn without their code.
"""

from collections.abc import Callable, Iterable
from functools import partial
from typing import Any

import numpy as np

from roadtag.drawing import Canvas, Frame, Layer
from roadtag.drawing.canvas import MAX_TEXT, MAX_TEXT_SIZE, Mark, Placing, Shape, Text
from roadtag.drawing.layer import Redraw, Teams
from roadtag.drawing.palette import rgb
from roadtag.engine.records import Array
from roadtag.errors import SettingsError
from roadtag.maps.lines import Lines
from roadtag.render.packing import Packed, pack, simplified, unit_of, unpack
from roadtag.render.replay import Replay
from roadtag.render.scene import Scene
from roadtag.settings import Finite, checked

_PIXEL_UNIT = 1 / 16
_STYLE = "order", "redraw", "teams", "colour", "opacity", "weight"


class _Shelf:
    """Numbers things in the order in which they first come."""

    def __init__(self) -> None:
        self.items: list[Any] = []
        self._numbers: dict[Any, int] = {}

    def number(self, key: Any, make: Callable[[], Any]) -> int:
        if key not in self._numbers:
            self._numbers[key] = len(self.items)
            self.items.append(make())
        return self._numbers[key]


def as_json(packed: Packed) -> dict[str, Any]:
    """Lines in an album."""
    return {"unit": packed.unit, "counts": packed.counts.tolist(), "steps": packed.steps.tolist()}


class _Binder:
    def __init__(self, replay: Replay) -> None:
        self._replay, self._unit = replay, unit_of(replay.map)
        self.shapes, self.marks = _Shelf(), _Shelf()

    def _numbers(self, kind: str, values: Array, limit: int, layer: Layer) -> int:
        def make() -> Any:
            if not 0 <= values.min() <= values.max() < limit:
                raise SettingsError(f"The layer {layer.name!r} names no such edge or agent.")
            return {kind: np.diff(np.sort(values), prepend=0).tolist()}

        return self.shapes.number((kind, values.tobytes()), make)

    def _lines(self, lines: Lines, unit: float) -> int:
        def make() -> Any:
            many = lines is self._replay.map.buildings
            return as_json(pack(simplified(lines, 2 * unit) if many else lines, unit))

        return self.shapes.number((unit, lines.points.tobytes(), lines.starts.tobytes()), make)

    def _shape(self, shape: Shape, pixels: bool, layer: Layer) -> int:
        if isinstance(shape, Lines):
            return self._lines(shape, _PIXEL_UNIT if pixels else self._unit)
        if isinstance(shape, np.ndarray):
            return self._numbers("edges", shape, self._replay.map.num_edges, layer)
        return self.shapes.number(shape, lambda: shape if shape == "wake" else {"text": shape})

    def add(self, marks: Iterable[Mark], layer: Layer) -> list[int]:
        numbers = []
        for shape, (at, riders, pin, pixels, zoom), colour, opacity, width in marks:
            if any(isinstance(each, np.ndarray) and not len(each) for each in (shape, at, riders)):
                continue
            agents = len(self._replay.homes)
            row = (
                self._shape(shape, pixels, layer),
                None if at is None else self._lines(Lines(at, np.array([0, len(at)])), self._unit),
                None if riders is None else self._numbers("agents", riders, agents, layer),
                pin,
                pixels,
                zoom,
                colour,
                round(float(opacity), 3),
                float(width),
            )
            numbers.append(self.marks.number(row, partial(list, row)))
        return numbers


def bind(scene: Scene, layers: Iterable[Layer], steps: range) -> dict[str, Any]:
    """Draw these layers for every view. What stays from before `steps` counts as their first's."""
    replay, layers = scene.replay, list(layers)
    binder, teams = _Binder(replay), list(replay.members)
    pages: list[dict[str, list[list[int]]]] = [{} for _ in layers]
    for step in range(steps.stop):
        for viewer in (None, *teams):
            frames = {team: scene.frame(step, viewer, team) for team in (None, *teams)}
            for layer, own in zip(layers, pages, strict=True):
                if (
                    step > 0
                    if layer.redraw == "once"
                    else layer.redraw == "always" and step < steps[0]
                ):
                    continue
                for team in layer.parts(teams, viewer):
                    rows = own.setdefault(f"{viewer or ''}/{team or ''}", [])
                    if not rows or step > steps.start:
                        rows.append([])
                    rows[-1] += binder.add(layer.marks(frames[team]), layer)
    described = [
        {"name": layer.name, "pages": own, "shown": [t for t in teams if layer.shows(t)]}
        | {key: getattr(layer, key) for key in _STYLE}
        for layer, own in zip(layers, pages, strict=True)
    ]
    return {"shapes": binder.shapes.items, "marks": binder.marks.items, "layers": described}


def unbind(draw_lists: dict[str, Any], edges: int, agents: int) -> tuple[tuple[Layer, ...], Any]:
    """A replay's `layers` and `drawings`. Nonsense raises ValueError, TypeError or LookupError."""
    shapes = [_shape_from(each, edges, agents) for each in draw_lists["shapes"]]
    marks = [_mark_from(shapes, *row) for row in draw_lists["marks"]]
    layers, drawings = [], {}
    for each in draw_lists["layers"]:
        name, colour = str(each["name"]), each["colour"]
        rgb(colour or "ink")
        kinds = Finite, Redraw, Teams, str | None, Finite, Finite
        style = {
            key: checked(key, each[key], kind) for key, kind in zip(_STYLE, kinds, strict=True)
        }
        layers.append(Layer(name, partial(_draw, name), visible=bool(each["shown"]), **style))
        drawings[name] = {
            part: [[marks[number] for number in row] for row in rows]
            for part, rows in each["pages"].items()
        }
    return tuple(layers), drawings


def _draw(name: str, canvas: Canvas, frame: Frame) -> None:
    replay: Any = frame.replay
    rows = replay.drawings[name].get(f"{frame.viewer or ''}/{frame.team or ''}", ())
    canvas.marks += rows[frame.step] if frame.step < len(rows) else []


def _shape_from(value: Any, edges: int, agents: int) -> Shape:
    if value == "wake":
        return "wake"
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
    return unpack(Packed(**value))


def _mark_from(shapes: list[Any], shape: int, at: Any, riders: Any, *rest: Any) -> Mark:
    pin, pixels, zoom, colour, opacity, width = rest
    rgb(colour or "ink")
    pin, zoom = (pair and (float(pair[0]), float(pair[1])) for pair in (pin, zoom))
    at = None if at is None else shapes[at].points
    riders = None if riders is None else np.asarray(shapes[riders], np.int64).reshape(-1)
    placing = Placing(at, riders, pin, bool(pixels), zoom)
    return Mark(shapes[shape], placing, colour, float(opacity), float(width))
