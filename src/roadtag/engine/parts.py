"""A part of a game: a rule, a sensor, a reward, a way to start, or all of these."""

from collections import namedtuple
from collections.abc import Mapping, Sequence
from functools import lru_cache
from typing import TYPE_CHECKING, Any, ClassVar, Protocol, TypeVar

from numpy.typing import ArrayLike
from pydantic import ConfigDict

from roadtag.engine.fields import Field, Sizes
from roadtag.engine.games import Games
from roadtag.engine.jit import Kernel, helper
from roadtag.engine.observations.layout import Block
from roadtag.engine.observations.slices import Slice
from roadtag.engine.records import Array, Scratch, World
from roadtag.engine.state import EnvInfo
from roadtag.engine.teams import Arc
from roadtag.errors import GameError
from roadtag.settings import Settings

HOOKS = "homes", "start", "rule", "reward", "sense", "remember", "allow", "observe", "state"
INLINE_HOOKS = "sense", "remember", "allow"
_LISTS = "events", "actions", "reveals", "optional_slices", "critic_slices"
_Own = TypeVar("_Own", bound=tuple[Any, ...])


class KernelHook(Protocol):
    """A hook under `@kit.Kernel`. `reward` and `observe` also take the array to write."""

    def __call__(self, world: World, own: Any, scratch: Scratch, games: Array, /) -> None:
        """Work on the `world`'s games whose indices are in `games`. `own` is what `Part.bind`
        returned, and `scratch` is this thread's working space."""


class InlineHook(Protocol):
    """A `sense`, `remember` or `allow` hook under `@kit.Inline`."""

    def __call__(self, world: World, own: Any, scratch: Scratch, game: int, /) -> None:
        """Work on the `world`'s game with the index `game`. `own` is what `Part.bind` returned,
        and `scratch` is this thread's working space."""


class Inline:
    """Marks the hook `function` to be compiled into the sensing kernel.

    It then runs while its game is in the processor's cache, which is quicker than a kernel of its
    own. It takes one game at a time; see `InlineHook`.
    """

    def __init__(self, function: InlineHook) -> None:
        self.function, self.__doc__ = helper(function), function.__doc__

    if TYPE_CHECKING:  # So that it may stand where a class has a method.

        def __get__(self, *_: object) -> Any: ...

    def __reduce__(self) -> tuple[Any, ...]:
        return Inline, (self.function,)


@lru_cache(maxsize=64)
def _tuple_type(names: tuple[str, ...]) -> Any:
    return namedtuple("Own", names)


class Part(Settings):
    """Adds a rule, a sensor, a reward or a way to start to any game.

    Subclass it. Annotated attributes are the part's settings, and the methods from `homes` to
    `state` are hooks, of which it defines those that it needs. A hook is called once for a whole
    batch, in the order of the parts. For full speed it may be a `Kernel` or an `Inline` instead.

    Example:
        >>> from roadtag import kit, parallel_env
        >>> class Homesick(kit.Part):
        ...     cost: float = 0.01
        ...     def reward(self, games):
        ...         return -self.cost * (games.nodes != games.homes)
        >>> env = parallel_env("ctf", map="kotka", parts=[Homesick(cost=0.02)])
    """

    model_config = ConfigDict(ignored_types=(Kernel, Inline))

    events: ClassVar[Sequence[str]] = ()
    """The names of the events that its rule counts. A game's parts may have 15 in all."""
    actions: ClassVar[Sequence[str]] = ()
    """The names of the actions that it adds after the moves."""
    reveals: ClassVar[Sequence[str]] = ()
    """Its slices that are meant to show hidden things, as a new sensor's are. `check_game` takes
    any other slice that does so for a leak."""
    optional_slices: ClassVar[Sequence[str]] = ()
    """Its slices that are left out of the default observation, and are given to whoever chooses
    them with `observe`."""
    critic_slices: ClassVar[Sequence[str]] = ()
    """Its slices that only `critic_inputs()` gives. They may show anything."""
    layers: ClassVar[Sequence[Any]] = ()
    """The `Layer`s that draw it."""
    origin: ClassVar[Any] = None
    """The file that the class was loaded from, if a scenario named one. The loader sets it."""

    @classmethod
    def __pydantic_init_subclass__(cls, **options: Any) -> None:
        """Name the slips that would otherwise leave a hook or a list silently unused."""
        super().__pydantic_init_subclass__(**options)
        part = cls.__name__
        for name in cls.model_fields.keys() & {*HOOKS, *_LISTS, "layers", "name"}:
            raise GameError(f"{part}: a setting cannot be named {name}, as a hook or attribute is.")
        for name, member in vars(cls).items():
            if name in _LISTS and isinstance(member, str):
                raise GameError(f"{part}.{name} should be a tuple. Is a comma missing?")
            if name.removesuffix("s") in HOOKS and name not in HOOKS:
                raise GameError(f"{part}: the hook is named {name[:-1]}, not {name}.")
            if name == "layers" and not all(hasattr(each, "draw") for each in member):
                raise GameError(f"{part}.layers should hold kit.Layer(name, draw) objects.")
            if isinstance(member, Inline) and name not in INLINE_HOOKS:
                raise GameError(f"{part}.{name}: only {', '.join(INLINE_HOOKS)} can be Inline.")

    def __setattr__(self, name: str, value: Any) -> None:
        if not name.startswith("_"):
            raise GameError(f"{name} cannot be set: a part never changes. Keep state in fields().")
        super().__setattr__(name, value)

    def fields(self, sizes: Sizes) -> Mapping[str, Field]:
        """Return its state by name, for a game of these `sizes`. Keep all state here, so that it
        is reset, copied, saved and replayed."""
        return {}

    def slices(self, moves: int) -> Mapping[str, Block | Slice]:
        """Return what it adds to the observation, by name, where there are so many `moves`,
        staying included. `observe` fills a `Block`, and a `Slice` brings its compiled encoder."""
        return {}

    def arcs(self) -> Sequence[Arc]:
        """Return its own sensors that `in_sight` tests, so that line of sight covers them."""
        return ()

    def homes(self, games: Games) -> ArrayLike:
        """Return the (games, agents) nodes to start on in `games`. -1 leaves one to the game."""
        raise NotImplementedError

    def start(self, games: Games) -> None:
        """Set the fields up in new `games`, once the agents have been placed."""

    def rule(self, games: Games) -> None:
        """Apply the rule to `games` after the move: score, count events, place or remove agents."""

    def reward(self, games: Games) -> ArrayLike:
        """Return (games, agents) rewards for this step of `games`. They add to no score."""
        raise NotImplementedError

    def sense(self, games: Games) -> None:
        """Note its own readings in the fields of `games`, before the standard sensors run."""

    def remember(self, games: Games) -> None:
        """Update the fields of `games` from what the standard sensors have just read."""

    def allow(self, games: Games) -> ArrayLike:
        """Return which actions are legal next in `games`, as (games, agents, moves) or (games,
        agents, actions) bools. Staying always is."""
        raise NotImplementedError

    def observe(self, games: Games) -> ArrayLike | Mapping[str, ArrayLike]:
        """Return its slice for `games`, or a dict of several, and change nothing. A slice is
        (games, agents, slots, features) in [-1, 1], and may leave out axes of length 1."""
        raise NotImplementedError

    def state(self, games: Games) -> ArrayLike | Mapping[str, ArrayLike]:
        """Return what it adds to `env.state()` for `games`: (games, ...) in [-1, 1]. In a dict,
        that goes under "game", and "agents" gives a (games, agents) feature in place of `alive`."""
        raise NotImplementedError

    def bind(self, arrays: Mapping[str, Array], spec: EnvInfo) -> tuple[Any, ...]:
        """Return what its compiled hooks and encoders get as `own`.

        Args:
            arrays: The fields of all parts, by name, each with a first axis over games.
            spec: What is fixed about the env, such as its `hops` and `action_numbers`.

        Returns:
            A named tuple. By default it has all fields, and this part's numeric settings.
        """
        numbers = [name for name, value in self if isinstance(value, int | float)]
        own: tuple[Any, ...] = self.gather(
            _tuple_type(tuple({**dict.fromkeys(numbers), **arrays})), arrays
        )
        return own

    def gather(self, kind: type[_Own], arrays: Mapping[str, Array], **others: Any) -> _Own:
        """Fill a named tuple by name, for `bind` or `Scenario.team_info`.

        Args:
            kind: The named tuple's class.
            arrays: Fields by name.
            **others: Values that are neither fields nor attributes of this part.

        Returns:
            A `kind` with each member from `others`, or else from `arrays`, or else from this part.
        """
        found, names = {**arrays, **others}, kind._fields  # type: ignore[attr-defined]
        return kind(*[found[name] if name in found else getattr(self, name) for name in names])

    def __reduce_ex__(self, protocol: Any) -> Any:
        """A class from a file cannot be imported by name, so its text travels with it."""
        if origin := vars(type(self)).get("origin"):
            return origin.rebuild, (self.__getstate__(),)
        return super().__reduce_ex__(protocol)


def hook_of(part: Part, name: str) -> Any:
    """The part's hook of this name, or None if it defines none."""
    defined = getattr(type(part), name, None) not in (None, getattr(Part, name, None))
    return getattr(part, name) if defined else None
