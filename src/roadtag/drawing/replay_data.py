"""The arrays of one recorded game, which is all that layers and file formats need of a replay."""

from collections.abc import Mapping
from dataclasses import dataclass
from functools import cached_property
from typing import Any

import numpy as np

from roadtag.engine.records import Array
from roadtag.engine.teams import TeamSpec, UnitSpec, kinds_by_agent, members_of, names_of
from roadtag.errors import SettingsError, unknown
from roadtag.maps import RoadMap


@dataclass(frozen=True, eq=False, repr=False)
class ReplayData:
    """One recorded game. Users hold its subclass `Replay`, which describes the fields."""

    map: RoadMap
    team_specs: tuple[TeamSpec, ...]
    about: Mapping[str, Any]
    event_names: tuple[str, ...]
    roads_known: bool
    first_step: int
    max_cycles: int
    homes: Array
    agent_steps: Array
    travel_steps: Array
    scores: Array
    state: Mapping[str, Array]
    lineage: int
    layers: tuple[Any, ...]  # Each is a `Layer`, a class that is itself built on this one.
    drawings: Any

    @property
    def steps(self) -> int:
        """How many steps were recorded."""
        return len(self.agent_steps) - 1

    @cached_property
    def members(self) -> dict[str, slice]:
        """The slice of the agents axis that each team takes up, by the team's name."""
        return dict(zip(self.teams, members_of(self.team_specs), strict=True))

    @cached_property
    def teams(self) -> dict[str, list[str]]:
        """The names of each team's agents, by the team's name."""
        return names_of(self.team_specs)

    @cached_property
    def agents(self) -> list[str]:
        """The names of all agents, in the order of the agents axis."""
        return [name for names in self.teams.values() for name in names]

    @cached_property
    def units(self) -> list[UnitSpec]:
        """Each agent's kind, with its `speed`, `altitude` and sensors, in the order of `agents`."""
        return kinds_by_agent(self.team_specs)

    @property
    def is_mixed(self) -> bool:
        """Whether the game has units, a radio or sensors that miss, and so has `travel_steps`."""
        return self.travel_steps.size > 0

    @property
    def players(self) -> list[str]:
        """The name of the policy that played each team, or the team's own if that is unknown."""
        return [self.about["players"].get(team, team) for team in self.members]

    @property
    def nodes(self) -> Array:
        """The node where each agent stands, shape (steps + 1, agents).

        Between nodes it is the last that the agent stood on, and for a drone the nearest.
        """
        return self.agent_steps["node"]

    @property
    def xy(self) -> Array:
        """Each agent's position in metres, shape (steps + 1, agents, 2)."""
        return points_of(self.travel_steps) if self.is_mixed else self.map.xy[self.nodes]

    @property
    def on_node(self) -> Array:
        """Whether each agent stands on its node, shape (steps + 1, agents). A drone never does."""
        return self.travel_steps["on_node"] if self.is_mixed else np.ones(self.nodes.shape, bool)

    @property
    def links(self) -> Array:
        """The teammate through whom each agent reaches its radio group, shape (steps + 1, agents).

        It is an agent's number, or -1 for the first of a group and for an agent with no radio. Two
        agents share what they know exactly when a chain of these links joins them.
        """
        return self.travel_steps["link"] if self.is_mixed else np.full(self.nodes.shape, -1, "i2")

    @property
    def alive(self) -> Array:
        """Whether each agent is still in the game, shape (steps + 1, agents)."""
        return self.agent_steps["alive"]

    @property
    def seen(self) -> Array:
        """Whether an opponent sees each agent, shape (steps + 1, agents)."""
        return self.agent_steps["seen"]

    @property
    def actions(self) -> Array:
        """The actions as they were given, shape (steps, agents)."""
        return self.agent_steps["action"][1:]

    @property
    def rewards(self) -> Array:
        """The rewards that were paid, without bonuses, shape (steps, agents)."""
        return self.agent_steps["reward"][1:]

    @property
    def events(self) -> Array:
        """Each agent's events as a set of bits, shape (steps, agents). `happened` reads one."""
        return self.agent_steps["events"][1:]

    @property
    def edges(self) -> Array:
        """The row of `map.edges` that each agent walked, or -1 if none, shape (steps, agents).

        A unit that takes several steps over an edge has it in the step that reaches its end.
        """
        return self.agent_steps["walked"][1:]

    @property
    def reached(self) -> Array:
        """Each agent's node after its move, before any rule moved it, shape (steps, agents)."""
        if self.is_mixed:
            return self.travel_steps["reached"][1:]
        return np.where(self.edges >= 0, self.map.edges[self.edges, 1], self.nodes[:-1])

    @property
    def reached_xy(self) -> Array:
        """Where in metres each move ended, before any rule acted, shape (steps, agents, 2)."""
        if self.is_mixed:
            return points_of(self.travel_steps[1:], "reached_")
        return self.map.xy[self.reached]

    def happened(self, event: str) -> Array:
        """Find when an event happened, and to whom.

        Args:
            event: One of `event_names`, such as "captures".

        Returns:
            Bools of shape (steps, agents).

        Raises:
            SettingsError: The game has no such event.
        """
        if event not in self.event_names:
            raise SettingsError(unknown("event", event, self.event_names))
        return (self.events >> self.event_names.index(event) & 1).astype(np.bool_)


def points_of(travel_steps: Array, prefix: str = "") -> Array:
    """Return the x and y of some `travel_steps` on a new last axis; `prefix` may be "reached_"."""
    return np.stack([travel_steps[f"{prefix}x"], travel_steps[f"{prefix}y"]], axis=-1)
