"""A game with its settings: those that all games have, and what a new game fills in."""

from collections.abc import Mapping, Sequence
from pathlib import Path
from typing import Annotated, Any, ClassVar, Self

import pydantic
from pydantic import (
    ConfigDict,
    SerializationInfo,
    field_serializer,
    field_validator,
    model_validator,
)
from typing_extensions import TypedDict

from roadtag.engine.homes import draw_homes
from roadtag.engine.jit import Kernel
from roadtag.engine.observations.graphs import NodeFeatures, no_features
from roadtag.engine.packed_maps import scene_of
from roadtag.engine.part_files import code_digest, load_class, names_class, reference
from roadtag.engine.parts import Part
from roadtag.engine.records import Array, Scratch, World
from roadtag.engine.teams import ArcSettings, TeamSizes, TeamSpec, sight_range_of
from roadtag.errors import unknown
from roadtag.maps.bundled import DEFAULT_MAP, expanded
from roadtag.maps.settings import MapSettings
from roadtag.settings import Finite, Whole

MAX_CYCLES = 1_000_000_000
Cycles = Annotated[Whole, pydantic.Field(ge=1, le=MAX_CYCLES)]
"""The type of a setting that counts the steps of a game."""
SHIPPED_PARTS: dict[str, type[Part]] = {}
"""The parts that a scenario may name with a word. The kit enters its own."""


def _part(given: Any) -> Part:
    """From a part, its class, its name, or `{use: name, setting: value}`."""
    values = dict(given) if isinstance(given, Mapping) else {"use": given}
    kind = values.pop("use", None)
    if isinstance(kind, str) and kind.lower() in SHIPPED_PARTS:
        kind = SHIPPED_PARTS[kind.lower()]
    elif names_class(kind):
        kind = load_class(kind, lambda each: not issubclass(each, Scenario))
    if isinstance(kind, Part) and values:
        kind = kind.parse(dict(kind) | values, type(kind).__name__)
    if isinstance(kind, type) and issubclass(kind, Part):
        kind = kind.parse(values, kind.__name__)
    if not isinstance(kind, Part) or isinstance(kind, Scenario):
        raise ValueError(f"{unknown('part', kind, SHIPPED_PARTS)} Or give file.py:Class")
    return kind


class ScenarioSettings(TypedDict, total=False, extra_items=Any):  # type: ignore[call-arg]
    """The settings that every game has, as keyword arguments. A game may add more.

    Attributes:
        map: Anything that `load_map` takes, or a list from which each game draws one. `train`
            and `test` name the standard sets of maps.
        map_settings: The keyword arguments of `load_map`, as a dict.
        team_size: The agents in each team: one number, a (red, blue) pair, or a dict by team.
        arc_map: The sensor that sees roads: a dict with `range` in metres, `fov` in radians and
            `line_of_sight`. Under the keys `red` and `blue`, they hold for that team alone.
        agent_arc: The sensor that sees other agents, in the same form.
        roads_known: Whether teams know the whole map from the start.
        max_cycles: The step at which a game is truncated at the latest.
        team_spirit: From 1, where each agent gets its team's reward, to 0, where the reward goes to
            the agents who earned it.
        parts: More rules, sensors and rewards: a list of `kit.Part`s, their classes or their names.
    """

    map: Any
    map_settings: Mapping[str, Any] | MapSettings
    team_size: int | tuple[int, int] | Mapping[str, int]
    arc_map: Mapping[str, Any]
    agent_arc: Mapping[str, Any]
    roads_known: bool
    max_cycles: int
    team_spirit: float
    parts: Sequence[Any]


@Kernel
def _start_at_random(world: World, own: Any, scratch: Scratch, games: Array) -> None:
    for game in games:
        state = scene_of(world, game)
        draw_homes(state, 0.0, scratch)


class Scenario(Part):
    """A game with its settings. It is a part that also has teams and a map.

    Subclass it for a new game, with the hooks of `Part`. The subclass may give any setting another
    default, as in `team_size: int = 3`. `ScenarioSettings` describes the settings.

    Example:
        >>> from roadtag import kit, parallel_env
        >>> class Sprint(kit.Scenario):
        ...     teams = ("red",)
        ...     map: str = "grid:10"
        ...     def rule(self, games):
        ...         games.score(games.nodes == 0)
        >>> env = parallel_env(Sprint, team_size=2)
    """

    model_config = ConfigDict(validate_default=True)

    name: ClassVar[str] = ""
    """The game's name. By default it is the class's."""
    teams: ClassVar[tuple[str, ...]] = "red", "blue"
    """Both, or just ("red",)."""
    symmetric: ClassVar[bool] = True
    """Whether both teams have the same task."""
    rivalry: ClassVar[float] = 1.0
    """A team's reward is its points, less this times its opponents' points."""
    shared_memory: ClassVar[bool] = True
    """Whether an agent knows what its teammates have sensed."""
    requires: ClassVar[Mapping[str, Any]] = {}
    """Settings and class attributes that its rules rely on, each with the only value allowed."""
    slice_order: ClassVar[Sequence[str]] = ()
    """The slices that come first in the observation. By default the standard ones do."""
    baseline: ClassVar[str] = "random"
    """The policy that plays opponents and teammates, unless another is named."""
    goal_event: ClassVar[str] = ""
    """The event that a policy plays for, if any. `check_policy` notes it if it never happens."""
    recipe: ClassVar[Mapping[str, Any]] = {}
    """Its defaults for training."""
    networks: ClassVar[Path | None] = None
    """The folder with the policy files that play this game as `ppo`."""
    memory_class: ClassVar[type | None] = None
    """A subclass of `Memory` with what a strategy may ask of this game."""
    situation_class: ClassVar[type | None] = None
    """A subclass of `Situation` with what a tactical strategy may ask of it."""
    node_features: ClassVar[NodeFeatures] = NodeFeatures((), no_features)
    """What it adds to each node of a graph observation."""
    setup: ClassVar[Kernel] = _start_at_random
    """A kernel that gives every agent its start with `start_at`, before the `start` hooks run."""

    map: Any = DEFAULT_MAP
    map_settings: MapSettings = pydantic.Field(default_factory=MapSettings)
    team_size: TeamSizes = pydantic.Field(default_factory=TeamSizes)
    arc_map: ArcSettings = pydantic.Field(default_factory=ArcSettings)
    agent_arc: ArcSettings = pydantic.Field(default_factory=ArcSettings)
    roads_known: bool = False
    max_cycles: Cycles = 500
    team_spirit: Annotated[Finite, pydantic.Field(ge=0, le=1)] = 1.0
    parts: tuple[Any, ...] = ()

    def __init_subclass__(cls, **options: Any) -> None:
        """A game may write `team_size: int = 3`, or `arc_map: dict = {...}`. These settings keep
        their own types, and take that as their default."""
        annotations = cls.__annotations__
        for key in annotations.keys() & Scenario.model_fields.keys() & cls.__dict__.keys():
            annotations[key] = Scenario.__annotations__[key]
        super().__init_subclass__(**options)

    @field_validator("parts", mode="before")
    @classmethod
    def _loaded(cls, given: object) -> object:
        return tuple(map(_part, given if isinstance(given, list | tuple) else [given]))

    @field_serializer("parts")
    def _named(self, parts: tuple[Part, ...], info: SerializationInfo) -> list[Any]:
        whole = bool(info.context)
        return [{"use": reference(type(part), whole)} | part.model_dump() for part in parts]

    @field_validator("team_size", mode="before")
    @classmethod
    def _per_team(cls, size: object) -> object:
        if isinstance(size, Mapping | TeamSizes):
            return size
        red, blue = size if isinstance(size, list | tuple) and len(size) == 2 else (size, size)
        return {"red": red, "blue": blue}

    @field_validator("map", mode="before")
    @classmethod
    def _some_map(cls, source: object) -> object:
        if isinstance(source, list | tuple) and not source:
            raise ValueError("Input should hold at least one map")
        return tuple(source) if isinstance(source, list) else source

    @model_validator(mode="after")
    def _as_required(self) -> Self:
        if tuple(self.teams) not in (("red",), ("red", "blue")):
            raise ValueError(
                f'A game has the teams ("red", "blue") or ("red",), not {self.teams!r}'
            )
        for name, value in self.requires.items():
            given = getattr(self, name)
            if (tuple(given) if isinstance(given, list) else given) != value:
                raise ValueError(f"{self.game_name} is played only with {name} = {value!r}")
        return self

    @property
    def game_name(self) -> str:
        """Its `name`, or else its class's."""
        return self.name or type(self).__name__

    @property
    def layout_name(self) -> str:
        """The name of its observation's layout, which a policy file must match."""
        return f"{self.game_name}-v0"

    @property
    def map_sources(self) -> Sequence[Any]:
        """The maps to draw from, as they were given, with `train` and `test` spelt out."""
        return expanded(self.map if isinstance(self.map, tuple) else (self.map,))

    def team_specs(self) -> tuple[TeamSpec, ...]:
        """Return each team's name, size and sensors."""
        sizes, arc_map, agent_arc = dict(self.team_size), self.arc_map, self.agent_arc
        return tuple(TeamSpec(t, sizes[t], arc_map.of(t), agent_arc.of(t)) for t in self.teams)

    def is_even(self) -> bool:
        """Return whether two teams have the same task and means, so only luck tells them apart."""
        means = [team[1:] for team in self.team_specs()]
        return self.symmetric and means == means[:1] * 2

    def sight_range(self) -> float:
        """Return the longest range of any sensor that buildings block, in metres, or else 0."""
        own = (arc for part in self.all_parts() for arc in part.arcs())
        return sight_range_of(self.team_specs(), *own)

    def settings_without_effect(self) -> dict[str, str]:
        """Return the settings that do nothing in this game, by their dotted names, each with the
        reason. `load_scenario` refuses to change them."""
        if "blue" in self.teams:
            return {}
        names = ["arc_map.blue", "agent_arc.blue"]
        if self.team_size.blue != self.team_size.red:  # One number sets both.
            names.append("team_size.blue")
        return dict.fromkeys(names, "this game has one team, red")

    def own_parts(self) -> Sequence[Part]:
        """Return the parts that the game always has, besides itself."""
        return ()

    def all_parts(self) -> tuple[Part, ...]:
        """Return the game, its own parts and those of the setting `parts`, as their hooks run."""
        return self, *self.own_parts(), *self.parts

    def team_info(self, arrays: Mapping[str, Array], team: int) -> Any:
        """Return what the game's own policies get as `context.info`, usually a named tuple.

        Args:
            arrays: The fields that the team knows, and the game's `internal` ones.
            team: 0 for red, 1 for blue.
        """
        return None

    def code_hashes(self) -> dict[str, str]:
        """Return a hash of the code of each of its parts that a user wrote, by the part's name."""
        kinds = (type(part) for part in self.all_parts())
        return {
            reference(k): code_digest(k) for k in kinds if not k.__module__.startswith("roadtag.")
        }
