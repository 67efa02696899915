"""Run the strategies that work on arrays of many games at once."""

from collections.abc import Callable, Sequence
from functools import partial
from typing import Any, TypeVar, overload

import numpy as np

from roadtag.engine.observations.layout import Layout
from roadtag.engine.records import Array
from roadtag.errors import PolicyError
from roadtag.kit.policy import Act, PolicyContext, new_draws
from roadtag.kit.situation import Tracker
from roadtag.policies.game_states import GameStates

_Function = TypeVar("_Function", bound=Callable[..., Any])


@overload
def batched(strategy: _Function, /) -> _Function: ...
@overload
def batched(
    *, observe: Sequence[str] | None = None, graph_nodes: int | None = None
) -> Callable[[_Function], _Function]: ...
def batched(
    strategy: Any = None, /, *, observe: Sequence[str] | None = None, graph_nodes: int | None = None
) -> Any:
    """Mark a strategy that works on observations, for many games at once.

    Args:
        strategy: It is called as `strategy(observations, masks, layout, draws)`, and returns
            integer actions of shape (games, agents). `observations` is float32, shape (games,
            agents, features), and `layout` names its slices. `masks` is bool, shape (games, agents,
            actions). `draws` has that shape too, and holds uniform random numbers in [0, 1) that
            follow each game's seed.

            A strategy with memory is a class. Its `reset(games, agents)` returns the state of so
            many new games, which is an array or a dict of arrays with a first axis over them. Its
            `act` takes the four arguments above and `state`, and returns `(actions, state)`.
        observe: The slices that it is given, as in `@batched(observe=["self", "targets"])`. By
            default they are the game's standard ones, whatever the env itself observes.
        graph_nodes: With a number, `observations` is a dict that also has a graph of so many nodes.

    Returns:
        The same function or class, which is now accepted wherever a policy is.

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
    if strategy is None:
        return partial(batched, observe=observe, graph_nodes=graph_nodes)
    strategy.roadtag_kind, strategy.roadtag_observes = "batched", (observe, graph_nodes)
    return strategy


def _store(given: Any, games: Array, actions: Array) -> None:
    chosen, shape = np.asarray(given), (len(games), actions.shape[1])
    if chosen.shape != shape or chosen.dtype.kind not in "iu":
        raise PolicyError(
            f"A batched strategy should return (games, agents) integers, here of shape "
            f"{shape}, not {chosen.dtype} of shape {chosen.shape}."
        )
    actions[games] = chosen


def join_batched(strategy: Any, layout: Layout, context: PolicyContext) -> Act:
    """Return an `Act` that plays a `batched` function, which reads `layout`, in `context`."""
    arguments = _arguments(layout, context)
    return lambda games, actions: _store(strategy(*arguments(games)), games, actions)


def join_batched_class(strategy: Any, layout: Layout, context: PolicyContext) -> Act:
    """Return an `Act` that plays a `batched` class, which reads `layout`, in `context`."""
    arguments, agents = _arguments(layout, context), context.view.agents.shape[1]
    strategy = strategy() if isinstance(strategy, type | partial) else strategy
    states = GameStates(context.view, lambda games: _first_state(strategy, games, agents))

    def act(games: Array, actions: Array) -> None:
        given = strategy.act(*arguments(games), states.take(games))
        if not isinstance(given, tuple) or len(given) != 2:
            raise PolicyError(f"act() should return (actions, state), not {given!r:.80}.")
        _store(given[0], games, actions)
        states.keep(games, given[1])

    return act


def _first_state(strategy: Any, games: int, agents: int) -> Any:
    state = strategy.reset(games, agents)
    arrays = state.values() if isinstance(state, dict) else [state]
    if not all(isinstance(each, np.ndarray) and each.shape[:1] == (games,) for each in arrays):
        raise PolicyError(
            "reset(games, agents) should return an array, or a dict of arrays, with a first axis "
            f"over the games, and not {state!r:.80}."
        )
    return state


def _arguments(layout: Layout, context: PolicyContext) -> Callable[[Array], tuple[Any, ...]]:
    observe, draw = context.observer(layout), new_draws(context, layout.num_actions)

    def arguments(games: Array) -> tuple[Any, ...]:
        observations, masks = observe(games)
        return observations, masks != 0, layout, draw(games)

    return arguments


def join_tactical(fresh: Callable[[], Any], context: PolicyContext) -> Act:
    """Return an `Act` that plays a `fresh()` copy of a `tactical` strategy in `context`."""
    strategy, situation_of = fresh(), Tracker(context)
    return lambda games, actions: _store(strategy(situation_of(games)), games, actions)
