"""A part of a game: a rule, a sensor, a reward, a start layout, or all of these."""

from collections import namedtuple
from collections.abc import Collection, Mapping, Sequence
from functools import lru_cache
from typing import Any, ClassVar, Literal, NamedTuple

import numpy as np
from pydantic import ConfigDict

from roadtag.engine.jit import Kernel
from roadtag.engine.layout import Block
from roadtag.engine.records import Array
from roadtag.errors import GameError
from roadtag.settings import Settings

HOOKS = "homes", "start", "rule", "reward", "sense", "allow", "observe"


class Field(NamedTuple):
    """An array of state, without its leading axis over games. A reset fills it with zeros."""

    shape: tuple[int, ...]
    dtype: Any
    known_to: Literal["all", "team", "agent"] | Collection[str] = ()
    """Whose policies may read it: all teams, or those named. With "team" or "agent", it has a row
    for each agent, which only that agent's team, or only that agent, knows."""
    replayed: Literal["always", "once", "never"] = "always"
    """"once" is for what only the start writes, and "never" for working space."""
    writable: bool = False
    """Whether those who know it may write it too."""
    sent_to: str = ""
    """With "agent", the name of an (agents, agents) field of bools: where its `[i, j]` is true,
    agent j knows agent i's row too."""

    def check(self, name: str, agents: int, teams: Sequence[str]) -> None:
        """Raise if it cannot be held, or cannot be shown as it says."""
        by_agent = self.known_to in ("team", "agent")
        if not name.isidentifier() or name.startswith("_") or np.dtype(self.dtype).hasobject:
            raise GameError(f"The field {name!r} needs a Python name, and numbers for its dtype.")
        if not isinstance(self.shape, tuple) or (by_agent and self.shape[:1] != (agents,)):
            raise GameError(f"The shape of {name} should be a tuple{', agents first' * by_agent}.")
        if not (by_agent or self.known_to == "all" or set(self.known_to) <= set(teams)):
            raise GameError(f'{name}: known_to is "all", "team", "agent", or a list from {teams}.')
        if self.replayed not in ("always", "once", "never"):
            raise GameError(f'{name}: replayed is "always", "once" or "never".')


class Sizes(NamedTuple):
    """What the shapes of fields depend on."""

    agents: int
    teams: tuple[int, ...]
    """The agents of each."""
    nodes: int
    """Of the largest map."""


@lru_cache(maxsize=64)
def _own_type(names: tuple[str, ...]) -> Any:
    return namedtuple("Own", names)


class Part(Settings):
    """Its annotated attributes are its settings. docs/extending.md describes the hooks.

    A hook is called once for a batch. It is a method that takes `Games` and uses NumPy, or a
    kernel `(world, own, scratch, games)`, where `own` is what `bind` returned.
    """

    model_config = ConfigDict(ignored_types=(Kernel,))

    events: ClassVar[Sequence[str]] = ()
    actions: ClassVar[Sequence[str]] = ()
    """Actions besides moves."""
    reveals: ClassVar[Sequence[str]] = ()
    """Its slices that are meant to show hidden things, as a new sensor's are. `check_game` takes
    any other slice that does for a leak."""
    layers: ClassVar[Sequence[Any]] = ()
    origin: ClassVar[Any] = None
    """The file that the class was named in, if it was."""

    homes: ClassVar[Any] = None
    start: ClassVar[Any] = None
    rule: ClassVar[Any] = None
    reward: ClassVar[Any] = None
    sense: ClassVar[Any] = None
    allow: ClassVar[Any] = None
    observe: ClassVar[Any] = None
    state: ClassVar[Any] = None

    @classmethod
    def __pydantic_init_subclass__(cls, **options: Any) -> None:
        super().__pydantic_init_subclass__(**options)
        for name in cls.model_fields.keys() & {
            *HOOKS,
            "state",
            "events",
            "actions",
            "layers",
            "reveals",
            "name",
        }:
            raise GameError(
                f"{cls.__name__}: a setting cannot be named {name}, as a hook or attribute is."
            )
        for name in ("events", "actions", "reveals"):
            if isinstance(getattr(cls, name), str):
                raise GameError(f"{cls.__name__}.{name} should be a tuple. Is a comma missing?")
        for name in (
            name for name in vars(cls) if name.removesuffix("s") in HOOKS and name not in HOOKS
        ):
            raise GameError(f"{cls.__name__}: the hook is named {name[:-1]}, not {name}.")

    def fields(self, sizes: Sizes) -> Mapping[str, Field]:
        """Its state, which the engine allocates, resets, copies and records."""
        return {}

    def slices(self, moves: int) -> Mapping[str, Block]:
        """What `observe` adds to the observation. `moves` counts staying and the exits."""
        return {}

    def arcs(self) -> Sequence[Any]:
        """Any sensors of its own that it tests with `in_sight`."""
        return ()

    def bind(self, arrays: Mapping[str, Array], plan: Any) -> tuple[Any, ...]:
        """What its kernels get as `own`: by default all fields, and its numeric settings."""
        numbers = {name: value for name, value in self if isinstance(value, int | float)}
        values = numbers | dict(arrays)
        own: tuple[Any, ...] = _own_type(tuple(values))(**values)
        return own

    def __reduce_ex__(self, protocol: Any) -> Any:
        """A class from a file cannot be imported by name, so its text travels with it."""
        if origin := vars(type(self)).get("origin"):
            return origin.rebuild, (self.__getstate__(),)
        return super().__reduce_ex__(protocol)
