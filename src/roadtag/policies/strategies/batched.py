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
            integer actions of shape (games, agents). `observations` is float32, shape (games,
            agents, features), and `layout` names its slices. `masks` is bool, shape (games, agents,
            actions). `draws` has that shape too, and holds uniform random numbers in [0, 1) that
            follow each game's seed.

    Returns:
        The same function, which is now accepted wherever a policy is.

    Example:
        >>> import roadtag
        >>> @roadtag.batched
        ... def any_legal_action(observations, masks, layout, draws):
        ...     return (draws * masks).argmax(axis=-1)
        >>> batch = roadtag.batch_env(map="kotka", num_envs=8, seed=0)
        >>> observations, masks = batch.reset()
        >>> roadtag.player(any_legal_action, batch, "red").act_batch().shape
        (8, 5)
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
    """Return an `Act` that plays a `fresh()` copy of a `batched` strategy in `context`."""
    strategy, layout = fresh(), context.spec.layout
    draw = new_draws(context, layout.num_actions)

    def act(games: Array, actions: Array) -> None:
        observations, masks = context.observe(games)
        _store(strategy(observations, masks != 0, layout, draw(games)), games, actions)

    return act


def join_tactical(fresh: Callable[[], Any], context: PolicyContext) -> Act:
    """Return an `Act` that plays a `fresh()` copy of a `tactical` strategy in `context`."""
    strategy, situation_of = fresh(), Tracker(context)
    return lambda games, actions: _store(strategy(situation_of(games)), games, actions)
