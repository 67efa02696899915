"""What a game gives the engine."""

from abc import ABC, abstractmethod
from collections.abc import Mapping, Sequence
from typing import Any, ClassVar, NamedTuple

from roadtag.engine.jit import Kernel
from roadtag.engine.layout import Layout
from roadtag.engine.records import Array, World


class Arc(NamedTuple):
    """An arc sensor's reach in metres and its field of view in radians."""

    range: float
    fov: float


class TeamSpec(NamedTuple):
    """A team and its sensors."""

    name: str
    size: int
    arc_map: Arc
    agent_arc: Arc


class Field(NamedTuple):
    """An array of state, without its leading axis over games."""

    shape: tuple[int, ...]
    dtype: Any
    fixed: bool = False
    """Whether set-up alone writes it, so that a replay needs it only once."""


class Game(ABC):
    """One or two teams, the state that the game adds, and the kernels that it runs.

    Each kernel is called once for a batch, with `games` listing the games to work on and `own`
    being what `bind` returned:

    - `setup(world, own, scratch, homes, games)` places the agents after a reset;
    - each of `rules`, `(world, own, scratch, games)`, runs after the move. It emits events, and
      adds to `team.points` and `agent.credit`;
    - `perceive(world, own, scratch, tables, games, sensing, outputs)` senses and remembers if
      `sensing`, and encodes into `outputs`, the observations and masks, unless that is None.
      It is one kernel, made of the engine's helpers, so that a game is loaded from memory once.
    """

    name: ClassVar[str]
    events: ClassVar[tuple[str, ...]]
    """What the game's events are counted as, from event 1 on."""
    site_fields: ClassVar[Mapping[str, str]]
    """What the game adds to each team's record of each node."""
    setup: ClassVar[Kernel]
    rules: ClassVar[Sequence[Kernel]]
    perceive: ClassVar[Kernel]
    layers: ClassVar[Sequence[Any]] = ()
    """What it adds to the scene."""

    settings: Mapping[str, Any]
    """For replays to show."""
    teams: tuple[TeamSpec, ...]
    max_cycles: int
    roads_known: bool
    team_spirit: float
    identity: str
    """Differs between two games whose states must not be exchanged."""

    @abstractmethod
    def layout(self, num_actions: int) -> Layout:
        """The observation's slices."""

    @abstractmethod
    def fields(self, max_nodes: int) -> Mapping[str, Field]:
        """The game's own state, which the engine allocates, copies and restores."""

    @abstractmethod
    def bind(self, arrays: Sequence[Array]) -> tuple[Any, ...]:
        """Make the named tuple that the game's kernels receive from the arrays of `fields`."""

    @abstractmethod
    def briefing(self, own: Any, team: int) -> tuple[Any, ...]:
        """What one team may know of the game's own state, as a named tuple of views."""

    @abstractmethod
    def global_state(self, world: World, own: Any) -> Array:
        """(games, features) float32 in [-1, 1], hiding nothing: for centralised critics."""
