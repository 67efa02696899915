"""The teams of a game, and the settings of their sensors."""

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
Size = Annotated[Whole, Field(ge=1, le=MAX_TEAM_SIZE)]


class Arc(NamedTuple):
    """One arc sensor."""

    range: float
    """In metres."""
    fov: float
    """The field of view, in radians."""
    line_of_sight: bool = False
    """Whether buildings block it."""


def arc_records(*arcs: Arc) -> Array:
    """Return the sensors `arcs` as an array of the records that `in_sight` takes."""
    rows = [(arc.range, arc.fov / 2, math.cos(arc.fov / 2), arc.line_of_sight) for arc in arcs]
    return np.array(rows, ARC)


class TeamSpec(NamedTuple):
    """A team and its sensors."""

    name: str
    size: int
    arc_map: Arc
    agent_arc: Arc


def members_of(teams: Sequence[TeamSpec]) -> list[slice]:
    """Each team's place on the agents axis."""
    ends = accumulate(team.size for team in teams)
    return [slice(end - team.size, end) for team, end in zip(teams, ends, strict=True)]


def names_of(teams: Sequence[TeamSpec]) -> dict[str, list[str]]:
    """The names of each team's agents."""
    return {team.name: [f"{team.name}_{n}" for n in range(team.size)] for team in teams}


def sight_range_of(teams: Sequence[TeamSpec], *others: Arc) -> float:
    """The longest range, in metres, of any sensor that buildings block; 0 if none is."""
    arcs = [*others, *(arc for team in teams for arc in (team.arc_map, team.agent_arc))]
    return max((arc.range for arc in arcs if arc.line_of_sight), default=0.0)


class TeamSizes(Settings):
    """How many agents `red` and `blue` have."""

    red: Size = 5
    blue: Size = 5


class TeamArc(Settings):
    """One team's own `range`, `fov` or `line_of_sight`. None means the value for both teams."""

    range: Range | None = None
    fov: FieldOfView | None = None
    line_of_sight: bool | None = None


class ArcSettings(Settings):
    """The settings of an arc sensor.

    Attributes:
        range: How far it sees, in metres.
        fov: Its field of view, in radians.
        line_of_sight: Whether buildings block it.
        red: Where red's sensor differs.
        blue: Where blue's does.
    """

    range: Range = 250.0
    fov: FieldOfView = 1.0
    line_of_sight: bool = False
    red: TeamArc = Field(default_factory=TeamArc)
    blue: TeamArc = Field(default_factory=TeamArc)

    def of(self, team: str) -> Arc:
        """Return the sensor that `team` has, which is "red" or "blue"."""
        own = {name: value for name, value in getattr(self, team) if value is not None}
        return Arc(self.range, self.fov, self.line_of_sight)._replace(**own)

    def without_team_values(self, names: Collection[str]) -> Self:
        """Return a copy in which neither team has its own value for the settings in `names`. A
        later layer that sets `range` for both must win over an earlier one that set it for one."""
        cleared = dict.fromkeys(TeamArc.model_fields.keys() & set(names))
        teams = {team: getattr(self, team).model_copy(update=cleared) for team in ("red", "blue")}
        return self.model_copy(update=teams)
