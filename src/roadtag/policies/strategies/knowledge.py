"""What a hand-written strategy is told: each agent's readings, and the team's memory."""

import math
from collections import deque
from collections.abc import Mapping
from functools import cached_property
from types import SimpleNamespace
from typing import Any, NamedTuple

import numpy as np

from roadtag.drawing.canvas import Canvas, edge_between
from roadtag.engine.records import NEVER
from roadtag.engine.sensing import knows
from roadtag.engine.view import Seat
from roadtag.errors import PolicyError
from roadtag.games.ctf import sites
from roadtag.maps import RoadMap


class Sighting(NamedTuple):
    """Where and when an opponent was last seen."""

    node: int
    step: int


class Agent:
    """One agent in one step.

    Attributes:
        name: Such as "red_0".
        number: Its place in its team, from 0.
        node: Where it stands.
        home: Where it is sent back to.
        neighbours: Where it may go: `node` first, then its exits.
        agents: The node of each other agent that it sees, by name.
        opponents: The same, for opponents only.
    """

    __slots__ = "_memory _pose agents home name neighbours node number opponents".split()
    _memory: "Memory"
    _pose: int
    name: str
    number: int
    node: int
    home: int
    neighbours: tuple[int, ...]
    agents: dict[str, int]
    opponents: dict[str, int]

    @property
    def nodes(self) -> tuple[int, ...]:
        """The nodes in its arc-map sensor's arc."""
        return self._memory._sensors.arc(self._memory._map, self._pose).nodes

    @property
    def edges(self) -> tuple[tuple[int, int], ...]:
        """The (source, target) edges with both ends in that arc."""
        return self._memory._sensors.arc(self._memory._map, self._pose).edges

    @property
    def alive(self) -> bool:
        """Whether it is in the game."""
        return bool(self._memory._view.agents["alive"][self._memory._game, self.number])

    @property
    def choices(self) -> tuple[int | str, ...]:
        """What it may legally return: nodes, and the names of any other actions."""
        memory = self._memory
        if not memory._view.legal.shape[2]:
            return self.neighbours if self.alive else self.neighbours[:1]
        legal = memory._view.legal[memory._game, self.number].tolist()
        nodes = (node for node, allowed in zip(self.neighbours, legal, strict=False) if allowed)
        return (*nodes, *(name for name, number in memory._actions.items() if legal[number]))

    def __repr__(self) -> str:
        return f"<Agent {self.name} on {self.node}, neighbours {self.neighbours}>"


class Memory:
    """What one team knows in one game. Asking about a node that it has not sensed is an error.

    Attributes:
        team: "red" or "blue".
        notes: The strategy's own, empty at the start of each game.
        state: The game's own fields that the team knows, as live arrays.
        flags: The opposing flags' nodes, in ctf.
        own_flags: The team's.
        teammates: The node of each of the team's agents, by name.
    """

    def __init__(self, seat: Seat, game: int) -> None:
        self._view, self._game, self._sensors = seat.view, game, seat.sensors()
        view, sensors, self._sketchbook = self._view, self._sensors, seat.sketchbook
        self._canvases: dict[str, Canvas] = {}
        self._map = int(view.map[game])
        self._city = city = sensors.maps[self._map]
        self.team, self._names = sensors.team_name, [sensors.everyone[n] for n in sensors.numbers]
        self.notes: dict[Any, Any] = {}
        self.state: Mapping[str, Any] = {
            name: values[game, ...] for name, values in seat.state.items()
        }
        self._actions, self._is_ctf = seat.plan.action_numbers, seat.plan.game.name == "ctf"
        flags = (seat.briefing.opposing_flags, seat.briefing.own_flags) if self._is_ctf else ()
        self.flags, self.own_flags = [tuple(each[game]["node"].tolist()) for each in flags] or [
            (),
            (),
        ]
        self._homes = view.agents[game]["home"].tolist()
        self._standing: list[int] = self._homes
        self._spotted = {*self.flags, *self.own_flags}
        # A memoryview gives plain numbers, several times faster than an array does.
        self._xy, self._first_edge, self._targets, self._known, self._facts, self._eighths = (
            _numbers(array)
            for array in (
                city.xy,
                city.first_edge,
                city.edges[:, 1],
                view.known[game],
                view.sites[game]["facts"],
                view.sites[game]["eighths_left"],
            )
        )

    def _read(self) -> list[Agent]:
        """This step's readings."""
        self._canvases.clear()
        self._standing, poses, sighted = self._sensors.read(self._game)
        first, targets, agents = self._first_edge, self._targets, []
        for number, node in enumerate(self._standing):
            agent = Agent()
            agent._memory, agent._pose, agent.number = self, poses[number], number
            agent.name, agent.node, agent.home = self._names[number], node, self._homes[number]
            agent.neighbours = (node, *targets[first[node] : first[node + 1]].tolist())
            agent.agents, agent.opponents = {}, {}
            agents.append(agent)
        everyone, ours = self._sensors.everyone, self._sensors.numbers
        for number, others in sighted.items():
            for other, node in others.items():
                agents[number].agents[everyone[other]] = node
                if other not in ours:
                    agents[number].opponents[everyone[other]] = node
                    self._spotted.add(node)
        return agents

    @property
    def step(self) -> int:
        """Steps played so far."""
        return int(self._view.step[self._game])

    @property
    def max_cycles(self) -> int:
        """The step at which the game ends at the latest."""
        return int(self._view.max_cycles[self._game])

    @property
    def score(self) -> float:
        """The team's points."""
        return float(self._view.scores[self._game, self._view.team])

    @property
    def opponent_score(self) -> float:
        """The opponents' points."""
        return float(self._view.scores[self._game].sum()) - self.score

    @property
    def teammates(self) -> dict[str, int]:
        """The node of each of the team's agents, by name."""
        return dict(zip(self._names, self._standing, strict=True))

    @cached_property
    def _opponents(self) -> list[str]:
        return [name for name in self._sensors.everyone if not name.startswith(f"{self.team}_")]

    @property
    def sightings(self) -> dict[str, Sighting]:
        """Where and when each opponent was last seen, for those that have been."""
        latest = zip(self._opponents, self._view.sightings[self._game].tolist(), strict=True)
        return {name: Sighting(*seen) for name, seen in latest if seen[1] != NEVER}

    @property
    def map(self) -> RoadMap | None:
        """The whole map where roads are known, with its `routes`; otherwise None."""
        return self._city if self._view.roads_known else None

    @property
    def watched(self) -> bool:
        """Whether the game is being recorded or shown, so that drawing is worth its time."""
        return bool(self._sketchbook.wanted(np.array([self._game])))

    def layer(self, name: str) -> Canvas:
        """This step's canvas in a layer of the strategy's own."""
        if name not in self._canvases:
            if not isinstance(name, str) or not name:
                raise PolicyError(f"A layer's name should be some text (got {name!r:.80}).")
            self._canvases[name] = Canvas(self.map, self._sensed_edge)
            self._sketchbook.add(self._game, name, self._canvases[name])
        return self._canvases[name]

    def _sensed_edge(self, source: int, target: int) -> int:
        if target not in self.exits(source):
            raise PolicyError(f"The team knows of no edge from node {source} to {target!r}.")
        return edge_between(self._city, source, target)

    def knows(self, node: int) -> bool:
        """Whether the team has sensed this node, or a flag or an opponent on it."""
        return 0 <= node < len(self._xy) and (
            knows(self._known, self._first_edge[node] + node) or node in self._spotted
        )

    def _require(self, node: int, offered: bool = True) -> None:
        if not offered:
            raise PolicyError("ground() and way_left() are ctf's. This game has memory.state.")
        if not self.knows(node):
            raise PolicyError(f"The team knows of no node {node!r}. Ask memory.knows(node) first.")

    def position(self, node: int) -> tuple[float, float]:
        """Metres east and north."""
        self._require(node)
        return self._xy[node, 0], self._xy[node, 1]

    def distance(self, node: int, other: int) -> float:
        """Metres in a straight line."""
        return math.dist(self.position(node), self.position(other))

    def ground(self, node: int) -> int:
        """1 on the team's own ground, -1 on the opponents', 0 on neutral."""
        self._require(node, self._is_ctf)
        return sites.ground(SimpleNamespace(facts=self._facts[node]))

    def way_left(self, node: int) -> float:
        """The team's estimate of the steps to an opposing flag. It has one for each node that it
        has stood on or next to, and for all where roads are known; elsewhere this is infinite."""
        self._require(node, self._is_ctf)
        site = SimpleNamespace(eighths_left=self._eighths[node])
        return sites.way_left(site) if sites.is_estimated(site) else math.inf

    def exits(self, node: int) -> list[int]:
        """Where the sensed edges out of a node lead."""
        self._require(node)
        edges = range(self._first_edge[node], self._first_edge[node + 1])
        return [self._targets[edge] for edge in edges if knows(self._known, edge + node + 1)]

    def _search(self, source: int, target: int | None) -> dict[int, int]:
        """Breadth first. For each node that is reached, the one before."""
        previous, queue = {source: source}, deque([source])
        while queue and target not in previous:
            for onward in self.exits(node := queue.popleft()):
                if onward not in previous:
                    previous[onward] = node
                    queue.append(onward)
        return previous

    def reachable(self, source: int) -> list[int]:
        """The nodes that sensed edges lead to from this one, nearest first."""
        return list(self._search(source, None))

    def path(self, source: int, target: int) -> list[int] | None:
        """A path of fewest steps over sensed edges, both ends included; None if there is none."""
        self._require(source)
        self._require(target)
        if self._view.roads_known:
            return self._city.routes.path(source, target)
        previous = self._search(source, target)
        if target not in previous:
            return None
        path = [target]
        while path[-1] != source:
            path.append(previous[path[-1]])
        return path[::-1]


def _numbers(array: Any) -> Any:
    return memoryview(np.asarray(array))  # type: ignore[arg-type]
