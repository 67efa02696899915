"""Check the teams and the motion in a replay file, since kernels index with them unchecked."""

from collections.abc import Sequence
from typing import Annotated, Any

import numpy as np
from numpy.lib.recfunctions import repack_fields
from pydantic import Field

from roadtag.engine.recorder import TRAVEL_STEP
from roadtag.engine.records import Array
from roadtag.engine.teams import (
    Arc,
    Chance,
    FieldOfView,
    Range,
    Size,
    TeamSpec,
    UnitSpec,
    kinds_by_agent,
    members_of,
)
from roadtag.engine.units.settings import MAX_KINDS
from roadtag.engine.units.tables import unit_records
from roadtag.maps import RoadMap
from roadtag.maps.roadmap import MAX_COORDINATE
from roadtag.settings import Finite, Real, checked

_ArcOfVersion1 = tuple[Range, FieldOfView, bool]
_Arc = tuple[Range, FieldOfView, bool, Chance]
_Speed = Annotated[Real, Field(gt=0)]
_Altitude = Annotated[Finite, Field(ge=0)]
_Unit = tuple[Size, _Arc, _Arc, _Speed, _Altitude, bool, bool, bool, tuple[str, ...]]
_Units = Annotated[list[_Unit], Field(max_length=MAX_KINDS)]
_Radio = tuple[Range, Chance]


def checked_teams(rows: Any, version: int) -> tuple[TeamSpec, ...]:
    """Return the teams from their `rows` in a file of this `version`, or raise ValueError."""
    if version == 1:
        rows = checked("teams", rows, list[tuple[str, Size, _ArcOfVersion1, _ArcOfVersion1]])
        rows = [(*row, (), None) for row in rows]
    else:
        rows = checked("teams", rows, list[tuple[str, Size, _Arc, _Arc, _Units, _Radio | None]])
    teams = []
    for name, size, arc_map, agent_arc, kinds, radio in rows:
        units = tuple(UnitSpec(n, Arc(*one), Arc(*other), *rest) for n, one, other, *rest in kinds)
        if units and sum(kind.size for kind in units) != size:
            raise ValueError("its units do not add up")
        if any(kind.altitude and not kind.leaves_nodes for kind in units):
            raise ValueError("a drone has no speed")
        teams.append(TeamSpec(name, size, Arc(*arc_map), Arc(*agent_arc), units, radio))
    unit_records(teams, 0)  # It raises for an unknown class of road, which drawing would hit later.
    return tuple(teams)


def require_on_map(city: RoadMap, nodes: Sequence[Array], edges: Sequence[Array]) -> None:
    """Raise ValueError unless `city` has all of these `nodes` and `edges`. An edge may be -1."""
    for arrays, least, limit in ((nodes, 0, city.num_nodes), (edges, -1, city.num_edges)):
        if not all(_is_within(values, least, limit - 1) for values in arrays):
            raise ValueError("an agent is off the map")


def checked_travel(stored: Array, rows: int, teams: Sequence[TeamSpec], city: RoadMap) -> Array:
    """Return the `stored` motion as so many `rows` of `TRAVEL_STEP`, or raise ValueError."""
    kinds = kinds_by_agent(teams)
    travel = np.zeros((rows, len(kinds)), TRAVEL_STEP)
    if stored.shape != travel.shape or stored.dtype != repack_fields(TRAVEL_STEP):
        raise ValueError("travel has the wrong shape or fields")
    travel[:] = stored
    require_on_map(city, [travel["reached"]], [travel["road"]])
    for name in ("x", "y", "reached_x", "reached_y"):
        if not _is_within(travel[name], -MAX_COORDINATE, MAX_COORDINATE):
            raise ValueError("an agent is off the map")
    if not all(_is_within(share, 0, 1) for share in (travel["start"], travel["end"])):
        raise ValueError("an agent is beyond the end of its road")
    if (travel["end"] < travel["start"]).any():
        raise ValueError("an agent goes backwards along its road")
    if travel["on_node"][:, [kind.altitude > 0 for kind in kinds]].any():
        raise ValueError("a drone stands on a node")
    for members in members_of(teams):
        links = travel["link"][:, members]
        if ((links != -1) & ((links < members.start) | (links >= members.stop))).any():
            raise ValueError("a radio link leads to no teammate")
    return travel


def _is_within(values: Array, least: float, most: float) -> bool:
    """It is false if any value is NaN."""
    return bool(least <= values.min() <= values.max() <= most)
