"""Stable-Baselines3's VecEnv. It needs the extra `train`."""

from collections.abc import Mapping
from typing import Any

import gymnasium
import numpy as np
from stable_baselines3.common.vec_env.base_vec_env import VecEnv, VecEnvIndices

from roadtag.engine.records import Array
from roadtag.envs.batch import MAX_ENVS, Step, batch_env, checked_actions
from roadtag.envs.opponents import OpponentWrapper, Pool, Watchable, refuse_fixed
from roadtag.envs.rendering import METADATA
from roadtag.envs.seeds import Seeds, independent_seeds
from roadtag.errors import SettingsError
from roadtag.games.presets import ScenarioSource
from roadtag.settings import whole_number


class RoadtagVecEnv(Watchable, VecEnv):
    """Each learning agent of each game is one of SB3's envs, so they all share one network."""

    def __init__(self, wrapper: OpponentWrapper, num_envs: int | None = None) -> None:
        self.wrapper, batch = wrapper, wrapper.batch
        self.layout, self.render_mode = batch.layout, batch.render_mode
        self._shape = batch.num_envs, len(wrapper.agents)
        self._returns = np.zeros(self._shape)
        self._rows = self._returns.size
        super().__init__(num_envs or self._rows, batch.observation_space, batch.action_space)
        self.metadata = dict(METADATA)

    def reset(self) -> Array:
        """Start all games anew. Each gets a stream of its own from the seed given to `seed()`."""
        if any(options != self._options[0] for options in self._options):
            raise SettingsError("All games take the same reset options; give one dict.")
        observations, self._masks = self.wrapper.reset(self._next_seeds(), self._options[0])
        self._reset_seeds()
        self._reset_options()
        self._returns[:] = 0
        return observations.reshape(self._rows, -1)

    def _next_seeds(self) -> Seeds:
        return independent_seeds(self._seeds[0], self._shape[0])

    def step_async(self, actions: Array) -> None:
        """Take one action for each learning agent."""
        self._actions = checked_actions(actions, (self._rows,)).reshape(self._shape)

    def step_wait(self) -> tuple[Array, Array, Array, list[dict[str, Any]]]:
        """Play the step. A game that ends starts anew at once."""
        lengths = self.wrapper.batch.engine.world.state.games["step"] + 1
        step = self.wrapper.step(self._actions)
        self._masks = step.masks
        self._returns += step.rewards
        ended = step.terminated | step.truncated
        infos: list[dict[str, Any]] = [{} for _ in range(self._rows)]
        for game, final in zip(ended.nonzero()[0].tolist(), step.final_obs, strict=True):
            first = game * len(final)
            infos[first : first + len(final)] = self._endings(step, game, final, int(lengths[game]))
            self._returns[game] = 0
        observations = step.obs.reshape(self._rows, -1)
        return observations, step.rewards.ravel(), ended.repeat(self._shape[1]), infos

    def _endings(self, step: Step, game: int, final: Array, length: int) -> list[dict[str, Any]]:
        infos, teams = [], self.wrapper.teams_of_agents
        for team, observation, total in zip(teams, final, self._returns[game], strict=True):
            outcome = self.wrapper.outcome(step, game, team)
            infos.append(
                outcome
                | {
                    "is_success": outcome["score"] > outcome["opponent_score"],
                    "episode": {"r": float(total), "l": length},
                    "terminal_observation": observation,
                    "TimeLimit.truncated": bool(step.truncated[game]),
                }
            )
        return infos

    def action_masks(self) -> Array:
        """(envs, actions) bool: what MaskablePPO asks for."""
        self.wrapper.batch.engine.require_started("action_masks()")
        return self._masks.astype(np.bool_).reshape(self._rows, -1)

    def get_attr(self, attr_name: str, indices: VecEnvIndices = None) -> list[Any]:
        """The envs are all this one object, so they have its attributes."""
        return [getattr(self, attr_name) for _ in self._get_indices(indices)]

    def set_attr(self, attr_name: str, value: Any, indices: VecEnvIndices = None) -> None:
        """Set an attribute of all the envs."""
        self._require_all(indices)
        setattr(self, attr_name, value)

    def env_method(
        self, method_name: str, *args: Any, indices: VecEnvIndices = None, **kwargs: Any
    ) -> Any:
        """Call a method once for all the envs. `action_masks` gives each env its own row."""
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
        """Change the pool. A game that is under way keeps its opponent."""
        self.wrapper.set_opponents(opponent)

    def env_is_wrapped(
        self,
        wrapper_class: type[gymnasium.Wrapper[Any, Any, Any, Any]],
        indices: VecEnvIndices = None,
    ) -> list[bool]:
        """There are no wrappers inside."""
        return [False for _ in self._get_indices(indices)]

    def get_images(self) -> list[Any]:
        """One picture shows all the agents of a game."""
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
    """Make an SB3 VecEnv, with masks.

    Args:
        scenario: A preset's name, a YAML file or a settings object.
        opponent: A policy, a list or `{policy: weight}` to draw one from for each game, or
            "self" for both teams to learn. By default the game's baseline.
        learner: The team that learns against a policy; by default red.
        num_games: Games side by side. SB3's `num_envs` is this times the learning agents.
        seed: For the first `reset()`, unless the model has a seed. Two seeds share no game.
        bonuses: Extra reward for an agent's own events or for features of the exit that it
            takes, such as `{"defences": 1, "progress": 0.1}`.
        **settings: Those of `batch_env`: `render_mode`, `record`, `map` and so on.

    Returns:
        A VecEnv to train on. To evaluate, use `sb3_eval_env`, whose episodes are whole games.

    Raises:
        SettingsError: A setting is unknown, is out of range, or would have no effect.
    """
    refuse_fixed(settings, num_envs="give num_games", autoreset="SB3 resets in the same step")
    seeds = independent_seeds(seed, whole_number("num_games", num_games, 1, MAX_ENVS))
    batch = batch_env(scenario, num_envs=num_games, seed=seeds, autoreset="same-step", **settings)
    return RoadtagVecEnv(OpponentWrapper(batch, learner, opponent, bonuses=bonuses))
