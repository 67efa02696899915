"""Active information storage and transfer entropy of series of symbols, in bits.

Both are plug-in estimates from a table of counts. We have our own estimators because those of
the libraries allow no gaps in a series. The tests compare them with infomeasure's.
"""

import math
from typing import Annotated, Any, NamedTuple

import numpy as np
from pydantic import Field
from scipy.special import xlogy

from roadtag.engine.jit import Kernel, as_index, helper
from roadtag.engine.records import Array
from roadtag.engine.scratch import clear
from roadtag.errors import SettingsError
from roadtag.settings import Settings, Whole

MAX_SYMBOLS = 256
SURROGATES = 199
GAP = -1


class EstimatorOptions(Settings):
    """The arguments that both estimators take, checked."""

    k: Annotated[Whole, Field(ge=1, le=16)]
    surrogates: Annotated[Whole, Field(ge=0, le=100_000)]
    seed: Annotated[Whole, Field(ge=0, le=2**64 - 1)]
    lag: Annotated[Whole, Field(ge=1, le=1000)] = 1


class Measure(NamedTuple):
    """An estimate of information. If there are no samples, its figures are NaN.

    Attributes:
        bits: `raw_bits` less the mean of the surrogates, which removes the estimator's bias. It is
            about 0, or a little below, where there is no dependence.
        raw_bits: The plug-in estimate, which is the mean of `local`.
        p_value: The share of the surrogates, and of the data themselves, that reach `raw_bits`.
        samples: How many symbols it was estimated from.
        local: The bits of each symbol, shape (games, steps). It is NaN where there is no sample.
    """

    bits: float
    raw_bits: float
    p_value: float
    samples: int
    local: Array


class Series(NamedTuple):
    """The symbols of one process, such as an agent's moves, in some games.

    Attributes:
        symbols: The symbols numbered from 0, with -1 in a gap, shape (games, steps).
        ages: How many symbols of the same life come before each one, with -1 in a gap, shape
            (games, steps). A life is a stretch with no gap or restart.
    """

    symbols: Array
    ages: Array

    @staticmethod
    def of(symbols: Any, restarts: Any = None) -> "Series":
        """Make a `Series` of whole numbers.

        Args:
            symbols: One series, or a list with one for each game. A negative symbol is a gap.
            restarts: Bools of the same shape, true at each symbol that begins a new life.

        Returns:
            The series, with shorter games padded by gaps.

        Raises:
            SettingsError: The symbols are not whole numbers, there are more than 256 different
                ones, or the shapes differ.
        """
        if isinstance(symbols, Series):
            return symbols
        values = _padded(symbols, GAP)
        if values.dtype.kind not in "iub":
            raise SettingsError(f"Symbols should be whole numbers, not {values.dtype}.")
        there = values >= 0
        alphabet, dense = np.unique(values[there], return_inverse=True)
        if len(alphabet) > MAX_SYMBOLS:
            raise SettingsError(f"{len(alphabet):,} different symbols; the limit is {MAX_SYMBOLS}.")
        codes = np.full(values.shape, GAP, np.int16)
        codes[there] = dense
        begins = ~_shifted(there, 1, False)
        if restarts is not None:
            if (restarts := _padded(restarts, False)).shape != values.shape:
                raise SettingsError("restarts should have the shape of the symbols.")
            begins |= restarts != 0
        steps = np.arange(values.shape[1])
        ages = steps - np.maximum.accumulate(steps * begins, axis=1)
        return Series(codes, np.where(there, ages, -1))

    def before(self, lag: int) -> Array:
        """Return the symbol `lag` steps earlier in the same life, or -1, shape (games, steps)."""
        return np.where(self.ages >= lag, _shifted(self.symbols, lag, GAP), GAP)


def _padded(series: Any, fill: Any) -> Array:
    rows = [np.asarray(row) for row in series] if np.iterable(series) else []
    if rows and rows[0].ndim == 0:
        rows = [np.asarray(series)]
    if not rows or any(row.ndim != 1 for row in rows):
        raise SettingsError("Give a series of symbols, or a list with one series for each game.")
    kind = np.result_type(np.int8, *{row.dtype for row in rows if len(row)})
    table = np.full((len(rows), max(map(len, rows))), fill, kind)
    for target, row in zip(table, rows, strict=True):
        target[: len(row)] = row
    return table


def _shifted(values: Array, lag: int, fill: Any) -> Array:
    later = np.full_like(values, fill)
    later[:, lag:] = values[:, : max(values.shape[1] - lag, 0)]
    return later


def _joined(*columns: Array) -> Array:
    """Number each combination of symbols that occurs, from 0. It is GAP where any has a gap."""
    there = np.all([column >= 0 for column in columns], axis=0)
    codes = np.zeros(there.sum(), np.int64)
    for column in columns:
        codes = codes * (int(column.max(initial=0)) + 1) + column[there]
        used = np.bincount(codes) > 0
        codes = (np.cumsum(used) - 1)[codes]
    joined = np.full(there.shape, GAP, np.int32)
    joined[there] = codes
    return joined


class Target:
    """A process whose next symbol is to be predicted, from its last `k` and from `given`.

    A *past* is a combination of those conditions, and a *future* is a past with the next symbol.
    """

    def __init__(self, series: Series, options: EstimatorOptions, given: Series | None) -> None:
        self._next, self._surrogates = series.symbols, options.surrogates
        self._lag = lag = options.lag
        padding = (series.ages[:, ::-1] >= 0).argmax(axis=1)
        self._lengths = (series.ages.shape[1] - padding).astype(np.int64)
        conditions = [series.before(back) for back in range(1, options.k + 1)]
        self._past = _joined(*conditions, *([aligned(given, series).before(lag)] if given else []))
        self._futures = _joined(self._past, series.symbols)
        # Futures are numbered in the order of their pasts, so those of one past lie together.
        self._past_of = np.zeros(self._futures.max(initial=GAP) + 1, np.int64)
        self._past_of[self._futures[self._futures >= 0]] = self._past[self._futures >= 0]

    def storage(self, random: np.random.Generator) -> Measure:
        """Estimate active information storage. Surrogates pair pasts and next symbols at random."""
        there = self._futures >= 0
        pasts, symbols = self._past[there], self._next[there]
        table = np.zeros((pasts.max(initial=0) + 1, symbols.max(initial=0) + 1), np.int64)
        np.add.at(table, (pasts, symbols), 1)
        rows, columns, total = table.sum(axis=1), table.sum(axis=0), len(pasts)
        local = np.full(there.shape, np.nan)
        odds = table[pasts, symbols] * float(total) / rows[pasts] / columns[symbols]
        local[there] = np.log2(odds)
        nulls = np.zeros(self._surrogates)
        if min(np.count_nonzero(rows), np.count_nonzero(columns)) > 1:
            from scipy.stats import random_table

            margins = _xlogx(total) - _xlogx(rows).sum() - _xlogx(columns).sum()
            draw = random_table(rows[rows > 0], columns[columns > 0], seed=random).rvs
            nulls = np.array([(_xlogx(draw()).sum() + margins) / total for _ in nulls])
        return _measure(local, nulls)

    def transfer(self, source: Series, random: np.random.Generator) -> Measure:
        """Estimate the transfer entropy from a source.

        Surrogates shift the source circularly in time within each game. That keeps its own memory,
        and what both processes owe to the game's start, which a shuffle would take for influence.
        """
        sources, futures = np.ascontiguousarray(source.before(self._lag), np.int16), self._futures
        draws = random.random((self._surrogates + 1, len(futures)))[::-1]
        shifts = 1 + np.ascontiguousarray(draws * (self._lengths - 1), np.int64)
        shifts[-1] = 0  # The real data go last, so that `table` ends up with their counts.
        # Row and column 0 collect the gaps, so that counting needs no branch.
        table = np.empty((len(self._past_of) + 1, sources.max(initial=0) + 2), np.int64)
        bits, work = np.empty(len(shifts)), np.empty(table.shape[1], np.int64)
        _transfers(futures, self._past_of, sources, self._lengths, shifts, table, work, bits)
        there, table = (futures >= 0) & (sources >= 0), table[1:, 1:]
        by_past = np.zeros((self._past_of.max(initial=0) + 1, table.shape[1]))
        np.add.at(by_past, self._past_of, table)
        future, symbol = futures[there], sources[there]
        past = self._past_of[future]
        with_source = table[future, symbol] / by_past[past, symbol]
        local = np.full(there.shape, np.nan)
        local[there] = np.log2(with_source * by_past.sum(axis=1)[past] / table.sum(axis=1)[future])
        return _measure(local, bits[:-1])


def aligned(series: Series, target: Series) -> Series:
    """Return the series, or raise `SettingsError` if its shape is not the target's."""
    if series.symbols.shape != target.symbols.shape:
        shapes = f"{series.symbols.shape} and {target.symbols.shape}"
        raise SettingsError(f"All series should have the same games and steps, not {shapes}.")
    return series


def _xlogx(counts: Any) -> Any:
    return xlogy(counts, counts) / np.log(2)


def _measure(local: Array, nulls: Array) -> Measure:
    values = local[~np.isnan(local)]
    if not len(values):
        return Measure(np.nan, np.nan, np.nan, 0, local)
    raw = float(values.mean())
    p_value = (1 + int((nulls >= raw - 1e-9).sum())) / (1 + len(nulls))
    bias = float(nulls.mean()) if len(nulls) else 0
    return Measure(raw - bias, raw, p_value, len(values), local)


@Kernel
def _transfers(
    futures: Array,
    past_of: Array,
    sources: Array,
    lengths: Array,
    shifts: Array,
    table: Array,
    by_past: Array,
    bits: Array,
) -> None:
    """For each row of shifts, count (future, source) into `table`, and work out the estimate."""
    cells, width = table.flat, table.shape[1]
    for turn in range(len(shifts)):
        clear(table)
        for game in range(len(futures)):
            length, shift = lengths[game], shifts[turn, game] % lengths[game]
            for first, end, offset in (
                (0, length - shift, shift),
                (length - shift, length, shift - length),
            ):
                own, other = futures[game, first:end], sources[game, first + offset : end + offset]
                for step in range(len(own)):
                    cells[as_index((own[step] + 1) * width + other[step] + 1)] += 1
        total, samples = 0.0, 0
        clear(by_past)
        for future in range(len(past_of)):
            count = 0
            for symbol in range(1, width):
                cell = table[future + 1, symbol]
                total, count = total + _n_log_n(cell), count + cell
                by_past[symbol] += cell
            total, samples = total - _n_log_n(count), samples + count
            by_past[0] += count
            if future + 1 == len(past_of) or past_of[future + 1] != past_of[future]:
                for symbol in range(width):
                    total += _n_log_n(by_past[symbol]) * (-1 if symbol else 1)
                    by_past[symbol] = 0
        bits[turn] = total / max(samples, 1)


@helper
def _n_log_n(count: int) -> float:
    return count * math.log2(count) if count > 1 else 0.0


def active_information_storage(
    series: Any, k: int = 1, *, surrogates: int = SURROGATES, seed: int = 0
) -> Measure:
    """Estimate how much a process's last `k` symbols tell about its next one.

    Args:
        series: Whole numbers, as one series or a list with one for each game; or a `Series`. No
            sample spans two games, a negative symbol, or the start of a new life.
        k: How many past symbols count as the history, from 1 to 16.
        surrogates: How many randomised data sets give the bias and the p-value.
        seed: Decides the surrogates.

    Returns:
        The `Measure`, in bits for each symbol.

    Raises:
        SettingsError: The series is not one of whole numbers, or an argument is out of range.
    """
    options = EstimatorOptions.parse({"k": k, "surrogates": surrogates, "seed": seed})
    return Target(Series.of(series), options, None).storage(np.random.default_rng(options.seed))


def transfer_entropy(
    source: Any,
    target: Any,
    k: int = 1,
    *,
    given: Any = None,
    lag: int = 1,
    surrogates: int = SURROGATES,
    seed: int = 0,
) -> Measure:
    """Estimate how much a source's symbol tells about a target's next, beyond the target's past.

    Args:
        source: Whole numbers, as one series or a list with one for each game; or a `Series`.
        target: The same, with the same games and steps.
        k: How many of the target's past symbols count as its history, from 1 to 16.
        given: A third process. Only what the source adds to its symbol, `lag` steps back, counts.
        lag: The steps from the source's symbol to the target's.
        surrogates: How many randomised data sets give the bias and the p-value.
        seed: Decides the surrogates.

    Returns:
        The `Measure`, in bits for each symbol.

    Raises:
        SettingsError: The series' shapes differ, or an argument is out of range.
    """
    options = EstimatorOptions.parse({"k": k, "surrogates": surrogates, "seed": seed, "lag": lag})
    target, third = Series.of(target), None if given is None else Series.of(given)
    source, random = aligned(Series.of(source), target), np.random.default_rng(options.seed)
    return Target(target, options, third).transfer(source, random)
