"""All that is fixed about an env: its scenario and maps, and what follows from them."""

import hashlib
import math
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field
from functools import cached_property, lru_cache, partial
from typing import Any

import numpy as np

from roadtag.engine.fields import Field, Sizes, check_field
from roadtag.engine.hops import Hops, new_hops
from roadtag.engine.jit import Compiled, Kernel, type_of
from roadtag.engine.observations import graphs
from roadtag.engine.observations.catalogue import Catalogue, distinct
from roadtag.engine.observations.kernel import ENGINE, Sensing, plan_sensing
from roadtag.engine.observations.layout import GraphShape, Layout
from roadtag.engine.packed_maps import pack_maps
from roadtag.engine.part_files import reference
from roadtag.engine.parts import HOOKS, INLINE_HOOKS, Inline, hook_of
from roadtag.engine.records import MAX_EVENTS, MIN_MOVES, TEAM_SPEC, Array, PackedMaps
from roadtag.engine.scenario import Scenario
from roadtag.engine.scratch import PerThread, new_scratch
from roadtag.engine.sensors.arc_tables import ArcTables, build_arc_tables
from roadtag.engine.sensors.arcs import ARC_SLOTS, ARC_WIDTH
from roadtag.engine.sensors.sensing import sense_untabulated
from roadtag.engine.sensors.skyline import Skyline, build_skyline
from roadtag.engine.state import StateLayout
from roadtag.engine.teams import Arc, arc_records, kinds_by_agent, members_of, names_of
from roadtag.engine.units.starts import find_networks
from roadtag.engine.units.tables import RoadTables, road_tables, tabulated_arcs, unit_records
from roadtag.errors import GameError, SettingsError, unknown
from roadtag.maps import RoadMap
from roadtag.settings import whole_number

Slices = Sequence[str] | Layout | None
"""What `observe` takes: the names of slices, or a layout such as a policy file's."""
_TOTALS = "points payoff replans score opponent_score action_mask".split()
"""Events are counted beside these, in results and in infos, so no event may have their names."""
ARC_FEATURES = "arc_map_features"
"""The field in which `sense_units` leaves each agent's slice `arc_map`."""
_EDGES_A_NODE = 4
"""The edges in any part of a street map are fewer than this for each node."""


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

    @staticmethod
    def of_everything(maps: Sequence[RoadMap]) -> "_MapsKey":
        return _MapsKey(maps, tuple(city.digest_of_everything for city in maps), 0.0)


@lru_cache(maxsize=4)
def _packed_maps(key: _MapsKey) -> PackedMaps:
    return pack_maps(key.maps, key.sight_range)


@lru_cache(maxsize=4)
def _arc_tables(key: _MapsKey, arcs: tuple[Arc, ...]) -> ArcTables:
    return build_arc_tables(_packed_maps(key), arc_records(*arcs))


@lru_cache(maxsize=4)
def _road_tables(key: _MapsKey, step_seconds: float) -> RoadTables:
    return road_tables(key.maps, step_seconds)


@lru_cache(maxsize=2)
def _skyline(key: _MapsKey) -> Skyline:
    return build_skyline(key.maps)


@lru_cache(maxsize=2)
def _hops(key: _MapsKey) -> Hops:
    return new_hops(_packed_maps(key))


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
        self.parts = parts = scenario.all_parts()
        self.teams = scenario.team_specs()
        self.team_names, self.members = list(scenario.teams), members_of(self.teams)
        self.agents = [name for names in names_of(self.teams).values() for name in names]
        self.kinds = kinds_by_agent(self.teams)
        misses = any(kind.agent_arc.miss for kind in self.kinds)
        self.is_mixed = bool(scenario.units or scenario.radio or misses)
        self.num_memories = len(self.teams) + len(self.agents) * bool(scenario.radio)
        self.networks = find_networks(self.teams, self.maps)
        self.agent_numbers = {name: number for number, name in enumerate(self.agents)}
        self.layers = tuple(layer for part in parts for layer in part.layers)
        self.hooks = {
            name: [(n, hook) for n, part in enumerate(parts) if (hook := hook_of(part, name))]
            for name in ("setup", *HOOKS)
        }
        self.called_hooks = {
            name: [each for each in hooks if not isinstance(each[1], Inline)]
            for name, hooks in self.hooks.items()
        }

        self.events = ("illegal_moves", *(name for part in parts for name in part.events))
        distinct("events", [*_TOTALS, *self.events])
        if len(self.events) > MAX_EVENTS:
            raise GameError(f"A game has up to {MAX_EVENTS - 1} events, not {self.events[1:]}.")
        actions = distinct("actions", (name for part in parts for name in part.actions))
        self.num_moves = max(MIN_MOVES, *(int(np.diff(m.first_edge).max()) + 1 for m in maps))
        self.num_actions = self.num_moves + len(actions)
        self.action_numbers = {name: n for n, name in enumerate(actions, self.num_moves)}
        self.catalogue = Catalogue(scenario, self.num_moves, self.num_actions)
        self.layout, self.fields = self.catalogue.default, self._fields()
        self.settings: Mapping[str, Any] = self.layout.settings or {}

        most_moves = max(city.num_nodes + city.num_edges for city in maps)
        self.new_scratch = partial(new_scratch, most_moves, len(self.agents))
        self._maps_key = _MapsKey.of(self.maps, scenario.sight_range())
        arcs = [arc for kind in self.kinds for arc in (kind.arc_map, kind.agent_arc)]
        self._blocks_sight = bool(scenario.sight_range() or any(a.line_of_sight for a in arcs))
        self._whole_maps = _MapsKey.of_everything(self.maps if self.is_mixed else ())
        for city in maps if self._blocks_sight else ():
            if not len(city.buildings):
                raise SettingsError(
                    f"line_of_sight would have no effect on {city.name}, which has no buildings. "
                    "Turn it off, or use helsinki, kotka or an OSM file with buildings."
                )
        self.state_layout = lru_cache(maxsize=4)(lambda games: StateLayout(self, games))
        self._entries: dict[Any, Compiled] = {}
        self._sensing: dict[Layout | None, Sensing] = {}
        self._scratches: dict[int, PerThread] = {}

    def chosen_layout(self, observe: Slices, graph_nodes: int | None) -> Layout:
        """The layout for the arguments of these names, or `SettingsError`."""
        graph = None if graph_nodes is None else self.graph_shape(graph_nodes)
        if isinstance(observe, Layout):
            for name in observe.keys() - self.catalogue.blocks.keys():
                raise SettingsError(unknown("slice", name, self.catalogue.blocks))
            return self.catalogue.layout_of(observe, graph or observe.graph)
        return self.catalogue.chosen(observe, graph)

    def what_is_missing(self, wanted: Layout) -> str:
        """Say why a policy cannot be given the layout `wanted`, or return "" if it can."""
        features = self.graph_shape(1).features
        if wanted.graph and wanted.graph.features != features:
            return f"the nodes of this game's graphs have the features {', '.join(features)}"
        return self.catalogue.what_is_missing(wanted)

    def graph_shape(self, nodes: int, edges: int | None = None) -> GraphShape:
        """The shape of a graph with slots for so many nodes and edges, or `SettingsError`."""
        nodes = whole_number("The number of nodes in a graph", nodes, 1, graphs.MAX_NODES)
        if edges is None:
            is_dense = any(city.num_edges > _EDGES_A_NODE * city.num_nodes for city in self.maps)
            edges = nodes * (self.num_moves - 1 if is_dense else _EDGES_A_NODE)
        edges = whole_number("The number of edges in a graph", edges, 1, nodes * self.num_moves)
        return GraphShape(nodes, edges, (*graphs.FEATURES, *self.scenario.node_features.names))

    def _fields(self) -> dict[str, Field]:
        agents, nodes = len(self.agents), max(city.num_nodes for city in self.maps)
        sizes = Sizes(agents, tuple(team.size for team in self.teams), nodes, self.num_memories)
        fields = [each for part in self.parts for each in part.fields(sizes).items()]
        if self.is_mixed:
            shape = agents, ARC_SLOTS * ARC_WIDTH
            fields.append((ARC_FEATURES, Field(shape, np.int16, replayed="never", internal=True)))
        if self.action_numbers or self.hooks["allow"] or self.is_mixed:
            fields.append(("legal", Field((agents, self.num_actions), np.bool_, "agent", "never")))
            fields.append(("chosen", Field((agents,), np.int16, "agent", "never")))
        distinct("fields", (name for name, _ in fields))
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
        return _arc_tables(self._maps_key, tabulated_arcs(self.teams))

    @cached_property
    def unit_records(self) -> Array:
        """A `UNIT` record for each agent."""
        return unit_records(self.teams, len(self.packed_maps.moves))

    @cached_property
    def road_tables(self) -> RoadTables:
        """What units travel by. It is empty in a game without them."""
        units = self.scenario.units
        return _road_tables(self._whole_maps, units.step_seconds if units else 1.0)

    @cached_property
    def skyline(self) -> Skyline | None:
        """The buildings, if they can hide anything from a unit between nodes or stop a drone."""
        lowest = min((kind.altitude for kind in self.kinds if kind.altitude), default=math.inf)
        stops = any(city.building_heights.max(initial=0) >= lowest for city in self.maps)
        hides = self._blocks_sight and any(kind.leaves_nodes for kind in self.kinds)
        return _skyline(self._whole_maps) if stops or hides else None

    @property
    def eyes(self) -> tuple[Array, Skyline | None]:
        """The units and the skyline, as `sees` takes them."""
        return self.unit_records, self.skyline

    @cached_property
    def road_lengths(self) -> Array:
        """The metres along the road of each move of `packed_maps`. A stay has 0."""
        moves = self.packed_maps.moves
        lengths = np.zeros(len(moves), np.float32)
        lengths[moves["source"] != moves["target"]] = np.concatenate([m.lengths for m in self.maps])
        return lengths

    @cached_property
    def hops(self) -> Hops:
        """The table that `hops_to` takes."""
        return _hops(_MapsKey.of(self.maps, 0.0))

    @cached_property
    def team_records(self) -> Array:
        """The teams and their sensors, as kernels take them."""
        knowledge = self.scenario.shared_memory, self.roads_known
        first_poses = self.unit_records["first_pose"]
        rows = [
            (first, team.size, first_poses[first], *knowledge, *arc_records(*team[2:4]))
            for team, first in zip(self.teams, (each.start for each in self.members), strict=True)
        ]
        return np.array(rows, TEAM_SPEC)

    def sensing(self, layout: Layout | None) -> Sensing:
        """The kernel that senses and writes this layout. With None it only senses, so that games
        between scripted policies never compile the encoders."""
        if layout not in self._sensing:
            all_tabulated = self.is_mixed or bool(self.tables.poses["last"].all())
            sense, remember, allow = (
                [(n, hook.function) for n, hook in self.hooks[name] if isinstance(hook, Inline)]
                for name in INLINE_HOOKS
            )
            after = [*[(ENGINE, sense_untabulated)] * (not all_tabulated), *remember, *allow]
            slices = self.catalogue.compiled_for(layout, all_tabulated) if layout else []
            self._sensing[layout] = plan_sensing(layout or self.layout, sense, after, slices)
        return self._sensing[layout]

    def scratches(self, layout: Layout) -> PerThread:
        """Each thread's working space, with room to encode this layout."""
        if layout.size not in self._scratches:
            self._scratches[layout.size] = PerThread(partial(self.new_scratch, layout.size))
        return self._scratches[layout.size]

    def compiled(self, key: Any, kernel: Kernel, *examples: Any) -> Compiled:
        """A kernel's entry point for arguments like these. Working out their types is slow, so it
        is done once for each `key`."""
        if key not in self._entries:
            self._entries[key] = kernel.compiled(*map(type_of, examples))
        return self._entries[key]

    @cached_property
    def arcs_read(self) -> dict[tuple[int, Arc, int], Any]:
        """The exact arc-map readings that have been asked for, by map, sensor and pose."""
        return {}

    @cached_property
    def identity(self) -> str:
        """Equal for two specs exactly when the states of their games can be exchanged."""
        played = {k: v for k, v in self.settings.items() if k not in ("max_cycles", "map_settings")}
        kinds = [reference(type(part)) for part in self.parts]
        maps = self._maps_key.digests + self._whole_maps.digests
        facts = self.name, sorted(played.items()), kinds, self.fields, maps
        return hashlib.sha256(repr(facts).encode()).hexdigest()

    def __reduce__(self) -> tuple[Any, ...]:
        return EnvSpec, (self.scenario, self.maps)
