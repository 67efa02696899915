"""What one team knows of a batch of games. Every policy and every hook reads through this.

`TeamView` holds the live arrays, in the form that kernels take. `BatchView` reads them with NumPy.
"""

from collections.abc import Sequence
from contextlib import suppress
from functools import cached_property
from typing import Any, NamedTuple, TypeVar

import numpy as np
from numpy.typing import ArrayLike

from roadtag.engine.jit import helper
from roadtag.engine.movement import DIRECTIONS, GO_ON, TURN_BACK
from roadtag.engine.records import Array, PackedMaps, World
from roadtag.errors import GameError

_Arrays = TypeVar("_Arrays", bound=tuple[Any, ...])


class TeamView(NamedTuple):
    """Read-only live views of what one team knows. Each array has a first axis over games."""

    team: int
    """0 for red, 1 for blue."""
    roads_known: bool
    maps: PackedMaps
    """The whole maps. Where roads are unknown, a policy must keep to the moves in `known`."""
    step: Array
    max_cycles: Array
    map: Array
    """The index of each game's map in `maps`."""
    policy_seed: Array
    """A random number that each game draws at its reset."""
    scores: Array
    """(games, teams): the scores of both teams."""
    record: Array
    """The team's own `TEAM` record, with its counts of events."""
    agents: Array
    """(games, agents): the `AGENT` records of the team."""
    in_view: Array
    """(games, agents, 4): the nearest others that each agent sees. `detail` is their number."""
    sightings: Array
    """(games, opponents): the node and the step at which each was last seen."""
    known: Array
    """(games, words): the nodes and edges that the team has sensed, as `knows` takes them."""
    visited_at: Array
    """(games, nodes): the last step at which the team stood on each node, or NEVER."""
    legal: Array
    """(games, agents, actions) bools. It has no actions if the game's parts neither bar a move nor
    add an action; see `is_allowed`."""


class UnitView(NamedTuple):
    """What a policy needs besides a `TeamView` to play units, or agents with a radio.

    With a radio, a `TeamView` has all that anyone in the team has sensed. Each agent must keep to
    its own memory here, whose row is `agent.memory - first_memory`.
    """

    units: Array
    """(agents,): the `UNIT` records of the team."""
    opposing_units: Array
    travel: Array
    """(games, agents): the team's `TRAVEL` records. It has no agents in a game without units."""
    first_memory: int
    known: Array
    """(games, memories, words)."""
    visited_at: Array
    """(games, memories, nodes)."""
    sightings: Array
    """(games, memories, opponents)."""


def read_only(array: Array) -> Array:
    """A view that cannot be written to."""
    view = array.view()
    view.flags.writeable = False
    return view


def _all_read_only(arrays: _Arrays) -> _Arrays:
    return type(arrays)(*(read_only(a) if isinstance(a, np.ndarray) else a for a in arrays))


def view_of(
    world: World, legal: Array, roads_known: bool, members: Sequence[slice], team: int | None
) -> TeamView:
    """The view of one team, or with None the view of the rules, which has every agent."""
    state, games = world.state, world.state.games
    own = others = slice(members[-1].stop)
    if team is not None:
        own, others = members[team], members[1 - team] if len(members) == 2 else slice(0)
    rows = np.s_[:, slice(len(members)) if team is None else team]
    view = TeamView(
        team=team or 0,
        roads_known=roads_known,
        maps=_all_read_only(world.maps),
        **{name: games[name] for name in ("step", "max_cycles", "map", "policy_seed")},
        scores=state.teams["score"],
        record=state.teams[rows],
        agents=state.agents[:, own],
        in_view=state.in_view[:, own],
        sightings=state.sightings[:, others],
        known=state.known[rows],
        visited_at=state.visited_at[rows],
        legal=legal[:, own],
    )
    return _all_read_only(view)


def unit_view_of(world: World, units: Array, members: Sequence[slice], team: int) -> UnitView:
    """The `UnitView` of one team. `units` has the records of all agents."""
    state, own, teams = world.state, members[team], len(members)
    others = members[1 - team] if teams == 2 else slice(0)
    sightings = state.sightings.reshape(len(state.games), -1, len(units))[..., others]
    rows, sightings_rows = slice(team, team + 1), slice(1)
    if units["has_radio"][own.start]:
        rows = slice(teams + own.start, teams + own.stop)
        sightings_rows = slice(1 + own.start, 1 + own.stop)
    memories = state.known[:, rows], state.visited_at[:, rows], sightings[:, sightings_rows]
    view = UnitView(units[own], units[others], state.travel[:, own], rows.start, *memories)
    return _all_read_only(view)


@helper
def is_allowed(legal: Array, action: int) -> bool:
    """Return whether the game's parts allow the move `action`. `legal` is the agent's row of
    `TeamView.legal`, which is empty in a game that bars none."""
    return bool(not len(legal) or legal[action])


class BatchView:
    """Some games of a `TeamView`, as NumPy arrays with a first axis over those games.

    The arrays are copies, so they are read-only: writing to one would change nothing.

    Attributes:
        numbers: The index of each of these games in the batch, shape (games,).
    """

    def __init__(self, view: TeamView, numbers: Array, num_moves: int) -> None:
        self._view, self.numbers, self._num_moves = view, numbers, num_moves

    def __len__(self) -> int:
        return len(self.numbers)

    @cached_property
    def _map_info(self) -> Array:
        return np.asarray(self._view.maps.info[self._view.map[self.numbers]])

    @staticmethod
    def _by_game(values: Array, like: Array) -> Array:
        return values.reshape(-1, *[1] * (like.ndim - 1))

    def node_records(self, nodes: Array) -> Array:
        """Return the `NODE` records of the (games, ...) node numbers `nodes`."""
        first = self._by_game(self._map_info["first_node"], nodes)
        return np.asarray(self._view.maps.nodes[first + nodes])

    def move_records(self, moves: Array) -> Array:
        """Return the `MOVE` records of the (games, ...) move numbers `moves`."""
        first = self._by_game(self._map_info["first_move"], moves)
        return np.asarray(self._view.maps.moves[first + moves])

    def _of_agents(self, member: str) -> Array:
        return read_only(self._view.agents[member][self.numbers])

    @property
    def step(self) -> Array:
        """The steps played so far, shape (games,). In a rule, this step is included."""
        return read_only(self._view.step[self.numbers])

    @property
    def scores(self) -> Array:
        """Each team's score, shape (games, teams). In a rule, it is that from before this step."""
        return read_only(self._view.scores[self.numbers])

    @property
    def nodes(self) -> Array:
        """The node that each agent stands on, shape (games, agents). Between nodes it is the last
        that the agent stood on, and for a drone the nearest; see `on_node`."""
        return read_only(self._of_agents("node").astype(np.int64))

    @property
    def homes(self) -> Array:
        """The node that each agent started on, shape (games, agents)."""
        return self._of_agents("home")

    @property
    def alive(self) -> Array:
        """Whether each agent is in the game, shape (games, agents)."""
        return self._of_agents("alive")

    @property
    def on_node(self) -> Array:
        """Whether each agent stands on its node, shape (games, agents). It is false for a unit that
        has left it along a road, and for a drone."""
        return self._of_agents("on_node")

    @property
    def agent_xy(self) -> Array:
        """Where each agent is in metres east and north, also between nodes: (games, agents, 2)."""
        return read_only(np.stack([self._of_agents("x"), self._of_agents("y")], axis=-1))

    @property
    def can_capture(self) -> Array:
        """Whether each agent's unit `captures`, shape (games, agents)."""
        return self._of_agents("captures")

    @property
    def can_tag(self) -> Array:
        """Whether each agent's unit `tags`, shape (games, agents)."""
        return self._of_agents("tags")

    @property
    def poses(self) -> Array:
        """The `MOVE` record of each agent's last move, shape (games, agents)."""
        return self.move_records(self._of_agents("pose"))

    @property
    def headings(self) -> Array:
        """A unit vector along each agent's last move, or zeros, shape (games, agents, 2)."""
        poses = self.poses
        return np.stack([poses["east"], poses["north"]], axis=-1)

    @property
    def ages(self) -> Array:
        """The steps since each agent was seen by its opponents, shape (games, agents). It is over
        a billion for one that never was. Agents sense after the rules have run."""
        return read_only(self.step[:, None] - self._view.sightings["step"][self.numbers])

    def exits(self) -> tuple[Array, Array]:
        """Return `results`, and for each of its moves whether the agent's node has it."""
        here, actions = self.node_records(self.nodes)[..., None], np.arange(self._num_moves)
        exists = actions <= here["exits"]
        nodes = self.move_records(here["stay"] + actions * exists)["target"].astype(np.int64)
        if (away := ~self.on_node).any():
            road, flies = self.poses[away], self._of_agents("flies")[away]
            nodes[away] = self.nodes[away][:, None]
            nodes[away, GO_ON] = road["target"]
            nodes[away, TURN_BACK] = np.where(road["reverse"] >= 0, road["source"], nodes[away, 0])
            last = np.where(flies, DIRECTIONS, GO_ON + (road["reverse"] >= 0))
            exists[away] = actions <= last[:, None]
        return nodes, exists

    @property
    def results(self) -> Array:
        """The node that each move leads to, shape (games, agents, moves). A move that the agent's
        node does not have leads to that node itself."""
        return read_only(self.exits()[0])


def fitted(values: ArrayLike, shape: tuple[int, ...], error: type[Exception] = GameError) -> Array:
    """Broadcast. Too few axes would be matched by luck, so only a plain number may have."""
    if np.ndim(values) in (0, len(shape)):
        with suppress(ValueError):
            return np.array(np.broadcast_to(values, shape), order="C")
    raise error(f"Expected an array of shape {shape}, not {np.shape(values)}.")
