"""A recorded game, as users hold it."""

import re
from collections.abc import Sequence
from dataclasses import replace
from functools import partial
from typing import Any

from roadtag.drawing import Canvas, Frame, Layer
from roadtag.drawing.replay_data import ReplayData
from roadtag.engine.recorder import Drawing, Episode
from roadtag.engine.spec import EnvSpec
from roadtag.files import StrPath
from roadtag.render.layers import standard_layers
from roadtag.render.replay_files import SUFFIX as SUFFIX
from roadtag.render.replay_files import read_replay
from roadtag.render.scene import Scene

_POLICY_LAYER_ORDER = 40
_ENDING = r"\.(?:py|onnx)\b"
# From the start, or from the plus of `red+blue`, to the last slash before a file's name.
_FOLDERS = re.compile(rf"(^|\+)(?:(?!{_ENDING}).)*[/\\](?=[^/\\]*?{_ENDING})", re.I)


class Replay(ReplayData):
    """One recorded game as arrays, with its map and all that is needed to draw it.

    Get one from `record_game`, `env.replay()` or `Replay.load`. A notebook shows it inline.

    Arrays of states, such as `nodes`, have `steps + 1` rows, from the start on. Arrays of what
    happens in a step have `steps` rows, so `actions[t]` leads from `nodes[t]` to `nodes[t + 1]`.
    The second axis follows `agents`.

    Attributes:
        map: The game's `RoadMap`.
        team_specs: Each team's name, size, sensors, units and radio.
        about: The name of the `game`, its `settings`, its `seed` if it had one, and the `players`
            by team.
        event_names: The game's events. Bit k of `events` stands for the k-th of them.
        roads_known: Whether the teams knew the whole map from the start.
        first_step: The game's step at row 0. It is 0 unless a saved state was restored.
        max_cycles: The game's limit on steps.
        homes: Each agent's home node, shape (agents,).
        agent_steps: The records that `nodes`, `actions` and the like are fields of, shape
            (steps + 1, agents).
        travel_steps: The records that `xy`, `on_node` and `links` are read from, of the same shape.
            Unless the game `is_mixed`, they have no agents.
        scores: Each team's score, shape (steps + 1, teams).
        state: The game's own arrays by name. One that never changes has a single row.
        lineage: Replays with the same number here are the same game, recorded up to any step.
        layers: The game's own layers, and those that its policies drew.
        drawings: The recorded marks that those layers draw from.

    Example:
        >>> import roadtag
        >>> game = roadtag.record_game("random", "idle", map="grid:5", team_size=2, max_cycles=3)
        >>> game.save("game.replay")
        >>> roadtag.Replay.load("game.replay").nodes.shape
        (4, 4)
    """

    @staticmethod
    def of(spec: EnvSpec, episode: Episode) -> "Replay":
        """Return the replay of an `episode` that was recorded by an env with this `spec`."""
        names = spec.team_names
        players = {names[team]: _without_folders(label) for team, label in episode.players.items()}
        about = {"game": spec.name, "settings": spec.settings, "seed": episode.seed}
        drawings = {
            (_policy_layer_name(name, spec), names[n]): rows
            for (name, n), rows in episode.drawings.items()
        }
        policy_layers = [
            Layer(name, partial(_draw_policy_layer, name), _POLICY_LAYER_ORDER, teams="own")
            for name in dict.fromkeys(name for name, _ in drawings)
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
            agent_steps=episode.agent_steps,
            travel_steps=episode.travel_steps,
            scores=episode.scores,
            state=episode.state,
            lineage=episode.lineage,
            layers=(*spec.layers, *policy_layers),
            drawings=drawings,
        )

    def played_by(self, names: Sequence[str]) -> "Replay":
        """Return a copy in which the teams' players have these `names`, in the teams' order."""
        players = dict(zip(self.teams, map(_without_folders, names), strict=False))
        return replace(self, about={**self.about, "players": players})

    @staticmethod
    def load(path: StrPath) -> "Replay":
        """Read a `.replay` file. That needs no policy and no map file, and runs no code.

        Args:
            path: The file.

        Returns:
            The replay.

        Raises:
            ReplayError: The file is missing, damaged, or from a newer version of roadtag.
        """
        return Replay(**vars(read_replay(path)))

    def scene(self, **settings: Any) -> Scene:
        """Return a new `Scene` of this game. `settings` are its keyword arguments."""
        return Scene(self, **settings)

    def save(self, path: StrPath, **options: Any) -> None:
        """Write a .replay file, or a .png, .gif, .mp4 or .html file of the default scene.

        Args:
            path: The file, whose ending chooses the format.
            **options: `steps` and `speed`, as `Scene.save` takes them.

        Raises:
            SettingsError: The ending is unknown, or an option is out of range.
        """
        self.scene().save(path, **options)

    def _repr_html_(self) -> str:
        return self.scene()._repr_html_()

    def __repr__(self) -> str:
        scores = (f"{name} {s:g}" for name, s in zip(self.players, self.scores[-1], strict=True))
        return f"<Replay of {self.steps} steps on {self.map.name}: {', '.join(scores)}>"


def _without_folders(label: str) -> str:
    """Drop the folders from the files in a policy's name, since replays get shared."""
    return _FOLDERS.sub(r"\1", label)


def _policy_layer_name(name: str, spec: EnvSpec) -> str:
    """Rename a policy's layer if the name is taken, so that it never replaces another."""
    taken = any(layer.name == name for layer in (*standard_layers(spec.teams), *spec.layers))
    return f"{name} (policy)" if taken else name


def _draw_policy_layer(name: str, canvas: Canvas, frame: Frame) -> None:
    """No policy has acted on the last step yet, so that step shows the drawing before it."""
    replay = frame.replay
    rows: dict[int, Drawing] = replay.drawings.get((name, frame.team), {})
    drawing = rows.get(frame.step) or (frame.step == replay.steps and rows.get(frame.step - 1))
    if drawing:
        drawing(canvas)
