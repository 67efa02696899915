"""Stable-Baselines3's VecEnv. It needs the extra `train`."""

from collections.abc import Mapping
from typing import Any

import numpy as np
from stable_baselines3.common.vec_env.base_vec_env import VecEnv, VecEnvIndices

from roadtag.engine.observations.observer import Observations, as_rows, taken
from roadtag.engine.records import Array
from roadtag.envs.adapter import BatchAdapter, batch_against, refuse_reserved
from roadtag.envs.batch import MAX_ENVS, BatchEnv
from roadtag.envs.opponents import Pool
from roadtag.envs.rendering import METADATA
from roadtag.envs.seeds import Seeds, independent_seeds
from roadtag.envs.steps import Step, checked_actions
from roadtag.errors import SettingsError
from roadtag.games.presets import ScenarioSource
from roadtag.settings import whole_number

Infos = list[dict[str, Any]]


class RoadtagVecEnv(BatchAdapter, VecEnv):
    """A Stable-Baselines3 VecEnv. Make one with `roadtag.sb3_env`.

    Each learning agent of each game is one of SB3's envs, so all agents share one network.

    Args:
        batch: The games and their opponents.
        num_envs: The number of envs to report to SB3. By default it is games times learners.
    """

    def __init__(self, batch: BatchEnv, num_envs: int | None = None) -> None:
        self.batch = batch
        self.layout, self.render_mode = batch.layout, batch.render_mode
        self._shape = batch.num_envs, len(batch.agents)
        self._returns = np.zeros(self._shape)
        self._rows = self._returns.size
        super().__init__(num_envs or self._rows, batch.observation_space, batch.action_space)
        self.metadata = dict(METADATA)

    def reset(self) -> Observations:
        """Start new games, and return the float32 observations, shape (envs, features)."""
        if any(options != self._options[0] for options in self._options):
            raise SettingsError("All games take the same reset options; give one dict.")
        observations, self._masks = self.batch.reset(self._next_seeds(), self._options[0])
        self._reset_seeds()
        self._reset_options()
        self._returns[:] = 0
        return as_rows(observations)

    def _next_seeds(self) -> Seeds:
        return independent_seeds(self._seeds[0], self._shape[0])

    def step_async(self, actions: Array) -> None:
        """Keep the integer `actions`, one for each learning agent of each game, for `step_wait`."""
        self._actions = checked_actions(actions, (self._rows,)).reshape(self._shape)

    def step_wait(self) -> tuple[Observations, Array, Array, Infos]:
        """Play the step. A game that ends is reset at once.

        Returns:
            The observations, rewards, done flags and infos, with a row for each env. At a game's
            end an info has SB3's usual keys, `score`, `opponent_score` and `opponent`.
        """
        lengths = self.batch.steps + 1
        step = self.batch.step(self._actions)
        self._masks = step.masks
        self._returns += step.rewards
        ended = step.terminated | step.truncated
        infos: Infos = [{} for _ in range(self._rows)]
        size = self._shape[1]
        for row, game in enumerate(ended.nonzero()[0].tolist()):
            final, rows = taken(step.final_obs, row), slice(game * size, (game + 1) * size)
            infos[rows] = self._final_infos(step, game, final, int(lengths[game]))
            self._returns[game] = 0
        return as_rows(step.obs), step.rewards.ravel(), ended.repeat(size), infos

    def _final_infos(self, step: Step, game: int, final: Observations, length: int) -> Infos:
        infos = []
        for learner, total in enumerate(self._returns[game]):
            info = self._outcome(step, game, learner)
            info["is_success"] = info["score"] > info["opponent_score"]
            info["episode"] = {"r": float(total), "l": length}
            info["terminal_observation"] = taken(final, learner)
            info["TimeLimit.truncated"] = bool(step.truncated[game])
            infos.append(info)
        return infos

    def action_masks(self) -> Array:
        """Return the masks as MaskablePPO expects them: bool, shape (envs, actions)."""
        self.batch.engine.require_started("action_masks()")
        return self._masks.astype(np.bool_).reshape(self._rows, -1)

    def get_attr(self, attr_name: str, indices: VecEnvIndices = None) -> list[Any]:
        """Return this object's attribute `attr_name`, once for each of the envs in `indices`."""
        return [getattr(self, attr_name) for _ in self._get_indices(indices)]

    def set_attr(self, attr_name: str, value: Any, indices: VecEnvIndices = None) -> None:
        """Set the attribute `attr_name` to `value`. `indices` must cover all the envs."""
        self._require_all(indices)
        setattr(self, attr_name, value)

    def env_method(
        self, method_name: str, *args: Any, indices: VecEnvIndices = None, **kwargs: Any
    ) -> Any:
        """Call a method of this object once, on behalf of all the envs.

        Args:
            method_name: The method's name.
            *args: Its positional arguments.
            indices: The envs. Only `action_masks` can be called for some and not all.
            **kwargs: Its keyword arguments.

        Returns:
            The result, repeated for each env. With `action_masks`, each env's own row.

        Raises:
            SettingsError: `indices` leaves some envs out.
        """
        if method_name == "action_masks":
            masks = self.action_masks()
            if indices is None:
                return masks
            by_env = masks.reshape(self.num_envs, -1)[list(self._get_indices(indices))]
            return by_env.reshape(-1, masks.shape[1])
        self._require_all(indices)
        return [getattr(self, method_name)(*args, **kwargs)] * self.num_envs

    def _require_all(self, indices: VecEnvIndices) -> None:
        if len(set(self._get_indices(indices))) != self.num_envs:
            raise SettingsError("These envs share one engine, so a change applies to all of them.")

    def set_opponents(self, opponent: Pool) -> None:
        """Change the `opponent`, given as to `sb3_env`. A running game keeps the one it has."""
        self.batch.set_opponents(opponent)

    def env_is_wrapped(self, wrapper_class: type, indices: VecEnvIndices = None) -> list[bool]:
        """Return False for each env in `indices`, since none has a `wrapper_class` inside."""
        return [False for _ in self._get_indices(indices)]

    def get_images(self) -> list[Any]:
        """Return a list with one picture, which shows all agents of the first recorded game."""
        return [self.render()]


def sb3_env(
    scenario: ScenarioSource = "ctf",
    *,
    opponent: Pool = None,
    learner: str | None = None,
    num_games: int = 8,
    seed: Seeds = None,
    bonuses: Mapping[str, float] | None = None,
    **settings: Any,
) -> RoadtagVecEnv:
    """Make a Stable-Baselines3 VecEnv with action masks. It needs the extra `train`.

    Each learning agent of each game is one of SB3's envs, so all agents share one network.

    Args:
        scenario: A preset's name, a YAML file, a game of your own, or a `load_scenario` result.
        opponent: A policy, or a list or `{policy: weight}` from which each game draws one. With
            "self", both teams learn. By default it is the game's baseline.
        learner: The team that learns against a policy. By default it is red.
        num_games: How many games run side by side. SB3's `num_envs` is this times the learners.
        seed: The seed of the first `reset()`, unless the model has its own. Runs with different
            seeds have no game in common.
        bonuses: Extra reward for an agent's own events or for features of the exit that it takes,
            such as `{"defences": 1, "progress": 0.1}`.
        **settings: The other arguments of `batch_env`, such as `map`, `observe` or `graph_nodes`.

    Returns:
        A VecEnv to train on. To evaluate, use `sb3_eval_env`, whose episodes are whole games.

    Raises:
        SettingsError: A setting is unknown, is out of range, or would have no effect.
        MapError: The map cannot be loaded or played on.
        PolicyError: An opponent cannot be loaded, or does not play this game.

    Example:
        >>> import roadtag
        >>> from sb3_contrib import MaskablePPO
        >>> env = roadtag.sb3_env("ctf", map="kotka", opponent="random", num_games=4)
        >>> env.num_envs  # 4 games with 5 red agents each
        20
        >>> model = MaskablePPO("MlpPolicy", env, n_steps=16).learn(320)
    """
    refuse_reserved(
        settings,
        num_envs="give num_games",
        autoreset="SB3 resets in the same step",
        critic="SB3's critics read the observation",
    )
    seeds = independent_seeds(seed, whole_number("num_games", num_games, 1, MAX_ENVS))
    settings |= {"num_envs": num_games, "seed": seeds, "learner": learner, "bonuses": bonuses}
    return RoadtagVecEnv(batch_against(opponent, scenario, **settings))
