"""All that a game or a part is written with. siege, navigate and forage use nothing else.

docs/extending.md walks through it.
"""

from roadtag.drawing import Canvas, Frame, Layer
from roadtag.drawing.signs import CROSS, FLAG, flashes
from roadtag.engine.atlas import nodes_around, scene_of, squared_distance
from roadtag.engine.batch_view import Games
from roadtag.engine.blueprint import arc_record
from roadtag.engine.encoding import encode_offset, fetch_row, squashed
from roadtag.engine.game import Arc
from roadtag.engine.hops import Hops, hops_to
from roadtag.engine.jit import Kernel, helper, routine
from roadtag.engine.layout import Block
from roadtag.engine.nearest import keep_nearest
from roadtag.engine.parts import Field, Part, Sizes
from roadtag.engine.placement import UNPLACED
from roadtag.engine.records import Array, Record, Scene, Scratch, World, record
from roadtag.engine.stepping import emit, end, happened, place, start_at
from roadtag.engine.streams import below, uniform
from roadtag.kit.broadcast import Broadcast
from roadtag.kit.scenario import ArcSettings, Cycles, Range, Scenario, TeamArc, TeamSizes
from roadtag.kit.sight import in_sight, reveal
from roadtag.settings import Finite, Settings, Whole
from roadtag.tactics.assignment import LEDGER, NOBODY, assign

__all__ = [
    "CROSS",
    "FLAG",
    "LEDGER",
    "NOBODY",
    "UNPLACED",
    "Arc",
    "ArcSettings",
    "Array",
    "Block",
    "Broadcast",
    "Canvas",
    "Cycles",
    "Field",
    "Finite",
    "Frame",
    "Games",
    "Hops",
    "Kernel",
    "Layer",
    "Part",
    "Range",
    "Record",
    "Scenario",
    "Scene",
    "Scratch",
    "Settings",
    "Sizes",
    "TeamArc",
    "TeamSizes",
    "Whole",
    "World",
    "arc_record",
    "assign",
    "below",
    "emit",
    "encode_offset",
    "end",
    "fetch_row",
    "flashes",
    "happened",
    "helper",
    "hops_to",
    "in_sight",
    "keep_nearest",
    "nodes_around",
    "place",
    "record",
    "reveal",
    "routine",
    "scene_of",
    "squared_distance",
    "squashed",
    "start_at",
    "uniform",
]
