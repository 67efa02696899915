"""Let a policy play one team of an env that you step yourself."""

from typing import Any, Protocol

import numpy as np

from roadtag.engine.engine import Engine
from roadtag.engine.exclusive import exclusive
from roadtag.engine.records import Array
from roadtag.engine.view import Policy, join_team
from roadtag.errors import SettingsError, unknown
from roadtag.policies.naming import PolicySource, load_policy
from roadtag.settings import whole_number


class HasEngine(Protocol):
    """Any roadtag env."""

    engine: Engine


class Player:
    """A policy bound to one team of one env. It follows that env through resets.

    Attributes:
        agents: The team's agents.
        controller: What the policy keeps while it plays; `astar`'s has `replans` and `path`.
    """

    def __init__(self, policy: Policy, engine: Engine, team: str, seed: int) -> None:
        plan = engine.blueprint
        if team not in plan.team_names:
            raise SettingsError(unknown("team", team, plan.team_names))
        number = plan.team_names.index(team)
        self.engine, self._arguments = engine, (policy, engine, team, seed)
        self.agents = plan.agents[plan.members[number]]
        self._team, self._label = number, policy.label
        self.controller = join_team(policy, engine, number, seed)

    def __reduce__(self) -> tuple[Any, ...]:
        """A policy is bound to an engine's memory, so a copy joins anew, and plans anew."""
        return Player, self._arguments

    def act(self) -> dict[str, int]:
        """The team's actions in a single env, by agent."""
        if self.engine.blueprint.num_games != 1:
            raise SettingsError("act() is for a single game. For a batch, call act_batch().")
        return dict(zip(self.agents, self.act_batch().tolist()[0], strict=True))

    @exclusive
    def act_batch(self) -> Array:
        """The team's actions in all games: (games, the team's agents)."""
        self.engine.require_started("asking a player to act")
        games = self.engine.blueprint.all_games
        actions = np.zeros((len(games), len(self.agents)), np.int64)
        self.controller(games, actions)
        if tape := self.engine.tape:
            tape.name_player(games, self._team, self._label)
        return actions


def player(policy: PolicySource, env: HasEngine, team: str, seed: int = 0) -> Player:
    """Put a policy in charge of a team.

    Args:
        policy: A policy or its name, such as "astar", "astar:horizon=12" or "run/best.onnx".
        env: A parallel, AEC or batch env, wrapped or not.
        team: "red" or "blue".
        seed: Mixed with each game's own seed to give the policy's random stream.
    """
    engine = getattr(env, "unwrapped", env).engine
    return Player(load_policy(policy), engine, team, whole_number("seed", seed, 0, 2**63 - 1))
