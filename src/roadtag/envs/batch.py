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
from roadtag.envs.rendering import Record
from roadtag.envs.seeds import Seeds, consecutive_seeds
from roadtag.errors import ActionError, OrderError, SettingsError, unknown
from roadtag.games.presets import ScenarioSource, lists_settings, load_scenario
from roadtag.render import Replay, Scene
from roadtag.settings import whole_number

MAX_ENVS, MAX_THREADS = 1_000_000, 256
Autoreset = Literal["same-step", "next-step", "off"]


class Step(NamedTuple):
    """What a step returns. Every array is new."""

    obs: Array
    """(games, agents, features) float32."""
    masks: Array
    """(games, agents, actions) int8."""
    rewards: Array
    """(games, agents) float32."""
    events: Array
    """(games, agents): bit k is set if the agent has just had the k-th event of `counts`."""
    terminated: Array
    """(games,) bool."""
    truncated: Array
    """(games,) bool."""
    scores: Array
    """(games, teams): the scores after this step, so the final ones for a game that ended."""
    final_obs: Array
    """(ended games, agents, features): the last observations of the games that ended, in order."""


def checked_actions(actions: ArrayLike, shape: tuple[int, ...]) -> Array:
    """The actions as an integer array of this shape."""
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
    """Make one with `roadtag.batch_env`. The agents axis follows `possible_agents`."""

    def __init__(
        self,
        scenario: Scenario,
        num_envs: int,
        seed: Seeds,
        threads: int,
        autoreset: Autoreset,
        *watching: Any,
    ) -> None:
        if autoreset not in get_args(Autoreset):
            raise SettingsError(unknown("autoreset", autoreset, get_args(Autoreset)))
        self.num_envs = whole_number("num_envs", num_envs, 1, MAX_ENVS)
        self.autoreset, self._first_seeds = autoreset, consecutive_seeds(seed, self.num_envs)
        threads = whole_number("threads", threads, 1, MAX_THREADS)
        super().__init__(scenario, self.num_envs, threads, *watching)
        self.observation_space = self._new_observation_space()
        self.action_space: Discrete[Any] = Discrete(self.engine.spec.num_actions)

    @exclusive
    def reset(
        self, seed: Seeds = None, options: dict[str, Any] | None = None
    ) -> tuple[Array, Array]:
        """Start all games anew, and return the observations and masks.

        Game i takes `seed + i`, or the i-th of a list, and is then the game that a single env
        plays from that seed. A None in the list lets that game's random stream go on. `options`
        takes `homes`, as in the single env, and `reset_mask`, a (games,) bool array that picks
        the games to start anew.
        """
        seeds, engine = consecutive_seeds(seed, self.num_envs), self.engine
        if not engine.seeded:
            seeds = [self._first_seeds[n] if s is None else s for n, s in enumerate(seeds)]
        homes = self._homes_in(options, also=("reset_mask",))
        chosen = self._chosen("reset_mask", (options or {}).get("reset_mask"))
        games, outputs = chosen.nonzero()[0], engine.blank_outputs()
        engine.reset(games, outputs, [seeds[game] for game in games.tolist()], homes)
        engine.observe((~chosen).nonzero()[0], outputs)
        if self.render_mode == "human":
            self.render()
        return outputs

    def _chosen(self, name: str, mask: object) -> Array:
        chosen = np.ones(self.num_envs, np.bool_) if mask is None else np.asarray(mask)
        if chosen.shape != (self.num_envs,) or chosen.dtype != np.bool_:
            raise SettingsError(f"{name} should be {self.num_envs} bools (got {mask!r:.80}).")
        if not chosen.all():
            self.engine.require_started("resetting some of the games")
        return chosen

    def observe(self) -> tuple[Array, Array]:
        """The observations and masks of the present state, as after `restore_state`."""
        return self._observe()

    @exclusive
    def step(self, actions: ArrayLike, step_mask: Array | None = None) -> Step:
        """Play (games, agents) integer actions. After an error all games are as they were.

        `step_mask`, a (games,) bool array, picks the games that move. The rest earn nothing.
        """
        engine = self.engine
        self.require_running()
        np.copyto(engine.actions, checked_actions(actions, engine.actions.shape), casting="unsafe")
        engine.check_actions()
        status = engine.world.state.games["status"]
        running, over = (status == RUNNING).nonzero()[0], status.nonzero()[0]
        observations, masks = outputs = engine.blank_outputs()
        if step_mask is not None:
            moving = self._chosen("step_mask", step_mask)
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
        """Raise unless `step` has a game to play."""
        self.engine.require_started("step()")
        if self.autoreset == "off" and self.engine.world.state.games["status"].all():
            raise OrderError("All games are over. Call reset() before another step().")

    @property
    def scores(self) -> Array:
        """(games, teams): the points so far."""
        return self.engine.world.state.teams["score"].copy()

    @property
    def counts(self) -> dict[str, Array]:
        """How often each event has happened in the present games, as (games, teams) arrays."""
        tallies = self.engine.world.state.teams["event_counts"]
        return {name: tallies[..., n].copy() for n, name in enumerate(self.engine.spec.events)}

    @exclusive
    def sense(self, game: int, agent: str) -> Reading:
        """What one agent's three sensors read, exactly and in full."""
        return sense(self.engine, whole_number("game", game, 0, self.num_envs - 1), agent)

    @exclusive
    def state(self) -> Array:
        """(games, features): each whole game as one vector, hiding nothing."""
        self.engine.require_started("state()")
        return global_state(self.engine)

    def render(self, game: int | None = None) -> Array | None:
        """As in the single env. `game` is one of `record_games`; by default the first."""
        return self.watcher.render(game)

    def replay(self, game: int | None = None) -> Replay:
        """That game so far or, until it has had a step, the one before: so the one just ended."""
        return self.watcher.replay(game)

    @property
    def scene(self) -> Scene:
        """What `render` draws of the first recorded game."""
        return self.watcher.scene()


@lists_settings
def batch_env(
    scenario: ScenarioSource = "ctf",
    *,
    num_envs: int = 1,
    seed: Seeds = None,
    threads: int = 1,
    autoreset: Autoreset = "same-step",
    render_mode: str | None = None,
    record: Record = False,
    record_games: Iterable[int] | None = None,
    **settings: Unpack[ScenarioSettings],
) -> BatchEnv:
    """Make a batch of games.

    Args:
        scenario: A preset's name, a YAML file or a settings object.
        num_envs: How many games run side by side.
        seed: For the first `reset()`.
        threads: How many threads share a step. Results do not depend on it.
        autoreset: "same-step" starts a new game in the step that ends one. "next-step" does so
            in the step after, ignoring that game's actions. "off" leaves it standing.
        render_mode: As in `parallel_env`.
        record: Likewise.
        record_games: Which games those two apply to; by default game 0.
        **settings: Override the scenario: `map`, `team_size`, `max_cycles` and so on.
    """
    chosen = load_scenario(scenario, **settings)
    return BatchEnv(chosen, num_envs, seed, threads, autoreset, render_mode, record, record_games)
