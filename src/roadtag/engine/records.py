"""The data that kernels work on. State is arrays of records, with a leading axis over games.

Numbers that are used as indices are unsigned, which spares Numba a test for negative ones at each
use. docs/kernels.md lists the fields for those who write kernels.
"""

from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray

Array = NDArray[Any]
"""A NumPy array."""
Record = Any
"""One element of a record array. In a kernel its fields are attributes, as in `agent.node`."""

NEVER = -(2**30)
"""The step of something that has not happened."""
RUNNING, TERMINATED, TRUNCATED = 0, 1, 2
MAX_EVENTS = 16
MIN_MOVES = 9
"""Staying and eight exits. A map with a busier junction has more."""


def record(**fields: Any) -> np.dtype[np.void]:
    """Make a record type, for use as a field's dtype.

    Args:
        **fields: Each member's NumPy dtype, as in `record(node="i4", cost="f8")`.

    Returns:
        A structured dtype, aligned as Numba wants it.
    """
    return np.dtype(list(fields.items()), align=True)


# A move is one action at one node, and its number is `node.stay + action`. So the move numbered
# `stay` stands for the node itself, and the next ones for its edges. An agent's last move is also
# its pose: it gives the node and the heading, which is all that an arc sensor depends on.
NODE = record(x="f8", y="f8", stay="u4", exits="u4", first_entry="u4", entries="u4")
MOVE = record(east="f8", north="f8", source="u4", target="u4", reverse="i4", length="f4")
MAP = record(
    first_node="i8",
    nodes="i8",
    first_move="i8",
    moves="i8",
    first_cell="i8",
    first_hidden="i8",
    columns="i8",
    rows="i8",
    west="f8",
    south="f8",
    east="f8",
    north="f8",
    cell_size="f8",
)
ARC = record(range="f8", half_fov="f8", cosine="f8", miss="f8", line_of_sight="?")
TEAM_SPEC = record(
    first="i8",
    size="i8",
    first_pose="i8",
    shared_memory="?",
    roads_known="?",
    arc_map=ARC,
    agent_arc=ARC,
)
UNIT = record(
    speed="f8",  # metres a step; infinite if it crosses any edge in one
    altitude="f8",  # 0 on the ground
    map_reach="f8",  # how far its arc-map sensor sees over the ground; negative if not at all
    radio_range="f8",
    radio_loss="f8",
    arc_map=ARC,
    agent_arc=ARC,
    first_pose="i8",
    road_classes="i8",  # a bit for each class that it may use
    has_radio="?",
    obeys_limits="?",
    captures="?",
    tags="?",
)

GAME = record(
    rng="u8",
    policy_seed="u8",  # drawn at each reset, for policies to seed their own streams with
    map="i4",
    step="i4",
    deadline="i4",  # a rule may end the game before max_cycles
    max_cycles="i4",
    status="i4",
    has_merged="?",  # whether a radio has merged any memories in this step
)
TEAM = record(
    score="f8",
    points="f8",  # in this step
    last_discovery="i8",  # the step in which the team last sensed a new node or edge
    visited_hash="u8",  # a hash of the set of nodes that it has stood on
    exits_met="i8",
    exit_centimetres="i8",  # whole numbers add up the same in any order of agents
    event_counts=("i8", (MAX_EVENTS,)),
)
AGENT = record(
    x="f8",
    y="f8",
    credit="f8",  # its own share of this step's change in the lead
    node="u4",
    pose="u4",
    home="i4",
    move="u4",  # the move that it made in this step, whatever a rule has done with it since
    events="i4",  # a bit for each event that has happened to it in this step
    in_view="i2",  # how many of its agent-arc slots are filled
    team="u1",
    alive="?",
    memory="u2",  # the row of `known` and `visited_at` that holds what it knows
    on_node="?",  # otherwise it has left `node`, or flies over it
    flies="?",
    captures="?",
    tags="?",
)
# What a game with units or a radio adds to each agent.
TRAVEL = record(
    speed="f8",  # its unit's
    road="i8",  # the move along which it was in this step, or -1
    start="f8",  # the share of that edge that lay behind it before the step
    end="f8",  # and after it
    reached_x="f8",  # where the step ended, whatever a rule has done with it since
    reached_y="f8",
    carry="f8",  # the part of a step that was left when it reached its node
    read_x="f8",  # where it last read the map from
    read_y="f8",
    luck="u8",  # drawn in each step, to decide what its sensor misses and its radio loses
    visited_hash="u8",  # of its own memory
    link="i2",  # the teammate through whom it reaches the first of its group, or -1
    copied="i2",  # see `merge_of`
    joined="i2",
    direction="u1",  # a drone's last action
    has_news="?",  # whether a merge has brought its own memory a new visit in this step
)
SIGHTING = record(
    x="f8",
    y="f8",
    node="u4",
    step="i4",
    since="i4",  # from this step on, every sighting has been at this place
    previous="i4",  # the node on which it was seen one step earlier, or -1
)
# Something near an agent. Lower tiers sort first, and `detail` is the caller's own number.
NEARBY = record(squared_distance="f8", east="f8", north="f8", node="u4", tier="i2", detail="i2")


class PackedMaps(NamedTuple):
    """All maps of an env, end to end. Node and move numbers count from 0 on each map."""

    info: Array
    """A `MAP` record for each map, which says where its rows begin in the other arrays."""
    nodes: Array
    moves: Array
    entries: Array
    """For each node in turn, the nodes that have an edge to it."""
    cells: Array
    """A square grid over each map: where each cell's nodes begin in `cell_nodes`."""
    cell_nodes: Array
    hidden: Array
    """What buildings hide from each node; see sensors/sight.py."""


class Scratch(NamedTuple):
    """Working space for one thread, since a kernel cannot allocate.

    The first three arrays are at least as long as a map has moves, and as twice the agents.
    Nothing in them lasts from one hook to the next.
    """

    nodes: Array
    """int32."""
    moves: Array
    """int32."""
    distances: Array
    """float64."""
    marks: Array
    """An int8 for each move. All are zero, and whoever sets any must clear them again."""
    nearby: Array
    """Eight `NEARBY` records, for `keep_nearest`."""
    recent: Array
    """The engine's own, as are the rest."""
    nearest: Array
    rows: Array
    options: Array


class BatchState(NamedTuple):
    """All that changes in the engine. Each array has a first axis over games.

    A *memory* is what some agents know. Each team has one, which holds all that its agents have
    sensed. With a radio, each agent's own follows those of the teams.
    """

    games: Array
    teams: Array
    agents: Array
    in_view: Array
    """(games, agents, slots): the nearest others that each agent sees."""
    by_x: Array
    """(games, agents): the agents' numbers, from west to east."""
    sightings: Array
    """(games, agents): where and when each agent's opponents last saw it. With a radio, the same
    follows for each agent's own memory; see `sightings_of`."""
    known: Array
    """(games, memories, words): a bit for each move, set once its node or edge has been sensed."""
    visited_at: Array
    """(games, memories, nodes): the last step at which anyone stood on each node, or NEVER."""
    travel: Array
    """(games, agents) `TRAVEL` records. Without units or a radio it has no agents."""


class World(NamedTuple):
    """What every kernel of a step receives: the maps, the teams' sensors and all games' state."""

    maps: PackedMaps
    team_specs: Array
    state: BatchState


class GameState(NamedTuple):
    """One game's part of the world, as `scene_of` gives it."""

    game: Record
    """Its `step`, `map`, `deadline` and random stream."""
    teams: Array
    agents: Array
    travel: Array
    sightings: Array
    known: Array
    """(memories, words)."""
    visited_at: Array
    """(memories, nodes)."""
    nodes: Array
    """Those of its map, as are the rest."""
    moves: Array
    entries: Array
    hidden: Array
