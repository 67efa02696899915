"""Turn the seed that a caller gives into one seed for each game."""

from collections.abc import Sequence
from typing import Any

import numpy as np

from roadtag.engine.records import Array
from roadtag.errors import SettingsError
from roadtag.settings import whole_number

SEEDS = 2**64
TRAINING, EVALUATION = 0, 1
"""Keys for `independent_seeds`, so that no policy is tested on the games that it trained on."""
Seeds = int | Sequence[int | None] | Array | None


def checked_seed(seed: object) -> int:
    """Return `seed` as an int, or raise `SettingsError`."""
    if type(seed) is int and 0 <= seed < SEEDS:
        return seed
    return whole_number("seed", seed, 0, SEEDS - 1)


def _is_one_seed(seed: Any) -> bool:
    return seed is not None and not isinstance(seed, list | tuple | range) and np.ndim(seed) == 0


def consecutive_seeds(seed: Seeds, games: int) -> list[int | None]:
    """Return a seed or None for each of the `games`: `seed + i`, or the i-th of a list."""
    if seed is None:
        return [None] * games
    if _is_one_seed(seed):
        first = checked_seed(seed)
        return [(first + game) % SEEDS for game in range(games)]
    seeds = [each if each is None else checked_seed(each) for each in np.array(seed, object)]
    if len(seeds) != games:
        raise SettingsError(f"Got {len(seeds)} seeds for {games} games.")
    return seeds


def independent_seeds(seed: Seeds, games: int, key: Sequence[int] = (TRAINING,)) -> Seeds:
    """One seed for each game, such that no two seeds or keys have a game in common.

    With `seed + i`, two runs seeded 0 and 1 would share all their games but one. A list of seeds,
    or None, is returned as it is.
    """
    if not _is_one_seed(seed):
        return seed
    sequence = np.random.SeedSequence(checked_seed(seed), spawn_key=key)
    return sequence.generate_state(games, np.uint64)
