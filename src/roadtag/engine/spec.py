"""All that is fixed about an env: its scenario and maps, and what follows from them."""

import hashlib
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
from roadtag.engine.sensors.sensing import sense_untabulated
from roadtag.engine.state import StateLayout
from roadtag.engine.teams import Arc, arc_records, members_of, names_of
from roadtag.errors import GameError, SettingsError, unknown
from roadtag.maps import RoadMap
from roadtag.settings import whole_number

Slices = Sequence[str] | Layout | None
"""What `observe` takes: the names of slices, or a layout such as a policy file's."""
_TOTALS = "points payoff replans score opponent_score action_mask".split()
"""Events are counted beside these, in results and in infos, so no event may have their names."""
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


@lru_cache(maxsize=4)
def _packed_maps(key: _MapsKey) -> PackedMaps:
    return pack_maps(key.maps, key.sight_range)


@lru_cache(maxsize=4)
def _arc_tables(key: _MapsKey, arcs: tuple[Arc, ...]) -> ArcTables:
    return build_arc_tables(_packed_maps(key), arc_records(*arcs))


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
        for city in maps if self._maps_key.sight_range else ():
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
        sizes = Sizes(agents, tuple(team.size for team in self.teams), nodes)
        fields = [each for part in self.parts for each in part.fields(sizes).items()]
        if self.action_numbers or self.hooks["allow"]:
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
        return _arc_tables(self._maps_key, tuple(dict.fromkeys(t.arc_map for t in self.teams)))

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

    def sensing(self, layout: Layout | None) -> Sensing:
        """The kernel that senses and writes this layout. With None it only senses, so that games
        between scripted policies never compile the encoders."""
        if layout not in self._sensing:
            all_tabulated = bool(self.tables.poses["last"].all())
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
