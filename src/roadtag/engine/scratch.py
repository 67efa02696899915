"""Working space for kernels."""

import threading
from collections.abc import Callable

import numpy as np

from roadtag.engine.jit import helper
from roadtag.engine.records import MIN_MOVES, MOVE, NEARBY, SIGHTING, Array, Scratch
from roadtag.engine.sensors.arcs import ARC_SLOTS
from roadtag.engine.sensors.recall import MEMORY_SLOTS

_LEAST_LENGTH = 32
"""For lists that grow with neither the map nor the teams, such as of words or candidate flags."""


def new_scratch(max_moves: int, num_agents: int = 0, features: int = 0) -> Scratch:
    """One thread's working space, for maps of up to this many moves."""
    size = max(max_moves, 2 * num_agents, _LEAST_LENGTH) + 1
    return Scratch(
        nodes=np.empty(size, np.int32),
        moves=np.empty(size, np.int32),
        distances=np.empty(size),
        marks=np.zeros(size, np.int8),
        nearby=np.empty(ARC_SLOTS, NEARBY),
        recent=np.empty(num_agents + 1, SIGHTING),
        nearest=np.empty((3, MEMORY_SLOTS + 1), NEARBY),
        rows=np.empty((num_agents, features), np.float32),
        options=np.empty(MIN_MOVES, MOVE),
    )


class PerThread(threading.local):
    """Gives each thread a `scratch` of its own."""

    def __init__(self, make: Callable[[], Scratch]) -> None:
        self.scratch = make()


@helper
def clear(array: Array) -> None:
    """Set a whole array to zero, in one sweep."""
    values = array.flat
    for index in range(array.size):
        values[index] = 0
