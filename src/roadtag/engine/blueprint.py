"""All that is fixed about a batch of games: maps, tables, array shapes and compiled phases."""

import hashlib
import math
from collections.abc import Sequence
from dataclasses import dataclass, field
from functools import cached_property, lru_cache
from itertools import accumulate
from typing import Any

import numpy as np

from roadtag.engine import records, sensing, stepping, untabulated
from roadtag.engine.arc_tables import build_arc_tables
from roadtag.engine.arcs import ARC_SLOTS, ARC_WIDTH
from roadtag.engine.atlas import build_atlas
from roadtag.engine.cache_hints import LINE_BYTES
from roadtag.engine.game import Arc, Game, require_distinct
from roadtag.engine.hops import Hops, new_hops
from roadtag.engine.jit import Compiled, Kernel, type_of
from roadtag.engine.parts import HOOKS, Field, Sizes
from roadtag.engine.records import ArcTables, Array, Atlas, Scratch, State, World
from roadtag.errors import GameError, SettingsError
from roadtag.maps import RoadMap

MIN_ACTIONS = 9
MAX_BATCH_BYTES = 16 * 2**30
_LEAST_ROOM = 32
"""For lists that grow with neither map nor teams, such as of words or candidate flags."""


def new_scratch(max_moves: int, num_agents: int = 0, features: int = 0) -> Scratch:
    """Working space for maps of up to this many moves."""
    size = max(max_moves, 2 * num_agents, _LEAST_ROOM) + 1
    return Scratch(
        nodes=np.empty(size, np.int32),
        moves=np.empty(size, np.int32),
        distances=np.empty(size),
        marks=np.zeros(size, np.int8),
        spots=np.empty(ARC_SLOTS, records.SPOT),
        recent=np.empty(max(num_agents, _LEAST_ROOM) + 1, records.SIGHTING),
        arc=np.empty(ARC_SLOTS * ARC_WIDTH, np.int16),
        rows=np.empty((num_agents, features), np.float32),
    )


def actions_for(maps: Sequence[RoadMap]) -> int:
    """How many moves the action space has on these maps, staying included."""
    return max(MIN_ACTIONS, *(int(np.diff(city.first_edge).max()) + 1 for city in maps))


def arc_record(arc: Arc) -> Array:
    """A sensor as kernels take it, in an array of one."""
    return np.array(
        [(arc.range, arc.fov / 2, math.cos(arc.fov / 2), arc.line_of_sight)], records.ARC
    )


@dataclass(frozen=True)
class _Ground:
    """Maps as a cache key: equal when their roads are and, where they matter, their buildings."""

    maps: Sequence[RoadMap] = field(compare=False)
    digests: tuple[str, ...]
    sight_range: float

    @staticmethod
    def of(maps: Sequence[RoadMap], sight_range: float) -> "_Ground":
        digests = (city.digest_with_buildings if sight_range else city.digest for city in maps)
        return _Ground(maps, tuple(digests), sight_range)


@lru_cache(maxsize=4)
def _atlas(ground: _Ground) -> Atlas:
    return build_atlas(ground.maps, ground.sight_range)


@lru_cache(maxsize=4)
def _terrain(ground: _Ground, arcs: tuple[Arc, ...]) -> tuple[Atlas, ArcTables]:
    atlas = _atlas(ground)
    scratch = new_scratch(int(atlas.maps["moves"].max()))
    return atlas, build_arc_tables(atlas, [arc_record(arc) for arc in arcs], scratch)


@lru_cache(maxsize=2)
def _hops(ground: _Ground) -> Hops:
    return new_hops(_atlas(ground))


class Blueprint:
    """Shared by an engine and all its copies, and never changed."""

    def __init__(self, game: Game, maps: Sequence[RoadMap], num_games: int) -> None:
        self.game, self.maps, self.num_games = game, tuple(maps), num_games
        self.agents = [f"{team.name}_{n}" for team in game.teams for n in range(team.size)]
        self.agent_numbers = {name: number for number, name in enumerate(self.agents)}
        self.team_names = [team.name for team in game.teams]
        ends = accumulate(team.size for team in game.teams)
        self.members = [slice(end - t.size, end) for t, end in zip(game.teams, ends, strict=True)]
        self.counts = ("illegal_moves", *game.events)
        if len(self.counts) > records.MAX_EVENTS:
            raise GameError(f"A game has up to {records.MAX_EVENTS - 1} events, not {game.events}.")
        self.layers = tuple(layer for part in game.parts for layer in part.layers)
        self.hooks = {
            name: [
                (n, hook)
                for n, part in enumerate(game.parts)
                if (hook := getattr(part, name, None))
            ]
            for name in ("setup", *HOOKS)
        }
        self.restricts = bool(game.actions or self.hooks["allow"])
        self.max_nodes = max(city.num_nodes for city in maps)
        self.max_moves = max(city.num_nodes + city.num_edges for city in maps)
        self.num_moves = actions_for(maps)
        self.layout = game.layout(self.num_moves)
        self.num_actions = self.layout.num_actions
        self.action_numbers = {name: n for n, name in enumerate(game.actions, self.num_moves)}
        self.output_shapes = [
            (num_games, len(self.agents), width) for width in (self.layout.size, self.num_actions)
        ]
        self.all_games = np.arange(num_games)
        self._lay_out_state()

        self._ground = _Ground.of(self.maps, game.sight_range)
        arcs = tuple(dict.fromkeys(team.arc_map for team in game.teams))
        self.atlas, self.tables = _terrain(self._ground, arcs)
        self.sides = np.zeros(len(game.teams), records.SIDE)
        for side, team, members in zip(self.sides, game.teams, self.members, strict=True):
            side["first"], side["size"] = members.start, team.size
            side["first_pose"] = arcs.index(team.arc_map) * len(self.atlas.moves)
            side["arc_map"] = arc_record(team.arc_map)[0]
            side["agent_arc"] = arc_record(team.agent_arc)[0]
        self._compile()

    def _lay_out_state(self) -> None:
        """All state lies in one block, so that saving it is a single copy."""
        teams, agents = len(self.game.teams), len(self.agents)
        shared = {
            "games": Field((), records.GAME),
            "teams": Field((teams,), records.TEAM),
            "agents": Field((agents,), records.AGENT),
            "in_view": Field((agents, sensing.AGENT_SLOTS), records.SPOT),
            "by_x": Field((agents,), np.uint32),
            "sightings": Field((agents,), records.SIGHTING),
            "known": Field((teams, self.max_moves // 64 + 1), np.int64),
            "sites": Field((teams, self.max_nodes), records.SITE),
        }
        fields = [shared[name] for name in State._fields]
        self._parts: list[tuple[tuple[int, ...], np.dtype[Any], int]] = []
        self.state_bytes = 0
        self.own_fields = self._own_fields()
        for shape, kind, *_ in [*fields, *self.own_fields.values()]:
            self._parts.append(((self.num_games, *shape), np.dtype(kind), self.state_bytes))
            size = self.num_games * math.prod(shape) * np.dtype(kind).itemsize
            self.state_bytes += -(-size // LINE_BYTES) * LINE_BYTES
        needed = self.state_bytes + self.num_games * agents * self.layout.size * 4
        if needed > MAX_BATCH_BYTES:
            raise SettingsError(
                f"{self.num_games:,} games of {agents} agents on {self.max_nodes:,} nodes need "
                f"{needed / 2**30:,.0f} GB; the limit is 16. Lower num_envs, or crop the map."
            )

    def _own_fields(self) -> dict[str, Field]:
        agents = len(self.agents)
        sizes = Sizes(agents, tuple(team.size for team in self.game.teams), self.max_nodes)
        fields = [each for part in self.game.parts for each in part.fields(sizes).items()]
        if self.restricts:
            fields.append(("legal", Field((agents, self.num_actions), np.bool_, "agent", "never")))
            fields.append(("chosen", Field((agents,), np.int16, "agent", "never")))
        require_distinct("fields", [name for name, _ in fields])
        for name, each in fields:
            each.check(name, agents, self.team_names)
        return dict(fields)

    def carve(self, block: Array) -> tuple[World, dict[str, Array], list[Any]]:
        """View a block of `state_bytes` bytes as the world, the parts' fields, and their `own`."""
        arrays = [np.ndarray(shape, kind, block, start) for shape, kind, start in self._parts]
        shared = len(State._fields)
        world = World(self.atlas, self.sides, State(*arrays[:shared]))
        named = dict(zip(self.own_fields, arrays[shared:], strict=True))
        owns = [
            self.game.parts[n].bind(named, self) if n in self._bound else ()
            for n in range(len(self.game.parts))
        ]
        return world, named, [*owns, self.game.main.perceiving(owns[0], self)]

    def new_scratch(self) -> Scratch:
        """For one thread."""
        return new_scratch(self.max_moves, len(self.agents), self.layout.size)

    @cached_property
    def hops(self) -> Hops:
        """The table that `hops_to` takes."""
        return _hops(_Ground.of(self.maps, 0.0))

    def call(self, kernel: Kernel, *arguments: Any) -> Any:
        """Call a kernel quickly. Its arguments must have the same types each time."""
        if kernel not in self._entries:
            self._entries[kernel] = kernel.compiled(*map(type_of, arguments))
        return self._entries[kernel](*arguments)

    def hook_entry(self, part: int, name: str) -> Compiled:
        """A part's kernel, compiled."""
        if (part, name) not in self._entries:
            world, _, scratch, _, numbers = self._types
            more: dict[str, Any] = {
                "reward": [np.empty((1, 1))],
                "observe": [np.empty((1, 1, 1), np.float32)],
            }
            kinds = world, self._owns[part], scratch, numbers, *map(type_of, more.get(name, ()))
            self._entries[part, name] = getattr(self.game.parts[part], name).compiled(*kinds)
        return self._entries[part, name]

    def _compile(self) -> None:
        self._entries: dict[Any, Compiled] = {}
        kernels = (
            n for hooks in self.hooks.values() for n, hook in hooks if isinstance(hook, Kernel)
        )
        self._bound = {0, *kernels}
        example, _, owns = self.carve(np.empty(self.state_bytes, np.uint8))
        world, self._owns = type_of(example), list(map(type_of, owns))
        scratch, tables = type_of(new_scratch(0)), type_of(self.tables)
        numbers, actions = type_of(self.all_games), type_of(np.empty((1, 1), np.int64))
        rewards, flag, real = type_of(np.empty((1, 1))), type_of(True), type_of(1.0)
        events = type_of(np.empty((1, 1), np.int32))
        self._types = world, self._owns[-1], scratch, tables, numbers
        self.begin = stepping.begin.compiled(world, numbers, flag, flag, numbers)
        self.first_outside = stepping.first_outside.compiled(actions, type_of(0))
        self.move = stepping.move.compiled(world, actions, numbers)
        self.settle = stepping.settle.compiled(world, rewards, events, real, real, numbers)
        self.sense_untabulated = self.encode_untabulated = None
        if not self.tables.poses["last"].all():
            inputs = (world, tables, scratch)
            outputs = (type_of(np.empty((1, 1, 1), np.float32)), type_of(0))
            self.sense_untabulated = untabulated.sense.compiled(*inputs, numbers)
            self.encode_untabulated = untabulated.encode.compiled(*inputs, *outputs, numbers)

    # Compiled on first use: an env always encodes, and scripted policies never need it.

    @cached_property
    def perceive_and_encode(self) -> Compiled:
        """The game's `perceive` kernel, with outputs."""
        outputs = np.empty((1, 1, 1), np.float32), np.empty((1, 1, 1), np.int8)
        return self.game.main.perceive.compiled(*self._types, type_of(True), type_of(outputs))  # type: ignore[no-any-return]

    @cached_property
    def perceive(self) -> Compiled:
        """The game's `perceive` kernel, without."""
        return self.game.main.perceive.compiled(*self._types, type_of(True), type_of(None))  # type: ignore[no-any-return]

    @cached_property
    def read_agents(self) -> Compiled:
        """A kernel behind the exact readings."""
        numbers = [type_of(0)] * 3
        return sensing.read_agents.compiled(self._types[0], *numbers, type_of(self.all_games))

    @cached_property
    def read_pose(self) -> Compiled:
        """The other."""
        world, _, scratch, *_ = self._types
        return sensing.read_pose.compiled(world, scratch, *[type_of(0)] * 3)

    @cached_property
    def arcs_read(self) -> dict[tuple[int, int, int], Any]:
        """The exact arc-map readings that have been asked for, by map, team and pose."""
        return {}

    @cached_property
    def identity(self) -> str:
        """Equal for two blueprints exactly when their states can be exchanged."""
        parts = (self.game.identity, self._parts, self._ground.digests)
        return hashlib.sha256(repr(parts).encode()).hexdigest()

    def __reduce__(self) -> tuple[Any, ...]:
        return Blueprint, (self.game, self.maps, self.num_games)
