"""What `pincer` and `adaptive` keep between steps."""

from typing import NamedTuple

from roadtag.games.ctf.flag_distances import Roads, Tables
from roadtag.kit import (
    Array,
    KnownRoads,
    Record,
    Scratch,
    SearchSpace,
    helper,
    record,
    squared_distance,
)

NONE = -1
"""In place of a flag, an agent, a node or a kind of risk."""
HABITS = 61
"""A team keeps this many guesses at intruders' habits. Nodes share them, by their numbers."""
_NEAR = 2.8
"""In usual steps."""

PLAN_MEMBERS = {
    "target": "i4",  # the opposing flag that it raids, or would raid if it had no post
    "post": "i4",  # the flag of ours that it guards, or NONE
    "worth": "f4",  # the points that it expects of raiding, up to the horizon
    "planned_at": "i4",
    "waited": "i4",  # for how many steps it has stood still
    "risk_taken": "i4",  # the kind of risk that its last action ran, or NONE
    "blocked": "i4",  # the node of the intruder whose way its last action blocked, or NONE
}
TARGET = record(
    guarded="?",
    guard="i4",  # the node on which its guard is thought to stand
    guard_seen="?",  # in this step
    changed_at="i4",  # the last step in which the guard was seen to move, or to be gone
    raiders="i4",  # how many of our agents are raiding it
    pinner="i4",  # which of them pins the guard, or NONE
    captures="f4",
    tags="f4",
    lone_delay="f4",  # the steps that a raid by one agent is expected to lose there
    pair_delay="f4",
)
"""One opposing flag. Its counts and delays fade, so that every flag gets another chance."""
POST = record(
    threat="f8",  # the raids a step that it can expect; see threats.py
    guarded="?",
    raids="f4",  # those that came while a guard was there
    tags="f4",  # those of them that were stopped
    quiet="f4",  # the reviews since a raid last came to its guard
    tags_so_far="i4",  # the game's tallies at the last review
    captures_so_far="i4",
)
"""One of our flags, as a place to guard. Its `raids` and `tags` fade."""
RISK = record(tries="f4", tags="f4")
"""How often the team has run one kind of risk, and how often it was tagged for that."""


class Params(NamedTuple):
    """The parameters of both policies; `Pincer` and `Adaptive` describe them."""

    caution: float
    daring: float
    patience: float
    guard_cost: float
    vigilance: float = 0.0
    travel: float = 0.0
    protect: float = 0.0
    lunge: float = 0.0
    boredom: float = 0.0
    defends: bool = False
    """Whether the team posts guards and meets intruders."""


class Workspace(NamedTuple):
    """Up to `tables`, each array has a leading axis over games. The rest are working space."""

    turns: Array
    rngs: Array
    plans: Array
    paths: Array
    targets: Array
    risks: Array
    traps: Array
    habits: Array
    their_raids: Array
    posts: Array
    tables: Tables
    space: SearchSpace
    scratch: Scratch
    costs: Array
    ledger: Array
    chosen: Array


class Team(NamedTuple):
    """One game's part of the view and of the workspace."""

    step: int
    last_discovery: int
    alert: bool
    """Whether any opponent is in sight."""
    wary: bool
    """Whether any opposing flag was thought to be guarded in the last step."""
    agents: Array
    legal: Array
    sightings: Array
    own_flags: Array
    opposing_flags: Array
    plans: Array
    paths: Array
    targets: Array
    risks: Array
    traps: Array
    habits: Array
    """For an intruder's node, which entry to block, as `block_entry` takes it."""


class Distances(NamedTuple):
    """One game's tables of steps to each flag; see flag_distances.py."""

    tables: Tables
    roads: Roads
    scratch: Scratch
    first_own: int
    """The number that the tables have for our first flag."""
    first_opposing: int


@helper
def is_near(roads: KnownRoads, one: Record, other: Record) -> bool:
    """Whether two agents, nodes or flags are within about two steps, in a straight line."""
    return bool(squared_distance(one, other) < (_NEAR * roads.step_length) ** 2)
