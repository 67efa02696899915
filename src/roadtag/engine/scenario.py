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
from roadtag.engine.units.settings import Radios, Units, check_sensors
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
        agent_arc: The sensor that sees other agents, in the same form. It may also have `miss`,
            the chance of missing an agent at full range.
        units: The kinds of agent in each team: a list, or a dict of lists by team. Each kind is a
            dict with a `count`, and may have a `speed` in metres a step, `flies`, `altitude`,
            `arc_map`, `agent_arc`, `captures`, `tags`, `roads` and `obeys_limits`.
        radio: A dict with a `range` in metres and a chance of `loss`, or such dicts by team. Each
            agent then knows only what has reached it.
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
    units: Sequence[Mapping[str, Any]] | Mapping[str, Any] | None
    radio: float | Mapping[str, Any] | None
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
    abilities: ClassVar[Sequence[str]] = ()
    """Which of "captures" and "tags" its rules heed. A unit may be given only these."""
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
    units: Units | None = None
    radio: Radios | None = None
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

    @field_validator("radio")
    @classmethod
    def _of_some_team(cls, radios: Radios | None) -> Radios | None:
        return radios if radios and (radios.red or radios.blue) else None

    @field_validator("map", mode="before")
    @classmethod
    def _some_map(cls, source: object) -> object:
        if isinstance(source, list | tuple) and not source:
            raise ValueError("Input should hold at least one map")
        return tuple(source) if isinstance(source, list) else source

    @model_validator(mode="after")
    def _fits_its_units(self) -> Self:
        """The units' counts are the teams' sizes."""
        for team in self.teams:
            kinds = getattr(self.units, team, None) or ()
            size, count = getattr(self.team_size, team, 0), sum(kind.count for kind in kinds)
            is_given = "team_size" in self.model_fields_set
            if kinds and count != size and is_given and team in self.team_size.model_fields_set:
                raise ValueError(
                    f"The counts of units.{team} add up to {count}, but team_size gives {team} "
                    f"{size}. Make them agree, or leave team_size out"
                )
            if kinds:  # Not assigned, since a later change of units must not meet it as given.
                sizes = self.team_size.model_dump() | {team: count}
                sizes["blue"] = sizes["blue" if len(self.teams) > 1 else "red"]
                given = self.team_size.model_fields_set if is_given else set()
                self.__dict__["team_size"] = TeamSizes.model_construct(given, **sizes)
            for number, kind in enumerate(kinds):
                for name in {"captures", "tags"} - set(self.abilities):
                    if getattr(kind, name) is not None:
                        raise ValueError(
                            f"units.{team}.{number}.{name} would have no effect, since the rules "
                            f"of {self.game_name} do not heed it"
                        )
        if self.radio and not self.shared_memory:
            raise ValueError(
                f"radio would have no effect, since the agents of {self.game_name} share no memory"
            )
        return self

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
        check_sensors(self.team_specs())
        return self

    @property
    def game_name(self) -> str:
        """Its `name`, or else its class's."""
        return self.name or type(self).__name__

    @property
    def layout_name(self) -> str:
        """The name of its observation's layout, which a policy file must match."""
        return f"{self.game_name}{'-mixed' * bool(self.units)}-v0"

    @property
    def map_sources(self) -> Sequence[Any]:
        """The maps to draw from, as they were given, with `train` and `test` spelt out."""
        return expanded(self.map if isinstance(self.map, tuple) else (self.map,))

    def team_specs(self) -> tuple[TeamSpec, ...]:
        """Return each team's name, size, sensors, units and radio."""
        specs = []
        for team in self.teams:
            arcs, radio = (self.arc_map.of(team), self.agent_arc.of(team)), None
            units = tuple(unit.spec(*arcs) for unit in getattr(self.units, team, None) or ())
            if own := getattr(self.radio, team, None):
                radio = own.range, own.loss
            specs.append(TeamSpec(team, getattr(self.team_size, team), *arcs, units, radio))
        return tuple(specs)

    def default_policy(self) -> str:
        """Return the policy that plays opponents and teammates, unless another is named."""
        return self.baseline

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
        for name in ("team_size", "units", "radio"):  # One value sets both teams'.
            if (both := getattr(self, name)) and both.blue not in (None, both.red):
                names.append(f"{name}.blue")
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
