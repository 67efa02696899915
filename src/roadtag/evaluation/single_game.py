"""Play a single game in this process: for its result, for its replay, or in a window."""

from collections.abc import Sequence
from typing import Any

from roadtag.envs.seeds import checked_seed
from roadtag.errors import SettingsError
from roadtag.evaluation.game_results import GameResult
from roadtag.evaluation.matches import Match, Rollout
from roadtag.evaluation.tournament import Tournament
from roadtag.games.presets import ScenarioSource, load_scenario, load_spec
from roadtag.policies.loading import PolicySource, load_policy
from roadtag.policies.strategies.sources import require_not_importing
from roadtag.policies.strategies.streams import global_streams
from roadtag.render import Replay, Scene, human
from roadtag.render.scene import DEFAULT_SPEED, Speed
from roadtag.settings import checked


class LiveGame:
    """The game that `evaluate` would play from a seed, recorded and stepped on demand.

    Attributes:
        people: The names of the teams that a person plays.
    """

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
        self._window: Any  # A person's policy needs the window, which opens later.
        with global_streams(self._seed):
            self._rollout = Rollout(Match(spec, *policies), [self._seed], recorded=[0])

    def present(self) -> Replay:
        """Return the game so far. The replay is valid until the next step."""
        return self._rollout.replay(0)

    def play_out(self) -> None:
        """Play to the end, with no window."""
        if self.people:
            raise SettingsError("A person plays in a window. Use roadtag.watch, or roadtag play.")
        with global_streams(self._seed):
            self._rollout.finish()

    def show(self, scene: Scene, speed: float) -> None:
        """Play in a window until it is closed. A person sees only their own team's view."""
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


def play_game(
    red: PolicySource,
    blue: PolicySource = None,
    scenario: Any = "ctf",
    *,
    seed: int = 0,
    **settings: Any,
) -> GameResult:
    """Play one game as `evaluate` would, but in this process and with no time limit.

    A policy's error is raised instead of becoming a forfeit, so this is the way to debug one.

    Args:
        red: Red's policy, in any form that `evaluate` takes.
        blue: Blue's policy, or None in a game for one team.
        scenario: A preset's name, a YAML file or a scenario.
        seed: Decides the start. A `GameResult.seed` gives that game again.
        **settings: Override the scenario's settings, such as `map` or `team_size`.

    Returns:
        The `GameResult`, with each team's points and events.

    Raises:
        SettingsError: An argument is wrong, or there is more than one map.
        PolicyError: A policy cannot be loaded, does not fit the game, or gives an invalid answer.

    Example:
        >>> import roadtag
        >>> game = roadtag.play_game("astar", "idle", map="kotka", max_cycles=100)
        >>> game.winner
        'red'
    """
    seed, sides = checked_seed(seed), [red] if blue is None else [red, blue]
    tournament = Tournament(sides, scenario, None, 2, 0, settings)
    if len(tournament.specs) > 1:
        raise SettingsError("One game needs one scenario and one map.")
    (((name, city), spec),) = tournament.specs.items()
    match = Match(spec.content, *(each.content for each in tournament.players.values()))
    with global_streams(seed):
        (outcome,) = Rollout(match, [seed]).finish()
    red_name, blue_name, *_ = *tournament.players, ""
    return GameResult(name, city, 0, seed, red_name, blue_name, *outcome[:4])


def record_game(
    red: PolicySource,
    blue: PolicySource = None,
    scenario: ScenarioSource = "ctf",
    *,
    seed: int = 0,
    **settings: Any,
) -> Replay:
    """Play one game in this process, and record it.

    Args:
        red: Red's policy, in any form that `evaluate` takes.
        blue: Blue's policy, or None in a game for one team.
        scenario: A preset's name, a YAML file or a scenario.
        seed: Decides the start. A `GameResult.seed` gives that game again.
        **settings: Override the scenario's settings, such as `map` or `team_size`.

    Returns:
        The game's `Replay`, which can be saved, drawn or analysed.

    Raises:
        SettingsError: An argument is wrong.
        PolicyError: A policy cannot be loaded, does not fit the game, or gives an invalid answer.

    Example:
        >>> import roadtag
        >>> replay = roadtag.record_game("astar", "random", map="kotka", max_cycles=40)
        >>> replay.steps
        40
        >>> replay.save("game.replay")
    """
    game = LiveGame([red, blue], scenario, seed, settings)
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
    """Play one game in a window, until the window is closed.

    Args:
        red: Red's policy, in any form that `evaluate` takes, or "human" to play it yourself.
        blue: The same for blue, or None in a game for one team.
        scenario: A preset's name, a YAML file or a scenario.
        seed: Decides the start. A `GameResult.seed` gives that game again.
        speed: Steps a second.
        **settings: Override the scenario's settings, such as `map` or `team_size`.

    Returns:
        The `Replay` of as much of the game as was played.

    Raises:
        SettingsError: An argument is wrong.
        PolicyError: A policy cannot be loaded, does not fit the game, or gives an invalid answer.
    """
    game = LiveGame([red, blue], scenario, seed, settings)
    game.show(Scene(game.present), speed)
    return game.present()
