"""Confidence intervals, from a bootstrap that resamples the starts within each map."""

from collections.abc import Iterator

import numpy as np
from scipy.special import erfinv, ndtr, stdtrit

from roadtag.engine.records import Array

REPLICATES = 2000
_CELLS_AT_ONCE = 4_000_000
Interval = tuple[float, float]


def _weights(starts: int, random: np.random.Generator) -> Iterator[Array]:
    """Yield how much each start counts in each replicate, in chunks of shape (replicates, starts).

    Drawing n - 1 of n starts keeps the variance right even for a few (Rao and Wu, 1988).
    """
    rows = max(1, _CELLS_AT_ONCE // starts)
    for first in range(0, REPLICATES, rows):
        count = min(rows, REPLICATES - first)
        drawn = random.integers(starts, size=(count, starts - 1))
        drawn += starts * np.arange(count)[:, None]
        times = np.bincount(drawn.ravel(), minlength=count * starts).reshape(count, starts)
        yield times * (starts / (starts - 1))


def prior_weights(*shape: int) -> Array:
    """Return random weights with a mean of a half, shape (replicates, *shape).

    Half a win and half a loss are added to each pairing, as in Jeffreys's interval. Otherwise 20
    wins out of 20 would be called certain.
    """
    evenly = erfinv((np.arange(REPLICATES) + 0.5) / REPLICATES) ** 2  # a gamma of shape 1/2
    shuffled = np.random.default_rng(1).permuted(np.tile(evenly, (*shape, 1)), axis=-1)
    return np.moveaxis(shuffled, -1, 0)


class Bootstrap:
    """Bootstrap replicates of the column sums of `values`, shape (maps, starts, columns).

    All columns are resampled together, since all pairings play the same starts.

    Attributes:
        totals: The sums themselves, shape (columns,).
        sums: The sums in each replicate, shape (replicates, columns).
    """

    def __init__(self, values: Array) -> None:
        random = np.random.default_rng(0)
        if values.shape[1] == 1:  # One start shows no spread within a map, so resample the maps.
            values = values.transpose(1, 0, 2)
        strata, starts, _ = values.shape
        self._freedom = strata * (starts - 1)
        self.totals: Array = values.sum(axis=(0, 1))
        self.sums = np.zeros((REPLICATES, len(self.totals))) + (0 if self._freedom else self.totals)
        for stratum in values if self._freedom else ():
            self.sums += np.concatenate([each @ stratum for each in _weights(starts, random)])

    def interval(self, replicates: Array, estimate: float, *, bounded: bool = False) -> Interval:
        """Return the middle 95% of the replicates, stretched to hold the estimate.

        For a small sample it is widened as Student's t would be. A `bounded` figure, such as a win
        rate, is not widened, since its prior already does that.
        """
        replicates = replicates[~np.isnan(replicates)]
        if not len(replicates) or not (self._freedom or bounded):
            return -np.inf, np.inf
        tail = 0.025 if bounded else float(ndtr(stdtrit(self._freedom, 0.025)))
        low, high = np.quantile(replicates, [tail, 1 - tail]).tolist()
        return min(low, estimate), max(high, estimate)
