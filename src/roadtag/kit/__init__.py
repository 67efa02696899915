"""All that a game, a part or a scripted policy is written with.

The shipped games use nothing else, so read them as examples. docs/extending.md walks through it.
"""

from roadtag.drawing import Canvas, Frame, Layer
from roadtag.drawing.regions import nearest_regions
from roadtag.drawing.symbols import CROSS, FLAG, flashes
from roadtag.engine.cache_hints import prefetch
from roadtag.engine.fields import Field, Sizes
from roadtag.engine.games import Games
from roadtag.engine.homes import draw_homes
from roadtag.engine.hops import Hops, hops_to
from roadtag.engine.jit import Kernel, as_float32, as_index, as_int64, helper, inline_jit, routine
from roadtag.engine.movement import (
    GO_ON,
    TURN_BACK,
    destination,
    emit,
    end,
    happened,
    is_harmless,
    open_exits,
    place,
    start_at,
)
from roadtag.engine.observations.graphs import NodeFeatures
from roadtag.engine.observations.layout import Block
from roadtag.engine.observations.others import (
    clear_reach,
    mark_reach,
    nearest_opponents,
    nearest_teammates,
)
from roadtag.engine.observations.slices import (
    HALF_WAY_STEPS,
    AgentView,
    Encoder,
    Slice,
    encode_offset,
    squashed,
)
from roadtag.engine.observations.team_slices import TEAM_SLOTS, progress_towards, towards
from roadtag.engine.packed_maps import nodes_around, roads_of, scene_of, squared_distance
from roadtag.engine.parts import Inline, InlineHook, KernelHook, Part
from roadtag.engine.records import NEVER, Array, GameState, Record, Scratch, World, record
from roadtag.engine.rng import randint, uniform
from roadtag.engine.scenario import MAX_CYCLES, Cycles, Scenario
from roadtag.engine.sensors.arcs import in_sight
from roadtag.engine.sensors.nearest import HALF_WAY_METRES, keep_nearest
from roadtag.engine.sensors.recall import sightings_of
from roadtag.engine.sensors.sensing import (
    AGENT_SLOTS,
    OPPONENT,
    knows,
    node_hash,
    prefetch_neighbours,
    reveal,
    step_length,
)
from roadtag.engine.sensors.skyline import Skyline
from roadtag.engine.sensors.visibility import seen_from_node, sees_node
from roadtag.engine.state import EnvInfo
from roadtag.engine.team_view import TeamView, UnitView, is_allowed
from roadtag.engine.teams import Arc, ArcSettings, Range, TeamArc, TeamSizes, arc_records
from roadtag.engine.units.radio import NO_MEMORY, merge_of, num_merges, sensed_nodes, visited_hash
from roadtag.engine.units.travel import hops_from, is_over, passed, share_a_node
from roadtag.kit.astar import (
    NO_ESTIMATE,
    NOWHERE,
    KnownRoads,
    SearchParams,
    SearchSpace,
    cost_to,
    known_roads,
    search,
    steps_to,
    trace,
)
from roadtag.kit.broadcast import Broadcast
from roadtag.kit.memory import Memory, plain_numbers
from roadtag.kit.planner import MAX_PATH, Planner, advance, drop_if_barred
from roadtag.kit.policy import (
    TURN,
    Act,
    PolicyContext,
    ScriptedPolicy,
    begins_anew,
    bind_policy,
    follow_seed,
    new_rngs,
)
from roadtag.kit.situation import Situation, points_of, tactical
from roadtag.kit.travel_times import TravelTimes, fly_towards, roads_known_to, travel_times
from roadtag.settings import Finite, Settings, Whole
from roadtag.tactics.assignment import LEDGER, NOBODY, assign, new_ledger

__all__ = [
    "AGENT_SLOTS",
    "CROSS",
    "FLAG",
    "GO_ON",
    "HALF_WAY_METRES",
    "HALF_WAY_STEPS",
    "LEDGER",
    "MAX_CYCLES",
    "MAX_PATH",
    "NEVER",
    "NOBODY",
    "NOWHERE",
    "NO_ESTIMATE",
    "NO_MEMORY",
    "OPPONENT",
    "TEAM_SLOTS",
    "TURN",
    "TURN_BACK",
    "Act",
    "AgentView",
    "Arc",
    "ArcSettings",
    "Array",
    "Block",
    "Broadcast",
    "Canvas",
    "Cycles",
    "Encoder",
    "EnvInfo",
    "Field",
    "Finite",
    "Frame",
    "GameState",
    "Games",
    "Hops",
    "Inline",
    "InlineHook",
    "Kernel",
    "KernelHook",
    "KnownRoads",
    "Layer",
    "Memory",
    "NodeFeatures",
    "Part",
    "Planner",
    "PolicyContext",
    "Range",
    "Record",
    "Scenario",
    "Scratch",
    "ScriptedPolicy",
    "SearchParams",
    "SearchSpace",
    "Settings",
    "Situation",
    "Sizes",
    "Skyline",
    "Slice",
    "TeamArc",
    "TeamSizes",
    "TeamView",
    "TravelTimes",
    "UnitView",
    "Whole",
    "World",
    "advance",
    "arc_records",
    "as_float32",
    "as_index",
    "as_int64",
    "assign",
    "begins_anew",
    "bind_policy",
    "clear_reach",
    "cost_to",
    "destination",
    "draw_homes",
    "drop_if_barred",
    "emit",
    "encode_offset",
    "end",
    "flashes",
    "fly_towards",
    "follow_seed",
    "happened",
    "helper",
    "hops_from",
    "hops_to",
    "in_sight",
    "inline_jit",
    "is_allowed",
    "is_harmless",
    "is_over",
    "keep_nearest",
    "known_roads",
    "knows",
    "mark_reach",
    "merge_of",
    "nearest_opponents",
    "nearest_regions",
    "nearest_teammates",
    "new_ledger",
    "new_rngs",
    "node_hash",
    "nodes_around",
    "num_merges",
    "open_exits",
    "passed",
    "place",
    "plain_numbers",
    "points_of",
    "prefetch",
    "prefetch_neighbours",
    "progress_towards",
    "randint",
    "record",
    "reveal",
    "roads_known_to",
    "roads_of",
    "routine",
    "scene_of",
    "search",
    "seen_from_node",
    "sees_node",
    "sensed_nodes",
    "share_a_node",
    "sightings_of",
    "squared_distance",
    "squashed",
    "start_at",
    "step_length",
    "steps_to",
    "tactical",
    "towards",
    "trace",
    "travel_times",
    "uniform",
    "visited_hash",
]
