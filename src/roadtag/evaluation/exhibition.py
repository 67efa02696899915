"""One game to look at: recorded, or in a window where people can play."""

from collections.abc import Sequence
from typing import TYPE_CHECKING, Any

from roadtag.envs.seeds import checked_seed
from roadtag.errors import SettingsError
from roadtag.evaluation.matches import Match, Rollout
from roadtag.games.presets import ScenarioSource, load_scenario, load_spec
from roadtag.policies.naming import PolicySource, load_policy
from roadtag.policies.strategies.sources import require_not_importing
from roadtag.policies.strategies.streams import global_streams
from roadtag.render import Replay, Scene, human
from roadtag.render.scene import DEFAULT_SPEED, Speed
from roadtag.settings import checked

if TYPE_CHECKING:
    from roadtag.render.window import Window


class Exhibition:
    """The game that `evaluate` would play from a seed, played as far as it is asked for."""

    def __init__(
        self, sides: Sequence[PolicySource], scenario: ScenarioSource, seed: int, settings: Any
    ) -> None:
        require_not_importing()
        self._seed, chosen = checked_seed(seed), load_scenario(scenario, **settings)
        spec = load_spec(chosen)
        sides = [side for side in sides if side is not None]
        people = [isinstance(side, str) and side == human.NAME for side in sides]
        self.people = [
            team.name for team, is_one in zip(spec.teams, people, strict=False) if is_one
        ]
        policies = [
            human.Human(lambda: self._window) if is_one else load_policy(side)
            for side, is_one in zip(sides, people, strict=True)
        ]
        self._window: Window
        with global_streams(self._seed):
            self._rollout = Rollout(Match(spec, *policies), [self._seed], [0], recorded=[0])

    def present(self) -> Replay:
        """The game so far, good until its next step."""
        return self._rollout.replay(0)

    def play_out(self) -> None:
        """To the end, unseen."""
        if self.people:
            raise SettingsError("A person plays in a window. Use roadtag.watch, or roadtag play.")
        with global_streams(self._seed):
            while self._rollout.step():
                pass

    def show(self, scene: Scene, speed: float) -> None:
        """In a window, until that is closed. A person sees only their own team's view."""
        from roadtag.render.window import Window

        def advance() -> bool:
            stepped = self._rollout.step()
            if not stepped and window.view_locked:
                scene.viewer, scene.camera, window.view_locked = None, None, False
            return stepped

        viewer = scene.viewer
        scene.viewer = self.people[0] if self.people else viewer
        try:
            with (
                global_streams(self._seed),
                Window(scene, checked("speed", speed, Speed)) as window,
            ):
                self._window, window.view_locked = window, bool(self.people)
                window.run(advance)
        finally:
            if self.people:
                scene.viewer, scene.camera = viewer, None


def record_game(
    red: PolicySource,
    blue: PolicySource = None,
    scenario: ScenarioSource = "ctf",
    *,
    seed: int = 0,
    **settings: Any,
) -> Replay:
    """Play one game in this process, and return its replay. It takes `play_game`'s arguments."""
    game = Exhibition([red, blue], scenario, seed, settings)
    game.play_out()
    return game.present()


def watch(
    red: PolicySource,
    blue: PolicySource = None,
    scenario: ScenarioSource = "ctf",
    *,
    seed: int = 0,
    speed: float = DEFAULT_SPEED,
    **settings: Any,
) -> Replay:
    """Play one game in a window. A side may be "human". Returns what was played when it closes."""
    game = Exhibition([red, blue], scenario, seed, settings)
    game.show(Scene(game.present), speed)
    return game.present()
