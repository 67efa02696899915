"""Forage's stones, rituals and state."""

from typing import NamedTuple

import numpy as np

from roadtag.kit import Array, Skyline, record

STONES = "linemate", "deraumere", "sibur", "mendiane", "phiras", "thystame"
KINDS, PLAYERS, TOP_LEVEL, MOST_IN_A_HEAP = len(STONES), 6, 8, 255
"""The first six agents can level up. Agent 0 is the coordinator, and the rest are helpers."""
SHARES = np.array([30, 15, 10, 10, 8, 5]) / 78
"""Each kind's share of the stones."""
# By the level that a ritual starts from. Nobody is at 0, and none starts from the top.
AGENTS_NEEDED = np.array([0, 1, 2, 2, 4, 4, 6, 6, 0])
STONES_NEEDED = np.array(
    [
        [0, 0, 0, 0, 0, 0],
        [1, 0, 0, 0, 0, 0],
        [1, 1, 1, 0, 0, 0],
        [2, 0, 1, 0, 2, 0],
        [1, 1, 2, 0, 1, 0],
        [1, 2, 1, 3, 0, 0],
        [1, 2, 3, 0, 1, 0],
        [2, 2, 2, 2, 2, 1],
        [0, 0, 0, 0, 0, 0],
    ]
)

ACTIONS = *(f"{verb}_{stone}" for verb in ("take", "drop") for stone in STONES), "ritual", "recruit"
TAKE, DROP, RITUAL, RECRUIT = 0, KINDS, 2 * KINDS, 2 * KINDS + 1
EVENTS = "takes", "drops", "levels", "recruits"
TOOK, DROPPED, LEVELLED, RECRUITED = range(1, 5)
STAMPED = KINDS + 1
"""Each draft begins with the agent's stones and its level."""

STOCK = record(usual="i4", lying="i4", grown="i4", used="i4")
"""The counts of one kind of stone. `grown` includes those that the game began with."""
FORAGER = record(
    level="i2",
    company="i2",  # the agents on its node who can level up, itself included
    stones=("u1", (KINDS,)),
    underfoot=("u1", (KINDS,)),
    spotted=("i4", (KINDS,)),  # the nearest other node in its arc with that kind, or -1
)


class Forage(NamedTuple):
    """What the game's kernels get as `own`."""

    heaps: Array
    """(games, nodes, 8): the stones of each kind on each node. Two spare bytes fill it up to
    64 bits, so that `any_stones` can test all kinds at once."""
    stock: Array
    foragers: Array
    drafts: Array
    legal: Array
    chosen: Array
    any_stones: Array
    """`heaps`, as one number a node."""
    units: Array
    skyline: Skyline | None
    density: float
    regrowth: float
    first_action: int
