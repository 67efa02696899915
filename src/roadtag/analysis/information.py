"""Active information storage and transfer entropy of symbol series, in bits.

Both are one count of a table. The estimators are our own because the libraries' take no gaps in
a series; the tests compare them with infomeasure's.
"""

import math
from typing import Any, NamedTuple

import numpy as np
from scipy.special import xlogy

from roadtag.engine.jit import Kernel, as_index, helper
from roadtag.engine.records import Array
from roadtag.engine.scratch import clear
from roadtag.errors import SettingsError
from roadtag.settings import whole_number

MAX_HISTORY, MAX_SYMBOLS, MAX_SURROGATES = 16, 256, 100_000
SURROGATES = 199
GAP = -1


class Measure(NamedTuple):
    """An estimate. With no samples, the figures are NaN."""

    bits: float
    """`raw_bits` less the surrogates' mean: about 0, or a little under, where there is nothing."""
    raw_bits: float
    """The plug-in estimate, which is the mean of `local`."""
    p_value: float
    """The share of the surrogates, and of the data themselves, that have at least `raw_bits`."""
    samples: int
    local: Array
    """(games, steps): what each symbol adds, or NaN where it is no sample."""


class Series(NamedTuple):
    """One process in some games. Each array is (games, steps)."""

    symbols: Array
    """From 0, or GAP."""
    ages: Array
    """How many symbols of the same life come before each one; -1 in a gap."""

    @staticmethod
    def of(symbols: Any, restarts: Any = None) -> "Series":
        """From one series, or a list of one a game. A negative symbol is a gap. `restarts` is true
        at each symbol that begins a new life."""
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
        """At each step, the symbol `lag` steps earlier in the same life, or GAP."""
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
    """One number, from 0 up, for each combination that occurs; GAP where any has a gap."""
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
    """The next symbols of one process, with what they are conditioned on."""

    def __init__(self, series: Series, k: int, given: Series | None = None, lag: int = 1) -> None:
        k = whole_number("k", k, 1, MAX_HISTORY)
        self._next = series.symbols
        self._lengths = (series.ages.shape[1] - (series.ages[:, ::-1] >= 0).argmax(axis=1)).astype(
            np.int64
        )
        conditions = [series.before(back) for back in range(1, k + 1)]
        self._past = _joined(*conditions, *([aligned(given, series).before(lag)] if given else []))
        self._futures = _joined(self._past, series.symbols)
        # Futures are numbered in the order of their pasts, so those of one past lie together.
        self._past_of = np.zeros(self._futures.max(initial=GAP) + 1, np.int64)
        self._past_of[self._futures[self._futures >= 0]] = self._past[self._futures >= 0]

    def storage(self, surrogates: int, random: np.random.Generator) -> Measure:
        """Surrogates pair pasts and next symbols at random."""
        there = self._futures >= 0
        pasts, symbols = self._past[there], self._next[there]
        table = np.zeros((pasts.max(initial=0) + 1, symbols.max(initial=0) + 1), np.int64)
        np.add.at(table, (pasts, symbols), 1)
        rows, columns, total = table.sum(axis=1), table.sum(axis=0), len(pasts)
        local = np.full(there.shape, np.nan)
        local[there] = np.log2(
            table[pasts, symbols] * float(total) / rows[pasts] / columns[symbols]
        )
        nulls = np.zeros(surrogates)
        if min(np.count_nonzero(rows), np.count_nonzero(columns)) > 1:
            from scipy.stats import random_table

            margins = _xlogx(total) - _xlogx(rows).sum() - _xlogx(columns).sum()
            draw = random_table(rows[rows > 0], columns[columns > 0], seed=random).rvs
            nulls = np.array([(_xlogx(draw()).sum() + margins) / total for _ in nulls])
        return _measure(local, nulls)

    def transfer(
        self, source: Series, lag: int, surrogates: int, random: np.random.Generator
    ) -> Measure:
        """Surrogates turn the source round in time within each game. That keeps its own memory,
        and what both owe to the layout, which a shuffle would mistake for influence."""
        sources, futures = np.ascontiguousarray(source.before(lag), np.int16), self._futures
        shifts = 1 + (random.random((surrogates + 1, len(futures))) * (self._lengths - 1)).astype(
            np.int64
        )
        shifts[0] = 0
        # Row and column 0 collect the gaps, which spares the count a test.
        table = np.empty((len(self._past_of) + 1, sources.max(initial=0) + 2), np.int64)
        bits, work = np.empty(surrogates + 1), np.empty(table.shape[1], np.int64)
        _transfers(
            futures, self._past_of, sources, self._lengths, shifts[::-1].copy(), table, work, bits
        )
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
    """The series, if it has the games and steps of the target."""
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
    return Measure(
        raw - (float(nulls.mean()) if len(nulls) else 0), raw, p_value, len(values), local
    )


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
                total, count = total + _weighed(cell), count + cell
                by_past[symbol] += cell
            total, samples = total - _weighed(count), samples + count
            by_past[0] += count
            if future + 1 == len(past_of) or past_of[future + 1] != past_of[future]:
                for symbol in range(width):
                    total += _weighed(by_past[symbol]) * (-1 if symbol else 1)
                    by_past[symbol] = 0
        bits[turn] = total / max(samples, 1)


@helper
def _weighed(count: int) -> float:
    return count * math.log2(count) if count > 1 else 0.0


def checked_options(surrogates: int, seed: int, lag: int = 1) -> tuple[int, int, int]:
    """As whole numbers in range."""
    return (
        whole_number("surrogates", surrogates, 0, MAX_SURROGATES),
        whole_number("seed", seed, 0, 2**64 - 1),
        whole_number("lag", lag, 1, 1000),
    )


def active_information_storage(
    series: Any, k: int = 1, *, surrogates: int = SURROGATES, seed: int = 0
) -> Measure:
    """How much a process's last `k` symbols tell of its next one.

    Args:
        series: Whole numbers: one series, or a list with one for each game; or a `Series`. No
            sample spans two games, a negative symbol, or the start of a new life.
        k: The history length.
        surrogates: For the bias and the p-value.
        seed: For the surrogates.
    """
    surrogates, seed, _ = checked_options(surrogates, seed)
    return Target(Series.of(series), k).storage(surrogates, np.random.default_rng(seed))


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
    """How much the source's symbol `lag` steps ago tells of the target's next one, beyond the
    target's own last `k`, and beyond the symbol that the process `given` had as long ago.

    The other arguments are those of `active_information_storage`.
    """
    surrogates, seed, lag = checked_options(surrogates, seed, lag)
    target, third = Series.of(target), None if given is None else Series.of(given)
    source, random = aligned(Series.of(source), target), np.random.default_rng(seed)
    return Target(target, k, third, lag).transfer(source, lag, surrogates, random)
