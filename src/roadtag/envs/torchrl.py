"""TorchRL's EnvBase, with all games in one engine. It needs the package torchrl."""

from collections.abc import Mapping
from typing import Any

import numpy as np
import torch
from tensordict import TensorDict, TensorDictBase
from torchrl.data import Bounded, Categorical, Composite, Unbounded
from torchrl.envs import EnvBase

from roadtag.engine.observations.observer import VECTOR, Observations, array_specs
from roadtag.engine.records import Array
from roadtag.envs.adapter import BatchAdapter, batch_against, refuse_reserved
from roadtag.envs.opponents import SELF_PLAY, Pool
from roadtag.envs.seeds import TRAINING, Seeds, independent_seeds
from roadtag.games.presets import ScenarioSource


def _key(name: str) -> Any:
    return name if name == VECTOR else ("graph", name)


class RoadtagTorchEnv(BatchAdapter, EnvBase):  # type: ignore[misc]
    """A batched TorchRL env.

    Each learning team is a group with the keys `observation`, `action_mask`, `action` and `reward`.
    Their first two axes are over the games and the team's agents. With `graph_nodes`, a group also
    has the keys `features`, `edges`, `lengths` and `actions` under `graph`. With `critic=True`, it
    has `critic_inputs`.

    Args:
        scenario: A preset's name, a YAML file, a game of your own, or a `load_scenario` result.
        num_envs: How many games run side by side. This is the env's batch size.
        opponent: With "self", both teams learn. Otherwise it is a policy, or a list or `{policy:
            weight}` from which each game draws one.
        learner: The team that learns against a policy. By default it is red.
        seed: The seed of the first `reset()`, as if given to `set_seed`. Runs with different seeds
            have no game in common.
        bonuses: Extra reward for an agent's own events or for features of the exit that it takes,
            such as `{"defences": 1, "progress": 0.1}`.
        return_state: Whether to add the key `state`, the whole game, for a centralised critic.
        device: The torch device of the tensors.
        **settings: The other arguments of `batch_env`, such as `map`, `observe` or `graph_nodes`.

    Attributes:
        seed_key: Envs with different keys have no game in common, even with the same seed.
    """

    def __init__(
        self,
        scenario: ScenarioSource = "ctf",
        *,
        num_envs: int = 1,
        opponent: Pool = SELF_PLAY,
        learner: str | None = None,
        seed: Seeds = None,
        bonuses: Mapping[str, float] | None = None,
        return_state: bool = False,
        device: torch.device | str = "cpu",
        **settings: Any,
    ) -> None:
        refuse_reserved(settings, autoreset="TorchRL resets the games that end")
        settings |= {"num_envs": num_envs, "seed": seed, "learner": learner, "bonuses": bonuses}
        batch = batch_against(opponent, scenario, autoreset="off", **settings)
        super().__init__(device=device, batch_size=[batch.num_envs])
        self.batch, self.layout = batch, batch.layout
        teams = {team: [a for a in own if a in batch.agents] for team, own in batch.teams.items()}
        self.group_map = {team: agents for team, agents in teams.items() if agents}
        self._return_state = return_state
        self._next_seed, self.seed_key = seed, TRAINING
        self._make_specs()

    def _make_specs(self) -> None:
        games, layout = self.batch.num_envs, self.layout
        observations, actions, rewards = (Composite(shape=[games]) for _ in range(3))
        for group, agents in self.group_map.items():
            shape = games, len(agents)
            mask = Categorical(2, (*shape, layout.num_actions), dtype=torch.bool)
            observations[group] = Composite(action_mask=mask, shape=shape)
            for name, (axes, kind, low, high) in array_specs(layout).items():
                dtype = torch.int32 if kind is np.int32 else torch.float32
                observations[group][_key(name)] = Bounded(low, high, (*shape, *axes), dtype=dtype)
            if self.batch.critic:
                axes = *shape, self.batch.critic_layout.size
                observations[group]["critic_inputs"] = Bounded(-1, 1, axes, dtype=torch.float32)
            actions[group] = Composite(action=Categorical(layout.num_actions, shape), shape=shape)
            rewards[group] = Composite(reward=Unbounded((*shape, 1)), shape=shape)
        if self._return_state:
            shape_of_state = games, *self.batch.state_space.shape
            observations["state"] = Bounded(-1, 1, shape_of_state, dtype=torch.float32)
        flag = Categorical(2, (games, 1), dtype=torch.bool)
        flags = {name: flag.clone() for name in ("done", "terminated", "truncated")}
        self.observation_spec, self.action_spec, self.reward_spec = observations, actions, rewards
        self.done_spec = Composite(flags, shape=[games])

    def close(self, **options: Any) -> None:
        """Close the window, if there is one. `options` go to TorchRL's own `close`."""
        BatchAdapter.close(self)
        EnvBase.close(self, **options)

    def _set_seed(self, seed: int | None) -> None:
        self._next_seed = seed

    def _reset(self, tensordict: TensorDictBase | None = None, **_: Any) -> TensorDictBase:
        chosen = None if tensordict is None else tensordict.get("_reset", None)
        options = None if chosen is None else {"reset_mask": chosen.cpu().numpy().ravel()}
        seeds = independent_seeds(self._next_seed, self.batch.num_envs, [self.seed_key])
        observations, masks = self.batch.reset(seeds, options)
        self._next_seed = None
        return self._as_tensordict({}, observations, action_mask=masks.view(np.bool_))

    def _step(self, tensordict: TensorDictBase) -> TensorDictBase:
        actions = torch.cat([tensordict[group, "action"] for group in self.group_map], dim=1)
        chosen = tensordict.get("_step", None)
        step_mask = None if chosen is None else chosen.cpu().numpy().ravel()
        step = self.batch.step(actions.cpu().numpy(), step_mask)
        # A finished game stays done until it is reset. Rollouts that run past its end rely on this.
        terminated, truncated = step.terminated[:, None], step.truncated[:, None]
        return self._as_tensordict(
            {"done": terminated | truncated, "terminated": terminated, "truncated": truncated},
            step.obs,
            action_mask=step.masks.view(np.bool_),
            reward=step.rewards[..., None],
        )

    # TorchRL 0.11 calls this misspelt name when "_step" is false for every game.
    _skip_tensordic = EnvBase._skip_tensordict

    def _as_tensordict(
        self, by_game: dict[str, Any], observations: Observations, **more: Array
    ) -> TensorDictBase:
        arrays = observations if self.layout.graph else {VECTOR: observations}
        by_agent = {_key(name): values for name, values in arrays.items()} | more
        if self.batch.critic:
            by_agent["critic_inputs"] = self.batch.critic_inputs()
        if self._return_state:
            by_game["state"] = self.batch.state()
        first, games = 0, self.batch.num_envs
        for group, agents in self.group_map.items():
            own = {
                name: torch.from_numpy(values[:, first : first + len(agents)]).contiguous()
                for name, values in by_agent.items()
            }
            by_game[group] = TensorDict(own, [games, len(agents)])
            first += len(agents)
        return TensorDict(by_game, [games], device=self.device)
