"""What `gliders` keeps between steps."""

from typing import NamedTuple

from roadtag.kit import Array, record

RAID, GLIDE, HOLD, PRESS = range(4)
TACTICS = "raid", "glide", "hold", "press"
MOST_FLAGS = 3
"""The border near an agent is worked out from this many of each team's nearest flags."""
AGENT_STATE = record(tactic="i8", flag="i8", holding="?", waited="i8")
"""`flag` is its home's index among our flags, and `waited` counts steps without progress."""


class Params(NamedTuple):
    """The policy's parameters; `Gliders` describes them."""

    action_dependent: bool
    voronoi: float
    repositioning: float
    push: float
    modelling: bool
    vigilance: float


class Workspace(NamedTuple):
    """Up to `tracks`, each has a leading axis over games; the rest are working space."""

    turns: Array
    their_raids: Array
    flag_stats: Array
    own_raids: Array
    states: Array
    tracks: Array
    results: Array
    """Where each of an agent's actions leads."""
    desirable: Array
    """Each action's own desirable state."""
    known: Array
    """The opponents who may still be where they were seen."""
    flags: Array
    """The nearest opposing flags and our own, each with one spare slot for sorting."""
    points: Array
    """The Voronoi points near the agent."""
