"""What a policy remembers of each game of a batch, from one turn to the next."""

from collections.abc import Callable
from typing import Any

import numpy as np

from roadtag.engine.observations.observer import mapped
from roadtag.engine.records import Array
from roadtag.engine.team_view import TeamView
from roadtag.errors import PolicyError

State = Any
"""An array with a first axis over games, or a dict of such arrays."""


class GameStates:
    """Keeps a state for each game, and starts it anew for each new game.

    A game also counts as new after a restored state or a missed turn, since the state would then
    tell of steps that did not lead here. A policy that is asked twice in one step, as in a game
    that a `step_mask` holds still, is given the same state both times.

    Args:
        view: The team's view of the batch.
        initial: Gives the state of so many new games.
    """

    def __init__(self, view: TeamView, initial: Callable[[int], State]) -> None:
        self._view, self._initial, count = view, initial, len(view.step)
        self._steps, self._seeds = np.full(count, -2), np.zeros(count, np.uint64)
        first = initial(count)
        self._before, self._after = mapped(np.array, first), mapped(np.array, first)

    def take(self, games: Array) -> State:
        """Return the state with which these games begin this turn."""
        steps, seeds = self._view.step[games], self._view.policy_seed[games]
        passed = np.where(seeds == self._seeds[games], steps - self._steps[games], -1)
        self._steps[games], self._seeds[games] = steps, seeds
        onward = games[passed == 1]
        _assign(self._before, onward, mapped(lambda each: each[onward], self._after))
        if len(new := games[(steps == 0) | (passed < 0) | (passed > 1)]):
            _assign(self._before, new, self._initial(len(new)))
        return mapped(lambda each: each[games], self._before)

    def keep(self, games: Array, state: State) -> None:
        """Store the state with which these games end this turn."""
        _assign(self._after, games, state)


def _assign(held: State, games: Array, given: State) -> None:
    ours, theirs = ({"": each} if not isinstance(each, dict) else each for each in (held, given))
    if ours.keys() != theirs.keys():
        raise PolicyError(f"The state should keep the keys that reset() gave it: {list(ours)}.")
    for key, values in theirs.items():
        values, shape = np.asarray(values), (len(games), *ours[key].shape[1:])
        if values.shape != shape or not np.can_cast(values.dtype, ours[key].dtype, "same_kind"):
            raise PolicyError(
                f"The state {key and key + ' '}should stay {ours[key].dtype} of shape {shape}, as "
                f"reset() gave it, and not become {values.dtype} of shape {values.shape}."
            )
        ours[key][games] = values
