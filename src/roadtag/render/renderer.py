"""A stack of layers over a game, and the pictures that it gives."""

import math
from collections.abc import Callable, Iterator, Sequence
from dataclasses import replace
from typing import TYPE_CHECKING, Annotated, Any, Self, TypeVar

from pydantic import Field

from roadtag.drawing import Canvas, Frame, Layer
from roadtag.drawing.canvas import Mark
from roadtag.drawing.layer import Redraw, Teams
from roadtag.drawing.palette import TEAM_COLOURS, THEMES
from roadtag.drawing.perception import Perception
from roadtag.drawing.replay_data import ReplayData
from roadtag.engine.records import Array
from roadtag.errors import SettingsError, unknown
from roadtag.render.camera import Camera
from roadtag.render.layers import standard_layers
from roadtag.render.poses import AgentPoses
from roadtag.settings import Finite, Whole, checked

if TYPE_CHECKING:
    from roadtag.render.painter import Painter

_Pixels = Annotated[Whole, Field(ge=64, le=4096)]
_Draw = TypeVar("_Draw", bound=Callable[[Canvas, Frame], object])
_Part = tuple[Layer, str | None, str]
"""A layer, the team that it is drawn for or None, and the colour of marks that name none."""
_OVERLAY = Layer("overlay", print)
"""It gives an overlay the default style, and is never asked to draw."""


class Renderer:
    """The part of `Scene` that makes pictures: its layers, its camera and its caches.

    The window and the writers of files are built on this class, and `Scene` is built on them.
    """

    def __init__(
        self,
        replay: ReplayData | Callable[[], ReplayData],
        *,
        size: tuple[int, int] = (1280, 720),
        viewer: str | None = None,
        theme: str = "dark",
        hide: Sequence[str] = (),
        show: Sequence[str] = (),
    ) -> None:
        if not isinstance(replay, ReplayData) and not callable(replay):
            raise SettingsError(f"A scene needs a Replay, not {replay!r:.80}. See Replay.load.")
        self._source = replay
        teams = (replay if isinstance(replay, ReplayData) else replay()).team_specs
        self._layers = {layer.name: replace(layer) for layer in standard_layers(teams)}
        self._deferred_switches: list[tuple[str, str, bool]] = []
        self._perception: Perception | None = None
        self._painter: Painter | None = None
        self._lineage: int | None = None
        self._camera: Camera | None = None
        self.size = checked("size", size, tuple[_Pixels, _Pixels])
        self.viewer, self.theme = viewer, theme
        self._checked_replay()
        self.hide(*[hide] if isinstance(hide, str) else hide)
        self.show(*[show] if isinstance(show, str) else show)

    def following(self, source: Callable[[], ReplayData]) -> Self:
        """Return a scene with the same layers and settings, for the game that `source()` gives."""
        twin = object.__new__(type(self))
        twin.__dict__.update(self.__getstate__(), _source=source)
        twin._layers = {name: replace(layer) for name, layer in self._layers.items()}
        return twin

    def __getstate__(self) -> dict[str, Any]:
        """A copy keeps the settings, and leaves the caches behind."""
        kept = "_source _layers _deferred_switches _camera size viewer theme".split()
        caches = dict.fromkeys(("_perception", "_painter", "_lineage"))
        return {name: getattr(self, name) for name in kept} | caches

    @property
    def replay(self) -> ReplayData:
        """The `Replay` of the game as it stands now."""
        replay = self._source if isinstance(self._source, ReplayData) else self._source()
        for layer in replay.layers:  # A policy can begin a new layer at any step.
            if layer.name not in self._layers:
                self._layers[layer.name] = replace(layer)
                for name, text, on in self._deferred_switches:
                    if name == layer.name:
                        self.switch(text, on)
        if replay.lineage != self._lineage:  # This is another game, so the caches are out of date.
            self._lineage = replay.lineage
            self._background_key: object = None
            self._next_background_step = self._background_changed_at = 0
            self._kept_marks: dict[tuple[Any, ...], list[list[Mark]]] = {}
            if not self._perception or self._perception.map is not replay.map:
                self._camera = None if self._perception else self._camera
                self._perception = Perception(replay.map, replay.team_specs)
        return replay

    def _checked_replay(self) -> ReplayData:
        """The viewer and the theme are plain attributes, so they are checked before each use."""
        replay = self.replay
        if self.viewer is not None and self.viewer not in replay.members:
            raise SettingsError(unknown("viewer", self.viewer, replay.members))
        if self.theme not in THEMES:
            raise SettingsError(unknown("theme", self.theme, THEMES))
        return replay

    def __getitem__(self, name: str) -> Layer:
        """Return the layer called `name`, whose fields may be changed."""
        if name not in (layers := {layer.name: layer for layer in self}):
            raise SettingsError(unknown("layer", name, layers))
        return layers[name]

    def __iter__(self) -> Iterator[Layer]:
        """Yield the layers from the bottom up."""
        self.replay  # noqa: B018  (Reading it brings in the layers of the game and its policies.)
        return iter(self._sorted_layers())

    def _sorted_layers(self) -> list[Layer]:
        return sorted(self._layers.values(), key=lambda layer: layer.order)

    def add(self, draw: _Draw, name: str | None = None, **style: Any) -> _Draw:
        """Add a layer, or replace the layer of the same name.

        Args:
            draw: A function `draw(canvas, frame)`, which is given a `Canvas` and a `Frame`.
            name: The layer's name. By default it is the function's name.
            **style: Other fields of `Layer`, such as `order`, `teams` and `colour`.

        Returns:
            `draw` itself, so that this method also works as a decorator.

        Raises:
            SettingsError: `draw` is not callable, or a field is unknown or has a wrong value.
        """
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
        """Switch on the layers with these `names`. "trails:blue" means one team's part."""
        for name in names:
            self.switch(name, True)

    def hide(self, *names: str) -> None:
        """Switch off the layers with these `names`. "trails:blue" means one team's part."""
        for name in names:
            self.switch(name, False)

    def switch(self, text: str, on: bool, defer: bool = False) -> None:
        """Switch one layer on or off.

        Args:
            text: The layer's name, such as "trails", or one team's part, such as "trails:blue".
            on: Whether to show it.
            defer: If there is no such layer yet, switch it once a policy draws it.

        Raises:
            SettingsError: There is no such layer or team, or the layer has no part for each team.
        """
        teams = self.replay.members
        name, _, team = (text, "", "") if text in self._layers else text.partition(":")
        if defer and name not in self._layers:
            self._deferred_switches.append((name, text, on))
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
        """The part of the map that is shown. Assign None to show the whole map."""
        return self._camera_for(self.replay)

    @camera.setter
    def camera(self, camera: Camera | None) -> None:
        self._camera = camera

    def _camera_for(self, replay: ReplayData) -> Camera:
        width, height = self.size
        camera = self._camera or Camera.fitting(replay.map, width, height)
        return camera._replace(width=width, height=height)

    def look_at(self, x: float, y: float, metres_across: float) -> None:
        """Centre the picture on a point of the map.

        Args:
            x: The point's position to the east, in metres.
            y: Its position to the north, in metres.
            metres_across: How much of the map the picture's width spans.

        Raises:
            SettingsError: A number is not finite, or `metres_across` is not positive.
        """
        x, y = checked("x", x, Finite), checked("y", y, Finite)
        across = checked("metres_across", metres_across, Annotated[Finite, Field(gt=0)])
        self._camera = Camera(x, y, self.size[0] / across, *self.size)

    def frame(self, step: int, viewer: str | None, team: str | None) -> Frame:
        """Return the `Frame` that a layer is given at `step`, in `viewer`'s view, for `team`."""
        replay = self.replay
        assert self._perception
        return Frame(replay, self._perception, step, viewer, team)

    def picture(self, step: float | None = None, overlay: Sequence[Mark] = ()) -> Array:
        """Draw the game at one step.

        Args:
            step: By default the last. At a step such as 20.5, agents are part way along an edge.
            overlay: The `marks` of a `Canvas`, to be painted over all the layers.

        Returns:
            A new RGB array of bytes, shape (height, width, 3).

        Raises:
            SettingsError: The game has no such step, or a layer drew something invalid.
        """
        replay = self._checked_replay()
        time = replay.steps if step is None else step
        if not 0 <= time <= replay.steps:
            raise SettingsError(f"This game has steps 0 to {replay.steps}, not {step}.")
        step, camera = math.floor(time), self._camera_for(replay)
        painter, poses = self._painter_for(camera), AgentPoses(replay, step, time - step)
        colours = dict(zip(replay.members, TEAM_COLOURS, strict=False))
        parts = [
            (layer, team, colours.get(team or "", "ink"))
            for layer in self._sorted_layers()
            for team in layer.parts(colours, self.viewer)
            if layer.shows(team)
        ]
        # The background is the lowest parts that are drawn once, and one above them that only adds.
        count = next((n for n, part in enumerate(parts) if part[0].redraw != "once"), len(parts))
        count += count < len(parts) and parts[count][0].redraw == "adding"
        image = self._updated_background(parts[:count], camera, poses, step).copy()
        painter.begin(image, camera, poses, self.theme)
        assert self._perception
        frames = {
            t: Frame(replay, self._perception, step, self.viewer, t) for t in (None, *colours)
        }
        for layer, team, colour in parts[count:]:
            if layer.redraw == "always":
                painter.paint(layer.marks(frames[team]), layer, colour)
            else:
                for marks in self._marks_by_step(layer, team, step):
                    painter.paint(marks, layer, colour)
        painter.paint(overlay, _OVERLAY, "ink")
        return image

    def _marks_by_step(self, layer: Layer, team: str | None, step: int) -> list[list[Mark]]:
        """For a layer whose marks stay, what it has drawn at each step up to `step`."""
        drawn = self._kept_marks.setdefault((layer.draw, self.viewer, team), [])
        last = step if layer.redraw == "adding" else 0
        for each in range(len(drawn), last + 1):
            drawn.append(layer.marks(self.frame(each, self.viewer, team)))
        return drawn[: last + 1]

    def _painter_for(self, camera: Camera) -> "Painter":
        size = camera.width, camera.height
        if not self._painter or self._painter.size != size:
            from roadtag.render.painter import Painter  # It loads Pillow and Matplotlib.

            self._painter = Painter(*checked("size", size, tuple[_Pixels, _Pixels]))
        return self._painter

    def _updated_background(
        self, parts: list[_Part], camera: Camera, poses: AgentPoses, step: int
    ) -> Array:
        """The cached picture of `parts`, of which only the last can gain marks as steps pass."""
        styles = [(p.draw, p.colour, p.opacity, p.weight, team) for p, team, _ in parts]
        key, painter = (camera, self.viewer, self.theme, styles), self._painter_for(camera)
        if key != self._background_key or step < self._background_changed_at:
            self._background = painter.blank(self.theme)
            self._next_background_step = self._background_changed_at = 0
        self._background_key = None  # If a layer fails half way, the next picture starts afresh.
        painter.begin(self._background, camera, poses, self.theme)
        first = self._next_background_step
        for layer, team, colour in parts:
            for each, marks in enumerate(self._marks_by_step(layer, team, step)[first:], first):
                if marks:
                    painter.paint(marks, layer, colour)
                    self._background_changed_at = each
        self._background_key, self._next_background_step = key, step + 1
        return self._background
