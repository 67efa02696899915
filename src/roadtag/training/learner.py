"""MaskablePPO on the training games, one update at a time."""

from collections.abc import Mapping
from typing import Any, cast

import numpy as np
import torch
from sb3_contrib import MaskablePPO
from stable_baselines3.common.logger import Logger

from roadtag.errors import SettingsError
from roadtag.training.checkpoints import Weights
from roadtag.training.envs import TrainingEnvs
from roadtag.training.recipe import Recipe
from roadtag.training.sb3_policy import ExitPolicy

_LAST_RATE = 0.02
"""The learning rate falls evenly to this share of its first value."""


class Learner:
    """The network, with PPO and its optimiser."""

    def __init__(self, envs: TrainingEnvs, recipe: Recipe, seed: int, device: str) -> None:
        self._recipe, self._envs = recipe, envs
        self.steps_an_update = recipe.rollout * envs.num_envs
        batches = max(1, round(self.steps_an_update / recipe.batch_size))
        self._model = MaskablePPO(
            ExitPolicy,
            envs,
            n_steps=recipe.rollout,
            # Rounded up, or the few samples left over would make a noisy batch of their own.
            batch_size=-(-self.steps_an_update // batches),
            n_epochs=recipe.epochs,
            gamma=recipe.gamma,
            gae_lambda=recipe.gae_lambda,
            ent_coef=recipe.entropy,
            policy_kwargs={"layout": envs.layout, "width": recipe.width},
            seed=seed,
            device=device,
        )
        self._model.set_logger(Logger(None, []))
        policy = cast(ExitPolicy, self._model.policy)
        self.network, self._optimiser = policy.network, policy.optimizer

    def warm_up(self) -> None:
        """Compile the games' kernels, before the budget's clock starts."""
        for env in self._envs.envs:
            twin = env.batch.copy()
            twin.step(np.zeros(twin.reset()[1].shape[:2], np.int64))

    def update(self, spent: float) -> dict[str, float]:
        """Collect a rollout and learn from it. Returns SB3's losses and diagnostics."""
        recipe = self._recipe
        early = 1 - spent / recipe.early_share if spent < recipe.early_share else 0.0
        self._envs.set_bonuses(
            recipe.bonuses, {name: early * weight for name, weight in recipe.early_bonuses.items()}
        )
        self._model.lr_schedule = lambda _: recipe.learning_rate * (1 - spent * (1 - _LAST_RATE))
        self._model.learn(1, reset_num_timesteps=False, log_interval=None)  # type: ignore[arg-type]
        if not self.is_finite():
            raise SettingsError("Training diverged. Lower learning_rate or the bonuses.")
        return dict(self._model.logger.name_to_value)

    def is_finite(self) -> bool:
        """Whether all weights are finite."""
        return all(torch.isfinite(each).all() for each in self.network.parameters())

    @property
    def optimiser_state(self) -> Any:
        """Adam's moments, by parameter."""
        return self._optimiser.state_dict()["state"]

    def restore(self, network: Weights, optimiser: Mapping[int, Weights]) -> None:
        """Take up saved weights and moments."""
        self.network.load_state_dict(network)
        self._optimiser.load_state_dict(self._optimiser.state_dict() | {"state": optimiser})
