"""The state and the events that capture the flag adds to the engine's."""

from enum import IntEnum
from typing import NamedTuple

from roadtag.engine.jit import helper
from roadtag.engine.records import Array, Record, record

NEUTRAL = -1
UNESTIMATED = -1.0

SITE = record(owner="i1", flags="i1")  # `flags` has a bit for each team with a flag here
FLAG = record(x="f8", y="f8", node="i8")


class Event(IntEnum):
    """What can happen to an agent, named as it is counted."""

    CAPTURES = 1
    TIMES_TAGGED = 2
    STANDOFFS = 3
    """It met an opponent on neutral ground."""
    DEFENCES = 4
    """It met an opponent on its own ground, who was tagged."""


class Ctf(NamedTuple):
    """What the game's kernels receive. Each array has a leading axis over games."""

    sites: Array
    """(games, nodes): whose ground each node is, and whose flags stand on it."""
    flags: Array
    """(games, agents): each team's flags, west to east, so that no agent's number matters."""
    way_left: Array
    """(games, teams, nodes): steps to an opposing flag, as far as the team can tell."""
    territory_radius: float
    crossing_tags: bool
    roads_known: bool
    min_cycles: int
    cycle_increment: int


class Briefing(NamedTuple):
    """What a team knows of the above."""

    sites: Array
    own_flags: Array
    opposing_flags: Array
    way_left: Array


@helper
def has_flag(site: Record, team: int) -> bool:
    """Whether this team has a flag on the site."""
    return bool(site.flags >> team & 1)


@helper
def ground_for(site: Record, team: int) -> int:
    """1 on the team's own ground, -1 on its opponents', 0 on neutral ground."""
    return int(site.owner == team) - int(site.owner == 1 - team)
