"""Call the hooks of a game's parts, and keep users' code from harming the engine."""

from collections.abc import Callable, Mapping
from functools import partial
from typing import Any

import numpy as np

from roadtag.engine.games import Games, finite
from roadtag.engine.homes import UNPLACED
from roadtag.engine.movement import any_astray
from roadtag.engine.observations.layout import Block
from roadtag.engine.parts import Part
from roadtag.engine.records import Array, Scratch
from roadtag.engine.state import Batch
from roadtag.engine.team_view import fitted
from roadtag.errors import GameError

BoundHook = Callable[..., None]
"""`(scratch, games)`. A `reward` also takes the rewards, and an `observe` the observations."""


def numpy_hook(batch: Batch, part: Part, name: str) -> BoundHook:
    """A hook that is written with NumPy, made to be called as a kernel is."""
    return guarded(batch, f"{type(part).__name__}.{name}", partial(_call, batch, part, name))


def guarded(batch: Batch, where: str, hook: BoundHook) -> BoundHook:
    """Name the hook in its errors, and check afterwards that no kernel could be led astray."""

    def call(scratch: Scratch, games: Array, *more: Any) -> None:
        try:
            if len(games):
                hook(scratch, games, *more)
            if any_astray.call(batch.world, games):
                raise GameError("An agent is off the map. Move agents with place().")
        except (GameError, IndexError) as error:
            raise GameError(f"{where}: {error}") from error

    return call


def _call(batch: Batch, part: Part, name: str, _: Scratch, numbers: Array, *more: Array) -> None:
    """Run the hook, and put what it returns where the engine expects it."""
    games = Games(batch, numbers, name)
    given = getattr(part, name)(games)
    if name == "homes":
        homes, wanted = batch.world.state.agents["home"], games._checked_nodes(given, UNPLACED)
        free = homes[numbers] == UNPLACED
        homes[numbers] = np.where(free, games._by_agent(wanted), homes[numbers])
    elif name == "reward":
        more[0][numbers] += games._by_agent(finite(given))
    elif name == "allow":
        legal, moves = batch.legal, batch.spec.num_moves
        width = moves if np.shape(given)[-1:] == (moves,) else legal.shape[2]
        shape = len(numbers), legal.shape[1], width
        legal[numbers, :, :width] &= fitted(given, shape) != 0
        legal[numbers, :, 0] = True
    elif given is not None:
        raise GameError("It should return nothing. Score with games.score().")
    games._write_back()


def returned_slices(
    given: Any, blocks: Mapping[str, Block], agents: tuple[int, ...]
) -> dict[str, Array]:
    """Check what an `observe` hook has `given`, and return each slice as (games, agents, size)."""
    names = list(blocks)
    slices = dict(given) if isinstance(given, Mapping) else dict.fromkeys(names[:1], given)
    if sorted(slices) != sorted(names):
        raise GameError(f"It should return a dict with the slices {names}, not {list(slices)}.")
    for name, (slots, features) in blocks.items():
        shape, values = (*agents, slots, len(features)), finite(slices[name])
        if values.shape not in (shape, (*shape[:2], *(each for each in shape[2:] if each > 1))):
            raise GameError(f"The slice {name} should have shape {shape}, not {values.shape}.")
        if np.abs(values).max() > 1:
            raise GameError(f"The slice {name} should lie in [-1, 1]; squashed() helps.")
        slices[name] = values.reshape(*agents, -1)
    return slices
