"""All that is fixed about a batch of games: maps, tables, array shapes and compiled phases."""

import hashlib
import math
from collections.abc import Sequence
from functools import cached_property, lru_cache
from itertools import accumulate
from typing import Any

import numpy as np

from roadtag.engine import records, sensing, stepping, untabulated
from roadtag.engine.arc_tables import build_arc_tables
from roadtag.engine.arcs import ARC_SLOTS, ARC_WIDTH
from roadtag.engine.atlas import build_atlas
from roadtag.engine.cache_hints import LINE_BYTES
from roadtag.engine.game import Arc, Field, Game
from roadtag.engine.jit import Compiled, type_of
from roadtag.engine.records import ArcTables, Array, Atlas, Scratch, State, World
from roadtag.errors import SettingsError
from roadtag.maps import RoadMap

MIN_ACTIONS = 9
MAX_BATCH_BYTES = 16 * 2**30


def new_scratch(max_moves: int, num_agents: int = 0, features: int = 0) -> Scratch:
    """Working space for maps of up to this many moves."""
    size = max(max_moves, 2 * num_agents) + 1
    return Scratch(
        nodes=np.empty(size, np.int32),
        moves=np.empty(size, np.int32),
        distances=np.empty(size),
        marks=np.zeros(size, np.int8),
        spots=np.empty(ARC_SLOTS, records.SPOT),
        recent=np.empty(num_agents + 1, records.SIGHTING),
        arc=np.empty(ARC_SLOTS * ARC_WIDTH, np.int16),
        rows=np.empty((num_agents, features), np.float32),
    )


def actions_for(maps: Sequence[RoadMap]) -> int:
    """The size of the action space on these maps."""
    return max(MIN_ACTIONS, *(int(np.diff(city.first_edge).max()) + 1 for city in maps))


def arc_record(arc: Arc) -> Array:
    """A sensor as kernels take it, in an array of one."""
    return np.array([(arc.range, arc.fov / 2, math.cos(arc.fov / 2))], records.ARC)


class _SameRoads(tuple[RoadMap, ...]):
    """Maps as a cache key: equal when their roads are."""

    def __hash__(self) -> int:
        return hash(tuple(city.digest for city in self))

    def __eq__(self, other: Any) -> bool:
        return [city.digest for city in self] == [city.digest for city in other]


@lru_cache(maxsize=4)
def _terrain(maps: _SameRoads, arcs: tuple[Arc, ...]) -> tuple[Atlas, ArcTables]:
    atlas = build_atlas(maps)
    scratch = new_scratch(int(atlas.maps["moves"].max()))
    return atlas, build_arc_tables(atlas, [arc_record(arc) for arc in arcs], scratch)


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
        self.max_nodes = max(city.num_nodes for city in maps)
        self.max_moves = max(city.num_nodes + city.num_edges for city in maps)
        self.num_actions = actions_for(maps)
        self.layout = game.layout(self.num_actions)
        self.output_shapes = [
            (num_games, len(self.agents), width) for width in (self.layout.size, self.num_actions)
        ]
        self.all_games = np.arange(num_games)
        self._lay_out_state()

        arcs = tuple(dict.fromkeys(team.arc_map for team in game.teams))
        self.atlas, self.tables = _terrain(_SameRoads(maps), arcs)
        self.sides = np.zeros(len(game.teams), records.SIDE)
        for side, team, members in zip(self.sides, game.teams, self.members, strict=True):
            side["first"], side["size"] = members.start, team.size
            side["first_pose"] = arcs.index(team.arc_map) * len(self.atlas.moves)
            side["arc_map"], side["agent_arc"] = (
                arc_record(team.arc_map)[0],
                arc_record(team.agent_arc)[0],
            )
        self._compile()

    def _lay_out_state(self) -> None:
        """All state lies in one block, so that saving it is a single copy."""
        teams, agents = len(self.game.teams), len(self.agents)
        site = records.record(**records.SITE_FIELDS, **self.game.site_fields)
        shared = {
            "games": Field((), records.GAME),
            "teams": Field((teams,), records.TEAM),
            "agents": Field((agents,), records.AGENT),
            "in_view": Field((agents, sensing.AGENT_SLOTS), records.SPOT),
            "by_x": Field((agents,), np.uint32),
            "sightings": Field((agents,), records.SIGHTING),
            "known": Field((teams, self.max_moves // 64 + 1), np.int64),
            "sites": Field((teams, self.max_nodes), site),
        }
        fields = [shared[name] for name in State._fields]
        self._parts: list[tuple[tuple[int, ...], np.dtype[Any], int]] = []
        self.state_bytes = 0
        self.own_fields = self.game.fields(self.max_nodes)
        for shape, kind, _ in [*fields, *self.own_fields.values()]:
            self._parts.append(((self.num_games, *shape), np.dtype(kind), self.state_bytes))
            size = self.num_games * math.prod(shape) * np.dtype(kind).itemsize
            self.state_bytes += -(-size // LINE_BYTES) * LINE_BYTES
        needed = self.state_bytes + self.num_games * agents * self.layout.size * 4
        if needed > MAX_BATCH_BYTES:
            raise SettingsError(
                f"{self.num_games:,} games of {agents} agents on {self.max_nodes:,} nodes need "
                f"{needed / 2**30:,.0f} GB; the limit is 16. Lower num_envs, or crop the map."
            )

    def carve(self, block: Array) -> tuple[World, tuple[Any, ...]]:
        """View a block of `state_bytes` bytes as the world and the game's own state."""
        arrays = [np.ndarray(shape, kind, block, start) for shape, kind, start in self._parts]
        shared = len(State._fields)
        world = World(self.atlas, self.sides, State(*arrays[:shared]))
        return world, self.game.bind(arrays[shared:])

    def own_arrays(self, block: Array) -> dict[str, Array]:
        """The game's own state in a block, by name."""
        parts = zip(self.own_fields, self._parts[len(State._fields) :], strict=True)
        return {name: np.ndarray(shape, kind, block, start) for name, (shape, kind, start) in parts}

    def _compile(self) -> None:
        game = self.game
        world, own = map(type_of, self.carve(np.empty(self.state_bytes, np.uint8)))
        scratch, tables = type_of(new_scratch(0)), type_of(self.tables)
        numbers, actions = type_of(self.all_games), type_of(np.empty((1, 1), np.int64))
        rewards, flag = type_of(np.empty((1, 1))), type_of(True)
        events = type_of(np.empty((1, 1), np.int32))
        self.begin = stepping.begin.compiled(world, numbers, flag, flag)
        self.setup = game.setup.compiled(world, own, scratch, numbers, numbers)
        self.first_outside = stepping.first_outside.compiled(actions, type_of(0))
        self.move = stepping.move.compiled(world, actions, numbers)
        self.rules = [rule.compiled(world, own, scratch, numbers) for rule in game.rules]
        self.settle = stepping.settle.compiled(world, rewards, events, type_of(1.0), numbers)
        self.sense_untabulated = self.encode_untabulated = None
        if not self.tables.poses["last"].all():
            inputs, outputs = (
                (world, tables, scratch),
                (type_of(np.empty((1, 1, 1), np.float32)), type_of(0)),
            )
            self.sense_untabulated = untabulated.sense.compiled(*inputs, numbers)
            self.encode_untabulated = untabulated.encode.compiled(*inputs, *outputs, numbers)
        self._types = world, own, scratch, tables, numbers

    # Compiled on first use: an env always encodes, and scripted policies never need it.

    @cached_property
    def perceive_and_encode(self) -> Compiled:
        """The game's `perceive` kernel, with outputs."""
        outputs = np.empty((1, 1, 1), np.float32), np.empty((1, 1, 1), np.int8)
        return self.game.perceive.compiled(*self._types, type_of(True), type_of(outputs))

    @cached_property
    def perceive(self) -> Compiled:
        """The game's `perceive` kernel, without."""
        return self.game.perceive.compiled(*self._types, type_of(True), type_of(None))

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
        parts = (self.game.identity, self._parts, [city.digest for city in self.maps])
        return hashlib.sha256(repr(parts).encode()).hexdigest()

    def __reduce__(self) -> tuple[Any, ...]:
        return Blueprint, (self.game, self.maps, self.num_games)
