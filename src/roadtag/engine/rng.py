"""Random streams that live in a record's member `rng`. They are SplitMix64."""

import numpy as np

from roadtag.engine.jit import Kernel, helper
from roadtag.engine.records import Array, Record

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
    owner.rng += _INCREMENT
    return scrambled(owner.rng)


@helper
def as_uniform(bits: np.uint64) -> float:
    """Turn 64 random bits into a number in [0, 1)."""
    return float(np.int64(bits >> np.uint64(11))) / 2.0**53


@helper
def uniform(owner: Record) -> float:
    """Return a number in [0, 1) from the stream of `owner`: `state.game`, or a policy's own."""
    return as_uniform(random_bits(owner))


@helper
def randint(owner: Record, count: int) -> int:
    """Return an integer in [0, `count`) from the stream of `owner`, as `uniform` does."""
    return int(uniform(owner) * count)


@Kernel
def seed_streams(records: Array, games: Array, seeds: Array) -> None:
    """Seeds are scrambled, so that the streams of 0 and 1 are unrelated."""
    for row, game in enumerate(games):
        records[game].rng = scrambled(seeds[row])


@Kernel
def draw_uniform(records: Array, games: Array, draws: Array) -> None:
    """Fill each row of `draws` from its game's stream."""
    for row, game in enumerate(games):
        for index in range(draws.shape[1]):
            draws[row, index] = uniform(records[game])
