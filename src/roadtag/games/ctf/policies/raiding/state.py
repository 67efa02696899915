"""What `pincer` and `adaptive` keep between steps."""

from typing import NamedTuple

from roadtag.games.ctf.flag_distances import Roads, Tables
from roadtag.kit import Array, Scratch, SearchSpace, record

NONE = -1
"""In place of a flag, an agent, a node or a kind of risk."""
NEAR = 2.8
"""An agent within this many usual steps of a flag, in a straight line, counts as being there."""

PLAN_MEMBERS = {
    "target": "i4",  # the opposing flag that it raids, or would raid if it had no post
    "post": "i4",  # the flag of ours that it guards, or NONE
    "worth": "f4",  # the points that it expects of raiding, up to the horizon
    "planned_at": "i4",
    "danger": "f4",  # on the rest of its path, when that was last found acceptable
    "waited": "i4",  # for how many steps it has stood still
    "risk_taken": "i4",  # the kind of risk that its last action ran, or NONE
}
TARGET = record(
    guarded="?",
    guard="i4",  # the node on which its guard is thought to stand
    guard_seen="?",  # in this step
    guard_moved="?",  # in this step
    raiders="i4",  # how many of our agents are raiding it
    pinner="i4",  # which of them pins the guard, or NONE
    captures="f4",
    tags="f4",
    lone_delay="f4",  # the steps that a raid by one agent is expected to lose there
    pair_delay="f4",
)
"""One opposing flag. Its counts and delays fade, so that every flag gets another chance."""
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
    adapts: bool = False
    """Whether the team defends, and learns which risks these opponents punish."""


class Workspace(NamedTuple):
    """Up to `tables`, each array has a leading axis over games. The rest are working space."""

    turns: Array
    rngs: Array
    plans: Array
    paths: Array
    targets: Array
    risks: Array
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
    agents: Array
    legal: Array
    sightings: Array
    own_flags: Array
    opposing_flags: Array
    plans: Array
    paths: Array
    targets: Array
    risks: Array


class Distances(NamedTuple):
    """One game's tables of steps to each flag; see flag_distances.py."""

    tables: Tables
    roads: Roads
    scratch: Scratch
    first_own: int
    """The number that the tables have for our first flag."""
    first_opposing: int
