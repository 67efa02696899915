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


def checked_choice(given: Any, shape: tuple[int, ...]) -> Array:
    """What a batched strategy returned, if it can be its actions."""
    chosen = np.asarray(given)
    if chosen.shape != shape or chosen.dtype.kind not in "iu":
        raise PolicyError(
            f"A batched strategy should return (games, agents) integers, here of shape "
            f"{shape}, not {chosen.dtype} of shape {chosen.shape}."
        )
    return chosen


def new_draws(seat: Seat, count: int) -> Callable[[Array], Array]:
    """Gives (games, agents, count) uniform numbers, which follow each game's seed."""
    games, agents = seat.view.agents.shape
    draws, unused = np.empty((games, agents * count)), np.empty((1, 1), np.int64)
    fill = bound(_draw, (seat.view,), new_streams(seat), draws)

    def draw(games: Array) -> Array:
        fill(games, unused)
        return draws[games].reshape(-1, agents, count)

    return draw


def join_batched(strategy: Callable[..., Any], seat: Seat) -> Act:
    """Take charge of a team."""
    draw = new_draws(seat, seat.layout.num_actions)

    def act(games: Array, actions: Array) -> None:
        observations, masks = seat.observe(games)
        given = strategy(observations, masks != 0, seat.layout, draw(games))
        actions[games] = checked_choice(given, masks.shape[:2])

    return act


@Kernel
def _draw(view: Any, minds: Array, draws: Array, games: Array, actions: Array) -> None:
    for game in games:
        follow_seed(minds[game], view.step[game], view.token[game])
        for index in range(draws.shape[1]):
            draws[game, index] = uniform(minds[game])
