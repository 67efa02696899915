"""Play a network: observations in, a score for each action out."""

import math
from collections.abc import Callable
from dataclasses import dataclass
from functools import partial
from typing import Any, NamedTuple

import numpy as np

from roadtag.engine.jit import Kernel, helper
from roadtag.engine.layout import Layout
from roadtag.engine.records import Array, Record
from roadtag.engine.streams import uniform
from roadtag.engine.view import Act, Seat
from roadtag.errors import PolicyError
from roadtag.policies.common import follow_seed, new_streams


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

    def fitted_to(self, layout: Layout) -> "Learned":
        """Itself, or an error if it cannot read this layout."""
        if self.layout not in (layout, (layout.size, layout.num_actions)):
            raise _wrong_layout(self.label, self.layout, layout)
        return self

    def join(self, seat: Seat) -> Act:
        """Take charge of a team."""
        self.fitted_to(seat.layout)
        view, minds = seat.view, new_streams(seat)
        draw = partial(seat.plan.call, _draw, minds)

        def act(games: Array, actions: Array) -> None:
            observations, masks = seat.observe(games)
            scores = self.logits(observations.reshape(-1, seat.layout.size)).reshape(masks.shape)
            scores = np.ascontiguousarray(scores, np.float32)
            chosen = np.empty(masks.shape[:2], np.int64)
            if not draw(
                games,
                view.step[games],
                view.token[games],
                scores,
                np.ascontiguousarray(masks),
                float(self.temperature),
                chosen,
            ):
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
def _draw_one(mind: Record, scores: Array, legal: Array, temperature: float) -> int:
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
    total *= uniform(mind)
    for action in range(len(scores)):
        total -= math.exp((scores[action] - top) / temperature) if legal[action] else 0.0
        if total < 0:
            return action
    return best


@Kernel
def _draw(
    minds: Array,
    games: Array,
    steps: Array,
    tokens: Array,
    scores: Array,
    masks: Array,
    temperature: float,
    chosen: Array,
) -> bool:
    for row, game in enumerate(games):
        follow_seed(minds[game], steps[row], tokens[row])
        for agent in range(chosen.shape[1]):
            chosen[row, agent] = _draw_one(
                minds[game], scores[row, agent], masks[row, agent], temperature
            )
            if chosen[row, agent] < 0:
                return False
    return True
