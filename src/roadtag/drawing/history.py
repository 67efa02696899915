"""The course of one game, as arrays."""

from collections.abc import Mapping
from dataclasses import dataclass
from functools import cached_property
from typing import Any

import numpy as np

from roadtag.engine.records import Array
from roadtag.engine.teams import TeamSpec, members_of, names_of
from roadtag.errors import SettingsError, unknown
from roadtag.maps import RoadMap


@dataclass(frozen=True, eq=False, repr=False)
class History:
    """States have `steps + 1` rows, from the start on. What happens in a step has `steps` rows:
    `actions[t]` leads from `nodes[t]` to `nodes[t + 1]`. The second axis follows `agents`.

    Attributes:
        about: The `game`, its `settings`, its `seed` if it had one, and the `players` by team.
        event_names: Bit k of `events` stands for the k-th.
        first_step: The game's step at row 0. It is 0, unless a state was restored.
        scores: (steps + 1, teams).
        state: The game's own arrays. One that never changes has a single row.
    """

    map: RoadMap
    team_specs: tuple[TeamSpec, ...]
    about: Mapping[str, Any]
    event_names: tuple[str, ...]
    roads_known: bool
    first_step: int
    max_cycles: int
    homes: Array
    moments: Array
    scores: Array
    state: Mapping[str, Array]
    lineage: int

    @property
    def steps(self) -> int:
        """How many steps it holds."""
        return len(self.moments) - 1

    @cached_property
    def members(self) -> dict[str, slice]:
        """Each team's place on the agents axis."""
        return dict(zip(self.teams, members_of(self.team_specs), strict=True))

    @cached_property
    def teams(self) -> dict[str, list[str]]:
        """Each team's agents."""
        return names_of(self.team_specs)

    @cached_property
    def agents(self) -> list[str]:
        """All agents' names."""
        return [name for names in self.teams.values() for name in names]

    @property
    def players(self) -> list[str]:
        """Who played each team; the team's own name if that is not known."""
        return [self.about["players"].get(team, team) for team in self.members]

    @property
    def nodes(self) -> Array:
        """(steps + 1, agents): where each stands."""
        return self.moments["node"]

    @property
    def xy(self) -> Array:
        """(steps + 1, agents, 2): the same in metres."""
        return self.map.xy[self.nodes]

    @property
    def alive(self) -> Array:
        """(steps + 1, agents): whether it is in the game."""
        return self.moments["alive"]

    @property
    def seen(self) -> Array:
        """(steps + 1, agents): whether its opponents see it."""
        return self.moments["seen"]

    @property
    def actions(self) -> Array:
        """(steps, agents), as they were given."""
        return self.moments["action"][1:]

    @property
    def rewards(self) -> Array:
        """(steps, agents)."""
        return self.moments["reward"][1:]

    @property
    def events(self) -> Array:
        """(steps, agents) bit sets; see `happened`."""
        return self.moments["events"][1:]

    @property
    def edges(self) -> Array:
        """(steps, agents): the row of `map.edges` that it walked, or -1."""
        return self.moments["walked"][1:]

    @property
    def reached(self) -> Array:
        """(steps, agents): where its move took it, before any rule sent it elsewhere."""
        return np.where(self.edges >= 0, self.map.edges[self.edges, 1], self.nodes[:-1])

    def happened(self, event: str) -> Array:
        """(steps, agents) bools, for an event such as "captures"."""
        if event not in self.event_names:
            raise SettingsError(unknown("event", event, self.event_names))
        return (self.events >> self.event_names.index(event) & 1).astype(np.bool_)
