"""One agent or one team against a policy, through Gymnasium's Env and VectorEnv."""

from typing import Any

import numpy as np
from gymnasium import Env, Space
from gymnasium.vector import AutoresetMode, VectorEnv
from gymnasium.vector.utils import batch_space

from roadtag.engine.observations.observer import Observations, taken
from roadtag.engine.records import Array
from roadtag.envs.adapter import BatchAdapter, batch_against, refuse_reserved
from roadtag.envs.batch import MAX_ENVS, Autoreset
from roadtag.envs.opponents import SELF_PLAY, Pool
from roadtag.envs.rendering import METADATA
from roadtag.envs.seeds import Seeds, checked_seed
from roadtag.envs.spaces import JointActions, space_of
from roadtag.envs.steps import Step, checked_actions
from roadtag.errors import OrderError, SettingsError, unknown
from roadtag.games.presets import ScenarioSource
from roadtag.settings import whole_number

Info = dict[str, Any]
_AUTORESETS: dict[AutoresetMode, Autoreset] = {
    AutoresetMode.NEXT_STEP: "next-step",
    AutoresetMode.SAME_STEP: "same-step",
    AutoresetMode.DISABLED: "off",
}


class _OneLearner(BatchAdapter):
    """What both Gymnasium envs share. The learner is one agent, or a team with an agents axis."""

    def __init__(
        self,
        scenario: ScenarioSource,
        num_envs: int,
        autoreset: Autoreset,
        /,
        *,
        learner: str = "red_0",
        opponent: Pool = None,
        **settings: Any,
    ) -> None:
        if opponent == SELF_PLAY:
            raise SettingsError("Gymnasium has one learner. For self-play, use roadtag.sb3_env.")
        refuse_reserved(
            settings,
            num_envs="for several games, use gymnasium.make_vec",
            autoreset="Gymnasium's vector env takes autoreset_mode",
            critic="Gymnasium's envs give no critic's input",
        )
        self.batch = batch = batch_against(
            opponent, scenario, num_envs=num_envs, autoreset=autoreset, learner=learner, **settings
        )
        self.layout, self.render_mode = batch.layout, batch.render_mode
        self._agents_axis = (len(self.batch.agents),) if learner in batch.teams else ()

    def _spaces(self) -> tuple[Space[Any], Space[Any]]:
        actions: Space[Any] = self.batch.action_space
        if self._agents_axis:
            actions = JointActions(np.full(self._agents_axis, self.layout.num_actions))
        return space_of(self.layout, self._agents_axis), actions

    def _squeezed(self, by_learner: Observations) -> Observations:
        """Drop the agents axis if the learner is a single agent."""
        return by_learner if self._agents_axis else taken(by_learner, np.s_[:, 0])

    def _play(self, actions: Array) -> Step:
        step = self.batch.step(actions.reshape(-1, len(self.batch.agents)))
        return step._replace(
            obs=self._squeezed(step.obs),
            masks=self._squeezed(step.masks),
            rewards=step.rewards.mean(axis=1, dtype=np.float64),
            final_obs=self._squeezed(step.final_obs),
            final_masks=self._squeezed(step.final_masks),
        )


class RoadtagEnv(_OneLearner, Env[Array, Any]):
    """A Gymnasium env, in which one agent or one team learns against a policy.

    Make one with `gymnasium.make("roadtag/ctf-v0")`, or `"roadtag/ctf-team-v0"` for a whole team. A
    team's observations, masks and actions have a first axis over its agents.

    Args:
        scenario: A preset's name, a YAML file, a game of your own, or a `load_scenario` result.
        **settings: The arguments of `batch_env`, such as `map`, `observe`, `graph_nodes` or
            `bonuses`. `learner` is an agent's name or a team's. `opponent` and `teammates` default
            to the game's baseline.

    Raises:
        SettingsError: A setting is unknown, is out of range, or would have no effect.
        MapError: The map cannot be loaded or played on.
    """

    metadata = METADATA

    def __init__(self, scenario: ScenarioSource = "ctf", **settings: Any) -> None:
        super().__init__(scenario, 1, "off", **settings)
        self.observation_space, self.action_space = self._spaces()

    def reset(self, *, seed: int | None = None, options: Info | None = None) -> tuple[Array, Info]:
        """Start a new game.

        Args:
            seed: From 0 to 2**64 - 1. With None the random stream goes on, or at first is unseeded.
            options: `{"homes": {agent: node}}` fixes where some or all of the agents start.

        Returns:
            The float32 observation, and an info with the int8 `action_mask`.
        """
        seed = None if seed is None else checked_seed(seed)
        observations, masks = self.batch.reset(seed, options)
        super().reset(seed=seed)
        self._mask = self._squeezed(masks)[0]
        return taken(self._squeezed(observations), 0), {"action_mask": self._mask}

    def step(self, action: Any) -> tuple[Array, float, bool, bool, Info]:
        """Move the learner. The policies move all other agents.

        Args:
            action: An integer or, for a team, one for each of its agents.

        Returns:
            The observation, reward, terminated, truncated and info. A team's reward is the mean of
            its agents'. The info has `action_mask`, and in the last step also `score`,
            `opponent_score` and the `opponent`'s name.

        Raises:
            ActionError: The action is outside the action space.
            OrderError: The game is over, or the env has not been reset.
        """
        if self.batch.engine.world.state.games["status"][0]:
            raise OrderError("The game is over. Call reset() before another step().")
        step = self._play(checked_actions(action, self._agents_axis))
        self._mask = step.masks[0]
        info: Info = {"action_mask": self._mask}
        if len(step.final_masks):
            info |= self._outcome(step, 0)
        ending = bool(step.terminated[0]), bool(step.truncated[0])
        return taken(step.obs, 0), float(step.rewards[0]), *ending, info

    def action_masks(self) -> Array:
        """Return the present mask as a flat bool array, as sb3-contrib's MaskablePPO expects."""
        self.batch.engine.require_started("action_masks()")
        return np.ravel(self._mask != 0)


class RoadtagVectorEnv(_OneLearner, VectorEnv[Array, Array, Array]):
    """A Gymnasium vector env that runs all its games in one engine.

    Make one with `gymnasium.make_vec("roadtag/ctf-v0", num_envs=256)`.

    Args:
        scenario: A preset's name, a YAML file, a game of your own, or a `load_scenario` result.
        num_envs: How many games run side by side.
        autoreset_mode: Any of Gymnasium's three modes.
        **settings: Those of `RoadtagEnv`, and `threads`. In "rgb_array" mode, `record_games`
            defaults to all games.
    """

    metadata = METADATA

    def __init__(
        self,
        scenario: ScenarioSource = "ctf",
        num_envs: int = 1,
        autoreset_mode: AutoresetMode | str = AutoresetMode.NEXT_STEP,
        **settings: Any,
    ) -> None:
        modes = {mode.value: mode for mode in _AUTORESETS}
        name = autoreset_mode.value if isinstance(autoreset_mode, AutoresetMode) else autoreset_mode
        if (mode := modes.get(name)) is None:
            raise SettingsError(unknown("autoreset_mode", name, modes))
        if settings.get("render_mode") == "rgb_array" and settings.get("record_games") is None:
            # Gymnasium's wrappers expect a picture of every env.
            settings["record_games"] = range(whole_number("num_envs", num_envs, 1, MAX_ENVS))
        super().__init__(scenario, num_envs, _AUTORESETS[mode], **settings)
        self.metadata = METADATA | {"autoreset_mode": mode}
        self.num_envs = self.batch.num_envs
        self.single_observation_space, self.single_action_space = self._spaces()
        self.observation_space = batch_space(self.single_observation_space, self.num_envs)
        shape = self.num_envs, *self._agents_axis
        self.action_space = JointActions(np.full(shape, self.layout.num_actions))

    def reset(self, *, seed: Seeds = None, options: Info | None = None) -> tuple[Array, Info]:
        """Start new games.

        Args:
            seed: Game i takes `seed + i`, or the i-th of a list, which may be None.
            options: `homes` and `reset_mask`, as in `BatchEnv.reset`.

        Returns:
            The observations, and infos with `action_mask`. Each has a first axis over games.
        """
        observations, masks = self.batch.reset(seed, options)
        super().reset(seed=seed if isinstance(seed, int) else None)
        return self._squeezed(observations), self._with_masks(self._squeezed(masks))

    def step(self, actions: Array) -> tuple[Array, Array, Array, Array, Info]:
        """Move the learner of each game. The policies move all other agents.

        Args:
            actions: Integers, shape (games,) or, for a team, (games, agents).

        Returns:
            What `RoadtagEnv.step` returns, with a first axis over games.

        Raises:
            ActionError: The actions have the wrong shape, dtype or range.
        """
        step = self._play(checked_actions(actions, (self.num_envs, *self._agents_axis)))
        infos = self._with_masks(step.masks)
        ended = (step.terminated | step.truncated).nonzero()[0].tolist()
        for row, game in enumerate(ended):
            info = self._outcome(step, game)
            if self.batch.autoreset == "same-step":
                info = {"action_mask": step.final_masks[row]} | info
                info = {"final_obs": taken(step.final_obs, row), "final_info": info}
            infos = self._add_info(infos, info, game)
        return step.obs, step.rewards, step.terminated, step.truncated, infos

    def render(self, mode: str | None = None) -> Any:
        """Return a picture of each of `record_games` in "rgb_array" mode. `mode` is ignored."""
        batch = self.batch
        if self.render_mode == "rgb_array" and batch.engine.recorder:
            return tuple(map(batch.render, batch.engine.recorder.games))
        return batch.render()

    def close(self, **_: Any) -> None:
        """Close the window, if there is one, and set `closed`."""
        if hasattr(self, "batch"):  # Gymnasium also closes an env that failed to be made.
            super().close()
        self.closed = True

    def _with_masks(self, masks: Array) -> Info:
        return {"action_mask": masks, "_action_mask": np.ones(self.num_envs, np.bool_)}
