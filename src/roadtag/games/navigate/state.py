"""What navigate adds to the engine's state."""

from typing import NamedTuple

from roadtag.kit import Array, Hops, Skyline


class Course(NamedTuple):
    """What the game's kernels get as `own`."""

    goal: Array
    obstacles: Array
    """(games, obstacles): nodes. It is NOWHERE for one that the map has no room for."""
    believed: Array
    """Where the agent last sensed each obstacle, unless it has since seen that node free."""
    legal: Array
    hops: Hops
    units: Array
    skyline: Skyline | None
    move_chance: float
    step_cost: float
    obstacles_known: bool


class TeamInfo(NamedTuple):
    """What the agent knows of the above."""

    goal: Array
    believed: Array
