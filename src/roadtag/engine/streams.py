"""Random streams that live in a record's `stream` field: SplitMix64."""

import numpy as np

from roadtag.engine.jit import helper
from roadtag.engine.records import Record

_INCREMENT = np.uint64(0x9E3779B97F4A7C15)
_FIRST_FACTOR, _SECOND_FACTOR = np.uint64(0xBF58476D1CE4E5B9), np.uint64(0x94D049BB133111EB)


@helper
def scrambled(value: np.uint64) -> np.uint64:
    """Map 64 bits to 64 others that look unrelated."""
    value = (value ^ (value >> np.uint64(30))) * _FIRST_FACTOR
    value = (value ^ (value >> np.uint64(27))) * _SECOND_FACTOR
    return value ^ (value >> np.uint64(31))


@helper
def random_bits(owner: Record) -> np.uint64:
    """The next 64 bits of the owner's stream."""
    owner.stream += _INCREMENT
    return scrambled(owner.stream)


@helper
def uniform(owner: Record) -> float:
    """A number in [0, 1)."""
    return float(np.int64(random_bits(owner) >> np.uint64(11))) / 2.0**53


@helper
def below(owner: Record, count: int) -> int:
    """An integer in [0, count)."""
    return int(uniform(owner) * count)
