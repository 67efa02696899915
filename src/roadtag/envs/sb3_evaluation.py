"""Evaluation in Stable-Baselines3 that counts games, not agents. It needs the extra `train`."""

import inspect
import warnings
from typing import Any

import numpy as np
from sb3_contrib.common.maskable.callbacks import MaskableEvalCallback
from stable_baselines3.common.monitor import Monitor
from stable_baselines3.common.vec_env.base_vec_env import VecEnv, VecEnvIndices

from roadtag.engine.records import Array
from roadtag.envs.batch import BatchEnv
from roadtag.envs.sb3 import RoadtagVecEnv, sb3_env
from roadtag.envs.seeds import EVALUATION, Seeds, independent_seeds
from roadtag.errors import SettingsError
from roadtag.games.presets import ScenarioSource


def _stacked(rows: list[Any]) -> Any:
    if isinstance(rows[0], dict):
        return {key: np.stack([row[key] for row in rows]) for key in rows[0]}
    return np.stack(rows)


class RoadtagEvalEnv(RoadtagVecEnv):
    """A VecEnv in which each game is one env. Make one with `roadtag.sb3_eval_env`.

    A game has one reward, one done flag and one info. Observations, masks and actions still have a
    row for each learning agent, since the model plays one agent at a time.

    Args:
        batch: The games and their opponents.
        seed: The seed that every `reset()` goes back to, or None for new starts each time.
    """

    def __init__(self, batch: BatchEnv, seed: Seeds) -> None:
        if len(batch.teams) > 1 and not batch.opponents:
            raise SettingsError('An evaluation needs an opponent other than "self".')
        super().__init__(batch, num_envs=batch.num_envs)
        self._seed = seed

    def _next_seeds(self) -> Seeds:
        if self._seeds[0] is not None:
            self._seed = self._seeds[0]
        return independent_seeds(self._seed, self.num_envs, [EVALUATION])

    def step_wait(self) -> tuple[Array, Array, Array, list[dict[str, Any]]]:
        """Play the step. A game's reward is the mean of its learning agents' rewards."""
        observations, rewards, ended, infos = super().step_wait()
        size = len(self.batch.agents)
        for first in (ended[::size].nonzero()[0] * size).tolist():
            team = infos[first : first + size]
            team[0]["episode"]["r"] = float(np.mean([info["episode"]["r"] for info in team]))
            team[0]["terminal_observation"] = _stacked([i["terminal_observation"] for i in team])
        return observations, rewards.reshape(-1, size).mean(axis=1), ended[::size], infos[::size]

    def env_is_wrapped(self, wrapper_class: Any, indices: VecEnvIndices = None) -> list[bool]:
        """Return, for each env in `indices`, whether `wrapper_class` is SB3's Monitor.

        It reports episodes as a Monitor does, so SB3 then reads returns from before any scaling.
        """
        return [wrapper_class is Monitor for _ in self._get_indices(indices)]


def sb3_eval_env(
    scenario: ScenarioSource = "ctf", *, seed: Seeds = 0, **settings: Any
) -> RoadtagEvalEnv:
    """Make an env in which an episode of SB3's `evaluate_policy` is a whole game.

    Args:
        scenario: A preset's name, a YAML file or a settings object.
        seed: Every `reset()` goes back to it, so all evaluations have the same starts. They are
            not those of `sb3_env` with this seed. None gives new starts each time.
        **settings: Those of `sb3_env`: `opponent`, `learner`, `num_games`, `map` and so on.

    Returns:
        A VecEnv with `num_games` envs, for `evaluate_policy` and `GameEvalCallback`. A game's
        return is the mean of the learning agents' returns. It cannot be trained on.

    Raises:
        SettingsError: A setting is unknown or out of range, or the opponent is "self".
    """
    return RoadtagEvalEnv(sb3_env(scenario, seed=seed, **settings).batch, seed)


class GameEvalCallback(MaskableEvalCallback):
    """SB3's `EvalCallback`, counting games. It gives masks to a model that takes them.

    Args:
        eval_env: From `sb3_eval_env`, in the same wrappers as the training env.
        **options: Those of `EvalCallback`. `n_eval_episodes` is the number of games.

    Raises:
        SettingsError: The env is not from `sb3_eval_env`.
    """

    def __init__(self, eval_env: VecEnv, **options: Any) -> None:
        if not isinstance(getattr(eval_env, "unwrapped", None), RoadtagEvalEnv):
            raise SettingsError("To count games, make eval_env with roadtag.sb3_eval_env.")
        super().__init__(eval_env, **options)

    def _init_callback(self) -> None:
        self.use_masking &= "action_masks" in inspect.signature(self.model.predict).parameters
        with warnings.catch_warnings():
            warnings.filterwarnings("ignore", "Training and eval env are not of the same type")
            super()._init_callback()
