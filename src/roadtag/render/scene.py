"""A stack of layers over a game, and the pictures that it gives."""

import math
from collections.abc import Callable, Iterator, Sequence
from dataclasses import replace
from pathlib import Path
from typing import TYPE_CHECKING, Annotated, Any, Self, TypeVar

from pydantic import Field

from roadtag.drawing import Canvas, Frame, Layer
from roadtag.drawing.canvas import Mark
from roadtag.drawing.layer import Redraw, Teams
from roadtag.drawing.palette import TEAM_COLOURS, THEMES
from roadtag.drawing.perception import Perception
from roadtag.engine.records import Array
from roadtag.errors import SettingsError, unknown
from roadtag.files import StrPath
from roadtag.render.camera import Camera
from roadtag.render.layers import LAYERS
from roadtag.render.replay import Replay
from roadtag.render.stance import Stance
from roadtag.settings import Finite, Whole, checked

if TYPE_CHECKING:
    from roadtag.render.painter import Painter

DEFAULT_SIZE, DEFAULT_SPEED = (1280, 720), 6.0
Side = Annotated[Whole, Field(ge=64, le=4096)]
Speed = Annotated[Finite, Field(ge=0.1, le=10_000)]
_Draw = TypeVar("_Draw", bound=Callable[[Canvas, Frame], object])
_OVERLAY = Layer("overlay", print)


class Scene:
    """ScriptedPolicy layers over one game: `scene["roads"]` is a `Layer`.

    Args:
        replay: The game; or a function that gives it, for one that is still going on.
        size: Of pictures, in pixels.
        viewer: A team, to show only what it has sensed.
        theme: "dark" or "light".
        hide: Layers to switch off, such as "trails", or "trails:blue" for one team.
        show: Likewise, to switch on.
    """

    def __init__(
        self,
        replay: Replay | Callable[[], Replay],
        *,
        size: tuple[int, int] = DEFAULT_SIZE,
        viewer: str | None = None,
        theme: str = "dark",
        hide: Sequence[str] = (),
        show: Sequence[str] = (),
    ) -> None:
        if not isinstance(replay, Replay) and not callable(replay):
            raise SettingsError(f"A scene needs a Replay, not {replay!r:.80}. See Replay.load.")
        self._source = replay
        self._layers = {layer.name: replace(layer) for layer in LAYERS}
        self._waiting: list[tuple[str, str, bool]] = []
        self._perception: Perception | None = None
        self._painter: Painter | None = None
        self._lineage: int | None = None
        self._camera: Camera | None = None
        self.size = checked("size", size, tuple[Side, Side])
        self.viewer, self.theme = viewer, theme
        self._check(self.replay)
        self.hide(*[hide] if isinstance(hide, str) else hide)
        self.show(*[show] if isinstance(show, str) else show)

    def following(self, source: Callable[[], Replay]) -> Self:
        """A scene with the same layers and settings, for another game."""
        twin = object.__new__(type(self))
        twin.__dict__.update(self.__getstate__(), _source=source)
        twin._layers = {name: replace(layer) for name, layer in self._layers.items()}
        return twin

    def __getstate__(self) -> dict[str, Any]:
        kept = "_source _layers _waiting _camera size viewer theme".split()
        blank = dict.fromkeys(("_perception", "_painter", "_lineage"))
        return {name: getattr(self, name) for name in kept} | blank

    @property
    def replay(self) -> Replay:
        """The game as it now stands."""
        replay = self._source if isinstance(self._source, Replay) else self._source()
        for layer in replay.layers:
            if layer.name not in self._layers:
                self._layers[layer.name] = replace(layer)
                for _, text, on in (each for each in self._waiting if each[0] == layer.name):
                    self.switch(text, on)
        if replay.lineage != self._lineage:
            self._lineage = replay.lineage
            self._backdrop_key: object = None
            self._painted = self._grown_at = 0
            self._lasting: dict[tuple[Any, ...], list[list[Mark]]] = {}
            if not self._perception or self._perception.map is not replay.map:
                self._camera = None if self._perception else self._camera
                self._perception = Perception(replay.map, replay.team_specs)
                self._fitting: Camera | None = None
        return replay

    def _check(self, replay: Replay) -> None:
        if self.viewer is not None and self.viewer not in replay.members:
            raise SettingsError(unknown("viewer", self.viewer, replay.members))
        if self.theme not in THEMES:
            raise SettingsError(unknown("theme", self.theme, THEMES))

    def __getitem__(self, name: str) -> Layer:
        if name not in (layers := {layer.name: layer for layer in self}):
            raise SettingsError(unknown("layer", name, layers))
        return layers[name]

    def __iter__(self) -> Iterator[Layer]:
        """From the bottom up."""
        self.replay  # noqa: B018  (It brings in the layers of the game and its policies.)
        return iter(self._stack())

    def _stack(self) -> list[Layer]:
        return sorted(self._layers.values(), key=lambda layer: layer.order)

    def add(self, draw: _Draw, name: str | None = None, **style: Any) -> _Draw:
        """Add `draw(canvas, frame)` as a layer, or replace the one of that name. It also works as
        a decorator. `style` takes the fields of `Layer`."""
        if not callable(draw):
            raise SettingsError(f"A layer is a function draw(canvas, frame), not {draw!r:.80}.")
        fields = [field for field in Layer.__slots__ if field not in ("name", "draw")]
        for key in style.keys() - fields:
            raise SettingsError(unknown("setting of a layer", key, fields))
        layer = Layer(name or getattr(draw, "__name__", "layer"), draw, **style)
        checked("redraw", layer.redraw, Redraw), checked("teams", layer.teams, Teams)
        layer.order = checked("order", layer.order, Finite)
        self._layers[layer.name] = layer
        return draw

    def show(self, *names: str) -> None:
        """Switch layers on. "trails:blue" means one team's part."""
        for name in names:
            self.switch(name, True)

    def hide(self, *names: str) -> None:
        """Switch layers off. "trails:blue" means one team's part."""
        for name in names:
            self.switch(name, False)

    def switch(self, text: str, on: bool, patient: bool = False) -> None:
        """`show` or `hide`. If `patient`, an unknown name waits for a policy to draw that layer."""
        teams = self.replay.members
        name, _, team = (text, "", "") if text in self._layers else text.partition(":")
        if patient and name not in self._layers:
            self._waiting.append((name, text, on))
            return
        layer = self[name]
        if not team:
            layer.visible = on
        elif layer.teams == "together":
            raise SettingsError(f"The layer {name} is not drawn team by team.")
        elif team not in teams:
            raise SettingsError(unknown("team", team, teams))
        else:
            layer.visible = tuple(t for t in teams if (on if t == team else layer.shows(t)))

    @property
    def camera(self) -> Camera:
        """The part of the map that is shown. Assign None to show it all."""
        return self._camera_for(self.replay)

    @camera.setter
    def camera(self, camera: Camera | None) -> None:
        self._camera = camera

    def _camera_for(self, replay: Replay) -> Camera:
        width, height = self.size
        if self._camera:
            return self._camera._replace(width=width, height=height)
        if not self._fitting or self._fitting[3:] != (width, height):
            self._fitting = Camera.fitting(replay.map, width, height)
        return self._fitting

    def look_at(self, x: float, y: float, metres_across: float) -> None:
        """Centre the picture on a point of the map."""
        x, y = checked("x", x, Finite), checked("y", y, Finite)
        across = checked("metres_across", metres_across, Annotated[Finite, Field(gt=0)])
        self._camera = Camera(x, y, self.size[0] / across, *self.size)

    def frame(self, step: int, viewer: str | None, team: str | None) -> Frame:
        """What a layer is given."""
        replay = self.replay
        assert self._perception
        return Frame(replay, self._perception, step, viewer, team)

    def _marks_so_far(self, layer: Layer, team: str | None, step: int) -> list[list[Mark]]:
        """Of a layer whose marks stay: a list for each step that has drawn."""
        drawn = self._lasting.setdefault((layer.draw, self.viewer, team), [])
        last = step if layer.redraw == "adding" else 0
        for each in range(len(drawn), last + 1):
            drawn.append(layer.marks(self.frame(each, self.viewer, team)))
        return drawn

    def picture(self, step: float | None = None, overlay: Sequence[Mark] = ()) -> Array:
        """A (height, width, 3) array of bytes; by default of the last step. Between two steps,
        agents are on their way."""
        replay = self.replay
        self._check(replay)
        time = replay.steps if step is None else step
        if not 0 <= time <= replay.steps:
            raise SettingsError(f"This game has steps 0 to {replay.steps}, not {step}.")
        step, camera = math.floor(time), self._camera_for(replay)
        painter, stance = self._painter_for(camera), Stance(replay, step, time - step)
        colours = dict(zip(replay.members, TEAM_COLOURS, strict=False))
        parts = [
            (layer, team, colours.get(team or "", "ink"))
            for layer in self._stack()
            for team in layer.parts(colours, self.viewer)
            if layer.shows(team)
        ]
        image, done = self._backdrop(parts, replay, camera, stance, step)
        painter.aim(image, replay.map, camera, stance, self.theme)
        assert self._perception
        frames = {
            t: Frame(replay, self._perception, step, self.viewer, t) for t in (None, *colours)
        }
        for layer, team, colour in parts[done:]:
            if layer.redraw == "always":
                painter.paint(layer.marks(frames[team]), layer, colour)
            else:
                for marks in self._marks_so_far(layer, team, step)[: step + 1]:
                    painter.paint(marks, layer, colour)
        painter.paint(overlay, _OVERLAY, "ink")
        return painter.finished()

    def _painter_for(self, camera: Camera) -> "Painter":
        if not self._painter or self._painter.size != camera[3:]:
            from roadtag.render.painter import Painter

            self._painter = Painter(*checked("size", camera[3:], tuple[Side, Side]))
        return self._painter

    def _backdrop(
        self,
        parts: list[tuple[Layer, str | None, str]],
        replay: Replay,
        camera: Camera,
        stance: Stance,
        step: int,
    ) -> tuple[Array, int]:
        """A copy of the lowest parts, which are kept painted, and how many they are. The top one
        may grow."""
        count = next((n for n, part in enumerate(parts) if part[0].redraw != "once"), len(parts))
        count += count < len(parts) and parts[count][0].redraw == "adding"
        looks = [(p.draw, p.colour, p.opacity, p.weight, team) for p, team, _ in parts[:count]]
        key, painter = (camera, self.viewer, self.theme, looks), self._painter_for(camera)
        if key != self._backdrop_key or step < self._grown_at:
            self._backdrop_image, self._painted, self._grown_at = painter.blank(self.theme), 0, 0
        self._backdrop_key = None  # In case a layer fails half way.
        painter.aim(self._backdrop_image, replay.map, camera, stance, self.theme)
        for layer, team, colour in parts[max(count - 1, 0) * bool(self._painted) : count]:
            drawn = self._marks_so_far(layer, team, step)
            for each in range(self._painted, min(step + 1, len(drawn))):
                painter.paint(drawn[each], layer, colour)
                self._grown_at = each if drawn[each] else self._grown_at
        self._backdrop_key, self._painted = key, max(self._painted, step + 1)
        if self._grown_at < step + 1 < self._painted:
            self._painted = step + 1
        return self._backdrop_image.copy(), count

    def save(
        self, path: StrPath, steps: tuple[int, int] | None = None, speed: float = DEFAULT_SPEED
    ) -> None:
        """Write a .png, .gif, .mp4, .html or .replay file, by its ending.

        Args:
            path: The file.
            steps: The first and the last; by default all. A PNG shows the last.
            speed: Steps a second.
        """
        from roadtag.render.outputs import writer_for

        write, replay = writer_for(path), self.replay
        self._check(replay)
        first, last = checked("steps", steps or (0, replay.steps), tuple[Whole, Whole])
        if not 0 <= first <= last <= replay.steps:
            raise SettingsError(f"This game has steps 0 to {replay.steps}, not {first} to {last}.")
        write(self, Path(path), range(first, last + 1), checked("speed", speed, Speed))

    def open(self, speed: float = DEFAULT_SPEED) -> None:
        """Show the game in a window, until that is closed."""
        from roadtag.render.window import Window

        with Window(self, checked("speed", speed, Speed)) as window:
            window.run()

    def _repr_html_(self) -> str:
        from roadtag.render.page import in_a_frame

        return in_a_frame(self, DEFAULT_SPEED)
