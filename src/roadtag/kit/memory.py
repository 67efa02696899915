"""What a hand-written strategy is told: each agent's readings, and its team's memory."""

import copy
import math
from collections import deque
from collections.abc import Mapping
from typing import Any, NamedTuple, Self

import numpy as np

from roadtag.drawing import Canvas
from roadtag.drawing.canvas import edge_between
from roadtag.engine.packed_maps import move_of
from roadtag.engine.records import NEVER, Array, Record
from roadtag.engine.sensors.readings import ArcReading
from roadtag.engine.sensors.sensing import knows, learn_move
from roadtag.engine.teams import UnitSpec
from roadtag.errors import PolicyError
from roadtag.kit.policy import PolicyContext
from roadtag.maps import RoadMap

STAY = "stay"
FLIGHTS = {
    name: action
    for action, name in enumerate(
        [STAY, *"east north-east north north-west west south-west south south-east".split()]
    )
}
"""The names by which a strategy may choose a drone's actions."""


class Sighting(NamedTuple):
    """Where and when an opponent was last seen."""

    node: int
    step: int


class Agent:
    """One agent in one step, as a strategy gets it.

    Attributes:
        name: Such as "red_0".
        number: Its place in its team, from 0.
        node: The node that it stands on. Between nodes it is the last that it stood on, and for a
            drone the nearest.
        home: The node that it started on, and is sent back to.
        neighbours: The nodes that it can go to: `node` first, then its exits. Between nodes they
            are the two ends of its road. A drone has the known exits of `node`, or else its home.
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
    def _arc(self) -> ArcReading:
        memory = self._memory
        if memory._is_mixed and not self.on_node:
            return memory._sensors.arc_now(memory._game, self.number)
        return memory._sensors.arc(memory._map, self._pose, self.number)

    @property
    def _record(self) -> Record:
        return self._memory._view.agents[self._memory._game, self.number]

    @property
    def on_node(self) -> bool:
        """Whether it stands on `node`. A drone never does."""
        return bool(self._record["on_node"])

    @property
    def xy(self) -> tuple[float, float]:
        """Where it is in metres east and north, also between nodes."""
        return float(self._record["x"]), float(self._record["y"])

    @property
    def unit(self) -> UnitSpec:
        """Its kind, with its `speed`, its `altitude`, and whether it `captures` and `tags`."""
        return self._memory._kinds[self.number]

    @property
    def nodes(self) -> tuple[int, ...]:
        """The nodes that its arc-map sensor sees."""
        return self._arc.nodes

    @property
    def edges(self) -> tuple[tuple[int, int], ...]:
        """The (source, target) edges of which its arc-map sensor sees both ends."""
        return self._arc.edges

    @property
    def alive(self) -> bool:
        """Whether it is in the game."""
        return bool(self._record["alive"])

    @property
    def choices(self) -> tuple[int | str, ...]:
        """What the strategy may legally return for it: nodes, and the names of other actions."""
        memory = self._memory
        if not memory._view.legal.shape[2]:
            return self.neighbours if self.alive else self.neighbours[:1]
        legal = memory._view.legal[memory._game, self.number].tolist()
        nodes = (node for node, allowed in zip(self.neighbours, legal, strict=False) if allowed)
        named = memory._actions
        if not self.on_node:
            flies, ends = self.unit.altitude, memory._sensors.neighbours(memory._game, self.number)
            nodes = (end for end, allowed in zip(ends[1:], legal[1:], strict=False) if allowed)
            named = (FLIGHTS if flies else {STAY: 0}) | named
        return (*nodes, *(name for name, number in named.items() if legal[number]))

    def __repr__(self) -> str:
        return f"<Agent {self.name} on {self.node}, neighbours {self.neighbours}>"


def plain_numbers(array: Array) -> Any:
    """Return a live view of `array` whose items are Python numbers, which are quicker to read."""
    return memoryview(np.asarray(array))  # type: ignore[arg-type]


class Memory:
    """What one team knows in one game. Asking about a node that it has not sensed is an error.

    With a radio or without shared memory, a strategy for one agent gets only what that agent knows.
    A game may add questions of its own in a subclass; see `Scenario.memory_class`.

    Args:
        context: The team.
        game: The game's index in the batch.

    Attributes:
        team: "red" or "blue".
        notes: A dict for the strategy's own use, empty at the start of each game.
        state: The game's own fields that the team knows, by name.
    """

    def __init__(self, context: PolicyContext, game: int) -> None:
        self._view, self._game, self._sensors = context.view, game, context.sensors()
        view, spec, self._recorder = context.view, context.spec, context.recorder
        self._map = int(view.map[game])
        self._city = city = spec.maps[self._map]
        self.team = spec.team_names[view.team]
        self.notes: dict[Any, Any] = {}
        self.state: Mapping[str, Any] = {n: each[game, ...] for n, each in context.fields.items()}
        self._everyone, self._names = spec.agents, spec.agents[spec.members[view.team]]
        self._opponents = [name for name in spec.agents if not name.startswith(f"{self.team}_")]
        self._actions, self._canvases = spec.action_numbers, dict[str, Canvas]()
        self._standing = self._homes = view.agents[game]["home"].tolist()
        self._spotted = set[int]()  # Nodes that are known without having been sensed as roads.
        self._alone: Agent | None = None
        self._units, self._is_mixed = context.units, spec.is_mixed
        self._kinds, self._sightings = spec.kinds[spec.members[view.team]], view.sightings[game]
        self._own_sightings: dict[str, Sighting] | None = None
        self._xy, self._first_edge, self._targets, self._known = map(
            plain_numbers, (city.xy, city.first_edge, city.edges[:, 1], view.known[game])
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
        everyone, ours = self._everyone, self._sensors.numbers
        for number, others in sighted.items():
            for other, node in others.items():
                agents[number].agents[everyone[other]] = node
                if other not in ours:
                    agents[number].opponents[everyone[other]] = node
                    self._spotted.add(node)
        if self._is_mixed:
            for agent in agents:
                self._find_neighbours(agent)
        return agents

    def _find_neighbours(self, agent: Agent) -> None:
        if agent.unit.altitude:
            self._spotted.update((agent.node, agent.home))
            agent.neighbours = (agent.node, *(self.exits(agent.node) or [agent.home]))
        elif not agent.on_node:
            ends = self._sensors.neighbours(self._game, agent.number)
            agent.neighbours = tuple(dict.fromkeys(ends))

    def _for_one_agent(self) -> Self:
        """A memory that holds only what `_take_in` gives it, for agents who do not share all."""
        own = copy.copy(self)
        own.notes, own._spotted = {}, set(self._spotted)
        if not self._units.units["has_radio"][0]:
            own._own_sightings = {}
            own._known = self._known if self._view.roads_known else [0] * len(self._known)
        return own

    def _tune_in(self, row: int) -> None:
        """Read from this row of the team's memories from now on."""
        self._known = plain_numbers(self._units.known[self._game, row])
        self._sightings = self._units.sightings[self._game, row]
        self._spotted.update(seen.node for seen in self.sightings.values())

    def _take_in(self, agent: Agent) -> None:
        agent._memory, self._alone = self, agent
        self._spotted.update(agent.agents.values())
        if self._own_sightings is None:
            self._tune_in(int(agent._record["memory"]) - self._units.first_memory)
        else:
            self._own_sightings |= {n: Sighting(at, self.step) for n, at in agent.opponents.items()}
            self._learn_roads(agent)
        if self._is_mixed:
            self._find_neighbours(agent)

    def _learn_roads(self, agent: Agent) -> None:
        first = self._first_edge
        if agent.alive and not self._view.roads_known:
            for node in (*agent.nodes, *agent.neighbours[: None if agent.on_node else 1]):
                learn_move(self._known, move_of(first[node] - 1, node))
            exits = range(first[agent.node], first[agent.node + agent.on_node])
            for edge in (*agent._arc.edge_numbers, *exits):
                learn_move(self._known, move_of(edge, self._city.edges.item(edge, 0)))

    @property
    def step(self) -> int:
        """The number of steps played so far."""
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
        """The node of each of the team's agents, by name. With a radio, it has only those who are
        in reach or in sight."""
        if not (agent := self._alone):
            return dict(zip(self._names, self._standing, strict=True))
        known = {agent.name: agent.node} | agent.agents
        if self._own_sightings is None:
            records = self._view.agents[self._game]
            for number in np.flatnonzero(records["memory"] == agent._record["memory"]).tolist():
                known[self._names[number]] = int(records["node"][number])
        return {name: known[name] for name in self._names if name in known}

    @property
    def sightings(self) -> dict[str, Sighting]:
        """Where and when each opponent was last seen, by name, for those that have been."""
        if self._own_sightings is not None:
            return dict(self._own_sightings)
        latest = zip(self._opponents, self._sightings.tolist(), strict=True)
        return {
            name: Sighting(node, step) for name, (_, _, node, step, *_) in latest if step != NEVER
        }

    @property
    def sighted_xy(self) -> dict[str, tuple[float, float]]:
        """The place of each of `sightings` in metres east and north, also between nodes."""
        if self._own_sightings is not None:
            return {name: self.position(seen.node) for name, seen in self.sightings.items()}
        latest = zip(self._opponents, self._sightings.tolist(), strict=True)
        return {name: (x, y) for name, (x, y, _, step, *_) in latest if step != NEVER}

    @property
    def map(self) -> RoadMap | None:
        """The whole map, with its `routes`, where roads are known. Otherwise it is None."""
        return self._city if self._view.roads_known else None

    @property
    def watched(self) -> bool:
        """Whether the game is being recorded or shown, so that drawing is worth its time."""
        return self._recorder is not None and self._game in self._recorder.games

    def layer(self, name: str) -> Canvas:
        """Return this step's canvas in the strategy's own layer called `name`."""
        if name not in self._canvases:
            if not isinstance(name, str) or not name:
                raise PolicyError(f"A layer's name should be some text (got {name!r:.80}).")
            self._canvases[name] = canvas = Canvas(self.map)
            if self._recorder and self.watched:
                self._recorder.add_drawing(self._game, self._view.team, name, canvas)
        self._canvases[name]._find_edge = self._sensed_edge
        return self._canvases[name]

    def _sensed_edge(self, source: int, target: int) -> int:
        if target not in self.exits(source):
            raise PolicyError(f"The team knows of no edge from node {source} to {target!r}.")
        return edge_between(self._city, source, target)

    def knows(self, node: int) -> bool:
        """Return whether the team has sensed `node`, or knows of a flag or an opponent on it."""
        return 0 <= node < len(self._xy) and (
            knows(self._known, self._first_edge[node] + node) or node in self._spotted
        )

    def _require(self, node: int) -> None:
        if not self.knows(node):
            raise PolicyError(f"The team knows of no node {node!r}. Ask memory.knows(node) first.")

    def position(self, node: int) -> tuple[float, float]:
        """Return where `node` is, in metres east and north. An unknown one raises `PolicyError`."""
        self._require(node)
        return self._xy[node, 0], self._xy[node, 1]

    def distance(self, node: int, other: int) -> float:
        """Return the metres in a straight line from `node` to `other`, which must both be known."""
        return math.dist(self.position(node), self.position(other))

    def exits(self, node: int) -> list[int]:
        """Return the nodes that the sensed edges out of the known `node` lead to."""
        self._require(node)
        edges, first_move = range(*self._first_edge[node : node + 2]), move_of(0, node)
        return [self._targets[edge] for edge in edges if knows(self._known, first_move + edge)]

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
        """Return the nodes that sensed edges reach from the known node `source`, nearest first."""
        return list(self._search(source, None))

    def path(self, source: int, target: int) -> list[int] | None:
        """Return a path of fewest steps over sensed edges from `source` to `target`, with both
        ends, or None if there is none. An unknown node raises `PolicyError`."""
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


class NoGameQuestions:
    """Says why a strategy for one game fails in a game that adds no questions of its own."""

    def __getattr__(self, name: str) -> Any:
        raise AttributeError(
            f"This game tells a strategy no {name!r}. What it adds is in the attribute `state`."
        )


class _PlainMemory(NoGameQuestions, Memory):
    """Apart from `Memory`, since `__getattr__` would slow every attribute of its subclasses."""


def memory_of(context: PolicyContext, game: int) -> Memory:
    """A team's memory of one game, with that game's own questions."""
    return (context.spec.scenario.memory_class or _PlainMemory)(context, game)  # type: ignore[no-any-return]
