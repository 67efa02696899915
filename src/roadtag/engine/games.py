"""`Games`: what a hook that is written with NumPy is given. It checks all that it is told."""

from typing import Any

import numpy as np
from numpy.typing import ArrayLike

from roadtag.engine.hops import hops_to
from roadtag.engine.jit import Kernel
from roadtag.engine.movement import place, time_left
from roadtag.engine.packed_maps import edge_of, move_of, scaled_position, scene_of
from roadtag.engine.records import NEVER, TERMINATED, Array, Scratch, World
from roadtag.engine.rng import draw_uniform
from roadtag.engine.state import Batch
from roadtag.engine.team_view import BatchView, fitted, read_only
from roadtag.engine.units.travel import passed, share_a_node
from roadtag.errors import GameError, unknown
from roadtag.maps import RoadMap


class Games(BatchView):
    """Some games of a batch, with every agent of both teams, as a NumPy hook gets them.

    Each array has a first axis over the games. `games["name"]` is one of the parts' fields, which
    may be assigned or changed in place. Give arrays with all their axes (some may have length 1),
    or plain numbers. A wrong node, shape or name raises `GameError`, as does an action in a hook
    where it would be lost.

    The engine makes this view of the `batch`'s games with the indices `numbers`, for the `hook`
    that it is about to call.
    """

    def __init__(self, batch: Batch, numbers: Array, hook: str = "rule") -> None:
        super().__init__(batch.whole_view, numbers, batch.spec.num_moves)
        self._spec, self._world, self._fields = batch.spec, batch.world, batch.fields
        self._state, self._hook, self._held = batch.world.state, hook, dict[str, Array]()

    def __getitem__(self, name: str) -> Array:
        if name not in self._held:
            if name not in self._fields:
                raise GameError(unknown("field", name, self._fields))
            self._held[name] = self._fields[name][self.numbers]
        return self._held[name]

    def __setitem__(self, name: str, values: ArrayLike) -> None:
        values = fitted(values, self[name].shape)
        if self[name].dtype.kind in "iub" and (values != values.astype(self[name].dtype)).any():
            raise GameError(f"The field {name} is {self[name].dtype}, which cannot hold that.")
        self[name][...] = values

    def _write_back(self) -> None:
        """Store the fields that the hook has had copies of."""
        for name, values in self._held.items():
            stored = self._fields[name]
            if self._hook == "observe" and values.tobytes() != stored[self.numbers].tobytes():
                raise GameError(
                    f"It changed the field {name}, but is not run at every step. Use sense."
                )
            stored[self.numbers] = values

    @property
    def maps(self) -> list[RoadMap]:
        """The map that each game is played on."""
        return [self._spec.maps[number] for number in self._view.map[self.numbers]]

    @property
    def teams(self) -> Array:
        """Each agent's team, 0 for red and 1 for blue, shape (agents,)."""
        return np.repeat(np.arange(len(self._spec.members)), self._world.team_specs["size"])

    @property
    def time_left(self) -> Array:
        """The share of each game that remains, from 1 to 0, shape (games,)."""
        return np.asarray(time_left(self._state.games[self.numbers].view(np.recarray)))

    @property
    def edges_taken(self) -> Array:
        """The edge that each agent took in this step, as a row of its map's `edges`, or -1 if it
        stayed: shape (games, agents). A rule that has moved the agent since does not change it. A
        unit with a speed takes an edge in the step in which it reaches the end."""
        moves = self._of_agents("move").astype(np.int64)
        taken = self.move_records(moves)
        is_edge = taken["source"] != taken["target"]
        return read_only(np.where(is_edge, edge_of(moves, taken["source"]), -1))

    @property
    def meetings(self) -> Array:
        """Whether each two agents stand on one node or have just passed each other on a road, as
        (games, agents, agents) bools. Drones and removed agents meet nobody."""
        met = np.zeros((*self.nodes.shape, len(self._spec.agents)), np.bool_)
        _find_meetings.call(self._world, self.numbers, met)
        return read_only(met)

    def edge_lengths(self, edges: ArrayLike) -> Array:
        """Return the metres along the road of the (games, ...) `edges`, and 0 for each -1."""
        moves, is_edge = self._moves_of(edges)
        first = self._by_game(self._map_info["first_move"], moves)
        return np.asarray(self._spec.road_lengths[first + moves] * is_edge, np.float64)

    def knows_nodes(self, team: str, nodes: ArrayLike) -> Array:
        """Return whether the `team` of this name has sensed each of the (games, ...) `nodes`."""
        return self._knows(team, self.node_records(self._checked_nodes(nodes))["stay"])

    def knows_edges(self, team: str, edges: ArrayLike) -> Array:
        """Return whether the `team` of this name has sensed each of the (games, ...) `edges`."""
        moves, is_edge = self._moves_of(edges)
        return np.asarray(self._knows(team, moves) & is_edge)

    def last_visits(self, team: str, nodes: ArrayLike) -> Array:
        """Return the last step at which the `team` of this name stood on each of the (games, ...)
        `nodes`, or -1 if it never has."""
        nodes = self._checked_nodes(nodes)
        games = self._by_game(self.numbers, nodes)
        return np.asarray(np.maximum(self._state.visited_at[games, self._team(team), nodes], -1))

    @property
    def last_seen(self) -> Array:
        """The node on which each agent's opponents last saw it, or -1, shape (games, agents).
        `ages` says how long ago that was."""
        seen = self._view.sightings[self.numbers]
        return read_only(np.where(seen["step"] == NEVER, -1, seen["node"].astype(np.int64)))

    def _team(self, name: str) -> int:
        if name not in self._spec.team_names:
            raise GameError(unknown("team", name, self._spec.team_names))
        return self._spec.team_names.index(name)

    def _knows(self, team: str, moves: Array) -> Array:
        words = self._state.known[self._by_game(self.numbers, moves), self._team(team), moves >> 6]
        return np.asarray(words >> (moves & 63) & 1 != 0)

    def _moves_of(self, edges: ArrayLike) -> tuple[Array, Array]:
        """The move that takes each edge, and whether it is an edge and not -1."""
        edges = self._checked_nodes(edges, -1, "edge")
        moves = np.zeros(edges.shape, np.int64)
        for number in np.unique(maps := self._view.map[self.numbers]):
            own = np.maximum(edges[maps == number], 0)
            moves[maps == number] = move_of(own, self._spec.maps[number].edges[own, 0])
        return moves, edges >= 0

    def did(self, action: str) -> Array:
        """Return who legally took the part's action named `action` in this step, as (games,
        agents) bools."""
        if action not in self._spec.action_numbers:
            raise GameError(unknown("action", action, self._spec.action_numbers))
        return np.asarray(self._fields["chosen"][self.numbers] == self._spec.action_numbers[action])

    def happened(self, event: str) -> Array:
        """Return to whom the named `event` has happened in this step, as (games, agents) bools."""
        return np.asarray(self._of_agents("events") >> self._event_number(event) & 1 != 0)

    def at_own_nodes(self, name: str) -> Array:
        """Return each agent's entry of the (teams, nodes) field `name`, for its team and its node:
        (games, agents). Unlike `games[name]`, it does not copy the whole field."""
        return read_only(self._fields[name][self.numbers[:, None], self.teams, self.nodes])

    def xy(self, nodes: ArrayLike) -> Array:
        """Return where the (games, ...) `nodes` are, in metres east and north: (games, ..., 2)."""
        found = self.node_records(self._checked_nodes(nodes))
        return np.stack([found["x"], found["y"]], axis=-1)

    def scaled_xy(self, nodes: ArrayLike) -> Array:
        """Return where the (games, ...) `nodes` are, scaled to [-1, 1] on their map as the global
        state needs: (games, ..., 2)."""
        found = self.node_records(self._checked_nodes(nodes))
        info = self._by_game(self._map_info, found).view(np.recarray)
        return np.stack(scaled_position(info, found.view(np.recarray)), axis=-1)

    def hops(self, sources: ArrayLike, targets: ArrayLike) -> Array:
        """Count the fewest steps between nodes.

        Args:
            sources: (games, ...) nodes to start from.
            targets: Nodes to reach, with the same axes. Axes of length 1 are broadcast.

        Returns:
            Whole numbers, in the broadcast shape.
        """
        shapes = [np.shape(each)[1:] for each in (sources, targets) if np.ndim(each)]
        shape = len(self), *(max(lengths) for lengths in zip(*shapes, strict=False))
        starts, ends = (
            self._checked_nodes(fitted(each, shape)).reshape(len(self), -1).copy()
            for each in (sources, targets)
        )
        scratch = self._spec.new_scratch()
        _count_hops.call(self._world, self._spec.hops, scratch, self.numbers, starts, ends)
        return starts.reshape(shape)

    def random(self, *shape: int) -> Array:
        """Return (games, *`shape`) uniform numbers in [0, 1). Each game draws from its own stream,
        so that its seed decides them."""
        self._only_in("random", "homes", "start", "rule", "reward", "sense", "remember", "allow")
        draws = np.empty((len(self), int(np.prod(shape))))
        draw_uniform.call(self._state.games, self.numbers, draws)
        return draws.reshape(len(self), *shape)

    def random_nodes(self, *shape: int) -> Array:
        """Return (games, *`shape`) random nodes of each game's map."""
        draws = self.random(*shape)
        return (draws * self._by_game(self._map_info["nodes"], draws)).astype(np.int64)

    def place(self, who: ArrayLike, nodes: ArrayLike) -> None:
        """Put agents on nodes, and back in the game if they had left it. For `start` and `rule`.

        Args:
            who: (games, agents) bools that pick the agents.
            nodes: (games, agents) nodes. Those of other agents are ignored.
        """
        self._only_in("place", "start", "rule")
        who = self._by_agent(who).astype(np.bool_)
        nodes = self._checked_nodes(np.where(who, self._by_agent(nodes), 0))
        _place_agents.call(self._world, self.numbers, who, np.ascontiguousarray(nodes))

    def remove(self, who: ArrayLike) -> None:
        """Take the agents that the (games, agents) bools `who` pick out of the game. They can then
        only stay, and neither see nor are seen. For `start` and `rule`."""
        self._only_in("remove", "start", "rule")
        self._state.agents["alive"][self.numbers] &= ~self._by_agent(who).astype(np.bool_)

    def emit(self, event: str, who: ArrayLike) -> None:
        """Count the named `event` for the agents that the (games, agents) bools `who` pick. For
        `rule`."""
        self._only_in("emit", "rule")
        number, who = self._event_number(event), self._by_agent(who).astype(np.int32) != 0
        self._state.agents["events"][self.numbers] |= who << number
        self._state.teams["event_counts"][self.numbers, :, number] += self._by_team(who)

    def score(self, points: ArrayLike) -> None:
        """Give (games, agents) `points` to the agents' teams and their own credit. For `rule`."""
        self._only_in("score", "rule")
        points = self._by_agent(finite(points)).astype(np.float64)
        self._state.agents["credit"][self.numbers] += points
        self._state.teams["points"][self.numbers] += self._by_team(points)

    def end(self, which: ArrayLike) -> None:
        """Terminate the games that the (games,) bools `which` pick. For `rule`."""
        self._only_in("end", "rule")
        ending = fitted(which, (len(self),)) != 0
        self._state.games["status"][self.numbers[ending]] = TERMINATED

    def _only_in(self, call: str, *hooks: str) -> None:
        """Anywhere else the call would be lost, or take effect a step late."""
        if self._hook not in hooks:
            raise GameError(f"{call}() works in {' and '.join(hooks)} only.")

    def _event_number(self, event: str) -> int:
        if event not in self._spec.events:
            raise GameError(unknown("event", event, self._spec.events))
        return self._spec.events.index(event)

    def _by_agent(self, values: ArrayLike) -> Array:
        return fitted(values, (len(self), len(self._spec.agents)))

    def _by_team(self, by_agent: Array) -> Array:
        return np.add.reduceat(1 * by_agent, self._world.team_specs["first"], axis=1)

    def _checked_nodes(self, nodes: ArrayLike, least: int = 0, kind: str = "node") -> Array:
        nodes, info = np.asarray(nodes), self._map_info
        if nodes.dtype.kind not in "iu" or nodes.shape[:1] not in ((), (1,), (len(self),)):
            raise GameError(
                f"{kind.title()}s are (games, ...) whole numbers, not {nodes.dtype} {nodes.shape}."
            )
        counts = info["nodes"] if kind == "node" else info["moves"] - info["nodes"]
        nodes, counts = np.broadcast_arrays(nodes, self._by_game(counts, nodes))
        if (wrong := (nodes < least) | (nodes >= counts)).any():
            raise GameError(
                f"{nodes[wrong][0]} is not {'a node' if kind == 'node' else 'an edge'}: this map "
                f"has 0 to {counts[wrong][0] - 1}."
            )
        return nodes.astype(np.int64)


def finite(values: ArrayLike) -> Array:
    """The values as an array, or `GameError` unless all are finite numbers."""
    numbers = np.asarray(values)
    if numbers.dtype.kind not in "iufb" or not np.isfinite(numbers).all():
        raise GameError(f"Expected finite numbers (got {values!r:.80}).")
    return numbers


@Kernel
def _place_agents(world: World, games: Array, who: Array, nodes: Array) -> None:
    for row, game in enumerate(games):
        state = scene_of(world, game)
        for number, agent in enumerate(state.agents):
            if who[row, number]:
                place(state, agent, nodes[row, number])
                agent.move = agent.move if state.game.step else agent.pose
                agent.alive = True


@Kernel
def _find_meetings(world: World, games: Array, met: Array) -> None:
    for row, game in enumerate(games):
        state = scene_of(world, game)
        for number, agent in enumerate(state.agents):
            for index, other in enumerate(state.agents[:number]):
                meet = share_a_node(agent, other) or passed(state, number, index)
                met[row, number, index] = met[row, index, number] = meet & agent.alive & other.alive


@Kernel
def _count_hops(
    world: World, table: Any, scratch: Scratch, games: Array, starts: Array, ends: Array
) -> None:
    for row, game in enumerate(games):
        for index in range(starts.shape[1]):
            steps = hops_to(table, world.state.games[game].map, ends[row, index], scratch)
            starts[row, index] = steps[starts[row, index]]
