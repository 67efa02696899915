"""What the A* policy keeps between steps."""

from typing import NamedTuple

from roadtag.engine.records import Array, record

MAX_PATH = 96
"""A longer route is planned in full, kept to this many moves, and planned again from there."""
RAIDING = -1

MIND = record(token="u8", step="i8", replans="i8")
PILOT = record(
    length="i4",
    done="i4",  # moves of the path already made
    expected="i4",  # the node that the last action should have led to
    planned_at="i4",
    risk="f4",  # the danger on the rest of the path, when it was last found acceptable
    hopeful="?",  # the path ends short of its goal
    chasing="?",
    post="i4",  # which of the team's flags it guards, or RAIDING
    useful_at="i4",  # when it last scored as a raider, or saw an intruder as a guard
    trip="f4",  # its recent steps a capture
)
TRACK = record(node="u4", step="i4", still="?")
POST = record(threat="f4", closed_until="i4")
RAID = record(strikes="i4", closed_until="i8")  # strikes are tags suffered less captures made
TRAP = record(node="u4", step="i4")


class Tuning(NamedTuple):
    """The policy's parameters; `AStar` describes them."""

    horizon: int
    caution: float
    detour: float
    memory: int
    reach: int
    guarding: float
    respite: int
    grudge: int


class Plans(NamedTuple):
    """Each array has a leading axis over games."""

    minds: Array
    pilots: Array
    paths: Array
    tracks: Array
    """Each opponent's latest sighting, and whether it was standing there."""
    posts: Array
    raids: Array
    """One for each opposing flag."""
    traps: Array
    """Where the team's agents were last tagged or turned back."""


class Squad(NamedTuple):
    """One game's part of the view and the plans."""

    step: int
    agents: Array
    legal: Array
    pilots: Array
    paths: Array
    raids: Array
    traps: Array
    own_flags: Array
    opposing_flags: Array
