"""The data that kernels work on. State is arrays of records with a leading axis over games."""

from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray

Array = NDArray[Any]
Record = Any
"""One element of a record array. In a kernel its fields are attributes."""

NEVER = -(2**30)
"""The time of something that has not happened."""
RUNNING, TERMINATED, TRUNCATED = 0, 1, 2
MAX_EVENTS = 16


def record(**fields: Any) -> np.dtype[np.void]:
    """A record type with these fields."""
    return np.dtype(list(fields.items()), align=True)


# A move is one action at one node. `node.stay + action` is its number, so the move numbered
# `stay` stands for the node itself and the others for its edges. An agent's last move is also
# its pose: it gives the node and the heading, which is all that an arc depends on.
# Numbers used as indices are unsigned, which spares Numba a test for negative ones at each use.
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
    cell_size="f8",
)
ARC = record(range="f8", half_fov="f8", cosine="f8", line_of_sight="?")
SIDE = record(first="i8", size="i8", first_pose="i8", arc_map=ARC, agent_arc=ARC)

GAME = record(
    stream="u8",
    token="u8",  # drawn at each reset, for policies to seed their own streams with
    map="i4",
    step="i4",
    deadline="i4",  # a rule may end the game before max_cycles
    max_cycles="i4",
    status="i4",
)
TEAM = record(
    score="f8",
    points="f8",  # in this step
    last_discovery="i8",  # the step in which the team's map last grew
    exits_met="i8",
    exit_centimetres="i8",  # whole numbers add up the same in any order of agents
    tally=("i8", (MAX_EVENTS,)),
)
AGENT = record(
    x="f8",
    y="f8",
    credit="f8",  # its own share of this step's change in the lead
    node="u4",
    pose="u4",
    home="i4",
    reached="u4",  # where its move took it, before any rule did
    events="i4",
    in_view="i2",  # how many of its agent-arc slots are filled
    team="u1",
    alive="?",
)
# What one team holds about one node. The last two fields are for the game, so that a step finds
# all of it in one place in memory. All games have them, and so share the engine's compiled code.
SITE = record(visited_at="i4", eighths_left="u2", facts="u2")
SIGHTING = record(node="u4", step="i4")
SPOT = record(squared_distance="f8", east="f8", north="f8", node="u4", tier="i2", detail="i2")
# A pose's arc-map reading as a sparse bit set over moves; empty if it is not in the table.
POSE = record(first="u4", last="u4")
WORD = record(index="u4", bits="i8")


class Atlas(NamedTuple):
    """The maps in play, end to end. Node and move numbers count from 0 on each map."""

    maps: Array
    nodes: Array
    moves: Array
    entries: Array
    """For each node in turn, the nodes that have an edge to it."""
    cells: Array
    """A square grid over each map: where each cell begins in `cell_nodes`."""
    cell_nodes: Array
    hidden: Array
    """What buildings hide from each node; see sight.py."""


class ArcTables(NamedTuple):
    """What the arc-map sensor reads from each pose, worked out ahead."""

    poses: Array
    words: Array
    features: Array


class Scratch(NamedTuple):
    """Working space for one thread."""

    nodes: Array
    moves: Array
    distances: Array
    marks: Array
    """One for each move. Whoever sets any clears them again."""
    spots: Array
    recent: Array
    arc: Array
    rows: Array
    """One team's observations, while they are put together."""


class State(NamedTuple):
    """All that changes in the engine."""

    games: Array
    teams: Array
    agents: Array
    in_view: Array
    """(games, agents, slots): the nearest others that each agent sees."""
    by_x: Array
    """(games, agents): agent numbers from west to east."""
    sightings: Array
    """(games, agents): where and when each agent's opponents last saw it."""
    known: Array
    """(games, teams, words): a bit for each move, set once its node or edge has been sensed."""
    sites: Array
    """(games, teams, nodes)."""


class World(NamedTuple):
    """What every phase of a step receives."""

    atlas: Atlas
    sides: Array
    state: State


class Scene(NamedTuple):
    """One game's part of the world."""

    game: Record
    teams: Array
    agents: Array
    sites: Array
    nodes: Array
    moves: Array
    hidden: Array
