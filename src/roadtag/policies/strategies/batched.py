"""Run the strategies that work on arrays of many games at once."""

from collections.abc import Callable
from typing import Any, TypeVar

import numpy as np

from roadtag.engine.records import Array
from roadtag.errors import PolicyError
from roadtag.kit.policy import Act, PolicyContext, new_draws
from roadtag.kit.situation import Tracker

_Function = TypeVar("_Function", bound=Callable[..., Any])


def batched(strategy: _Function) -> _Function:
    """Mark a strategy that works on observations, for many games at once.

    Args:
        strategy: It is called as `strategy(observations, masks, layout, draws)`, and returns
            (games, agents) actions. `observations` is (games, agents, features), and `layout` names
            their slices. `masks` is (games, agents, actions) bools, and `draws` has that shape and
            holds uniform random numbers that follow each game's seed.

    Returns:
        The same function, which now goes wherever a policy does.
    """
    strategy.roadtag_kind = "batched"  # type: ignore[attr-defined]
    return strategy


def _store(given: Any, games: Array, actions: Array) -> None:
    chosen, shape = np.asarray(given), (len(games), actions.shape[1])
    if chosen.shape != shape or chosen.dtype.kind not in "iu":
        raise PolicyError(
            f"A batched strategy should return (games, agents) integers, here of shape "
            f"{shape}, not {chosen.dtype} of shape {chosen.shape}."
        )
    actions[games] = chosen


def join_batched(fresh: Callable[[], Any], context: PolicyContext) -> Act:
    """Give a copy of a `batched` strategy its team."""
    strategy, layout = fresh(), context.spec.layout
    draw = new_draws(context, layout.num_actions)

    def act(games: Array, actions: Array) -> None:
        observations, masks = context.observe(games)
        _store(strategy(observations, masks != 0, layout, draw(games)), games, actions)

    return act


def join_tactical(fresh: Callable[[], Any], context: PolicyContext) -> Act:
    """Give a copy of a `tactical` strategy its team."""
    strategy, situation_of = fresh(), Tracker(context)
    return lambda games, actions: _store(strategy(situation_of(games)), games, actions)
