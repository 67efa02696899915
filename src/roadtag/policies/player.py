"""Let a policy play one team. Every env and the tournaments drive policies through this."""

from functools import cache, partial
from typing import Any

from roadtag.engine.engine import Engine
from roadtag.engine.exclusive import exclusive
from roadtag.engine.observations.layout import Layout
from roadtag.engine.records import Array
from roadtag.engine.sensors.readings import Sensors
from roadtag.engine.team_view import read_only
from roadtag.errors import SettingsError
from roadtag.kit.policy import Observe, Policy, PolicyContext, playing
from roadtag.policies.loading import PolicySource, load_policy
from roadtag.settings import whole_number


class Player:
    """A policy that is playing one team of one env. Make one with `roadtag.player`.

    It follows its env through resets, and is given only what its team knows.

    Args:
        policy: From `load_policy`.
        engine: The env's engine.
        team: 0 for red, 1 for blue.
        seed: It is mixed with each game's own seed to give the policy's random stream.

    Attributes:
        agents: The names of the team's agents.
        policy: The policy that it plays.
        label: The policy's name.
        controller: The policy's state while it plays. For `astar` and `guard` it is a
            `kit.Planner`, which has `replans` and `path`.
    """

    def __init__(self, policy: Policy, engine: Engine, team: int, seed: int = 0) -> None:
        spec, members, recorder = engine.spec, engine.spec.members[team], engine.recorder
        self.engine, self._team, self._arguments = engine, team, (policy, engine, team, seed)
        self.agents, self.policy, self.label = spec.agents[members], policy, policy.label
        self._actions = engine.actions[:, members]

        def observer(layout: Layout) -> Observe:
            return partial(engine.read, engine.new_observer(layout, members))

        known = engine.batch.knowledge(team)
        internal = {name: engine.fields[name] for name, f in spec.fields.items() if f.internal}
        readable = {name: read_only(array) for name, array in internal.items()} | known
        context = PolicyContext(
            view=engine.batch.view(team),
            units=engine.batch.unit_view(team),
            info=spec.scenario.team_info(readable, team),
            fields=known,
            spec=spec,
            seed=seed,
            observer=observer,
            sensors=cache(lambda: Sensors(engine, members)),
            recorder=recorder if recorder and recorder.keeps_drawings else None,
        )
        self.controller = playing(policy, spec, team).join(context)

    def __reduce__(self) -> tuple[Any, ...]:
        """A policy is bound to an engine's memory, so a copy starts again, without its plans."""
        return Player, self._arguments

    def take_turn(self, games: Array, named: bool = True) -> None:
        """Write the team's actions in the batch's `games`, an array of indices, into the engine.
        If `named`, replays name this policy as the team's player."""
        self.controller(games, self._actions)
        if named and self.engine.recorder:
            self.engine.recorder.name_player(games, self._team, self.label)

    def act(self) -> dict[str, int]:
        """Choose the team's actions in a single env. Call it once in each step.

        Returns:
            An action for each of the team's agents, by name.

        Raises:
            SettingsError: The env is a batch of several games. Use `act_batch`.
            OrderError: The env has not been reset.
        """
        if self.engine.num_games != 1:
            raise SettingsError("act() is for a single game. For a batch, call act_batch().")
        return dict(zip(self.agents, self.act_batch().tolist()[0], strict=True))

    @exclusive
    def act_batch(self) -> Array:
        """Choose the team's actions in every game of a batch. Call it once in each step.

        Returns:
            int64 actions, shape (games, the team's agents).

        Raises:
            OrderError: The env has not been reset.
        """
        self.engine.require_started("asking a player to act")
        self.take_turn(self.engine.all_games)
        return self._actions.copy()


def player(policy: PolicySource, env: Any, team: str, seed: int = 0) -> Player:
    """Put a policy in charge of one team of an env that you step yourself.

    Args:
        policy: A policy or its name, such as "astar", "astar:horizon=12" or "run/best.onnx".
        env: A parallel, AEC or batch env, wrapped or not.
        team: "red" or "blue".
        seed: It is mixed with each game's own seed to give the policy's random stream.

    Returns:
        A `Player`, whose `act()` gives the team's actions.

    Raises:
        PolicyError: The policy cannot be loaded, or does not play this team or game.
        SettingsError: The team, the policy's name or one of its parameters is unknown.

    Example:
        >>> import roadtag
        >>> env = roadtag.parallel_env(map="kotka")
        >>> observations, infos = env.reset(seed=0)
        >>> red, blue = roadtag.player("random", env, "red"), roadtag.player("idle", env, "blue")
        >>> observations, rewards, *_ = env.step(red.act() | blue.act())
    """
    engine: Engine = getattr(env, "unwrapped", env).engine
    loaded, seed = load_policy(policy), whole_number("seed", seed, 0, 2**63 - 1)
    return Player(loaded, engine, engine.team_number(team), seed)
