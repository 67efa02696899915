"""What siege adds to the engine's state."""

from typing import NamedTuple

from roadtag.kit import Array, Hops, Skyline

RED, BLUE = 0, 1
UNCHECKED, DISCOVERED, FALSE = 0, 1, -1
EVENTS = "discoveries", "times_tagged", "tags", "captures"
DISCOVERY, TAGGED, TAG, CAPTURE = range(1, 5)


class Siege(NamedTuple):
    """What the game's kernels get as `own`."""

    candidates: Array
    """(games, candidates): nodes."""
    real: Array
    status: Array
    """What red has found each candidate to be."""
    targets: Array
    """(games, agents, 3): see `find_targets`."""
    costs: Array
    ledger: Array
    partners: Array
    hops: Hops
    arcs: Array
    """A tower's sensor, and an attacker's for flags."""
    units: Array
    skyline: Skyline | None
    flags: int
    tag_hops: int
    capture_hops: int
    spread: int


class TeamInfo(NamedTuple):
    """What a team knows. `real` is 1 for the flags that it knows to be real."""

    candidates: Array
    status: Array
    real: Array
    tag_hops: int
    capture_hops: int
