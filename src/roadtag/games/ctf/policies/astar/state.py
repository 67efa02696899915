"""What the A* policy keeps between steps."""

from typing import NamedTuple

from roadtag.kit import Array, SearchSpace, record

RAIDING = -1
"""The post of an agent that guards no flag."""

PLAN_MEMBERS = {
    "planned_at": "i4",
    "risk": "f4",  # the danger on the rest of the path, when it was last found acceptable
    "chasing": "?",
    "post": "i4",  # which of the team's flags it guards, or RAIDING
    "useful_at": "i4",  # when it last scored as a raider, or saw an intruder as a guard
    "trip": "f4",  # the steps that its recent captures have taken
}
POST = record(threat="f4", guarded="?", closed_until="i4")
"""One of our flags, as a place to guard. No new guard goes there before `closed_until`."""
RAID = record(strikes="i4", closed_until="i8")
"""One opposing flag. `strikes` is tags suffered less captures made; too many close it a while."""
TRAP = record(node="u4", step="i4")
"""Where and when one of our agents was tagged or turned back."""


class Params(NamedTuple):
    """The policy's parameters; `AStar` describes them."""

    horizon: int
    caution: float
    detour: float
    memory: int
    reach: int
    guarding: float
    respite: int
    grudge: int


class Workspace(NamedTuple):
    """Up to `traps`, each array has a leading axis over games. The rest are working space."""

    turns: Array
    plans: Array
    paths: Array
    tracks: Array
    """Each opponent's latest sighting, and whether it was standing there."""
    posts: Array
    raids: Array
    """One for each opposing flag."""
    traps: Array
    """Where the team's agents were last tagged or turned back."""
    space: SearchSpace
    route: Array
    """An intruder's expected moves."""
    targets: Array
    """The flags that are worth raiding."""


class TeamState(NamedTuple):
    """One game's part of the view and the plans."""

    step: int
    last_discovery: int
    agents: Array
    legal: Array
    plans: Array
    paths: Array
    tracks: Array
    raids: Array
    traps: Array
    own_flags: Array
    opposing_flags: Array
