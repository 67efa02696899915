"""What a tactical strategy is told: the positions of many games at once, for `roadtag.tactics`."""

import math
from collections.abc import Callable
from functools import cached_property
from typing import Any, TypeVar

import numpy as np

from roadtag.engine.jit import Kernel
from roadtag.engine.packed_maps import move_of, roads_of
from roadtag.engine.records import NEVER, Array
from roadtag.engine.sensors.sensing import OPPONENT, TEAMMATE, step_length
from roadtag.engine.team_view import BatchView, TeamView, fitted
from roadtag.errors import PolicyError
from roadtag.kit.memory import NoGameQuestions
from roadtag.kit.policy import Act, Policy, PolicyContext, bind_policy, new_draws, new_rngs, playing
from roadtag.tactics import field_control
from roadtag.tactics.moves import best_move
from roadtag.tactics.steering import nearest_actions

_Function = TypeVar("_Function", bound=Callable[..., Any])
_DRIFT = 1.2
"""The width of the uniform step that `drift` takes, in radians."""


def tactical(strategy: _Function) -> _Function:
    """Mark a strategy that works on positions, for many games at once.

    Args:
        strategy: It is called as `strategy(team)` with a `Situation`, and returns (games, agents)
            actions, usually from `team.steer` or `team.choose`.

    Returns:
        The same function, which now goes wherever a policy does.

    Example:
        >>> import roadtag
        >>> @roadtag.tactical
        ... def go_home(team):
        ...     return team.steer(team.home - team.position)
        >>> game = roadtag.play_game(go_home, "idle", map="kotka", max_cycles=5)
        >>> game.red_totals["captures"]
        0
    """
    strategy.roadtag_kind = "tactical"  # type: ignore[attr-defined]
    return strategy


def points_of(records: Array) -> Array:
    """Return the `x` and `y` of the `records` as complex numbers."""
    points: Array = records["x"] + 1j * records["y"]
    return points


class Tracker:
    """Makes each step's `Situation`, and keeps what that needs of the steps before."""

    def __init__(self, context: PolicyContext) -> None:
        self.context, view = context, context.view
        self.draw = new_draws(context, 2)
        self.wanted = np.zeros(view.agents.shape, complex)
        self.brake, self.advisers = np.zeros(1), dict[str, Act]()
        self.move = bind_policy(_move, (view,), new_rngs(context), self.wanted, self.brake)
        self.drift = np.zeros(view.agents.shape)
        self.turns = np.zeros((len(view.step), 2), np.uint64)
        self.sightings = np.zeros(view.sightings.shape, view.sightings.dtype)
        self.velocities = np.zeros(view.sightings.shape, complex)

    def __call__(self, games: Array) -> "Situation":
        view, kind = self.context.view, self.context.spec.scenario.situation_class
        team: Situation = (kind or _PlainSituation)(self, games)
        turn = np.column_stack([view.policy_seed[games], team.step.astype(np.uint64)])
        anew = (turn != self.turns[games] + np.array([0, 1], np.uint64)).any(axis=1)[:, None]
        before, now = self.sightings[games], view.sightings[games]
        moved = team.opponents - team._places(before["node"] * ~anew)
        moved *= now["step"] == before["step"] + 1
        unseen = now["step"] == before["step"]
        self.velocities[games] = np.where(unseen, self.velocities[games], moved) * ~anew
        turned = self.drift[games] + _DRIFT * (team._draws[..., 1] - 0.5)
        self.drift[games] = np.where(anew, math.tau * team._draws[..., 1], turned)
        self.turns[games], self.sightings[games] = turn, now
        return team


class Situation:
    """What one team knows in some games, as a `tactical` strategy gets it.

    Each array has a first axis over the games. A point or a vector is a complex number: metres
    east, plus 1j times metres north. NaN stands for nobody and nowhere. A game may add questions
    of its own in a subclass; see `Scenario.situation_class`. The team's `tracker` makes one at each
    step, for the games with the indices `games`.

    Attributes:
        position: Where each agent stands, shape (games, agents).
        step: The steps played so far, shape (games,).
        draws: A uniform number for each agent, which follows the game's seed.
        model: What a policy that is being extended makes of the opponents, or None.
    """

    model: Any = None

    def __init__(self, tracker: Tracker, games: Array) -> None:
        self._tracker, self._context, self._games = tracker, tracker.context, games
        self._view = view = tracker.context.view
        self._batch = BatchView(view, games, tracker.context.spec.num_actions)
        self._agents, self.step = view.agents[games], view.step[games]
        self._draws = tracker.draw(games)
        self.position, self.draws = points_of(self._agents), self._draws[..., 0]

    def _places(self, nodes: Array) -> Array:
        return points_of(self._batch.node_records(nodes))

    @cached_property
    def velocity(self) -> Array:
        """Each agent's last move, in metres a step, shape (games, agents)."""
        return np.asarray(self.position - self._places(self._batch.poses["source"]))

    @cached_property
    def speed(self) -> Array:
        """The metres of a usual step, shape (games, 1)."""
        teams = self._view.record[self._games].view(np.recarray)
        return np.array([step_length(team) for team in teams])[:, None]

    @cached_property
    def home(self) -> Array:
        """Where each agent's home is, shape (games, agents)."""
        return self._places(np.maximum(self._batch.homes, 0))

    @cached_property
    def _options(self) -> tuple[Array, Array]:
        """Where each action leads, and whether it is a legal move: (games, agents, actions)."""
        nodes, legal = self._batch.exits()
        legal[..., 1:] &= self._batch.alive[..., None]
        if self._view.legal.shape[2]:
            legal &= self._view.legal[self._games]
        return nodes, legal

    @cached_property
    def results(self) -> Array:
        """Where each legal move leads, shape (games, agents, actions)."""
        return np.where(self._options[1], self._places(self._options[0]), math.nan)

    @cached_property
    def state(self) -> dict[str, Array]:
        """The game's own fields that the team knows, by name."""
        return {name: values[self._games] for name, values in self._context.fields.items()}

    @cached_property
    def ages(self) -> Array:
        """The steps since each opponent was seen, shape (games, opponents). Never is infinity."""
        return np.where(self._batch.ages >= -NEVER, math.inf, self._batch.ages)

    @cached_property
    def opponents(self) -> Array:
        """Where each opponent was last seen, shape (games, opponents)."""
        places = self._places(self._view.sightings["node"][self._games])
        return np.where(np.isfinite(self.ages), places, math.nan)

    @property
    def opponent_velocity(self) -> Array:
        """Each opponent's move between its last two sightings, if they were a step apart, or else
        0, shape (games, opponents)."""
        return np.nan_to_num(self._tracker.velocities[self._games])

    @property
    def drift(self) -> Array:
        """An angle in radians that changes a little at each step, for `wander`: (games, agents)."""
        return np.asarray(self._tracker.drift[self._games])

    def _in_view(self, tier: int) -> tuple[Array, Array]:
        slots = self._view.in_view[self._games]
        filled = np.arange(slots.shape[-1]) < self._agents["in_view"][..., None]
        return slots, filled & (slots["tier"] == tier)

    def _seen(self, tier: int) -> Array:
        slots, there = self._in_view(tier)
        return np.where(
            there, self.position[..., None] + slots["east"] + 1j * slots["north"], math.nan
        )

    @cached_property
    def opponents_seen(self) -> Array:
        """The places of the opponents in each agent's sight, nearest first: (games, agents, 4)."""
        return self._seen(OPPONENT)

    @cached_property
    def teammates_seen(self) -> Array:
        """The places of the teammates in each agent's sight, shape (games, agents, 4). The slots
        are shared with `opponents_seen`, so the nearest teammate follows the last opponent."""
        return self._seen(TEAMMATE)

    @cached_property
    def teammates_velocity(self) -> Array:
        """The last moves of `teammates_seen`, shape (games, agents, 4)."""
        slots, there = self._in_view(TEAMMATE)
        members = (slots["detail"] - self._context.spec.members[self._view.team].start) * there
        velocities = self.velocity[np.arange(len(members))[:, None, None], members]
        return np.where(there, velocities, math.nan)

    def control(self, memory: float = 10) -> Array:
        """Return the share of the map's nodes that the team reaches first over the roads that it
        knows, less that of the opponents seen in the last `memory` steps: (games,), in [-1, 1]."""
        figures, view = np.empty(len(self._games)), self._view
        theirs = np.where(self.ages <= memory, view.sightings["node"][self._games].astype(int), -1)
        ours = np.where(self._batch.alive, self._batch.nodes, -1)
        for number, city in enumerate(self._context.spec.maps):
            if (rows := view.map[self._games] == number).any():
                known = view.known[self._games[rows]].view(np.uint8)
                moves = move_of(np.arange(city.num_edges), city.edges[:, 0])
                usable = np.unpackbits(known, 1, bitorder="little")[:, moves]
                figures[rows] = field_control(city, ours[rows], theirs[rows], usable).mean(axis=1)
        return figures

    def ask(self, policy: Policy) -> tuple[Any, Array]:
        """Let `policy` play along, and return its controller and its (games, agents) actions for
        this step. Ask it once at every step."""
        tracker, spec = self._tracker, self._context.spec
        if policy.label not in tracker.advisers:
            team_policy = playing(policy, spec, self._view.team)
            tracker.advisers[policy.label] = team_policy.join(self._context)
        adviser, actions = tracker.advisers[policy.label], np.zeros(tracker.wanted.shape, np.int64)
        adviser(self._games, actions)
        return adviser, actions[self._games]

    def steer(self, force: Any, brake: float = 1.0) -> Array:
        """Turn steering forces into actions.

        Args:
            force: (games, agents) vectors, in metres a step.
            brake: With 1, each agent takes the legal move that is nearest to `velocity + force`,
                so a slow one stays. With 0, it takes the one that goes furthest along that.

        Returns:
            (games, agents) actions.
        """
        tracker = self._tracker
        tracker.wanted[self._games] = (
            fitted(force, self.position.shape, PolicyError) + self.velocity
        )
        tracker.brake[0], actions = brake, np.zeros(tracker.wanted.shape, np.int64)
        tracker.move(self._games, actions)
        return np.asarray(actions[self._games])

    def choose(self, desirable: Any) -> Array:
        """Return the (games, agents) actions whose results are nearest to their own `desirable`
        states, which are (games, agents, actions) points."""
        return nearest_actions(self.results, self.by_action(desirable))

    def by_action(self, points: Any) -> Array:
        """Return `points` broadcast to (games, agents, actions), or raise `PolicyError`."""
        return fitted(points, self.results.shape, PolicyError) + 0j


class _PlainSituation(NoGameQuestions, Situation):
    pass


@Kernel
def _move(
    view: TeamView, rngs: Array, wanted: Array, brake: Array, games: Array, actions: Array
) -> None:
    for game in games:
        nodes, moves = roads_of(view.maps, view.map[game])
        for number, agent in enumerate(view.agents[game]):
            aim, legal = wanted[game, number], view.legal[game, number]
            actions[game, number] = best_move(
                nodes, moves, agent, legal, aim, brake[0], 0.0, rngs[game]
            )
