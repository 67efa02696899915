"""A game: the settings that all have, and what a new one fills in."""

import math
from collections.abc import Collection, Mapping, Sequence
from typing import Annotated, Any, ClassVar, Self

from pydantic import (
    AfterValidator,
    ConfigDict,
    Field,
    SerializationInfo,
    field_serializer,
    field_validator,
    model_validator,
)

from roadtag.engine import perceiving
from roadtag.engine.atlas import scene_of
from roadtag.engine.batch_view import Games
from roadtag.engine.game import Arc, Game, TeamSpec
from roadtag.engine.jit import Kernel
from roadtag.engine.layout import Layout
from roadtag.engine.parts import Part
from roadtag.engine.placement import draw_homes
from roadtag.engine.records import Array, Scratch, World
from roadtag.engine.stepping import start_at
from roadtag.errors import GameError, unknown
from roadtag.kit.broadcast import Broadcast
from roadtag.kit.files import code_digest, load_class, names_class, reference
from roadtag.maps.bundled import DEFAULT_MAP
from roadtag.maps.settings import MapSettings
from roadtag.settings import Finite, Real, Settings, Whole

MAX_TEAM_SIZE = 2_000
MAX_CYCLES = 1_000_000_000


def _radians(fov: float) -> float:
    """Take 6.28 or 6.2832 for the full circle that it stands for."""
    if fov > math.tau + 0.02:
        raise ValueError("Input should be in radians, at most 2π (6.283)")
    return math.tau if fov >= 6.28 else fov


Range = Annotated[Real, Field(ge=0)]
FieldOfView = Annotated[Finite, Field(ge=0), AfterValidator(_radians)]
Size = Annotated[Whole, Field(ge=1, le=MAX_TEAM_SIZE)]
Cycles = Annotated[Whole, Field(ge=1, le=MAX_CYCLES)]


class TeamSizes(Settings):
    """How many agents each team has."""

    red: Size = 5
    blue: Size = 5


class TeamArc(Settings):
    """Where one team's sensor differs."""

    range: Range | None = None
    fov: FieldOfView | None = None
    line_of_sight: bool | None = None


class ArcSettings(Settings):
    """An arc sensor: its range in metres and its field of view in radians."""

    range: Range = 250.0
    fov: FieldOfView = 1.0
    line_of_sight: bool = False
    red: TeamArc = Field(default_factory=TeamArc)
    blue: TeamArc = Field(default_factory=TeamArc)

    def of(self, team: str) -> Arc:
        """The sensor that one team has."""
        own = {name: value for name, value in getattr(self, team) if value is not None}
        return Arc(self.range, self.fov, self.line_of_sight)._replace(**own)

    def without_team_values(self, names: Collection[str]) -> Self:
        """A copy in which neither team has its own value for these settings. A later layer that
        sets `range` for both teams must win over an earlier one that set it for one."""
        cleared = dict.fromkeys(TeamArc.model_fields.keys() & set(names))
        teams = {team: getattr(self, team).model_copy(update=cleared) for team in ("red", "blue")}
        return self.model_copy(update=teams)


_SHIPPED_PARTS = {"Broadcast": Broadcast}


def _part(given: Any) -> Part:
    """From a part, its class, its name, or `{use: name, setting: value}`."""
    values = dict(given) if isinstance(given, Mapping) else {"use": given}
    kind = values.pop("use", None)
    if isinstance(kind, str) and kind.title() in _SHIPPED_PARTS:
        kind = _SHIPPED_PARTS[kind.title()]
    elif names_class(kind):
        kind = load_class(kind, lambda each: not issubclass(each, Scenario))
    if isinstance(kind, Part) and values:
        kind = kind.parse(dict(kind) | values, type(kind).__name__)
    if isinstance(kind, type) and issubclass(kind, Part):
        kind = kind.parse(values, kind.__name__)
    if not isinstance(kind, Part) or isinstance(kind, Scenario):
        raise ValueError(f"{unknown('part', kind, ['broadcast'])} Or give file.py:Class")
    return kind


@Kernel
def _spread_out(world: World, own: Any, scratch: Scratch, games: Array) -> None:
    for game in games:
        scene = scene_of(world, game)
        draw_homes(scene, 0.0, scratch.moves, scratch)
        for agent in scene.agents:
            start_at(scene, agent, agent.home)


class Scenario(Part):
    """A game, with its settings. Subclass it for a new one. docs/scenarios.md has the settings."""

    model_config = ConfigDict(validate_default=True)

    name: ClassVar[str] = ""
    """By default the class's."""
    teams: ClassVar[tuple[str, ...]] = "red", "blue"
    """Both, or just ("red",)."""
    symmetric: ClassVar[bool] = True
    """Whether both teams have the same task."""
    rivalry: ClassVar[float] = 1.0
    """A team's reward is its points, less this times its opponents'."""
    shared_memory: ClassVar[bool] = True
    """Whether an agent knows what its teammates have sensed."""
    baseline: ClassVar[str] = "random"
    """The policy that plays opponents and teammates, unless another is named."""
    recipe: ClassVar[Mapping[str, Any]] = {}
    """Its defaults for training."""
    requires: ClassVar[Mapping[str, Any]] = {}
    """Settings and class attributes that its rules rely on, each with the only value allowed."""
    setup: ClassVar[Any] = _spread_out
    """A kernel that places every agent, before the hooks named `start`."""
    perceive: ClassVar[Any] = perceiving.perceive

    map: Any = DEFAULT_MAP
    map_settings: MapSettings = Field(default_factory=MapSettings)
    team_size: TeamSizes = Field(default_factory=TeamSizes)
    arc_map: ArcSettings = Field(default_factory=ArcSettings)
    agent_arc: ArcSettings = Field(default_factory=ArcSettings)
    roads_known: bool = False
    max_cycles: Cycles = 500
    team_spirit: Annotated[Finite, Field(ge=0, le=1)] = 1.0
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
        if isinstance(size, list | tuple) and len(size) == 2:
            return {"red": size[0], "blue": size[1]}
        return {"red": size, "blue": size}

    @field_validator("map", mode="before")
    @classmethod
    def _some_map(cls, source: object) -> object:
        if isinstance(source, list | tuple) and not source:
            raise ValueError("Input should hold at least one map")
        return tuple(source) if isinstance(source, list) else source

    @model_validator(mode="after")
    def _as_required(self) -> Self:
        for name, value in self.requires.items():
            given = getattr(self, name)
            if (tuple(given) if isinstance(given, list) else given) != value:
                raise ValueError(f"{self.name} is played only with {name} = {value!r}")
        return self

    @property
    def map_sources(self) -> Sequence[Any]:
        """The maps to draw from."""
        return self.map if isinstance(self.map, tuple) else (self.map,)

    def team_specs(self) -> tuple[TeamSpec, ...]:
        """The teams, as the engine takes them."""
        return tuple(
            TeamSpec(
                team, getattr(self.team_size, team), self.arc_map.of(team), self.agent_arc.of(team)
            )
            for team in self.teams
        )

    def settings_without_effect(self) -> dict[str, str]:
        """The settings that do nothing in this game, each with the reason, by their dotted names.
        `load_scenario` refuses to change them."""
        if "blue" in self.teams:
            return {}
        names = ["arc_map.blue", "agent_arc.blue"]
        if self.team_size.blue != self.team_size.red:  # One number sets both.
            names.append("team_size.blue")
        return dict.fromkeys(names, "this game has one team, red")

    def own_parts(self) -> Sequence[Part]:
        """Parts that the game always has, besides itself."""
        return ()

    def code_hashes(self) -> dict[str, str]:
        """Of its classes that are a user's."""
        kinds: Any = (type(part) for part in (self, *self.own_parts(), *self.parts))
        return {
            reference(k): code_digest(k) for k in kinds if not k.__module__.startswith("roadtag.")
        }

    def game(self) -> Game:
        """The game that these settings describe."""
        if tuple(self.teams) not in (("red",), ("red", "blue")):
            raise GameError(
                f'A game has the teams ("red", "blue") or ("red",), not {self.teams!r}.'
            )
        name, settings = self.name or type(self).__name__, self.model_dump(exclude={"map"})
        played = {key: settings[key] for key in settings.keys() - {"max_cycles", "map_settings"}}
        parts = self.model_copy(update={"map": None}), *self.own_parts(), *self.parts
        identity = repr((name, sorted(played.items()), [reference(type(p)) for p in parts]))
        return Game(name, self.team_specs(), parts, settings, identity)

    def briefing(self, known: Mapping[str, Array], team: int) -> Any:
        """A team's fields, as the game's own policies take them."""
        return None

    def base_layout(self, moves: int) -> Layout:
        """The slices that `perceive` writes."""
        return perceiving.plain_layout(f"{self.name or type(self).__name__}-v0", moves)

    def perceiving(self, own: Any, plan: Any) -> Any:
        """What `perceive` takes as `own`."""
        return perceiving.Plain(plan.layout["action_mask"].start, self.shared_memory)

    def agent_state(self, games: Games) -> Array:
        """(games, agents): the last of each agent's features in the global state."""
        return games.alive
