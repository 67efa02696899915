"""What a layer is told about one step."""

from collections.abc import Sequence
from functools import cached_property
from typing import NamedTuple

import numpy as np

from roadtag.drawing.perception import Perception, Sensed
from roadtag.drawing.replay_data import ReplayData, points_of
from roadtag.engine.records import Array
from roadtag.engine.teams import TeamSpec, UnitSpec


class RecentEvent(NamedTuple):
    """An event's name, its agent's number, its node, and how many steps ago it happened."""

    event: str
    agent: int
    node: int
    age: int


class Frame:
    """One step of a game as one view shows it. A layer's `draw` function is given one.

    Everything but `replay` and `state` leaves out what the viewer has not sensed.

    Args:
        replay: The whole game.
        perception: What works out the sensors' readings on this map.
        step: The step, as a row of the replay's arrays.
        viewer: The team whose view this is, or None for the view of everything.
        team: The team being drawn, in a layer that is drawn for each team. Otherwise None.

    Attributes:
        map: The game's `RoadMap`. `replay`, `step`, `viewer` and `team` are attributes too.
    """

    def __init__(
        self,
        replay: ReplayData,
        perception: Perception,
        step: int,
        viewer: str | None,
        team: str | None,
    ) -> None:
        self.replay, self._perception, self.map = replay, perception, replay.map
        self.step, self.viewer, self.team = step, viewer, team
        self._now = replay.agent_steps[step]
        self._drawn = slice(0, len(self._now)) if team is None else replay.members[team]

    @cached_property
    def numbers(self) -> Array:
        """The numbers of the living agents in sight, of `team` only if there is one."""
        shown = self._now["alive"]
        if self.viewer not in (None, self.team):
            known = self._now["seen"].copy()
            known[self.replay.members[self.viewer]] = True
            shown = shown & known
        numbers: Array = shown[self._drawn].nonzero()[0] + self._drawn.start
        return numbers

    @cached_property
    def moving_and_standing(self) -> tuple[Array, Array]:
        """`numbers`, split into the agents that have a heading and those that are at rest."""
        numbers = self.numbers
        heading = self._now["facing"][numbers] >= 0
        return numbers[heading], numbers[~heading]

    @cached_property
    def by_kind(self) -> list[tuple[UnitSpec, Array, Array]]:
        """Each kind of unit in `team`, with its own part of `moving_and_standing`."""
        kinds, (moving, standing) = self.team_spec.kinds, self.moving_and_standing
        if len(kinds) == 1:
            return [(kinds[0], moving, standing)]
        firsts = self._drawn.start + np.cumsum([kind.size for kind in kinds[:-1]])
        parts = (np.split(each, each.searchsorted(firsts)) for each in (moving, standing))
        return list(zip(kinds, *parts, strict=True))

    @property
    def agents(self) -> dict[str, int]:
        """The node of each agent in sight, by name."""
        names, nodes = self.replay.agents, self._now["node"].tolist()
        return {names[number]: nodes[number] for number in self.numbers.tolist()}

    @property
    def xy(self) -> Array:
        """The positions of the agents in `numbers`, in metres, shape (agents, 2)."""
        return self.xy_of(self.numbers)

    def xy_of(self, numbers: Array) -> Array:
        """Return where the agents with these `numbers` are, in metres, shape (agents, 2).

        It answers for agents that are out of sight too.
        """
        if self.replay.is_mixed:
            return points_of(self.replay.travel_steps[self.step, numbers])
        return np.asarray(self.map.xy.take(self._now["node"][numbers], axis=0))

    @property
    def scores(self) -> dict[str, float]:
        """Each team's score at this step, by the team's name."""
        return dict(zip(self.replay.members, self.replay.scores[self.step].tolist(), strict=True))

    @property
    def state(self) -> dict[str, Array]:
        """The game's own state arrays at this step, by name. They hide nothing from a viewer."""
        arrays = self.replay.state.items()
        return {name: rows[min(self.step, len(rows) - 1)] for name, rows in arrays}

    @cached_property
    def team_spec(self) -> TeamSpec:
        """The size and the sensors of `team`."""
        return next(spec for spec in self.replay.team_specs if spec.name == self.team)

    @cached_property
    def sensed(self) -> Sensed:
        """What the sensors of the viewer, or else of `team`, read in this step."""
        team = self.viewer or self.team or self.replay.team_specs[0].name
        return self._perception.sensed(self.replay, self.step, team)

    @property
    def knows_roads(self) -> bool:
        """Whether the view has the whole map from the start."""
        return self.viewer is None or self.replay.roads_known

    @property
    def new_edges(self) -> Array:
        """The rows of `map.edges` that have come into the view in this step."""
        if self.knows_roads:
            return np.arange(0 if self.step else self.map.num_edges)
        return np.flatnonzero(self._first_sensed() == self.step)

    @property
    def known_edges(self) -> Array:
        """Whether the view has each edge by this step, as bools of shape (edges,)."""
        if self.knows_roads:
            return np.ones(self.map.num_edges, np.bool_)
        return np.asarray(self._first_sensed() <= self.step)

    def _first_sensed(self) -> Array:
        return self._perception.first_sensed(self.replay, self.step, self.viewer or "")

    def for_all_teams(self) -> "Frame":
        """Return the frame of the same step and view, with no one `team` picked out."""
        return Frame(self.replay, self._perception, self.step, self.viewer, None)

    def events(self, steps: int = 1) -> list[RecentEvent]:
        """List the recent events. A team's view has only those of its own agents.

        Args:
            steps: How many steps to cover, up to and including this one.

        Returns:
            Tuples `(event, agent, node, age)`: the event's name, the agent's number, the node where
            it happened, and how many steps ago. `places` gives the exact positions.
        """
        if self.viewer and self.team not in (None, self.viewer):
            return []
        replay, first = self.replay, max(1, self.step + 1 - steps)
        members = replay.members[self.viewer] if self.viewer else self._drawn
        rows, columns = replay.agent_steps["events"][first : self.step + 1, members].nonzero()
        found = []
        for row, column in zip(rows.tolist(), columns.tolist(), strict=True):
            step, agent = first + row, members.start + column
            _, _, walked, bits, *_ = replay.agent_steps[step, agent].item()
            node = self.map.edges[walked, 1] if walked >= 0 else replay.nodes[step - 1, agent]
            if replay.is_mixed:
                node = replay.reached[step - 1, agent]
            found += [
                RecentEvent(name, agent, int(node), self.step - step)
                for bit, name in enumerate(replay.event_names)
                if bits >> bit & 1
            ]
        return found

    def places(self, events: Sequence[RecentEvent]) -> Array:
        """Return where some of this frame's `events` happened, in metres, shape (events, 2)."""
        if not self.replay.is_mixed:
            return np.asarray(self.map.xy.take([each.node for each in events], axis=0))
        steps, agents = [self.step - each.age for each in events], [each.agent for each in events]
        return points_of(self.replay.travel_steps[steps, agents], "reached_")
