"""What `gliders` keeps between steps."""

from typing import NamedTuple

from roadtag.kit import Array, record

RAID, GLIDE, HOLD, PRESS = range(4)
TACTICS = "raid", "glide", "hold", "press"
MOST_FLAGS = 3
PLAYER = record(tactic="i8", flag="i8", holding="?", waited="i8")
"""`flag` is the number of its home among the team's flags."""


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
    rivals: Array
    watches: Array
    raiders: Array
    players: Array
    tracks: Array
    results: Array
    """Where each of an agent's actions leads."""
    desirable: Array
    """Each action's own desirable state."""
    known: Array
    """The opponents who may still be where they were seen."""
    flags: Array
    points: Array
