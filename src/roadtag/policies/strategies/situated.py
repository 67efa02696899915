"""Run a strategy that works on the positions of many games at once, with `roadtag.tactics`."""

import math
from collections.abc import Callable
from functools import cached_property
from types import SimpleNamespace
from typing import Any, TypeVar

import numpy as np

from roadtag.engine.atlas import roads_of
from roadtag.engine.jit import Kernel
from roadtag.engine.records import NEVER, Array
from roadtag.engine.sensing import OPPONENT, TEAMMATE, stride
from roadtag.engine.view import Act, Policy, Seat, TeamView
from roadtag.errors import PolicyError
from roadtag.games.ctf import sites
from roadtag.policies.common import bound, new_streams
from roadtag.policies.strategies.arrays import checked_choice, new_draws
from roadtag.tactics import field_control
from roadtag.tactics.moves import best_move
from roadtag.tactics.steering import nearest_actions

MARK = "roadtag_tactical"
_Function = TypeVar("_Function", bound=Callable[..., Any])
_DRIFT = 1.2
"""Radians: the width of the uniform step that `drift` takes."""


def tactical(strategy: _Function) -> _Function:
    """Mark `strategy(team)`, which gets a `Situation` and returns (games, agents) actions."""
    setattr(strategy, MARK, True)
    return strategy


def _points(records: Array) -> Array:
    points: Array = records["x"] + 1j * records["y"]
    return points


class Observer:
    """Makes each step's `Situation`, and keeps what that needs of the steps before."""

    def __init__(self, seat: Seat) -> None:
        self.seat, view = seat, seat.view
        self.draw = new_draws(seat, 2)
        self.wanted = np.zeros(view.agents.shape, complex)
        self.brake, self.advisers = np.zeros(1), dict[str, Act]()
        self.move = bound(_move, (view,), new_streams(seat), self.wanted, self.brake)
        self.drift = np.zeros(view.agents.shape)
        self.turns = np.zeros((len(view.step), 2), np.uint64)
        self.sightings = np.zeros(view.sightings.shape, view.sightings.dtype)
        self.velocities = np.zeros(view.sightings.shape, complex)

    def __call__(self, games: Array) -> "Situation":
        team, view = Situation(self, games), self.seat.view
        turn = np.column_stack([view.token[games], team.step.astype(np.uint64)])
        anew = (turn != self.turns[games] + np.array([0, 1], np.uint64)).any(axis=1)[:, None]
        before, now = self.sightings[games], view.sightings[games]
        moved = (team.opponents - team._places(before["node"] * ~anew)) * (
            now["step"] == before["step"] + 1
        )
        self.velocities[games] = np.where(
            now["step"] == before["step"], self.velocities[games], moved
        )
        self.velocities[games] *= ~anew
        turned = self.drift[games] + _DRIFT * (team._draws[..., 1] - 0.5)
        self.drift[games] = np.where(anew, math.tau * team._draws[..., 1], turned)
        self.turns[games], self.sightings[games] = turn, now
        return team


class Situation:
    """What one team knows, with a first axis over games. Points and vectors are complex: metres
    east, plus 1j times metres north. NaN stands for nobody and nowhere. docs/tactics.md has more.
    """

    model: Any = None

    def __init__(self, observer: Observer, games: Array) -> None:
        self._observer, self._games, self._view = observer, games, observer.seat.view
        view = self._view
        self._agents, self._maps = view.agents[games], view.atlas.maps[view.map[games]]
        self._draws, self.step = observer.draw(games), view.step[games]
        self.position, self.draws = _points(self._agents), self._draws[..., 0]

    def _on_maps(self, table: Array, first: str, numbers: Array) -> Array:
        rows: Array = table[self._maps[first].reshape(-1, *[1] * (numbers.ndim - 1)) + numbers]
        return rows

    def _places(self, nodes: Array) -> Array:
        """Where these (games, ...) nodes are."""
        return _points(self._on_maps(self._view.atlas.nodes, "first_node", nodes))

    @cached_property
    def velocity(self) -> Array:
        """(games, agents): the last move."""
        move = self._on_maps(self._view.atlas.moves, "first_move", self._agents["pose"])
        return np.asarray(self.position - self._places(move["source"]))

    @cached_property
    def speed(self) -> Array:
        """(games, 1): the metres of a usual step."""
        record = self._view.record[self._games].view(np.recarray)
        return np.array([stride(each) for each in record])[:, None]

    @cached_property
    def home(self) -> Array:
        """(games, agents)."""
        return self._places(np.maximum(self._agents["home"], 0))

    @cached_property
    def _options(self) -> tuple[Array, Array]:
        here = self._on_maps(self._view.atlas.nodes, "first_node", self._agents["node"])[..., None]
        actions = np.arange(self._observer.seat.layout.num_actions)
        legal = actions <= here["exits"] * self._agents["alive"][..., None]
        if self._view.legal.shape[2]:
            legal &= self._view.legal[self._games]
        moves = self._on_maps(self._view.atlas.moves, "first_move", here["stay"] + actions * legal)
        return moves["target"], legal

    @cached_property
    def results(self) -> Array:
        """(games, agents, actions): where each action leads."""
        return np.where(self._options[1], self._places(self._options[0]), math.nan)

    @cached_property
    def state(self) -> dict[str, Array]:
        """The game's own fields that the team knows."""
        return {name: values[self._games] for name, values in self._observer.seat.state.items()}

    @property
    def _ctf(self) -> Any:
        if self._observer.seat.plan.game.name != "ctf":
            raise PolicyError(
                "Flags, ground, way_left and flow are ctf's. This game has team.state."
            )
        return self._observer.seat.briefing

    def _by_result(self, read: Callable[[Any], Any]) -> Array:
        (nodes, legal), _ = self._options, self._ctf
        found = self._view.sites[self._games[:, None, None], nodes]
        site = SimpleNamespace(
            **{name: found[name].astype(int) for name in found.dtype.names or ()}
        )
        return np.where(legal, read(site), math.nan)

    @cached_property
    def ground(self) -> Array:
        """(games, agents, actions): 1 where an action leads to our ground, -1 to theirs."""
        return self._by_result(sites.ground)

    @cached_property
    def way_left(self) -> Array:
        """(games, agents, actions): the steps from there to an opposing flag, at a guess."""
        return self._by_result(sites.way_left)

    @cached_property
    def flow(self) -> Array:
        """(games, agents): the way down `way_left`, as a flow field."""
        best = 1 + np.nan_to_num(self.way_left[..., 1:], nan=math.inf).argmin(
            axis=-1, keepdims=True
        )
        return np.asarray(np.take_along_axis(self.results, best, axis=-1)[..., 0] - self.position)

    @cached_property
    def flags(self) -> Array:
        """(games, opponents)."""
        return _points(self._ctf.opposing_flags[self._games])

    @cached_property
    def own_flags(self) -> Array:
        """(games, agents)."""
        return _points(self._ctf.own_flags[self._games])

    @property
    def territory_radius(self) -> float:
        """In metres."""
        return float(self._ctf.territory_radius)

    @cached_property
    def ages(self) -> Array:
        """(games, opponents): the steps since each was seen; infinite if it never was."""
        seen = self._view.sightings["step"][self._games]
        return np.where(seen == NEVER, math.inf, self.step[:, None] - seen)

    @cached_property
    def opponents(self) -> Array:
        """(games, opponents): where each was last seen."""
        places = self._places(self._view.sightings["node"][self._games])
        return np.where(np.isfinite(self.ages), places, math.nan)

    @property
    def opponent_velocity(self) -> Array:
        """(games, opponents): from its last two sightings if they were a step apart; or else 0."""
        return np.nan_to_num(self._observer.velocities[self._games])

    @property
    def drift(self) -> Array:
        """(games, agents): an angle that changes a little at each step, for `wander`."""
        return np.asarray(self._observer.drift[self._games])

    def _in_view(self, tier: int) -> tuple[Array, Array]:
        spots = self._view.in_view[self._games]
        filled = np.arange(spots.shape[-1]) < self._agents["in_view"][..., None]
        return spots, filled & (spots["tier"] == tier)

    def _seen(self, tier: int) -> Array:
        spots, there = self._in_view(tier)
        return np.where(
            there, self.position[..., None] + spots["east"] + 1j * spots["north"], math.nan
        )

    @cached_property
    def opponents_seen(self) -> Array:
        """(games, agents, 4): those that each agent sees itself, nearest first."""
        return self._seen(OPPONENT)

    @cached_property
    def teammates_seen(self) -> Array:
        """(games, agents, 4): likewise."""
        return self._seen(TEAMMATE)

    @cached_property
    def teammates_velocity(self) -> Array:
        """(games, agents, 4): of those."""
        spots, there = self._in_view(TEAMMATE)
        members = (spots["detail"] - self._observer.seat.sensors().numbers.start) * there
        velocities = self.velocity[np.arange(len(members))[:, None, None], members]
        return np.where(there, velocities, math.nan)

    def control(self, memory: float = 10) -> Array:
        """(games,): the share of the map's nodes that the team reaches first over the roads that it
        knows, less that of the opponents seen in the last `memory` steps."""
        figures, view = np.empty(len(self._games)), self._view
        theirs = np.where(self.ages <= memory, view.sightings["node"][self._games].astype(int), -1)
        ours = np.where(self._agents["alive"], self._agents["node"].astype(int), -1)
        for number, city in enumerate(self._observer.seat.sensors().maps):
            if (rows := view.map[self._games] == number).any():
                bits = np.unpackbits(
                    view.known[self._games[rows]].view(np.uint8), 1, bitorder="little"
                )
                usable = bits[:, np.arange(city.num_edges) + city.edges[:, 0] + 1]
                figures[rows] = field_control(city, ours[rows], theirs[rows], usable).mean(axis=1)
        return figures

    def ask(self, policy: Policy) -> tuple[Any, Array]:
        """A policy that plays along, and its actions in this step. Ask it once at every step."""
        observer = self._observer
        if policy.label not in observer.advisers:
            observer.advisers[policy.label] = policy.join(observer.seat)
        adviser = observer.advisers[policy.label]
        actions = np.zeros(observer.wanted.shape, np.int64)
        adviser(self._games, actions)
        return adviser, actions[self._games]

    def steer(self, force: Any, brake: float = 1.0) -> Array:
        """The legal moves that come nearest to `velocity + force`. With `brake` 0, those that go
        furthest along it, however slow it is."""
        observer = self._observer
        observer.wanted[self._games] = self._fitted(force, self.position.shape) + self.velocity
        observer.brake[0], actions = brake, np.zeros(observer.wanted.shape, np.int64)
        observer.move(self._games, actions)
        return np.asarray(actions[self._games])

    def choose(self, desirable: Any) -> Array:
        """For (games, agents, actions) desirable states: the actions nearest to their own."""
        return nearest_actions(self.results, self._fitted(desirable, self.results.shape))

    @staticmethod
    def _fitted(values: Any, shape: tuple[int, ...]) -> Array:
        if np.ndim(values) == len(shape):
            try:
                return np.broadcast_to(np.asarray(values, complex), shape)
            except (TypeError, ValueError):
                pass
        raise PolicyError(f"Expected complex numbers of shape {shape}, not {np.shape(values)}.")


def join_situated(strategy: Callable[[Situation], Any], seat: Seat) -> Act:
    """Take charge of a team."""
    observe = Observer(seat)

    def act(games: Array, actions: Array) -> None:
        team = observe(games)
        actions[games] = checked_choice(strategy(team), team.position.shape)

    return act


@Kernel
def _move(
    view: TeamView, minds: Array, wanted: Array, brake: Array, games: Array, actions: Array
) -> None:
    for game in games:
        nodes, moves = roads_of(view.atlas, view.map[game])
        for number, agent in enumerate(view.agents[game]):
            aim, legal = wanted[game, number], view.legal[game, number]
            actions[game, number] = best_move(
                nodes, moves, agent, legal, aim, brake[0], 0.0, minds[game]
            )
