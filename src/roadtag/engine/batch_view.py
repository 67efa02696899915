"""What a hook written with NumPy is given. It checks all that it is told."""

from functools import cached_property
from typing import TYPE_CHECKING, Any

import numpy as np
from numpy.typing import ArrayLike

from roadtag.engine.atlas import scene_of
from roadtag.engine.hops import hops_to
from roadtag.engine.jit import Kernel
from roadtag.engine.records import TERMINATED, Array, World
from roadtag.engine.stepping import emit, place
from roadtag.engine.streams import uniform
from roadtag.errors import GameError, unknown
from roadtag.maps import RoadMap

if TYPE_CHECKING:
    from roadtag.engine.engine import Engine


def _fixed(values: Array) -> Array:
    """A copy that is written to would change nothing, so that is an error."""
    values.flags.writeable = False
    return values


class Games:
    """Some games of a batch. Every array has a first axis over them. `games["name"]` is a field.

    `who` is (games, agents) bools, or anything that broadcasts to that.
    """

    def __init__(self, engine: "Engine", numbers: Array, hook: str = "rule") -> None:
        self._hook = hook
        self._engine, self._plan, self.numbers = engine, engine.blueprint, numbers
        self._state, self._held = engine.world.state, dict[str, Array]()

    @cached_property
    def _maps(self) -> Array:
        return np.asarray(self._plan.atlas.maps[self._state.games["map"][self.numbers]])

    def _only_in(self, call: str, *hooks: str) -> None:
        """Anywhere else it would be lost, or take effect a step late."""
        if self._hook not in hooks:
            raise GameError(f"{call}() works in {' and '.join(hooks)} only.")

    def __len__(self) -> int:
        return len(self.numbers)

    def __getitem__(self, name: str) -> Array:
        if name not in self._held:
            if name not in self._engine.arrays:
                raise GameError(unknown("field", name, self._engine.arrays))
            self._held[name] = self._engine.arrays[name][self.numbers]
        return self._held[name]

    def __setitem__(self, name: str, values: ArrayLike) -> None:
        values = self.fitted(values, self[name].shape)
        if self[name].dtype.kind in "iub" and (values != values.astype(self[name].dtype)).any():
            raise GameError(f"The field {name} is {self[name].dtype}, which cannot hold that.")
        self[name][...] = values

    def write_back(self) -> None:
        """The engine calls this after each hook."""
        for name, values in self._held.items():
            if (
                self._hook == "observe"
                and values.tobytes() != self._engine.arrays[name][self.numbers].tobytes()
            ):
                raise GameError(
                    f"It changed the field {name}, but is not run at every step. Use sense."
                )
            self._engine.arrays[name][self.numbers] = values

    def _of_agents(self, field: str) -> Array:
        return _fixed(self._state.agents[field][self.numbers])

    @property
    def step(self) -> Array:
        """(games,): the steps played, this one included."""
        return _fixed(self._state.games["step"][self.numbers])

    @property
    def maps(self) -> list[RoadMap]:
        """Each game's."""
        return [self._plan.maps[number] for number in self._state.games["map"][self.numbers]]

    @property
    def teams(self) -> Array:
        """(agents,): each one's team, 0 or 1."""
        return np.repeat(np.arange(len(self._plan.sides)), self._plan.sides["size"])

    @property
    def nodes(self) -> Array:
        """(games, agents): where each stands."""
        return _fixed(self._of_agents("node").astype(np.int64))

    @property
    def headings(self) -> Array:
        """(games, agents, 2): a unit vector along its last move, or zeros."""
        poses = self._plan.atlas.moves[self._maps["first_move"][:, None] + self._of_agents("pose")]
        return np.stack([poses["east"], poses["north"]], axis=-1)

    @property
    def time_left(self) -> Array:
        """(games,): the share of the game that remains."""
        games = self._state.games[self.numbers]
        length = np.maximum(np.minimum(games["deadline"], games["max_cycles"]), 1)
        return np.asarray(np.maximum(1 - games["step"] / length, 0))

    @property
    def sites(self) -> Array:
        """(games, agents): its team's record of the node that each stands on."""
        return _fixed(self._state.sites[self.numbers[:, None], self.teams, self.nodes])

    @property
    def homes(self) -> Array:
        """(games, agents): where each started."""
        return self._of_agents("home")

    @property
    def alive(self) -> Array:
        """(games, agents): whether each is in the game."""
        return self._of_agents("alive")

    @property
    def ages(self) -> Array:
        """(games, agents): the steps since its opponents saw it. They sense after the rules."""
        return _fixed(self.step[:, None] - self._state.sightings["step"][self.numbers])

    @property
    def scores(self) -> Array:
        """(games, teams): as they stood before this step's rules, or in later hooks after them."""
        return _fixed(self._state.teams["score"][self.numbers])

    @property
    def results(self) -> Array:
        """(games, agents, moves): where each move leads. One that a node lacks stays."""
        atlas, actions = self._plan.atlas, np.arange(self._plan.num_moves)
        here = atlas.nodes[self._maps["first_node"][:, None] + self.nodes][..., None]
        moves = self._maps["first_move"][:, None, None] + here["stay"]
        return _fixed(
            atlas.moves["target"][moves + actions * (actions <= here["exits"])].astype(np.int64)
        )

    def did(self, action: str) -> Array:
        """(games, agents): who took this action of a part's, legally, in this step."""
        if action not in self._plan.action_numbers:
            raise GameError(unknown("action", action, self._plan.action_numbers))
        return np.asarray(
            self._engine.arrays["chosen"][self.numbers] == self._plan.action_numbers[action]
        )

    def _event(self, event: str) -> int:
        if event not in self._plan.counts:
            raise GameError(unknown("event", event, self._plan.counts))
        return self._plan.counts.index(event)

    def happened(self, event: str) -> Array:
        """(games, agents): to whom it has in this step."""
        return np.asarray(self._of_agents("events") >> self._event(event) & 1 != 0)

    def _by_game(self, values: Array, like: Array) -> Array:
        return values.reshape(-1, *[1] * (like.ndim - 1))

    def checked_nodes(self, nodes: ArrayLike, least: int = 0) -> Array:
        """(games, ...) whole numbers, each a node of its game's map."""
        nodes = np.asarray(nodes)
        if nodes.dtype.kind not in "iu" or nodes.shape[:1] not in ((), (1,), (len(self),)):
            raise GameError(
                f"Nodes are (games, ...) whole numbers, not {nodes.dtype} {nodes.shape}."
            )
        counts = self._by_game(self._maps["nodes"], nodes)
        nodes, counts = np.broadcast_arrays(nodes, counts)
        if (wrong := (nodes < least) | (nodes >= counts)).any():
            raise GameError(
                f"{nodes[wrong][0]} is not a node: this map has 0 to {counts[wrong][0] - 1}."
            )
        return nodes.astype(np.int64)

    @staticmethod
    def checked_reals(values: ArrayLike) -> Array:
        """Finite numbers."""
        reals = np.asarray(values)
        if reals.dtype.kind not in "iufb" or not np.isfinite(reals).all():
            raise GameError(f"Expected finite numbers (got {values!r:.80}).")
        return reals

    @staticmethod
    def fitted(values: ArrayLike, shape: tuple[int, ...]) -> Array:
        """Broadcast. Too few axes would be matched by luck, so only a plain number may have."""
        if np.ndim(values) in (0, len(shape)):
            try:
                return np.array(np.broadcast_to(values, shape), order="C")
            except ValueError:
                pass
        raise GameError(f"Expected an array of shape {shape}, not {np.shape(values)}.")

    def by_agent(self, values: ArrayLike) -> Array:
        """As (games, agents)."""
        return self.fitted(values, (len(self), len(self._plan.agents)))

    def xy(self, nodes: ArrayLike) -> Array:
        """(games, ..., 2): where these nodes are, in metres."""
        nodes = self.checked_nodes(nodes)
        found = self._plan.atlas.nodes[self._by_game(self._maps["first_node"], nodes) + nodes]
        return np.stack([found["x"], found["y"]], axis=-1)

    def scaled_xy(self, nodes: ArrayLike) -> Array:
        """The same in [-1, 1], for the global state."""
        xy, maps = self.xy(nodes), self._maps
        half_span = np.maximum(maps["columns"], maps["rows"]) * maps["cell_size"] / 2
        corner = np.column_stack([maps["west"], maps["south"]]).reshape(-1, *[1] * (xy.ndim - 2), 2)
        return np.asarray((xy - corner) / self._by_game(half_span, xy) - 1)

    def hops(self, sources: ArrayLike, targets: ArrayLike) -> Array:
        """The fewest steps between nodes. Both have the same axes, some perhaps of length 1."""
        shapes = [np.shape(each)[1:] for each in (sources, targets) if np.ndim(each)]
        shape = len(self), *(max(lengths) for lengths in zip(*shapes, strict=False))
        pair = [self.checked_nodes(self.fitted(each, shape)) for each in (sources, targets)]
        starts, ends = (np.array(each, order="C").reshape(len(self), -1) for each in pair)
        scratch = self._plan.new_scratch()
        self._plan.call(
            _hops, self._engine.world, self._plan.hops, scratch, self.numbers, starts, ends
        )
        return starts.reshape(pair[0].shape)

    def random(self, *shape: int) -> Array:
        """(games, *shape) uniform numbers, from each game's own stream."""
        self._only_in("random", "homes", "start", "rule", "reward", "sense", "allow")
        draws = np.empty((len(self), int(np.prod(shape))))
        self._plan.call(_draw, self._state.games, self.numbers, draws)
        return draws.reshape(len(self), *shape)

    def random_nodes(self, *shape: int) -> Array:
        """(games, *shape) nodes of each game's map."""
        draws = self.random(*shape)
        return (draws * self._by_game(self._maps["nodes"], draws)).astype(np.int64)

    def place(self, who: ArrayLike, nodes: ArrayLike) -> None:
        """Put agents on nodes, and back in the game if they had left it."""
        self._only_in("place", "start", "rule")
        who = self.by_agent(who).astype(np.bool_)
        nodes = self.checked_nodes(np.where(who, self.by_agent(nodes), 0))
        self._plan.call(_place, self._engine.world, self.numbers, who, np.ascontiguousarray(nodes))

    def remove(self, who: ArrayLike) -> None:
        """Take agents out of the game. They can only stay, and neither see nor are seen."""
        self._only_in("remove", "start", "rule")
        self._state.agents["alive"][self.numbers] &= ~self.by_agent(who).astype(np.bool_)

    def emit(self, event: str, who: ArrayLike) -> None:
        """Note that one of the parts' events happened to agents."""
        self._only_in("emit", "rule")
        who = self.by_agent(who).astype(np.bool_)
        self._plan.call(_emit, self._engine.world, self.numbers, who, self._event(event))

    def score(self, points: ArrayLike) -> None:
        """(games, agents) points, which go to their teams and to their own credit."""
        self._only_in("score", "rule")
        points = self.by_agent(self.checked_reals(points)).astype(np.float64)
        self._state.agents["credit"][self.numbers] += points
        self._state.teams["points"][self.numbers] += np.add.reduceat(
            points, self._plan.sides["first"], 1
        )

    def end(self, which: ArrayLike) -> None:
        """Terminate the games for which these (games,) bools are true."""
        self._only_in("end", "rule")
        self._state.games["status"][self.numbers[self.fitted(which, (len(self),)) != 0]] = (
            TERMINATED
        )


@Kernel
def _draw(records: Array, games: Array, draws: Array) -> None:
    for row, game in enumerate(games):
        for index in range(draws.shape[1]):
            draws[row, index] = uniform(records[game])


@Kernel
def _place(world: World, games: Array, who: Array, nodes: Array) -> None:
    for row, game in enumerate(games):
        scene = scene_of(world, game)
        for number, agent in enumerate(scene.agents):
            if who[row, number]:
                place(scene, agent, nodes[row, number])
                agent.reached = agent.reached if scene.game.step else agent.node
                agent.alive = True


@Kernel
def _emit(world: World, games: Array, who: Array, event: int) -> None:
    for row, game in enumerate(games):
        scene = scene_of(world, game)
        for number, agent in enumerate(scene.agents):
            if who[row, number]:
                emit(scene, agent, event)


@Kernel
def _hops(world: World, table: Any, scratch: Any, games: Array, starts: Array, ends: Array) -> None:
    for row, game in enumerate(games):
        for index in range(starts.shape[1]):
            steps = hops_to(table, world.state.games[game].map, ends[row, index], scratch)
            starts[row, index] = steps[starts[row, index]]
