"""A recorded game."""

import re
from collections.abc import Sequence
from dataclasses import dataclass, replace
from functools import partial
from typing import TYPE_CHECKING, Any

from roadtag.drawing import Canvas, Frame, Layer
from roadtag.drawing.history import History
from roadtag.engine.recorder import Drawing, Episode
from roadtag.engine.spec import EnvSpec
from roadtag.files import StrPath

if TYPE_CHECKING:
    from roadtag.render.scene import Scene

SUFFIX = ".replay"
_SKETCH_ORDER = 40
_ENDING = r"\.(?:py|onnx)\b"
# From the start, or from the plus of `red+blue`, to the last slash before a file's name.
_FOLDERS = re.compile(rf"(^|\+)(?:(?!{_ENDING}).)*[/\\](?=[^/\\]*?{_ENDING})", re.I)


@dataclass(frozen=True, eq=False, repr=False)
class Replay(History):
    """One game as arrays, with its map and what it takes to draw it. A notebook shows it inline.

    Attributes:
        layers: The game's own, and those that its policies drew.
        drawings: What those layers draw from, by name.
    """

    layers: tuple[Layer, ...]
    drawings: Any

    @staticmethod
    def of(spec: EnvSpec, episode: Episode) -> "Replay":
        """From a tape."""
        names = spec.team_names
        players = {names[team]: _short(label) for team, label in episode.players.items()}
        about = {"game": spec.name, "settings": spec.settings, "seed": episode.seed}
        sketches = {
            (_sketched(name, spec), names[n]): s for (name, n), s in episode.drawings.items()
        }
        sketched = [
            Layer(name, partial(_draw_sketch, name), _SKETCH_ORDER, teams="own")
            for name in dict.fromkeys(name for name, _ in sketches)
        ]
        return Replay(
            map=spec.maps[episode.map],
            team_specs=spec.teams,
            about=about | {"players": players},
            event_names=spec.events,
            roads_known=spec.scenario.roads_known,
            first_step=episode.first_step,
            max_cycles=episode.max_cycles,
            homes=episode.homes,
            moments=episode.agent_steps,
            scores=episode.scores,
            state=episode.state,
            lineage=episode.lineage,
            layers=(*spec.layers, *sketched),
            drawings=sketches,
        )

    def played_by(self, names: Sequence[str]) -> "Replay":
        """With these names for the teams' players."""
        players = dict(zip(self.teams, map(_short, names), strict=False))
        return replace(self, about={**self.about, "players": players})

    @staticmethod
    def load(path: StrPath) -> "Replay":
        """Read a `.replay` file. It needs no policy and no map file, and runs no code."""
        from roadtag.render.replay_files import open_replay

        return open_replay(path)

    def scene(self, **settings: Any) -> "Scene":
        """A scene over it. `settings` are those of `Scene`."""
        from roadtag.render.scene import Scene

        return Scene(self, **settings)

    def save(self, path: StrPath, **options: Any) -> None:
        """Write a .replay file; or a .png, .gif, .mp4 or .html, as `Scene.save` does."""
        self.scene().save(path, **options)

    def _repr_html_(self) -> str:
        return self.scene()._repr_html_()

    def __repr__(self) -> str:
        sides = (f"{name} {s:g}" for name, s in zip(self.players, self.scores[-1], strict=True))
        return f"<Replay of {self.steps} steps on {self.map.name}: {', '.join(sides)}>"


def _short(label: str) -> str:
    """Each policy's file without its folders, since replays are shared."""
    return _FOLDERS.sub(r"\1", label)


def _sketched(name: str, spec: EnvSpec) -> str:
    """A policy's layer never takes the place of another."""
    from roadtag.render.layers import LAYERS

    taken = any(layer.name == name for layer in (*LAYERS, *spec.layers))
    return f"{name} (policy)" if taken else name


def _draw_sketch(name: str, canvas: Canvas, frame: Frame) -> None:
    """Nobody has acted on the latest step yet, so that shows the drawing before."""
    replay: Any = frame.replay
    rows: dict[int, Drawing] = replay.drawings.get((name, frame.team), {})
    sketch = rows.get(frame.step) or (frame.step == replay.steps and rows.get(frame.step - 1))
    if sketch:
        sketch(canvas)
