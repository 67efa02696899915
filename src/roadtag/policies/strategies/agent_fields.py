"""Keep what only one agent knows from its teammates, for strategies that decide for one agent."""

from collections.abc import Iterator, Mapping

import numpy as np

from roadtag.engine.fields import Field
from roadtag.engine.records import Array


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
        """Copy what the agent wrote in its own rows back to the game's fields."""
        for name, known in self._copies.items():
            if known.flags.writeable:
                self._state[name][self._member] = known[self._member]
        self._copies.clear()
