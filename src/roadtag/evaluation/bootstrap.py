"""Intervals by resampling layouts within each map."""

from collections.abc import Iterator

import numpy as np
from scipy.special import erfinv, ndtr, stdtrit

from roadtag.engine.records import Array

REPLICATES = 2000
_CELLS_AT_ONCE = 4_000_000
Interval = tuple[float, float]


def _weights(layouts: int, random: np.random.Generator) -> Iterator[Array]:
    """Drawing n - 1 of n layouts keeps the variance right even for a few (Rao and Wu, 1988)."""
    rows = max(1, _CELLS_AT_ONCE // layouts)
    for first in range(0, REPLICATES, rows):
        count = min(rows, REPLICATES - first)
        drawn = random.integers(layouts, size=(count, layouts - 1))
        drawn += layouts * np.arange(count)[:, None]
        times = np.bincount(drawn.ravel(), minlength=count * layouts).reshape(count, layouts)
        yield times * (layouts / (layouts - 1))


def half_pairs(*shape: int) -> Array:
    """Replicates of the weight of half a pair. Half a win and half a loss are added to each
    record, as in Jeffreys's interval, or 20 wins out of 20 would be called certain."""
    evenly = erfinv((np.arange(REPLICATES) + 0.5) / REPLICATES) ** 2  # a gamma of shape 1/2
    shuffled = np.random.default_rng(1).permuted(np.tile(evenly, (*shape, 1)), axis=-1)
    return np.moveaxis(shuffled, -1, 0)


class Bootstrap:
    """Replicates of sums over (maps, layouts, columns) values.

    All columns are resampled together, as all pairings play the same layouts.

    Attributes:
        totals: (columns,) the sums themselves.
        sums: (replicates, columns).
    """

    def __init__(self, values: Array) -> None:
        random = np.random.default_rng(0)
        if values.shape[1] == 1:  # One layout a map shows no spread within it, so resample maps.
            values = values.transpose(1, 0, 2)
        strata, layouts, _ = values.shape
        self._freedom = strata * (layouts - 1)
        self.totals: Array = values.sum(axis=(0, 1))
        self.sums = np.zeros((REPLICATES, len(self.totals))) + (0 if self._freedom else self.totals)
        for stratum in values if self._freedom else ():
            self.sums += np.concatenate([each @ stratum for each in _weights(layouts, random)])

    def interval(self, replicates: Array, estimate: float, *, bounded: bool = False) -> Interval:
        """The middle 95%, as_int64 as Student's t widens it for a small sample."""
        replicates = replicates[~np.isnan(replicates)]
        if not len(replicates) or not (self._freedom or bounded):
            return -np.inf, np.inf
        tail = 0.025 if bounded else float(ndtr(stdtrit(self._freedom, 0.025)))
        low, high = np.quantile(replicates, [tail, 1 - tail]).tolist()
        return min(low, estimate), max(high, estimate)
