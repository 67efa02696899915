"""Bind the hooks of a game's parts to one engine, and keep users' code from harming it."""

from collections.abc import Callable, Mapping
from functools import partial
from typing import TYPE_CHECKING, Any

import numpy as np

from roadtag.engine import stepping
from roadtag.engine.batch_view import Games
from roadtag.engine.jit import Kernel
from roadtag.engine.placement import UNPLACED
from roadtag.engine.records import Array, Scratch
from roadtag.errors import GameError

if TYPE_CHECKING:
    from roadtag.engine.engine import Engine

Bound = Callable[..., None]
"""`(scratch, games)`; `reward` also takes the rewards, and `observe` the observations."""


def bind_hooks(engine: "Engine", name: str) -> list[Bound]:
    """In the order of the parts."""
    bound: list[Bound] = []
    for number, hook in engine.blueprint.hooks[name]:
        part = engine.blueprint.game.parts[number]
        if not isinstance(hook, Kernel):
            call = partial(_with_numpy, engine, part, name)
        else:
            call = partial(
                engine.blueprint.hook_entry(number, name), engine.world, engine.owns[number]
            )
        trusted = isinstance(hook, Kernel) and not hook.foreign
        bound.append(
            call if trusted else partial(_guarded, engine, f"{type(part).__name__}.{name}", call)
        )
    return bound


def _guarded(
    engine: "Engine", where: str, call: Bound, scratch: Scratch, games: Array, *more: Array
) -> None:
    """The games are half way through a step if it fails, so they need a reset."""
    try:
        if len(games):
            call(scratch, games, *more)
        if engine.blueprint.call(stepping.any_astray, engine.world, games):
            raise GameError("An agent is off the map. Move agents with place().")
    except BaseException as error:
        engine.started = False
        if isinstance(error, GameError | IndexError):
            raise GameError(f"{where}: {error}") from error
        raise


def _with_numpy(
    engine: "Engine", part: Any, name: str, _: Scratch, numbers: Array, *more: Array
) -> None:
    games = Games(engine, numbers, name)
    given = getattr(part, name)(games)
    if name == "homes":
        homes, nodes = engine.world.state.agents["home"], games.checked_nodes(given, UNPLACED)
        homes[numbers] = np.where(homes[numbers] == UNPLACED, games.by_agent(nodes), homes[numbers])
    elif name == "reward":
        more[0][numbers] += games.by_agent(games.checked_reals(given))
    elif name == "allow":
        legal, moves = engine.arrays["legal"], engine.blueprint.num_moves
        width = moves if np.shape(given)[-1:] == (moves,) else legal.shape[2]
        legal[numbers, :, :width] &= games.fitted(given, (len(numbers), legal.shape[1], width)) != 0
        legal[numbers, :, 0] = True
    elif name == "observe":
        _encode(games, engine, part, given, more[0])
    elif given is not None:
        raise GameError("It should return nothing. Score with games.score().")
    games.write_back()


def _encode(games: Games, engine: "Engine", part: Any, given: Any, observations: Array) -> None:
    plan = engine.blueprint
    names = list(part.slices(plan.num_moves))
    slices = given if isinstance(given, Mapping) else dict.fromkeys(names[:1], given)
    if list(slices) != names and sorted(slices) != sorted(names):
        raise GameError(f"It should return a dict with the slices {names}, not {list(slices)}.")
    for name, values in slices.items():
        slots, features = plan.layout.blocks[name]
        shape = (len(games), len(plan.agents), slots, len(features))
        values = games.checked_reals(values)
        if values.shape not in (shape, (*shape[:2], *(each for each in shape[2:] if each > 1))):
            raise GameError(f"The slice {name} should have shape {shape}, not {values.shape}.")
        if np.abs(values).max() > 1:
            raise GameError(f"The slice {name} should lie in [-1, 1]; squashed() helps.")
        observations[games.numbers, :, plan.layout[name]] = values.reshape(*shape[:2], -1)
