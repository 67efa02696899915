"""Play a network that maps each agent's observation to a score for each action."""

import math
from collections.abc import Callable
from dataclasses import dataclass
from typing import Any, NamedTuple

import numpy as np

from roadtag.engine.jit import Kernel, helper
from roadtag.engine.observations.layout import Layout
from roadtag.engine.observations.observer import as_rows
from roadtag.engine.records import Array, Record
from roadtag.engine.rng import uniform
from roadtag.engine.spec import EnvSpec
from roadtag.errors import PolicyError
from roadtag.kit.policy import Act, PolicyContext, follow_seed, new_rngs
from roadtag.policies.game_states import GameStates


class Sizes(NamedTuple):
    """Takes the place of the layout for a network of which only the sizes are known."""

    size: int
    num_actions: int

    @property
    def settings(self) -> None:
        """The settings that it was trained with are not known either."""


def are_masks(values: Any) -> bool:
    """Return whether `values`, an array or a tensor, are still 0s and 1s, and not rescaled."""
    return bool(values.any() and not (values * (1 - values)).any())


@dataclass(frozen=True, eq=False)
class Learned:
    """A policy in which every agent of the team runs one network on its own observation.

    Attributes:
        label: Its name in results.
        layout: The layout that it reads or, if that is not known, its sizes. `layout.settings`
            holds the settings that it was trained with, or None.
        logits: Maps observations, with a row for each agent, to (rows, actions) scores. If it has a
            state, it takes the (rows, state size) state too, and returns both.
        temperature: Legal actions are sampled by the softmax of score / temperature. With 0, the
            best is taken.
        digest: A hash of its weights and its temperature.
        state_size: How many floats of state it keeps for each agent.
    """

    label: str
    layout: Layout | Sizes
    logits: Callable[..., Any]
    temperature: float = 1.0
    digest: str = ""
    state_size: int = 0

    def for_team(self, spec: EnvSpec, team: str) -> "Learned":
        """Return itself for any `team`, or raise `PolicyError` if `spec` lacks what it reads."""
        layout, offered = self.layout, spec.layout
        if isinstance(layout, Sizes):
            if layout != (offered.size, offered.num_actions):
                sizes = "{} features and has {} actions".format(*layout)
                raise PolicyError(f"{self.label} reads {sizes}, but this game has {offered}.")
        elif problem := spec.what_is_missing(layout):
            raise PolicyError(f"{self.label} was made for the layout {layout}, but {problem}.")
        return self

    def join(self, context: PolicyContext) -> Act:
        """Return the function that chooses actions for the team in `context`."""
        view, rngs, agents = context.view, new_rngs(context), context.view.agents.shape[1]
        layout = context.spec.layout if isinstance(self.layout, Sizes) else self.layout
        observe, size = context.observer(layout), self.state_size
        states = GameStates(view, lambda games: np.zeros((games, agents, size), np.float32))

        def act(games: Array, actions: Array) -> None:
            observations, masks = observe(games)
            if size:
                scores, state = self.logits(as_rows(observations), as_rows(states.take(games)))
                states.keep(games, state.reshape(-1, agents, size))
            else:
                scores = self.logits(as_rows(observations))
            scores = np.ascontiguousarray(scores.reshape(masks.shape), np.float32)
            chosen = np.empty(masks.shape[:2], np.int64)
            of_games = games, view.step[games], view.policy_seed[games]
            # The kernel is compiled for one set of types, and `call` does not check them.
            masks, temperature = np.ascontiguousarray(masks), float(self.temperature)
            if not _sample_actions.call(rngs, *of_games, scores, masks, temperature, chosen):
                raise PolicyError(f"{self.label} gave NaN or infinite scores. Train it again.")
            actions[games] = chosen

        return act


@helper
def _sample_action(rng: Record, scores: Array, legal: Array, temperature: float) -> int:
    """Sample a legal action by softmax. Return -1 if a legal score is NaN or the best infinite."""
    best, top = 0, -math.inf
    for action in range(len(scores)):
        if legal[action] and math.isnan(scores[action]):
            return -1
        if legal[action] and scores[action] > top:
            best, top = action, scores[action]
    if math.isinf(top) or temperature == 0:
        return -1 if math.isinf(top) else best
    total = 0.0
    for action in range(len(scores)):
        total += math.exp((scores[action] - top) / temperature) if legal[action] else 0.0
    total *= uniform(rng)
    for action in range(len(scores)):
        total -= math.exp((scores[action] - top) / temperature) if legal[action] else 0.0
        if total < 0:
            return action
    return best


@Kernel
def _sample_actions(
    rngs: Array,
    games: Array,
    steps: Array,
    policy_seeds: Array,
    scores: Array,
    masks: Array,
    temperature: float,
    chosen: Array,
) -> bool:
    """Fill `chosen` with an action for each agent. Return False if any scores are unusable."""
    for row, game in enumerate(games):
        follow_seed(rngs[game], steps[row], policy_seeds[row])
        for agent in range(chosen.shape[1]):
            action = _sample_action(rngs[game], scores[row, agent], masks[row, agent], temperature)
            if action < 0:
                return False
            chosen[row, agent] = action
    return True
