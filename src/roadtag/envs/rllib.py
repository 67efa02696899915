"""RLlib's MultiAgentEnv, and a PPO module that honours masks. It needs the package ray[rllib]."""

from collections.abc import Mapping
from typing import Any

from ray.rllib.algorithms.ppo.torch.default_ppo_torch_rl_module import DefaultPPOTorchRLModule
from ray.rllib.core.columns import Columns
from ray.rllib.core.rl_module.rl_module import RLModuleSpec
from ray.rllib.env.env_context import EnvContext
from ray.rllib.env.multi_agent_env import MultiAgentEnv
from torch import Tensor, nn

from roadtag.engine.observations.layout import Layout
from roadtag.engine.observations.observer import Observations, taken
from roadtag.engine.records import Array
from roadtag.envs.adapter import BatchAdapter, batch_against, refuse_reserved
from roadtag.envs.opponents import SELF_PLAY
from roadtag.envs.seeds import Seeds, checked_seed, independent_seeds
from roadtag.errors import ActionError, SettingsError
from roadtag.policies.learned import are_masks

ByAgent = dict[str, Any]
_ILLEGAL_LOGIT = -1e8


class RoadtagMultiAgentEnv(BatchAdapter, MultiAgentEnv):  # type: ignore[misc]
    """An RLlib env: `config.environment(RoadtagMultiAgentEnv, env_config={"map": "kotka"})`.

    Each env of each env runner gets a random stream of its own.

    Args:
        config: `scenario`, the `opponent`, `learner` and `bonuses` of `roadtag.sb3_env`, and
            settings that replace the scenario's. Without an opponent, both teams learn.

    Raises:
        SettingsError: A setting is unknown, is out of range, or would have no effect.
        MapError: The map cannot be loaded or played on.
    """

    def __init__(self, config: Mapping[str, Any] | None = None) -> None:
        super().__init__()
        settings = dict(config or {})
        refuse_reserved(
            settings,
            num_envs="give RLlib's num_envs_per_env_runner",
            autoreset="RLlib resets the games that end",
            critic="RLlib's critics read the observation",
        )
        self._seed_key: list[int] = []
        if isinstance(config, EnvContext):
            refuse_reserved(settings, seed="RLlib seeds its envs, by config.debugging(seed=...)")
            # RLlib's seed for an env is seed + runner + env, so many envs would share one. It gives
            # all of a runner's envs the same context, so they are numbered here.
            self._seed_key = [config.worker_index or 0, config.vector_index]
            config.vector_index += 1
        opponent = settings.pop("opponent", SELF_PLAY)
        self.batch = batch = batch_against(opponent, autoreset="off", **settings)
        self.layout, self.render_mode = batch.layout, batch.render_mode
        self.possible_agents, self.agents = list(self.batch.agents), list(self.batch.agents)
        self.observation_spaces = dict.fromkeys(self.agents, batch.observation_space)
        self.action_spaces = dict.fromkeys(self.agents, batch.action_space)

    def reset(
        self, *, seed: int | None = None, options: dict[str, Any] | None = None
    ) -> tuple[ByAgent, ByAgent]:
        """Start a new game.

        Args:
            seed: From 0 to 2**64 - 1. With None the random stream goes on, or at first is unseeded.
            options: `{"homes": {agent: node}}` fixes where some or all of the agents start.

        Returns:
            The float32 observations, and infos with the `action_mask`, by learning agent.
        """
        seeds: Seeds = None if seed is None else checked_seed(seed)
        if self._seed_key:
            seeds = independent_seeds(seeds, 1, self._seed_key)
        observations, masks = self.batch.reset(seeds, options)
        return self._observed(observations), self._infos(masks)

    def step(self, action_dict: Mapping[str, Any]) -> tuple[ByAgent, ...]:
        """Move the learning agents. The opponent moves the rest.

        Args:
            action_dict: An integer for each learning agent, by name.

        Returns:
            The observations, rewards, terminations, truncations and infos, by agent. The last
            step's infos also have `score`, `opponent_score` and `opponent`.

        Raises:
            ActionError: An action is missing, or is outside the action space.
        """
        if mismatched := action_dict.keys() ^ self.agents:
            raise ActionError(
                f"Give one action for each of {self.agents}; check {sorted(mismatched)}."
            )
        step = self.batch.step([[action_dict[agent] for agent in self.agents]])
        infos = self._infos(step.masks)
        for learner, agent in enumerate(self.agents if len(step.final_masks) else ()):
            infos[agent] |= self._outcome(step, 0, learner)
        terminated, truncated = (
            dict.fromkeys([*self.agents, "__all__"], bool(flags[0]))
            for flags in (step.terminated, step.truncated)
        )
        rewards = self._by_agent(step.rewards[0].tolist())
        return self._observed(step.obs), rewards, terminated, truncated, infos

    def _by_agent(self, values: Any) -> ByAgent:
        return dict(zip(self.agents, values, strict=True))

    def _observed(self, observations: Observations) -> ByAgent:
        return {name: taken(observations, (0, number)) for number, name in enumerate(self.agents)}

    def _infos(self, masks: Array) -> ByAgent:
        return self._by_agent({"action_mask": mask} for mask in masks[0])


class MaskedPPOModule(DefaultPPOTorchRLModule):  # type: ignore[misc]
    """RLlib's PPO module, but it reads the mask in the observation. See `masked_module`."""

    def _masked(self, batch: Mapping[str, Any], output: dict[str, Any]) -> dict[str, Any]:
        observations, config = batch[Columns.OBS], self.model_config
        mask = observations[..., slice(*config["action_mask"])]
        size = observations.shape[-1]
        if size != config.get("features", size) or not are_masks(mask):
            raise SettingsError(
                "masked_module reads the mask from the observations, and these have been rescaled "
                "or stacked. Remove the connector that does so, such as MeanStdFilter: every "
                "feature lies between -1 and 1 already."
            )
        logits = output[Columns.ACTION_DIST_INPUTS]
        return output | {Columns.ACTION_DIST_INPUTS: logits.masked_fill(mask == 0, _ILLEGAL_LOGIT)}

    def _forward(self, batch: Mapping[str, Any], **kwargs: Any) -> dict[str, Any]:
        return self._masked(batch, super()._forward(batch, **kwargs))

    def _forward_train(self, batch: Mapping[str, Any], **kwargs: Any) -> dict[str, Any]:
        return self._masked(batch, super()._forward_train(batch, **kwargs))

    def actor(self) -> nn.Module:
        """Return the network that maps observations to scores, for `roadtag.export_policy`."""
        return _Actor(self)


class _Actor(nn.Module):
    def __init__(self, module: MaskedPPOModule) -> None:
        super().__init__()
        encoder = module.encoder
        self.encoder = encoder.encoder if encoder.config.shared else encoder.actor_encoder
        self.head = module.pi

    def forward(self, observations: Tensor) -> Any:
        return self.head(self.encoder({Columns.OBS: observations})["encoder_out"])


def masked_module(layout: Layout, **model_config: Any) -> RLModuleSpec:
    """Make a PPO module that takes only legal actions.

    Args:
        layout: `env.layout`.
        **model_config: Keys of RLlib's `DefaultModelConfig`, such as `fcnet_hiddens`.

    Returns:
        What `config.rl_module(rl_module_spec=...)` takes. The module raises a SettingsError on
        observations that a connector has rescaled or stacked.
    """
    if layout.graph or "action_mask" not in layout:
        raise SettingsError("masked_module needs a plain vector that has the slice action_mask.")
    mask = layout["action_mask"]
    own = {"action_mask": (mask.start, mask.stop), "features": layout.size}
    return RLModuleSpec(MaskedPPOModule, model_config=own | model_config)
