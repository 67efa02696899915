"""Run strategies that name nodes: a function for one agent, or a class for a whole team."""

import operator
from collections.abc import Callable, Mapping
from functools import partial
from random import Random
from typing import Any, Protocol

import numpy as np

from roadtag.engine.records import Array
from roadtag.engine.view import Seat
from roadtag.errors import PolicyError, unknown
from roadtag.policies.strategies.knowledge import Agent, Memory
from roadtag.policies.strategies.private import AgentFields, AgentMemory
from roadtag.policies.strategies.streams import global_streams


class Mind(Protocol):
    """A strategy's part in one game."""

    def __call__(self) -> list[int]:
        """This step's actions."""


MakeMind = Callable[[Seat, int, Random], Mind]


class Crew:
    """Gives each game a mind of its own."""

    def __init__(self, seat: Seat, make_mind: MakeMind) -> None:
        self._seat, self._make_mind = seat, make_mind
        self._minds: dict[int, tuple[int, Mind]] = {}

    def __call__(self, games: Array, actions: Array) -> None:
        view = self._seat.view
        for game in games.tolist():
            token, held = view.token.item(game), self._minds.get(game)
            if held is None or held[0] != token or not view.step.item(game):
                random = Random(f"{token} {self._seat.seed} {view.team}")
                with global_streams():  # A seed that it sets must not fix its opponent's draws.
                    held = self._minds[game] = token, self._make_mind(self._seat, game, random)
            actions[game] = held[1]()

    @property
    def replans(self) -> Array | None:
        """What each game's team object holds as `replans`, if it counts them."""
        counts = {game: getattr(mind, "replans", None) for game, (_, mind) in self._minds.items()}
        if all(count is None for count in counts.values()):
            return None
        return np.array([counts.get(game) or 0 for game in range(len(self._seat.view.step))], int)


def action_to(name: str, neighbours: tuple[int, ...], node: Any, others: Mapping[str, int]) -> int:
    """The action that leads to the node that a strategy chose, or one of `others` by its name."""
    try:
        if node is not True and node is not False:
            return neighbours.index(operator.index(node))
    except (TypeError, ValueError):
        pass
    if isinstance(node, str) and others:
        if node not in others:
            raise PolicyError(f"{name}: {unknown('action', node, others)}")
        return others[node]
    raise PolicyError(
        f"{name} stands on node {neighbours[0]} and may go to {neighbours}, but the strategy chose "
        f"{node!r:.80}. It should give one of those nodes, not an action's number."
    )


class EachAgent:
    """`strategy(agent, memory, random)` returns a node.

    Without shared memory, each agent has a memory and a copy of the strategy to itself, or notes
    and globals would carry what the game's own messages are for.
    """

    def __init__(self, fresh: Callable[[], Any], seat: Seat, game: int, random: Random) -> None:
        self._memory = memory = Memory(seat, game)
        self._random, numbers, fields = random, seat.sensors().numbers, seat.plan.own_fields
        if seat.plan.game.main.shared_memory:
            self._members = [(fresh(), memory)] * len(numbers)
        else:
            self._members = [(fresh(), AgentMemory(memory)) for _ in numbers]
        self._fields = None
        if any(field.known_to == "agent" for field in fields.values()):
            self._fields = [AgentFields(memory.state, fields, *each) for each in enumerate(numbers)]

    def __call__(self) -> list[int]:
        actions = []
        for agent, (strategy, memory) in zip(self._memory._read(), self._members, strict=True):
            if isinstance(memory, AgentMemory):
                memory._take_in(agent)
            if self._fields:
                memory.state = self._fields[agent.number]
            chosen = strategy(agent, memory, self._random)
            if self._fields:
                self._fields[agent.number].end_turn()
            actions.append(action_to(agent.name, agent.neighbours, chosen, memory._actions))
        return actions


class WholeTeam:
    """`reset(memory, random)` starts a game; `act(agents, memory, random)` gives nodes by name."""

    def __init__(self, fresh: Callable[[], Any], seat: Seat, game: int, random: Random) -> None:
        team = fresh()
        self._team = team() if isinstance(team, type | partial) else team
        self._memory, self._random = Memory(seat, game), random
        if hasattr(self._team, "reset"):
            self._team.reset(self._memory, random)

    @property
    def replans(self) -> Any:
        """The team's own count."""
        return getattr(self._team, "replans", None)

    def __call__(self) -> list[int]:
        agents: list[Agent] = self._memory._read()
        options = {agent.name: agent.neighbours for agent in agents}
        chosen = self._team.act(agents, self._memory, self._random)
        if not isinstance(chosen, Mapping) or chosen.keys() != options.keys():
            raise PolicyError(
                f"act() should return a dict with a node for each of {', '.join(options):.200}, "
                f"not {chosen!r:.200}."
            )
        return [
            action_to(name, nodes, chosen[name], self._memory._actions)
            for name, nodes in options.items()
        ]
