"""The teams of a game, their kinds of unit, and the settings of their sensors."""

import math
from collections.abc import Collection, Sequence
from itertools import accumulate
from typing import Annotated, NamedTuple, Self

import numpy as np
from pydantic import AfterValidator, Field

from roadtag.engine.records import ARC, Array
from roadtag.settings import Finite, Real, Settings, Whole

MAX_TEAM_SIZE = 2_000


def _radians(fov: float) -> float:
    """Take 6.28 or 6.2832 for the full circle that it stands for."""
    if fov > math.tau + 0.02:
        raise ValueError("Input should be in radians, at most 2π (6.283)")
    return math.tau if fov >= 6.28 else fov


Range = Annotated[Real, Field(ge=0)]
"""The type of a setting in metres, which may be infinite."""
FieldOfView = Annotated[Finite, Field(ge=0), AfterValidator(_radians)]
Chance = Annotated[Finite, Field(ge=0, le=1)]
Size = Annotated[Whole, Field(ge=1, le=MAX_TEAM_SIZE)]


class Arc(NamedTuple):
    """One arc sensor."""

    range: float
    """In metres."""
    fov: float
    """The field of view, in radians."""
    line_of_sight: bool = False
    """Whether buildings block it."""
    miss: float = 0.0
    """The chance of missing an agent at full range. It grows with the square of the distance."""


def arc_records(*arcs: Arc) -> Array:
    """Return the sensors `arcs` as an array of the records that `in_sight` takes."""
    rows = [(a.range, a.fov / 2, math.cos(a.fov / 2), a.miss, a.line_of_sight) for a in arcs]
    return np.array(rows, ARC)


class UnitSpec(NamedTuple):
    """One kind of agent in a team, with all its defaults filled in. `Unit` describes it."""

    size: int
    arc_map: Arc
    agent_arc: Arc
    speed: float = math.inf
    altitude: float = 0.0
    """0 for a unit on the ground."""
    captures: bool = True
    tags: bool = True
    obeys_limits: bool = False
    roads: tuple[str, ...] = ()
    """Empty for all classes."""

    @property
    def leaves_nodes(self) -> bool:
        """Whether it can be anywhere but on a node."""
        return self.speed < math.inf or self.obeys_limits


class TeamSpec(NamedTuple):
    """A team and its sensors."""

    name: str
    size: int
    arc_map: Arc
    agent_arc: Arc
    units: tuple[UnitSpec, ...] = ()
    """The kinds that the setting `units` gives it, which have their own sensors."""
    radio: tuple[float, float] | None = None
    """The range in metres and the loss of its radio, or None if its agents share all they know."""

    @property
    def kinds(self) -> tuple[UnitSpec, ...]:
        """Its `units`, or else the one kind that all its agents are."""
        return self.units or (UnitSpec(self.size, self.arc_map, self.agent_arc),)

    @property
    def is_plain(self) -> bool:
        """Whether its agents differ in their sensors at most, take a whole edge in each step, and
        share all that they know."""
        return not self.radio and all(kind == UnitSpec(*kind[:3]) for kind in self.kinds)


def kinds_by_agent(teams: Sequence[TeamSpec]) -> list[UnitSpec]:
    """Each agent's kind, in the order of the agents axis."""
    return [kind for team in teams for kind in team.kinds for _ in range(kind.size)]


def members_of(teams: Sequence[TeamSpec]) -> list[slice]:
    """Each team's place on the agents axis."""
    ends = accumulate(team.size for team in teams)
    return [slice(end - team.size, end) for team, end in zip(teams, ends, strict=True)]


def names_of(teams: Sequence[TeamSpec]) -> dict[str, list[str]]:
    """The names of each team's agents."""
    return {team.name: [f"{team.name}_{n}" for n in range(team.size)] for team in teams}


def sight_range_of(teams: Sequence[TeamSpec], *others: Arc) -> float:
    """The longest range, in metres, of any ground sensor that buildings block; 0 if none is."""
    kinds = (kind for team in teams for kind in team.kinds if not kind.altitude)
    arcs = [*others, *(arc for kind in kinds for arc in (kind.arc_map, kind.agent_arc))]
    return max((arc.range for arc in arcs if arc.line_of_sight), default=0.0)


class TeamSizes(Settings):
    """How many agents `red` and `blue` have."""

    red: Size = 5
    blue: Size = 5


class TeamArc(Settings):
    """Where one team's or one unit's sensor differs from the game's. None means no change."""

    range: Range | None = None
    fov: FieldOfView | None = None
    line_of_sight: bool | None = None
    miss: Chance | None = None

    def over(self, arc: Arc) -> Arc:
        """Return the sensor `arc` with these changes."""
        return arc._replace(**{name: value for name, value in self if value is not None})


class ArcSettings(Settings):
    """The settings of an arc sensor.

    Attributes:
        range: How far it sees, in metres.
        fov: Its field of view, in radians.
        line_of_sight: Whether buildings block it.
        miss: The chance that `agent_arc` misses an agent at full range. At half the range it is a
            quarter of that.
        red: Where red's sensor differs.
        blue: Where blue's does.
    """

    range: Range = 250.0
    fov: FieldOfView = 1.0
    line_of_sight: bool = False
    miss: Chance = 0.0
    red: TeamArc = Field(default_factory=TeamArc)
    blue: TeamArc = Field(default_factory=TeamArc)

    def of(self, team: str) -> Arc:
        """Return the sensor that `team` has, which is "red" or "blue"."""
        own: TeamArc = getattr(self, team)
        return own.over(Arc(self.range, self.fov, self.line_of_sight, self.miss))

    def without_team_values(self, names: Collection[str]) -> Self:
        """Return a copy in which neither team has its own value for the settings in `names`. A
        later layer that sets `range` for both must win over an earlier one that set it for one."""
        cleared = dict.fromkeys(TeamArc.model_fields.keys() & set(names))
        teams = {team: getattr(self, team).model_copy(update=cleared) for team in ("red", "blue")}
        return self.model_copy(update=teams)
