"""Run a strategy that works on the observations of many games at once."""

from collections.abc import Callable
from typing import Any, TypeVar

import numpy as np

from roadtag.engine.jit import Kernel
from roadtag.engine.records import Array
from roadtag.engine.streams import uniform
from roadtag.engine.view import Act, Seat
from roadtag.errors import PolicyError
from roadtag.policies.common import bound, follow_seed, new_streams

MARK = "roadtag_batched"
_Function = TypeVar("_Function", bound=Callable[..., Any])


def batched(strategy: _Function) -> _Function:
    """Mark `strategy(observations, masks, layout, draws)`, which returns (games, agents) actions.

    `observations` is (games, agents, features), and `masks` and `draws` are (games, agents,
    actions). `draws` are uniform random numbers, which follow each game's seed.
    """
    setattr(strategy, MARK, True)
    return strategy


def join_batched(strategy: Callable[..., Any], seat: Seat) -> Act:
    """Take charge of a team."""
    view, actions_each = seat.view, seat.layout.num_actions
    draws = np.empty((len(view.step), view.agents.shape[1] * actions_each))
    draw = bound(_draw, (view,), new_streams(seat), draws)

    def act(games: Array, actions: Array) -> None:
        observations, masks = seat.observe(games)
        draw(games, actions)
        given = strategy(observations, masks != 0, seat.layout, draws[games].reshape(masks.shape))
        chosen = np.asarray(given)
        if chosen.shape != masks.shape[:2] or chosen.dtype.kind not in "iu":
            raise PolicyError(
                f"A batched strategy should return (games, agents) integers, here of shape "
                f"{masks.shape[:2]}, not {chosen.dtype} of shape {chosen.shape}."
            )
        actions[games] = chosen

    return act


@Kernel
def _draw(view: Any, minds: Array, draws: Array, games: Array, actions: Array) -> None:
    for game in games:
        follow_seed(minds[game], view.step[game], view.token[game])
        for index in range(draws.shape[1]):
            draws[game, index] = uniform(minds[game])
