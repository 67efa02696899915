"""What a layer is told about one step."""

from functools import cached_property
from typing import NamedTuple

import numpy as np

from roadtag.drawing.history import History
from roadtag.drawing.perception import Perception, Sensed
from roadtag.engine.records import Array
from roadtag.engine.teams import TeamSpec


class Happening(NamedTuple):
    """An event, where it was and how many steps ago."""

    event: str
    agent: int
    node: int
    age: int


class Frame:
    """One step of a game, as one view shows it. All but `replay` and `state` leave out what the
    viewer has not sensed.

    Attributes:
        replay: The whole game.
        step: Its row in the replay's arrays.
        viewer: The team whose view this is, or None for a view of everything.
        team: The team being drawn, in a layer that is drawn for each.
    """

    def __init__(
        self,
        replay: History,
        perception: Perception,
        step: int,
        viewer: str | None,
        team: str | None,
    ) -> None:
        self.replay, self._perception, self.map = replay, perception, replay.map
        self.step, self.viewer, self.team = step, viewer, team
        self._now = replay.moments[step]
        self._drawn = slice(0, len(self._now)) if team is None else replay.members[team]

    @cached_property
    def numbers(self) -> Array:
        """The numbers of the agents in sight: all, or those of `team`."""
        shown = self._now["alive"]
        if self.viewer not in (None, self.team):
            known = self._now["seen"].copy()
            known[self.replay.members[self.viewer]] = True
            shown = shown & known
        numbers: Array = shown[self._drawn].nonzero()[0] + self._drawn.start
        return numbers

    @cached_property
    def by_heading(self) -> tuple[Array, Array]:
        """`numbers`, split into those with a heading and those without."""
        heading = self._now["facing"][self.numbers] >= 0
        return self.numbers[heading], self.numbers[~heading]

    @property
    def agents(self) -> dict[str, int]:
        """The node of each agent in sight, by name."""
        names, nodes = self.replay.agents, self._now["node"].tolist()
        return {names[number]: nodes[number] for number in self.numbers.tolist()}

    @property
    def xy(self) -> Array:
        """Where those agents stand, in metres."""
        places: Array = self.map.xy[self._now["node"][self.numbers]]
        return places

    @property
    def scores(self) -> dict[str, float]:
        """Each team's points."""
        return dict(zip(self.replay.members, self.replay.scores[self.step].tolist(), strict=True))

    @property
    def state(self) -> dict[str, Array]:
        """The game's own arrays at this step."""
        return {
            name: rows[min(self.step, len(rows) - 1)] for name, rows in self.replay.state.items()
        }

    @property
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
        """The edges that have come into the view in this step."""
        if self.viewer is None or self.knows_roads:
            return np.arange(0 if self.step else self.map.num_edges)
        times = self._perception.learned_at(self.replay, self.step, self.viewer)
        return np.flatnonzero(times == self.step)

    @property
    def known_edges(self) -> Array:
        """For each edge, whether the view has it by now."""
        if self.viewer is None or self.knows_roads:
            return np.ones(self.map.num_edges, np.bool_)
        return np.asarray(
            self._perception.learned_at(self.replay, self.step, self.viewer) <= self.step
        )

    def of_all(self) -> "Frame":
        """The same step and view, for no one team."""
        return Frame(self.replay, self._perception, self.step, self.viewer, None)

    def events(self, steps: int = 1) -> list[Happening]:
        """What has happened in the last `steps` steps; in a team's view, to its own agents."""
        if self.viewer and self.team not in (None, self.viewer):
            return []
        replay, first = self.replay, max(1, self.step + 1 - steps)
        members = replay.members[self.viewer] if self.viewer else self._drawn
        rows, columns = replay.moments["events"][first : self.step + 1, members].nonzero()
        found = []
        for row, column in zip(rows.tolist(), columns.tolist(), strict=True):
            step, agent = first + row, members.start + column
            _, _, walked, bits, *_ = replay.moments[step, agent].item()
            node = self.map.edges[walked, 1] if walked >= 0 else replay.nodes[step - 1, agent]
            found += [
                Happening(name, agent, int(node), self.step - step)
                for bit, name in enumerate(replay.event_names)
                if bits >> bit & 1
            ]
        return found
