"""Recording and rendering, which every env offers in the same way."""

import os
import time
import uuid
from collections.abc import Iterable
from functools import partial
from pathlib import Path
from typing import TYPE_CHECKING, Any

from roadtag.engine.engine import Engine
from roadtag.engine.exclusive import exclusive
from roadtag.engine.recorder import Recorder
from roadtag.engine.records import RUNNING, Array
from roadtag.errors import OrderError, SettingsError, unknown
from roadtag.files import StrPath
from roadtag.render import Replay, Scene
from roadtag.render.replay import SUFFIX
from roadtag.render.scene import DEFAULT_SPEED
from roadtag.settings import whole_number

if TYPE_CHECKING:
    from roadtag.render.window import Window

RENDER_MODES = ["human", "rgb_array"]
METADATA: dict[str, Any] = {"render_modes": RENDER_MODES, "render_fps": int(DEFAULT_SPEED)}
RecordOption = bool | StrPath
"""True keeps each game in memory for `replay()`. A folder also gets a file for each game."""


def recorded_games(games: Iterable[int] | None, num_games: int) -> list[int]:
    """Return the indices in `games`, checked against `num_games`. None means game 0."""
    if not isinstance(games := [0] if games is None else games, Iterable):
        raise SettingsError(f"record_games should list games, such as [0, 3] (got {games!r:.80}).")
    numbers = [whole_number("record_games", game, 0, num_games - 1) for game in games]
    if not numbers:
        raise SettingsError("record_games should list at least one game.")
    return list(dict.fromkeys(numbers))


class Watcher:
    """An env's rendering and recording: it keeps the scenes and the window, and saves replays."""

    def __init__(self, engine: Engine, render_mode: str | None, record: RecordOption) -> None:
        if render_mode is not None and render_mode not in RENDER_MODES:
            raise SettingsError(unknown("render_mode", render_mode, RENDER_MODES))
        if not isinstance(record, bool | str | os.PathLike):
            raise SettingsError(f"record should be True, False or a folder (got {record!r:.80}).")
        self.engine, self.render_mode = engine, render_mode
        self._folder = Path(record).expanduser().absolute() if record not in (True, False) else None  # type: ignore[arg-type]
        if self._folder:
            self._folder.mkdir(parents=True, exist_ok=True)
        self._scenes: dict[int, Scene] = {}
        self._window: Window | None = None
        self._window_closed = False

    def for_copy(self, engine: Engine) -> "Watcher":
        """Return a watcher for a copied `engine`, which opens no window and saves no games."""
        copy = Watcher(engine, self.render_mode, False)
        for game, scene in self._scenes.items():
            copy._scenes[game] = scene.following(partial(_current_replay, engine, game))
        copy._window_closed = True
        return copy

    def __getstate__(self) -> dict[str, Any]:
        return self.__dict__ | {"_window": None}

    def _recorder(self, call: str, game: int | None) -> tuple[Recorder, int]:
        if not (recorder := self.engine.recorder):
            raise OrderError(f"{call} needs an env made with record=True or a render_mode.")
        self.engine.require_started(call)
        if game is not None and game not in recorder.games:
            recorded = list(recorder.games)[:20]
            raise SettingsError(f"Game {game!r} is not among record_games, {recorded}.")
        return recorder, next(iter(recorder.games)) if game is None else game

    @exclusive
    def replay(self, game: int | None = None) -> Replay:
        """See `BaseEnv.replay`."""
        recorder, game = self._recorder("replay()", game)
        return Replay.of(self.engine.spec, recorder.latest(game))

    def scene(self, game: int | None = None) -> Scene:
        """Return the scene for the index `game` of the batch. It lasts through resets."""
        _, game = self._recorder("using the scene", game)
        if game not in self._scenes:
            self._scenes[game] = Scene(partial(_current_replay, self.engine, game))
        return self._scenes[game]

    def after_step(self, games: Array, some_ended: int) -> None:
        """Save the `games` that ended, and update the window. Call it before any is reset."""
        recorder: Any = self.engine.recorder
        if some_ended and self._folder:
            status = self.engine.world.state.games["status"]
            for game in recorder.among(games[status[games] != RUNNING]):
                name = f"{time.strftime('%Y%m%d-%H%M%S')}-{uuid.uuid4().hex[:8]}{SUFFIX}"
                _current_replay(self.engine, game).save(self._folder / name)
        if self.render_mode == "human":
            self.render()

    def render(self, game: int | None = None) -> Array | None:
        """Return a picture of `game` in "rgb_array" mode. In "human" mode, update the window."""
        if self.render_mode == "rgb_array":
            return self.scene(game).picture()
        if self.render_mode == "human" and not self._window_closed:
            from roadtag.render.window import Closed, Window

            self._window = self._window or Window(self.scene(), DEFAULT_SPEED)
            try:
                self._window.catch_up()
            except Closed:
                self.close()
                self._window_closed = True
        return None

    def close(self) -> None:
        """Close the window, if there is one."""
        if self._window:
            self._window.close()
            self._window = None


def _current_replay(engine: Engine, game: int) -> Replay:
    assert engine.recorder
    return Replay.of(engine.spec, engine.recorder.present(game))
