"""What `recon` keeps between steps."""

from typing import Any, NamedTuple

from roadtag.kit import Array, SearchSpace, TravelTimes, record

RAIDING = NOBODY = -1
PLAN_MEMBERS = {
    "goal": "i4",  # which of the opposing flags it is heading for
    "post": "i4",  # which of the team's flags it guards, or RAIDING
    "until": "i4",  # the step at which a guard gives up its post, or a drone its errand
    "partner": "i4",  # the teammate that a drone scouts for or is looking for, or NOBODY
    "trap": "i4",  # the node that it was heading for when it was last sent home
    "trapped_at": "i4",
    "wary": "?",  # it knew of a danger nearby when it made its plan
}
RAID = record(strikes="i4", closed_until="i8")
"""One opposing flag, as one agent has found it. Tags that outnumber captures close it a while."""


class Params(NamedTuple):
    """The policy's parameters; `Recon` describes them."""

    caution: float
    berth: float
    guarding: float
    detour: float
    reach: float
    patience: int
    respite: int
    lead: float


class Workspace(NamedTuple):
    """Up to `raids`, each array has a leading axis over games. The rest are working space."""

    turns: Array
    plans: Array
    paths: Array
    raids: Array
    """(games, agents, opposing flags)."""
    ours: TravelTimes
    theirs: TravelTimes
    space: SearchSpace
    route: Array
    """An intruder's expected moves."""
    goals: Array


class Member(NamedTuple):
    """One agent in one step, with only what it knows."""

    step: int
    turn: Any
    agent: Any
    unit: Any
    behind: float
    """Between nodes, the share of its road that it has covered."""
    legal: Array
    plan: Any
    path: Array
    raids: Array
    sightings: Array
    opposing_units: Array
    own_flags: Array
    opposing_flags: Array
