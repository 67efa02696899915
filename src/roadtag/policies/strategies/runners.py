"""Run strategies that name nodes: a function for one agent, or a class for a whole team."""

import math
import operator
from collections.abc import Callable, Mapping
from functools import partial
from numbers import Integral
from random import Random
from typing import Any

import numpy as np

from roadtag.engine.movement import GO_ON, TURN_BACK
from roadtag.engine.records import Array
from roadtag.errors import PolicyError, unknown
from roadtag.kit.memory import FLIGHTS, STAY, Agent, memory_of
from roadtag.kit.policy import PolicyContext
from roadtag.kit.travel_times import fly_towards
from roadtag.policies.strategies.agent_fields import AgentFields
from roadtag.policies.strategies.streams import global_streams

OneGame = Callable[[], list[int]]
"""A strategy that is playing one game. Each call returns the team's actions for that step."""


class StrategyRunner:
    """Plays a strategy in each game of a batch, and starts it anew for each new game."""

    def __init__(
        self, context: PolicyContext, start_game: Callable[[PolicyContext, int, Random], OneGame]
    ) -> None:
        self._context, self._start_game = context, start_game
        self._games: dict[int, tuple[int, OneGame]] = {}

    def __call__(self, games: Array, actions: Array) -> None:
        view = self._context.view
        for game in games.tolist():
            policy_seed, held = view.policy_seed.item(game), self._games.get(game)
            if held is None or held[0] != policy_seed or not view.step.item(game):
                random = Random(f"{policy_seed} {self._context.seed} {view.team}")
                with global_streams():  # A seed that it sets must not fix its opponent's draws.
                    play = self._start_game(self._context, game, random)
                held = self._games[game] = policy_seed, play
            actions[game] = held[1]()

    @property
    def replans(self) -> Array | None:
        """What each game's team object holds as `replans`, if it counts them."""
        counts = {game: getattr(each, "replans", None) for game, (_, each) in self._games.items()}
        if all(count is None for count in counts.values()):
            return None
        num_games = len(self._context.view.step)
        return np.array([counts.get(game) or 0 for game in range(num_games)], int)


def action_to(name: str, neighbours: tuple[int, ...], node: Any, others: Mapping[str, int]) -> int:
    """Return the action of agent `name` that leads to `node`, or the one of `others` so named."""
    try:
        # A bool would pass for node 0 or 1.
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


def action_of(agent: Agent, chosen: Any) -> int:
    """Return the action for what a strategy has `chosen` for `agent`, wherever that is."""
    memory = agent._memory
    if not memory._is_mixed:
        return action_to(agent.name, agent.neighbours, chosen, memory._actions)
    named = (FLIGHTS if agent.unit.altitude else {STAY: 0}) | memory._actions
    if agent.on_node or isinstance(chosen, str):
        return action_to(agent.name, agent.neighbours, chosen, named)
    if agent.unit.altitude:
        return _flight_to(agent, chosen)
    _, ahead, *behind = memory._sensors.neighbours(memory._game, agent.number)
    if chosen not in agent.neighbours and chosen in memory.exits(agent.node):
        chosen = agent.node  # The way to another of that node's exits leads through it.
    action_to(agent.name, agent.neighbours, chosen, named)
    return TURN_BACK if behind and chosen != ahead else GO_ON


def _flight_to(drone: Agent, chosen: Any) -> int:
    memory = drone._memory
    try:
        x, y = map(float, memory.position(int(chosen)) if isinstance(chosen, Integral) else chosen)
        if not math.isfinite(x + y) or isinstance(chosen, bool):
            raise ValueError
    except (TypeError, ValueError):
        raise PolicyError(
            f"{drone.name} is a drone, but the strategy chose {chosen!r:.80}. It should give a "
            f"known node or an (x, y) point to fly towards, or one of: {', '.join(FLIGHTS)}."
        ) from None
    legal = memory._view.legal[memory._game, drone.number]
    return fly_towards(x - drone.xy[0], y - drone.xy[1], drone.unit.speed, legal)


class EachAgent:
    """Plays one game with `strategy(agent, memory, random)`, which returns one agent's next node.

    With a radio or without shared memory, each agent gets its own memory and its own copy of the
    strategy. Otherwise agents could talk through notes and globals instead of the game's messages.
    """

    def __init__(
        self, fresh: Callable[[], Any], context: PolicyContext, game: int, random: Random
    ) -> None:
        self._memory = memory = memory_of(context, game)
        self._random, numbers, fields = random, context.sensors().numbers, context.spec.fields
        if context.spec.scenario.shared_memory and not context.spec.teams[context.view.team].radio:
            self._members = [(fresh(), memory)] * len(numbers)
        else:
            self._members = [(fresh(), memory._for_one_agent()) for _ in numbers]
        self._fields = None
        if any(field.known_to == "agent" for field in fields.values()):
            self._fields = [AgentFields(memory.state, fields, *each) for each in enumerate(numbers)]

    def __call__(self) -> list[int]:
        actions = []
        for agent, (strategy, memory) in zip(self._memory._read(), self._members, strict=True):
            if memory is not self._memory:
                memory._take_in(agent)
            if self._fields:
                memory.state = self._fields[agent.number]
            chosen = strategy(agent, memory, self._random)
            if self._fields:
                self._fields[agent.number].end_turn()
            actions.append(action_of(agent, chosen))
        return actions


class WholeTeam:
    """Plays one game with a team object, whose `act` returns the next node of each agent."""

    def __init__(
        self, fresh: Callable[[], Any], context: PolicyContext, game: int, random: Random
    ) -> None:
        team = fresh()
        self._team = team() if isinstance(team, type | partial) else team
        self._memory, self._random = memory_of(context, game), random
        if hasattr(self._team, "reset"):
            self._team.reset(self._memory, random)

    @property
    def replans(self) -> Any:
        """The team object's own count of its plans, or None if it keeps none."""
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
        if self._memory._is_mixed:
            return [action_of(agent, chosen[agent.name]) for agent in agents]
        others = self._memory._actions
        return [action_to(name, nodes, chosen[name], others) for name, nodes in options.items()]
