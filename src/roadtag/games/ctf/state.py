"""The state and the events that capture the flag adds to the engine's."""

from enum import IntEnum
from typing import NamedTuple

from roadtag.kit import Array, record

FLAG_PLACE = record(x="f8", y="f8", node="u4")


class Event(IntEnum):
    """What can happen to an agent, named as it is counted. A kernel needs a member's `value`."""

    CAPTURES = 1
    TIMES_TAGGED = 2
    STANDOFFS = 3
    """It met an opponent on neutral ground."""
    DEFENCES = 4
    """It met an opponent on its own ground, who was tagged."""


GOING_HOME = 1 << Event.CAPTURES | 1 << Event.TIMES_TAGGED | 1 << Event.STANDOFFS


class Ctf(NamedTuple):
    """What the game's kernels get as `own`."""

    flags: Array
    """(games, agents): each team's flags, west to east, so that no agent's number matters."""
    sites: Array
    """(games, memories, nodes): what each memory holds about each node; see sites.py."""
    tallies: Array
    """(games, memories, flags + 1, 2): the captures and tags that each knows of; see tallies.py."""
    territory_radius: float
    crossing_tags: bool
    roads_known: bool
    min_cycles: int
    cycle_increment: int


class TeamInfo(NamedTuple):
    """What one team knows of the above."""

    own_flags: Array
    opposing_flags: Array
    sites: Array
    territory_radius: float
    flags: Array
    """(games, agents): the flags of both teams, red's first."""
    tallies: Array
    own_sites: Array
    """(games, agents, nodes): with a radio, the sites in each agent's own memory."""
