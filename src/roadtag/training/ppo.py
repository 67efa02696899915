"""Masked PPO with a centralised critic. `collect` plays a rollout, and `update` learns from it."""

import copy
from collections import defaultdict
from typing import Any

import numpy as np
import torch
from torch import Tensor

from roadtag.engine.observations.observer import VECTOR, Observations, mapped, taken
from roadtag.errors import SettingsError
from roadtag.training.envs import TrainingEnvs
from roadtag.training.network import ExitNetwork
from roadtag.training.recipe import Recipe
from roadtag.training.workers import Workers

_CLIP_RANGE, _VALUE_WEIGHT, _MAX_GRADIENT_NORM = 0.2, 0.5, 0.5
_SLOW_COPY_RATE = 0.01
"""The slow copy moves this share of the way to the network in each update."""


class PPO:
    """Trains a network on some games. Each worker has one, and they average their gradients."""

    def __init__(
        self, network: ExitNetwork, envs: TrainingEnvs, recipe: Recipe, workers: Workers, seed: int
    ) -> None:
        self.network, self.envs, self._recipe, self._workers = network, envs, recipe, workers
        self.optimiser = torch.optim.Adam(network.parameters(), eps=1e-5, fused=True)
        self.slow_copy = copy.deepcopy(network).requires_grad_(False)
        self._device = device = network.score.weight.device
        self._generator = torch.Generator(device).manual_seed(seed)

        # The rollout. Observations, values and starts have one more step, to bootstrap from.
        first, steps, agents = envs.reset(), recipe.rollout, envs.num_agents
        self._observations = mapped(
            lambda each: torch.tensor(each[:0]).new_zeros(
                steps + 1, agents, *each.shape[1:], device=device
            ),
            first[0],
        )
        self._values = torch.zeros(steps + 1, agents, device=device)
        self._starts = torch.ones(steps + 1, agents, dtype=torch.bool, device=device)
        self._actions = torch.zeros(steps, agents, dtype=torch.long, device=device)
        self._log_probs, self._rewards = torch.zeros(2, steps, agents, device=device)
        self._state = self._first_state = torch.zeros(agents, network.state_size, device=device)
        self._store(first, steps)

    def _store(self, batches: list[Observations], step: int) -> None:
        held = self._observations if self.network.graph else {VECTOR: self._observations}
        for key, rows in held.items():
            parts = [torch.from_numpy(b[key] if self.network.graph else b) for b in batches]
            for place, part in zip(
                rows[step].split([len(each) for each in parts]), parts, strict=True
            ):
                place.copy_(part)

    @torch.no_grad()
    def collect(self) -> None:
        """Play `rollout` steps of every game with the present network."""
        steps, self._first_state = self._recipe.rollout, self._state
        mapped(lambda rows: rows[0].copy_(rows[steps]), self._observations)
        self._starts[0] = self._starts[steps]
        for step in range(steps + 1):
            state = self._state * ~self._starts[step, :, None]
            output = self.network(taken(self._observations, step), state)
            self._values[step] = output.values[:, 0]
            if step == steps:
                break
            self._state = state if output.state is None else output.state
            log_probs = output.logits.log_softmax(1)
            self._actions[step] = actions = self._sample(output.logits.softmax(1))
            self._log_probs[step] = log_probs.gather(1, actions[:, None])[:, 0]
            observations, rewards, ended = self.envs.step(actions.cpu().numpy())
            self._store(observations, step + 1)
            self._rewards[step] = torch.from_numpy(rewards)
            self._starts[step + 1] = torch.from_numpy(ended)

    def _uniform(self, *shape: int) -> Tensor:
        return torch.rand(shape, generator=self._generator, device=self._device)

    def _sample(self, probabilities: Tensor) -> Tensor:
        totals = probabilities.cumsum(1)
        return (totals <= self._uniform(len(totals), 1) * totals[:, -1:] * 0.99999).sum(1)

    def _advantages(self) -> Tensor:
        """Generalised advantage estimation. The time left is observed, so nothing is bootstrapped
        past the end of a game."""
        gamma, decay = self._recipe.gamma, self._recipe.gamma * self._recipe.gae_lambda
        goes_on = ~self._starts[1:]
        advantages: Tensor = self._rewards + gamma * self._values[1:] * goes_on - self._values[:-1]
        for step in reversed(range(len(advantages) - 1)):
            advantages[step] += decay * goes_on[step] * advantages[step + 1]
        return advantages

    def _minibatches(self, advantages: Tensor) -> list[tuple[Tensor, Tensor]]:
        """Each minibatch's indices in the flattened rollout, and their weights in the loss."""
        recipe, (steps, agents) = self._recipe, advantages.shape
        count = recipe.minibatches
        if self.network.state_size:  # A recurrent network needs whole rollouts of some agents.
            order = self._uniform(agents).argsort().tensor_split(min(count, agents))
            rows = [
                torch.arange(steps, device=self._device)[:, None] * agents + each for each in order
            ]
            return [(each, torch.ones(each.numel(), device=self._device)) for each in rows]
        # Most samples have a small advantage and teach little. So they are drawn less often, and
        # count for more when they are, which keeps the gradient unbiased.
        size, kept = advantages.abs().flatten(), max(count, round(recipe.keep * steps * agents))
        chances = size + size.mean() / 2 + 1e-9 if recipe.keep < 1 else torch.ones_like(size)
        totals = chances.double().cumsum(0)
        points = torch.arange(kept, device=self._device).double() + 0.01 + 0.98 * self._uniform(1)
        drawn = torch.searchsorted(totals, points * totals[-1] / kept)[
            self._uniform(kept).argsort()
        ]
        weights = chances.mean() / chances[drawn]
        return list(zip(drawn.tensor_split(count), weights.tensor_split(count), strict=True))

    def _loss(
        self, rows: Tensor, weights: Tensor, advantages: Tensor, returns: Tensor
    ) -> dict[str, Tensor]:
        """PPO's loss and its parts, for some rows of the flattened rollout."""
        recipe, memory = self._recipe, list[Tensor]()
        if self.network.state_size:
            memory = [self._first_state[rows[0]], self._starts.flatten()[rows]]
            rows = rows.flatten()
        observations = mapped(lambda a: a.flatten(0, 1).index_select(0, rows), self._observations)
        logits, values, _ = self.network(observations, *memory)
        log_probs = logits.log_softmax(1)
        probabilities = logits.softmax(1)
        log_ratio = log_probs.gather(1, self._actions.flatten()[rows, None])[:, 0]
        log_ratio = log_ratio - self._log_probs.flatten()[rows]
        ratio, advantage = log_ratio.exp(), advantages.flatten()[rows]
        clipped = ratio.clamp(1 - _CLIP_RANGE, 1 + _CLIP_RANGE)
        terms = {
            "policy_loss": -torch.min(ratio * advantage, clipped * advantage),
            "value_loss": (values[:, 0] - returns.flatten()[rows]) ** 2,
            "entropy": -(probabilities * log_probs).sum(1),
            "approx_kl": (ratio - 1 - log_ratio).detach(),
        }
        loss = terms["policy_loss"] + _VALUE_WEIGHT * terms["value_loss"]
        loss = loss - recipe.entropy * terms["entropy"]
        if recipe.kl_pull:  # This damps the cycles that self-play falls into.
            slow = self.slow_copy.policy(observations, *memory)[0].log_softmax(1)
            loss = loss + recipe.kl_pull * (probabilities * (log_probs - slow)).sum(1)
        return {name: (weights * term).mean() for name, term in (terms | {"loss": loss}).items()}

    def update(self, learning_rate: float) -> dict[str, float]:
        """Learn from the last rollout, and return the means of the loss's parts."""
        advantages = self._advantages()
        returns = advantages + self._values[:-1]
        explained = 1 - advantages.var(correction=0) / (returns.var(correction=0) + 1e-12)
        advantages = (advantages - advantages.mean()) / (advantages.std(correction=0) + 1e-8)
        self.optimiser.param_groups[0]["lr"] = learning_rate
        parameters, seen = list(self.network.parameters()), defaultdict[str, list[Any]](list)
        sizes = [each.numel() for each in parameters]
        for _ in range(self._recipe.epochs):
            for rows, weights in self._minibatches(advantages):
                terms = self._loss(rows, weights, advantages, returns)
                gradients = torch.autograd.grad(terms["loss"], parameters)
                gradient = self._workers.mean(torch.cat([each.flatten() for each in gradients]))
                gradient *= (_MAX_GRADIENT_NORM / (gradient.norm() + 1e-6)).clamp(max=1)
                for parameter, own in zip(parameters, torch.split(gradient, sizes), strict=True):
                    parameter.grad = own.view_as(parameter)
                self.optimiser.step()
                for name, term in terms.items():
                    seen[name].append(term.detach())
        with torch.no_grad():
            for slow, parameter in zip(self.slow_copy.parameters(), parameters, strict=True):
                slow.lerp_(parameter, _SLOW_COPY_RATE)
        figures = {name: torch.stack(terms).mean().item() for name, terms in seen.items()}
        if not np.isfinite(sum(each.sum().item() for each in parameters)):
            raise SettingsError("Training diverged. Lower learning_rate or the bonuses.")
        return figures | {"explained_variance": explained.item(), "learning_rate": learning_rate}
