"""The settings `units` and `radio`."""

import math
from collections.abc import Mapping, Sequence
from typing import Annotated, Any, Self

from pydantic import AfterValidator, BeforeValidator, Field, model_validator

from roadtag.engine.teams import (
    MAX_TEAM_SIZE,
    Arc,
    Chance,
    Range,
    Size,
    TeamArc,
    TeamSpec,
    UnitSpec,
)
from roadtag.errors import unknown
from roadtag.maps.road_classes import ROAD_CLASSES
from roadtag.settings import Finite, Settings

MAX_KINDS = 32
"""In each team. Each different arc-map sensor gets a table of its own."""
DEFAULT_ALTITUDE, CAMERA_FOV = 120.0, math.tau / 3
_TEAMS = "red", "blue"


def _listed(given: object) -> object:
    return [given] if isinstance(given, str | Mapping) else given


def _road_class(name: str) -> str:
    if name not in ROAD_CLASSES:
        raise ValueError(unknown("road class", name, ROAD_CLASSES).removesuffix("."))
    return name


_RoadClasses = Annotated[
    tuple[Annotated[str, AfterValidator(_road_class)], ...], BeforeValidator(_listed)
]


class Unit(Settings):
    """One kind of agent.

    Attributes:
        count: How many agents of the team are of this kind.
        speed: In metres a step. Without one, the unit crosses any edge in one step.
        flies: Whether it is a drone. It then needs a speed.
        altitude: A drone's metres above the ground. By default it is 120.
        arc_map: Where its sensor for roads differs from its team's.
        agent_arc: Where its sensor for agents does.
        captures: Whether it can capture. By default only units on the ground can.
        tags: Whether it can tag, with the same default.
        roads: The classes of road that it may use, such as "primary". By default it may use all.
        obeys_limits: Whether it goes no faster than each road's speed limit.
    """

    count: Size = 1
    speed: Annotated[Finite, Field(gt=0, le=1e9)] | None = None
    flies: bool = False
    altitude: Annotated[Finite, Field(ge=2, le=100_000)] | None = None
    arc_map: TeamArc = Field(default_factory=TeamArc)
    agent_arc: TeamArc = Field(default_factory=TeamArc)
    captures: bool | None = None
    tags: bool | None = None
    roads: _RoadClasses | None = None
    obeys_limits: bool = False

    @model_validator(mode="after")
    def _consistent(self) -> Self:
        if self.flies and self.speed is None:
            raise ValueError("A unit that flies needs a speed")
        if self.flies and (self.roads is not None or self.obeys_limits):
            raise ValueError("roads and obeys_limits would have no effect on a unit that flies")
        if self.altitude is not None and not self.flies:
            raise ValueError("altitude would have no effect, since flies is not set")
        if self.roads == ():
            raise ValueError("roads is empty, so this unit can use no road")
        return self

    def spec(self, arc_map: Arc, agent_arc: Arc) -> UnitSpec:
        """Return this unit as a member of a team whose sensors are `arc_map` and `agent_arc`."""
        altitude = (self.altitude or DEFAULT_ALTITUDE) * self.flies
        if self.flies:  # By default a camera reaches as far over the ground as the team's sensors.
            arc_map, agent_arc = (
                arc._replace(range=math.hypot(arc.range, altitude), fov=CAMERA_FOV)
                for arc in (arc_map, agent_arc)
            )
        return UnitSpec(
            size=self.count,
            arc_map=self.arc_map.over(arc_map),
            agent_arc=self.agent_arc.over(agent_arc),
            speed=self.speed or math.inf,
            altitude=altitude,
            captures=not self.flies if self.captures is None else self.captures,
            tags=not self.flies if self.tags is None else self.tags,
            obeys_limits=self.obeys_limits,
            roads=self.roads or (),
        )


def _of_one_team(kinds: tuple[Unit, ...]) -> tuple[Unit, ...]:
    if not 1 <= len(kinds) <= MAX_KINDS or sum(kind.count for kind in kinds) > MAX_TEAM_SIZE:
        raise ValueError(f"A team has 1 to {MAX_KINDS} kinds, and up to {MAX_TEAM_SIZE:,} agents")
    return kinds


_Kinds = Annotated[tuple[Unit, ...], BeforeValidator(_listed), AfterValidator(_of_one_team)]


class Units(Settings):
    """Each team's kinds of agent, in the order of the agents' numbers. A list sets both teams'.

    Attributes:
        red: Red's. With None, its agents are alike and cross any edge in one step.
        blue: Blue's.
        step_seconds: How long a step is, which turns speed limits into metres a step.
    """

    red: _Kinds | None = None
    blue: _Kinds | None = None
    step_seconds: Annotated[Finite, Field(gt=0)] = 1.0

    @model_validator(mode="before")
    @classmethod
    def _for_both(cls, given: object) -> object:
        return dict.fromkeys(_TEAMS, given) if isinstance(given, list | tuple) else given

    @model_validator(mode="after")
    def _has_effect(self) -> Self:
        if not (kinds := (*(self.red or ()), *(self.blue or ()))):
            raise ValueError("Input should list the units of red or of blue, or be None")
        if self.step_seconds != 1 and not any(kind.obeys_limits for kind in kinds):
            raise ValueError("step_seconds would have no effect, since no unit obeys_limits")
        return self


class Radio(Settings):
    """One team's radio.

    Attributes:
        range: Two teammates are linked within this many metres, in a straight line.
        loss: The chance that a link fails in any one step.
    """

    range: Range = math.inf
    loss: Chance = 0.0


class Radios(Settings):
    """The `Radio` of `red` and of `blue`. With None, a team's agents share all that they know."""

    red: Radio | None = None
    blue: Radio | None = None

    @model_validator(mode="before")
    @classmethod
    def _spelt_out(cls, given: Any) -> object:
        if isinstance(given, Radios):
            return given
        return cls.by_team(given if isinstance(given, Mapping) else {"range": given})

    @staticmethod
    def by_team(given: Mapping[str, Any]) -> dict[str, Any]:
        """Return the settings `given`, with those for both teams moved under each team's name."""
        shared = {key: value for key, value in given.items() if key not in _TEAMS}
        teams = {}
        for team in _TEAMS:
            own = given.get(team, {})
            if not (own is None or isinstance(own, Mapping | Radio)):
                own = {"range": own}
            if team in given or shared:
                teams[team] = shared | dict(own) if isinstance(own, Mapping) else own
        return teams


def check_sensors(teams: Sequence[TeamSpec]) -> None:
    """Raise ValueError if a sensor has a chance of missing that would have no effect."""
    for kind in (kind for team in teams for kind in team.kinds):
        if kind.arc_map.miss:
            raise ValueError("arc_map.miss would have no effect, since only agents can be missed")
        if kind.agent_arc.miss and kind.agent_arc.range == math.inf:
            raise ValueError("agent_arc.miss would have no effect, since the range is infinite")
