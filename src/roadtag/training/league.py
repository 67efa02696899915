"""The learner's opponents: fixed policies and, for self-play, its own past versions."""

import copy
from collections.abc import Mapping
from typing import Any

import numpy as np
import torch

from roadtag.engine.observations.layout import Layout
from roadtag.engine.records import Array
from roadtag.kit.policy import Policy
from roadtag.policies.learned import Learned
from roadtag.training.network import ExitNetwork

PAST = "past versions"
_KEPT = 8


def frozen_policy(network: ExitNetwork, label: str, layout: Layout, temperature: float) -> Learned:
    """A policy that plays as the network does now."""
    twin = copy.deepcopy(network)
    device = twin.score.weight.device

    def logits(observations: Array) -> Array:
        with torch.no_grad():
            scores: Array = twin(torch.as_tensor(observations, device=device))[0].cpu().numpy()
        return scores

    return Learned(label, layout, logits, temperature)


class League:
    """The pool of opponents. `past` holds the weights of the latest past versions."""

    def __init__(self, opponents: Mapping[Policy, float], self_play: float, seed: int) -> None:
        total = sum(opponents.values())
        self._fixed = {each: (1 - self_play) * part / total for each, part in opponents.items()}
        self._self_play, self._random = self_play, np.random.default_rng(seed)
        self.past: list[dict[str, Any]] = []

    def add_version(self, network: ExitNetwork) -> None:
        """Add the network as it is now."""
        if self._self_play:
            self.past = [*self.past, copy.deepcopy(network.state_dict())][-_KEPT:]

    def pool(self, network: ExitNetwork, layout: Layout, temperature: float) -> dict[Any, float]:
        """Return each opponent's share of the games, with one past version drawn at random.

        Only one plays at a time, since each costs a forward pass in every step.
        """
        if not self.past:
            return self._fixed
        version = copy.deepcopy(network)
        version.load_state_dict(self.past[self._random.integers(len(self.past))])
        return self._fixed | {frozen_policy(version, PAST, layout, temperature): self._self_play}
