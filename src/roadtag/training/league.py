"""The population that the learner plays against, and how often it meets each member."""

import copy
from collections.abc import Mapping
from typing import Any

import numpy as np
import torch

from roadtag.engine.observations.layout import Layout
from roadtag.engine.observations.observer import mapped
from roadtag.engine.spec import EnvSpec
from roadtag.errors import SettingsError
from roadtag.kit.policy import Policy, ScriptedPolicy
from roadtag.policies.learned import Learned
from roadtag.policies.mixtures import Combination, MixedTeam, Switching
from roadtag.training.checkpoints import Weights
from roadtag.training.network import ExitNetwork
from roadtag.training.recipe import Recipe

PAST, RESPONSES = "past versions", "best responses"
VARIED, MIXED, SWITCHING = "varied scripts", "mixed teams", "switching"
_PAST_KEPT = 8
_SPREAD = 0.6
"""A varied parameter is its default times e to the power of a normal draw with this deviation."""


def frozen_policy(network: ExitNetwork, label: str, layout: Layout, temperature: float) -> Learned:
    """A policy that plays as the network does now."""
    actor, device = copy.deepcopy(network).actor(), network.score.weight.device

    @torch.no_grad()
    def logits(*inputs: Any) -> Any:
        given = actor(
            *(mapped(lambda a: torch.as_tensor(a, device=device), each) for each in inputs)
        )
        return (
            tuple(each.cpu().numpy() for each in given)
            if network.state_size
            else given.cpu().numpy()
        )

    return Learned(label, layout, logits, temperature, state_size=network.state_size)


class _Renamed(Combination):
    """One policy under another label, by which its games are counted."""

    def choose(self, view: Any, games: Any, draws: Any) -> Any:
        return np.zeros((len(games), 1), np.int64)


class League:
    """Draws the pool of opponents.

    Attributes:
        past: The weights of the latest past versions.
        responses: The weights of the best responses that have been trained so far.
        drawn: The member of each kind that is now in the pool, by its label.
    """

    def __init__(
        self,
        opponents: Mapping[Policy, float],
        recipe: Recipe,
        spec: EnvSpec,
        layout: Layout,
        seed: int,
    ) -> None:
        self._fixed = {each: part / sum(opponents.values()) for each, part in opponents.items()}
        self._recipe, self._spec, self._layout = recipe, spec, layout
        self._random, self.drawn = np.random.default_rng(seed), dict[str, Policy]()
        self.past: list[Weights] = []
        self.responses: list[Weights] = []

    def add_version(self, network: ExitNetwork) -> None:
        """Add the network as it is now to the past versions."""
        if self._recipe.self_play:
            self.past = [*self.past, copy.deepcopy(network.state_dict())][-_PAST_KEPT:]

    def redraw(self, network: ExitNetwork) -> None:
        """Draw one member of each kind anew. One plays at a time, as each costs a call a step."""
        for label, versions in ((PAST, self.past), (RESPONSES, self.responses)):
            if versions:
                version = copy.deepcopy(network)
                version.load_state_dict(versions[self._random.integers(len(versions))])
                self.drawn[label] = frozen_policy(
                    version, label, self._layout, self._recipe.temperature
                )
        if self._recipe.variety:
            self.drawn[VARIED] = _Renamed([self._varied()], VARIED)
            self.drawn[MIXED] = MixedTeam([self._varied(), self._varied()], MIXED)
            self.drawn[SWITCHING] = Switching([self._varied(), self._varied()], SWITCHING)

    def _varied(self) -> Policy:
        """One of the fixed opponents, with its numeric parameters scaled at random."""
        policy = list(self._fixed)[
            self._random.choice(len(self._fixed), p=list(self._fixed.values()))
        ]
        script, *others = (policy.for_team(self._spec, team) for team in self._spec.team_names)
        if not isinstance(script, ScriptedPolicy) or others != [script]:
            return policy
        for name, value in script:
            if type(value) in (int, float):
                scaled = value * np.exp(_SPREAD * self._random.standard_normal())
                try:
                    script = script.parse(
                        dict(script) | {name: round(scaled) if type(value) is int else scaled}
                    )
                except SettingsError:  # Out of range, so this one keeps its value.
                    continue
        return script

    def pool(self, win_rates: Mapping[str, float]) -> dict[Policy, float]:
        """Return each opponent's weight, given the learner's win rates by label.

        With `focus`, those to whom it loses weigh more. This is prioritised fictitious self-play.
        """
        recipe, drawn = self._recipe, self.drawn
        shares = {PAST: recipe.self_play, RESPONSES: recipe.best_responses}
        shares = {label: share for label, share in shares.items() if label in drawn}
        scripts = max(1 - sum(shares.values()), 0.05)
        shares |= dict.fromkeys([VARIED, MIXED, SWITCHING], scripts * recipe.variety / 3)
        weights = {
            each: scripts * (1 - recipe.variety) * part for each, part in self._fixed.items()
        }
        weights |= {policy: shares[label] for label, policy in drawn.items()}
        return {
            policy: weight * (1 + recipe.focus * (1 - win_rates.get(policy.label, 0.5)))
            for policy, weight in weights.items()
        }
