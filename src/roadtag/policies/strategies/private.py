"""Keep what only one agent knows from its teammates, for strategies that decide for one agent."""

from collections.abc import Iterator, Mapping

import numpy as np

from roadtag.engine.parts import Field
from roadtag.engine.records import Array
from roadtag.engine.sensing import learn_move
from roadtag.policies.strategies.knowledge import Agent, Memory, Sighting


class AgentFields(Mapping[str, Array]):
    """`memory.state` as one agent knows it: rows that only its teammates know are zeros.

    Args:
        state: The team's live fields in one game.
        fields: How each field is declared.
        member: The agent's place in its team.
        number: Its place among all agents of the game.
    """

    def __init__(
        self, state: Mapping[str, Array], fields: Mapping[str, Field], member: int, number: int
    ) -> None:
        self._state, self._fields, self._member, self._number = state, fields, member, number
        self._copies: dict[str, Array] = {}

    def __getitem__(self, name: str) -> Array:
        live, field = self._state[name], self._fields[name]
        if field.known_to != "agent":
            return live
        if name not in self._copies:
            self._copies[name] = known = np.zeros_like(live)
            known[self._member] = live[self._member]
            if field.sent_to:
                received = self._state[field.sent_to][:, self._number]
                known[received] = live[received]
                if name == field.sent_to:  # Who else got a message is not known.
                    known[:], known[:, self._number] = False, received
            known.flags.writeable = field.writable
        return self._copies[name]

    def __iter__(self) -> Iterator[str]:
        return iter(self._state)

    def __len__(self) -> int:
        return len(self._state)

    def end_turn(self) -> None:
        """Pass on what the agent wrote in its own rows."""
        for name, known in self._copies.items():
            if known.flags.writeable:
                self._state[name][self._member] = known[self._member]
        self._copies.clear()


class AgentMemory(Memory):
    """`memory` in a game without shared memory: it holds only what one agent has sensed."""

    def __init__(self, team: Memory) -> None:
        self.__dict__.update(team.__dict__)
        self.notes, self._spotted = {}, set(team._spotted)
        self._sightings: dict[str, Sighting] = {}
        self._teammates: dict[str, int] = {}
        if not self._view.roads_known:
            self._known = [0] * len(team._known)

    def _take_in(self, agent: Agent) -> None:
        """Remember this step's readings."""
        agent._memory, seen = self, agent.agents
        self._teammates = {agent.name: agent.node} | {n: seen[n] for n in self._names if n in seen}
        self._sightings |= {name: Sighting(at, self.step) for name, at in agent.opponents.items()}
        self._spotted.update(seen.values())
        if agent.alive and not self._view.roads_known:
            arc, first = self._sensors.arc(self._map, agent._pose), self._first_edge
            edges = [*arc.edge_numbers, *range(first[agent.node], first[agent.node + 1])]
            for node in (*arc.nodes, *agent.neighbours):
                learn_move(self._known, first[node] + node)
            for edge in edges:
                learn_move(self._known, edge + self._city.edges.item(edge, 0) + 1)

    @property
    def teammates(self) -> dict[str, int]:
        """The node of the agent, and of each teammate that it sees, by name."""
        return dict(self._teammates)

    @property
    def sightings(self) -> dict[str, Sighting]:
        """Where and when the agent itself last saw each opponent."""
        return dict(self._sightings)
