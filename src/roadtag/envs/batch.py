"""Many games at once, as arrays."""

from collections.abc import Iterable
from typing import Any, Literal, NamedTuple, Unpack, get_args

import numpy as np
from gymnasium.spaces import Discrete
from numpy.typing import ArrayLike

from roadtag.engine.exclusive import exclusive
from roadtag.engine.movement import SOME_ENDED
from roadtag.engine.observations.global_state import global_state
from roadtag.engine.records import RUNNING, TERMINATED, TRUNCATED, Array
from roadtag.engine.scenario import Scenario, ScenarioSettings
from roadtag.engine.sensors.readings import Reading, sense
from roadtag.envs.base import BaseEnv
from roadtag.envs.rendering import RecordOption
from roadtag.envs.seeds import Seeds, consecutive_seeds
from roadtag.errors import ActionError, OrderError, SettingsError, unknown
from roadtag.games.presets import ScenarioSource, lists_settings, load_scenario
from roadtag.settings import whole_number

MAX_ENVS, MAX_THREADS = 1_000_000, 256
Autoreset = Literal["same-step", "next-step", "off"]


class Step(NamedTuple):
    """What `BatchEnv.step` returns. Every array is new, so it is safe to keep."""

    obs: Array
    """The observations: float32 in [-1, 1], shape (games, agents, features)."""
    masks: Array
    """1 for each legal action and 0 for the rest: int8, shape (games, agents, actions)."""
    rewards: Array
    """Each agent's reward: float32, shape (games, agents)."""
    events: Array
    """int32, shape (games, agents). Bit k is set if the k-th event of `counts` just happened."""
    terminated: Array
    """Whether the rules have ended each game: bool, shape (games,)."""
    truncated: Array
    """Whether each game has run out of time: bool, shape (games,)."""
    scores: Array
    """float64, shape (games, teams). For a game that has just ended, these are its final scores."""
    final_obs: Array
    """The last observations of the games that ended, in order: (ended games, agents, features)."""


def checked_actions(actions: ArrayLike, shape: tuple[int, ...]) -> Array:
    """Return `actions` as an integer array of this `shape`, or raise `ActionError`."""
    try:
        given = np.asarray(actions)
    except ValueError as error:
        raise ActionError(f"Actions should have shape {shape}: {error}") from None
    if given.shape != shape:
        raise ActionError(f"Actions should have shape {shape}, not {given.shape}.")
    if given.dtype.kind not in "iu":
        raise ActionError(f"Actions should be integers, not {given.dtype}.")
    return given


class BatchEnv(BaseEnv):
    """Many games that step together, as arrays. Make one with `roadtag.batch_env`.

    Args:
        scenario: The game and its settings.
        num_envs: How many games run side by side.
        seed: The seed of the first `reset()`.
        threads: How many threads share a step.
        autoreset: "same-step", "next-step" or "off"; see `batch_env`.
        *recording: The `render_mode`, `record` and `record_games` of `batch_env`.

    Attributes:
        possible_agents: The agents' names, in the order of every agents axis. Red's come first.
        observation_space: The space of one agent's observation.
        action_space: The space of one agent's action.
    """

    def __init__(
        self,
        scenario: Scenario,
        num_envs: int,
        seed: Seeds,
        threads: int,
        autoreset: Autoreset,
        *recording: Any,
    ) -> None:
        if autoreset not in get_args(Autoreset):
            raise SettingsError(unknown("autoreset", autoreset, get_args(Autoreset)))
        self.num_envs = whole_number("num_envs", num_envs, 1, MAX_ENVS)
        self.autoreset, self._first_seeds = autoreset, consecutive_seeds(seed, self.num_envs)
        threads = whole_number("threads", threads, 1, MAX_THREADS)
        super().__init__(scenario, self.num_envs, threads, *recording)
        self.observation_space = self._new_observation_space()
        self.action_space: Discrete[Any] = Discrete(self.engine.spec.num_actions)

    @exclusive
    def reset(
        self, seed: Seeds = None, options: dict[str, Any] | None = None
    ) -> tuple[Array, Array]:
        """Start new games.

        Args:
            seed: Game i takes `seed + i`, or the i-th of a list, and is then the same game that a
                single env plays from that seed. With None, a game's random stream goes on.
            options: `homes` is `{agent: node}`, and fixes where those agents start in every game.
                `reset_mask` is a (games,) bool array that picks the games to reset.

        Returns:
            The float32 observations, shape (games, agents, features), and the int8 masks, shape
            (games, agents, actions), of all games.

        Raises:
            SettingsError: A seed or an option is not valid.
            OrderError: The first reset leaves some games out.
        """
        seeds, engine = consecutive_seeds(seed, self.num_envs), self.engine
        if not engine.seeded:
            seeds = [self._first_seeds[n] if s is None else s for n, s in enumerate(seeds)]
        homes = self._homes_from_options(options, "reset_mask")
        chosen = self._checked_mask("reset_mask", (options or {}).get("reset_mask"))
        games, outputs = chosen.nonzero()[0], engine.blank_outputs()
        engine.reset(games, outputs, [seeds[game] for game in games.tolist()], homes)
        engine.observe((~chosen).nonzero()[0], outputs)
        if self.render_mode == "human":
            self.render()
        return outputs

    def _checked_mask(self, name: str, mask: object) -> Array:
        chosen = np.ones(self.num_envs, np.bool_) if mask is None else np.asarray(mask)
        if chosen.shape != (self.num_envs,) or chosen.dtype != np.bool_:
            raise SettingsError(f"{name} should be {self.num_envs} bools (got {mask!r:.80}).")
        if not chosen.all():
            self.engine.require_started("resetting some of the games")
        return chosen

    def observe(self) -> tuple[Array, Array]:
        """Return the present observations and masks as `reset` does, and change nothing."""
        return self._observe()

    @exclusive
    def step(self, actions: ArrayLike, step_mask: Array | None = None) -> Step:
        """Move all agents of all games.

        Args:
            actions: Integers, shape (games, agents). An action that the mask rules out leaves the
                agent where it is, and is counted in `illegal_moves`.
            step_mask: A (games,) bool array that picks the games that move. The rest stand still
                and earn nothing.

        Returns:
            A named tuple with `obs`, `masks`, `rewards`, `events`, `terminated`, `truncated`,
            `scores` and `final_obs`.

        Raises:
            ActionError: The actions have the wrong shape, dtype or range. No game is changed.
            OrderError: The batch has not been reset, or `autoreset` is "off" and all games are
                over.
        """
        engine = self.engine
        self.require_running()
        np.copyto(engine.actions, checked_actions(actions, engine.actions.shape), casting="unsafe")
        engine.check_actions()
        status = engine.world.state.games["status"]
        running, over = (status == RUNNING).nonzero()[0], status.nonzero()[0]
        observations, masks = outputs = engine.blank_outputs()
        if step_mask is not None:
            moving = self._checked_mask("step_mask", step_mask)
            running, over = running[moving[running]], over[moving[over]]
            held = (~moving).nonzero()[0]
            engine.rewards[held] = engine.events[held] = 0
            engine.observe(held, outputs)
        flags = engine.step(running, outputs)
        if engine.recorder:
            self.watcher.after_step(running, flags & SOME_ENDED)
        if len(over):
            engine.rewards[over] = engine.events[over] = 0
            (engine.observe if self.autoreset == "off" else engine.reset)(over, outputs)
        ended = status.nonzero()[0]
        step = Step(
            observations,
            masks,
            engine.rewards.astype(np.float32),
            engine.events.copy(),
            status == TERMINATED,
            status == TRUNCATED,
            self.scores,
            observations[ended],
        )
        if len(ended) and self.autoreset == "same-step":
            engine.reset(ended, outputs)
        return step

    def require_running(self) -> None:
        """Raise `OrderError` unless `step` has a game to play."""
        self.engine.require_started("step()")
        if self.autoreset == "off" and self.engine.world.state.games["status"].all():
            raise OrderError("All games are over. Call reset() before another step().")

    @property
    def scores(self) -> Array:
        """Each team's points so far: float64, shape (games, teams), with red first."""
        return self.engine.world.state.teams["score"].copy()

    @property
    def counts(self) -> dict[str, Array]:
        """How often each event has happened in the present games, as (games, teams) arrays."""
        tallies = self.engine.world.state.teams["event_counts"]
        return {name: tallies[..., n].copy() for n, name in enumerate(self.engine.spec.events)}

    @exclusive
    def sense(self, game: int, agent: str) -> Reading:
        """Read one agent's three sensors exactly, without the observation's limits.

        Args:
            game: The game's index in the batch.
            agent: The agent's name, such as "red_0".

        Returns:
            Its `node` and `neighbours`, and the `nodes`, `edges` and `agents` that it sees.

        Raises:
            SettingsError: There is no such game or agent.
            OrderError: The batch has not been reset.
        """
        return sense(self.engine, whole_number("game", game, 0, self.num_envs - 1), agent)

    @exclusive
    def state(self) -> Array:
        """Return each whole game, for a centralised critic: float32, shape (games, state size)."""
        self.engine.require_started("state()")
        return global_state(self.engine)

    def render(self, game: int | None = None) -> Array | None:
        """Draw one game. In "human" mode, every step draws the first recorded game by itself.

        Args:
            game: One of `record_games`. By default it is the first of them.

        Returns:
            In "rgb_array" mode a uint8 picture, shape (height, width, 3). Otherwise None.
        """
        return self.watcher.render(game)


@lists_settings
def batch_env(
    scenario: ScenarioSource = "ctf",
    *,
    num_envs: int = 1,
    seed: Seeds = None,
    threads: int = 1,
    autoreset: Autoreset = "same-step",
    render_mode: str | None = None,
    record: RecordOption = False,
    record_games: Iterable[int] | None = None,
    **settings: Unpack[ScenarioSettings],
) -> BatchEnv:
    """Make a batch of games that step together as NumPy arrays. This is the fastest interface.

    Args:
        scenario: A preset's name, a YAML file, a game of your own, or a `load_scenario` result.
        num_envs: How many games run side by side.
        seed: The seed of the first `reset()`. Game i takes `seed + i`, or the i-th of a list.
        threads: How many threads share a step. Results are the same for any number.
        autoreset: What becomes of a game that ends. With "same-step", a new one starts in that
            step. With "next-step", it starts in the next, which ignores its actions. With "off",
            the game stands still until `reset`.
        render_mode: "human" for a window, or "rgb_array" for pictures, which needs no display.
        record: True keeps games for `replay()`. A folder also gets a file for each game that ends.
        record_games: The indices of the games that are rendered and recorded. None means game 0.
        **settings: Settings that replace the scenario's, such as `map="kotka"` or `team_size=3`.
            They are listed below.

    Returns:
        The batch. Call `reset()` before the first `step()`.

    Raises:
        SettingsError: A setting is unknown, is out of range, or would have no effect.
        MapError: The map cannot be loaded or played on.

    Example:
        >>> import roadtag
        >>> batch = roadtag.batch_env("ctf", map="kotka", num_envs=64, seed=0)
        >>> observations, masks = batch.reset()
        >>> masks.shape  # games, agents, actions
        (64, 10, 9)
        >>> step = batch.step(masks.argmax(axis=-1))
        >>> step.rewards.shape
        (64, 10)
    """
    chosen = load_scenario(scenario, **settings)
    return BatchEnv(chosen, num_envs, seed, threads, autoreset, render_mode, record, record_games)
