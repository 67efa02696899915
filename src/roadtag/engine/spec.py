"""All that is fixed about an env: its scenario and maps, and what follows from them."""

import hashlib
from collections.abc import Iterable, Sequence
from dataclasses import dataclass, field
from functools import cached_property, lru_cache, partial
from typing import Any

import numpy as np

from roadtag.engine.fields import Field, Sizes, check_field
from roadtag.engine.hops import Hops, new_hops
from roadtag.engine.jit import Compiled, Kernel, type_of
from roadtag.engine.observations.kernel import ENGINE, Sensing, plan_sensing
from roadtag.engine.observations.layout import Block, Layout
from roadtag.engine.observations.slices import EXTENSIBLE, Slice, standard_slices
from roadtag.engine.packed_maps import pack_maps
from roadtag.engine.part_files import reference
from roadtag.engine.parts import HOOKS, INLINE_HOOKS, Inline, hook_of
from roadtag.engine.records import MAX_EVENTS, MIN_MOVES, TEAM_SPEC, Array, PackedMaps
from roadtag.engine.scenario import Scenario
from roadtag.engine.scratch import PerThread, new_scratch
from roadtag.engine.sensors.arc_tables import ArcTables, build_arc_tables
from roadtag.engine.sensors.sensing import sense_untabulated
from roadtag.engine.state import StateLayout
from roadtag.engine.teams import Arc, arc_records, members_of, names_of
from roadtag.errors import GameError, SettingsError
from roadtag.maps import RoadMap

_TOTALS = "points payoff replans score opponent_score action_mask".split()
"""Events are counted beside these, in results and in infos, so no event may have their names."""


@dataclass(frozen=True)
class _MapsKey:
    """Maps as a cache key: equal when their roads are and, where they matter, their buildings."""

    maps: Sequence[RoadMap] = field(compare=False)
    digests: tuple[str, ...]
    sight_range: float

    @staticmethod
    def of(maps: Sequence[RoadMap], sight_range: float) -> "_MapsKey":
        digests = (city.digest_with_buildings if sight_range else city.digest for city in maps)
        return _MapsKey(maps, tuple(digests), sight_range)


@lru_cache(maxsize=4)
def _packed_maps(key: _MapsKey) -> PackedMaps:
    return pack_maps(key.maps, key.sight_range)


@lru_cache(maxsize=4)
def _arc_tables(key: _MapsKey, arcs: tuple[Arc, ...]) -> ArcTables:
    return build_arc_tables(_packed_maps(key), arc_records(*arcs))


@lru_cache(maxsize=2)
def _hops(key: _MapsKey) -> Hops:
    return new_hops(_packed_maps(key))


def _distinct(kind: str, names: Iterable[str]) -> tuple[str, ...]:
    """All parts of a game share one set of names."""
    names = tuple(names)
    for name in (name for number, name in enumerate(names) if name in names[:number]):
        raise GameError(
            f"Among this game's {kind}, something else is named {name!r} too. Rename it."
        )
    return names


class EnvSpec:
    """A scenario on its maps. Any number of engines share one, and it never changes.

    Making one checks the game and is quick. The tables are built when an engine first needs them.
    `EnvInfo` describes the attributes that a part may use.
    """

    def __init__(self, scenario: Scenario, maps: Sequence[RoadMap]) -> None:
        # The scenario's own sources stay behind, or each worker would be sent every map.
        self.scenario = scenario = scenario.model_copy(update={"map": None})
        self.maps: Sequence[RoadMap] = tuple(maps)
        self.name, self.roads_known = scenario.game_name, scenario.roads_known
        self.settings = scenario.model_dump(exclude={"map"})
        self.parts = parts = scenario.all_parts()
        self.teams = scenario.team_specs()
        self.team_names, self.members = list(scenario.teams), members_of(self.teams)
        self.agents = [name for names in names_of(self.teams).values() for name in names]
        self.agent_numbers = {name: number for number, name in enumerate(self.agents)}
        self.layers = tuple(layer for part in parts for layer in part.layers)
        self.hooks = {
            name: [(n, hook) for n, part in enumerate(parts) if (hook := hook_of(part, name))]
            for name in ("setup", *HOOKS)
        }

        self.events = ("illegal_moves", *(name for part in parts for name in part.events))
        _distinct("events", [*_TOTALS, *self.events])
        if len(self.events) > MAX_EVENTS:
            raise GameError(f"A game has up to {MAX_EVENTS - 1} events, not {self.events[1:]}.")
        actions = _distinct("actions", (name for part in parts for name in part.actions))
        self.num_moves = max(MIN_MOVES, *(int(np.diff(m.first_edge).max()) + 1 for m in maps))
        self.num_actions = self.num_moves + len(actions)
        self.action_numbers = {name: n for n, name in enumerate(actions, self.num_moves)}
        self.layout, self.fields = self._layout(), self._fields()

        most_moves = max(city.num_nodes + city.num_edges for city in maps)
        self.new_scratch = partial(new_scratch, most_moves, len(self.agents), self.layout.size)
        self.this_thread = PerThread(self.new_scratch)
        self._maps_key = _MapsKey.of(self.maps, scenario.sight_range())
        for city in maps if self._maps_key.sight_range else ():
            if not len(city.buildings):
                raise SettingsError(
                    f"line_of_sight would have no effect on {city.name}, which has no buildings. "
                    "Turn it off, or use helsinki, kotka or an OSM file with buildings."
                )
        self.state_layout = lru_cache(maxsize=4)(lambda games: StateLayout(self, games))
        self._entries: dict[Any, Compiled] = {}

    def _slices(self, all_tabulated: bool = True) -> list[tuple[int, str, Any]]:
        """The number of the part, the name and the declaration of each slice."""
        standard = standard_slices(self.num_moves, self.num_actions, all_tabulated)
        listed = [standard, *(part.slices(self.num_moves) for part in self.parts)]
        return [(n, *each) for n, slices in enumerate(listed, ENGINE) for each in slices.items()]

    def _layout(self) -> Layout:
        blocks: dict[str, Block] = {}
        for _, name, declared in self._slices():
            slots, features = declared[:2]
            if isinstance(features, str):
                raise GameError(f"The features of {name} should be a tuple. Is a comma missing?")
            if name in blocks and name in EXTENSIBLE and isinstance(declared, Slice):
                slots, features = blocks[name].slots, (*blocks[name].features, *features)
            else:
                _distinct("slices", [*blocks, name])
            blocks[name] = Block(int(slots), _distinct(f"features of {name}", features))
        order = dict.fromkeys([*self.scenario.slice_order, *blocks])
        listed = {name: blocks[name] for name in order if blocks[name].slots}
        return Layout(self.scenario.layout_name, listed, self.settings)

    def _fields(self) -> dict[str, Field]:
        agents, nodes = len(self.agents), max(city.num_nodes for city in self.maps)
        sizes = Sizes(agents, tuple(team.size for team in self.teams), nodes)
        fields = [each for part in self.parts for each in part.fields(sizes).items()]
        if self.action_numbers or self.hooks["allow"]:
            fields.append(("legal", Field((agents, self.num_actions), np.bool_, "agent", "never")))
            fields.append(("chosen", Field((agents,), np.int16, "agent", "never")))
        _distinct("fields", (name for name, _ in fields))
        for name, each in fields:
            check_field(name, each, agents, self.team_names)
        return dict(fields)

    @cached_property
    def packed_maps(self) -> PackedMaps:
        """The maps, as kernels take them."""
        return _packed_maps(self._maps_key)

    @cached_property
    def tables(self) -> ArcTables:
        """What the arc-map sensors read from each pose."""
        return _arc_tables(self._maps_key, tuple(dict.fromkeys(t.arc_map for t in self.teams)))

    @cached_property
    def hops(self) -> Hops:
        """The table that `hops_to` takes."""
        return _hops(_MapsKey.of(self.maps, 0.0))

    @cached_property
    def team_records(self) -> Array:
        """The teams and their sensors, as kernels take them."""
        arcs = list(dict.fromkeys(t.arc_map for t in self.teams))
        poses = len(self.packed_maps.moves)
        knowledge = self.scenario.shared_memory, self.roads_known
        rows = [
            (
                members.start,
                team.size,
                arcs.index(team.arc_map) * poses,
                *knowledge,
                *arc_records(*team[2:]),
            )
            for team, members in zip(self.teams, self.members, strict=True)
        ]
        return np.array(rows, TEAM_SPEC)

    @cached_property
    def sensing(self) -> Sensing:
        """The sensing kernels, and where their encoders write."""
        all_tabulated = bool(self.tables.poses["last"].all())
        inlined = {
            name: [
                (part, hook.function) for part, hook in self.hooks[name] if isinstance(hook, Inline)
            ]
            for name in INLINE_HOOKS
        }
        after = [*[(ENGINE, sense_untabulated)] * (not all_tabulated), *inlined["remember"]]
        slices = [each for each in self._slices(all_tabulated) if isinstance(each[2], Slice)]
        return plan_sensing(self.layout, inlined["sense"], after + inlined["allow"], slices)

    def compiled(self, key: Any, kernel: Kernel, *examples: Any) -> Compiled:
        """A kernel's entry point for arguments like these. Working out their types is slow, so it
        is done once for each `key`."""
        if key not in self._entries:
            self._entries[key] = kernel.compiled(*map(type_of, examples))
        return self._entries[key]

    @cached_property
    def arcs_read(self) -> dict[tuple[int, int, int], Any]:
        """The exact arc-map readings that have been asked for, by map, team and pose."""
        return {}

    @cached_property
    def identity(self) -> str:
        """Equal for two specs exactly when the states of their games can be exchanged."""
        played = {k: v for k, v in self.settings.items() if k not in ("max_cycles", "map_settings")}
        kinds = [reference(type(part)) for part in self.parts]
        facts = self.name, sorted(played.items()), kinds, self.fields, self._maps_key.digests
        return hashlib.sha256(repr(facts).encode()).hexdigest()

    def __reduce__(self) -> tuple[Any, ...]:
        return EnvSpec, (self.scenario, self.maps)
