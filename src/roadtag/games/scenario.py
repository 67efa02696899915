"""The settings that every game has."""

import math
from abc import abstractmethod
from collections.abc import Mapping, Sequence
from typing import Annotated, Any

from pydantic import AfterValidator, Field, field_validator

from roadtag.engine.game import Arc, Game, TeamSpec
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


class ArcSettings(Settings):
    """An arc sensor: its range in metres and its field of view in radians."""

    range: Range = 250.0
    fov: FieldOfView = 1.0
    red: TeamArc = Field(default_factory=TeamArc)
    blue: TeamArc = Field(default_factory=TeamArc)

    def of(self, team: str) -> Arc:
        """The sensor that one team has."""
        own: TeamArc = getattr(self, team)
        return Arc(
            self.range if own.range is None else own.range, self.fov if own.fov is None else own.fov
        )


class Scenario(Settings):
    """docs/scenarios.md describes each setting."""

    map: Any = DEFAULT_MAP
    map_settings: MapSettings = Field(default_factory=MapSettings)
    team_size: TeamSizes = Field(default_factory=TeamSizes)
    arc_map: ArcSettings = Field(default_factory=ArcSettings)
    agent_arc: ArcSettings = Field(default_factory=ArcSettings)
    roads_known: bool = False
    max_cycles: Cycles = 500
    team_spirit: Annotated[Finite, Field(ge=0, le=1)] = 1.0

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

    @property
    def map_sources(self) -> Sequence[Any]:
        """The maps to draw from."""
        return self.map if isinstance(self.map, tuple) else (self.map,)

    def team_specs(self) -> tuple[TeamSpec, ...]:
        """The teams, as the engine takes them."""
        return tuple(
            TeamSpec(team, size, self.arc_map.of(team), self.agent_arc.of(team))
            for team, size in self.team_size
        )

    @abstractmethod
    def game(self) -> Game:
        """The game that these settings describe."""
