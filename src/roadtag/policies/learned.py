"""Play a network: observations in, a score for each action out."""

import math
from collections.abc import Callable
from dataclasses import dataclass
from typing import Any, NamedTuple

import numpy as np

from roadtag.engine.jit import Kernel, helper
from roadtag.engine.observations.layout import Layout
from roadtag.engine.records import Array, Record
from roadtag.engine.rng import uniform
from roadtag.engine.spec import EnvSpec
from roadtag.errors import PolicyError
from roadtag.kit.policy import Act, PolicyContext, follow_seed, new_rngs


class Sizes(NamedTuple):
    """Stands for the layout of a network of which only the sizes are known."""

    features: int
    actions: int

    @property
    def settings(self) -> None:
        """The settings that it was trained with are not known either."""


def are_masks(values: Any) -> bool:
    """Whether an `action_mask` slice, as an array or a tensor, has escaped any rescaling."""
    return bool(values.any() and not (values * (1 - values)).any())


@dataclass(frozen=True, eq=False)
class Learned:
    """One network, which each agent of the team runs on its own observation.

    Attributes:
        logits: Maps (rows, features) observations to (rows, actions) scores.
        temperature: Legal actions are drawn by the softmax of score / temperature; 0 takes the
            best.
        layout: What it reads or, if that is not known, its sizes. `layout.settings` holds the
            settings that it was trained with, or None.
    """

    label: str
    layout: Layout | Sizes
    logits: Callable[[Array], Array]
    temperature: float = 1.0
    digest: str = ""

    def for_team(self, spec: EnvSpec, team: str) -> "Learned":
        """Itself, or `PolicyError` if it cannot read this env's observations."""
        if self.layout not in (spec.layout, (spec.layout.size, spec.layout.num_actions)):
            raise _wrong_layout(self.label, self.layout, spec.layout)
        return self

    def join(self, context: PolicyContext) -> Act:
        """Take charge of a team."""
        view, rngs = context.view, new_rngs(context)

        def act(games: Array, actions: Array) -> None:
            observations, masks = context.observe(games)
            scores = self.logits(observations.reshape(-1, context.spec.layout.size)).reshape(
                masks.shape
            )
            scores = np.ascontiguousarray(scores, np.float32)
            chosen = np.empty(masks.shape[:2], np.int64)
            turns = games, view.step[games], view.policy_seed[games]
            masks, temperature = np.ascontiguousarray(masks), float(self.temperature)
            if not _draw.call(rngs, *turns, scores, masks, temperature, chosen):
                raise PolicyError(f"{self.label} gave NaN or infinite scores. Train it again.")
            actions[games] = chosen

        return act


def _wrong_layout(label: str, made_for: Layout | Sizes, offered: Layout) -> PolicyError:
    """The error for a network that cannot read this game's observations."""
    if isinstance(made_for, tuple):
        sizes = "{} features and has {} actions".format(*made_for)
        return PolicyError(f"{label} reads {sizes}, but this game has {offered}.")
    ours, theirs = (
        {f"{name}.{feature}" for name, block in layout.blocks.items() for feature in block.features}
        for layout in (made_for, offered)
    )
    odd = f" Only one of them has {', '.join(sorted(ours ^ theirs)[:6])}." if ours != theirs else ""
    return PolicyError(
        f"{label} was made for the layout {made_for}, but this game has {offered}.{odd}"
    )


@helper
def _draw_one(rng: Record, scores: Array, legal: Array, temperature: float) -> int:
    """-1 if a legal score is NaN, or the best is infinite."""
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
def _draw(
    rngs: Array,
    games: Array,
    steps: Array,
    policy_seeds: Array,
    scores: Array,
    masks: Array,
    temperature: float,
    chosen: Array,
) -> bool:
    for row, game in enumerate(games):
        follow_seed(rngs[game], steps[row], policy_seeds[row])
        for agent in range(chosen.shape[1]):
            chosen[row, agent] = _draw_one(
                rngs[game], scores[row, agent], masks[row, agent], temperature
            )
            if chosen[row, agent] < 0:
                return False
    return True
