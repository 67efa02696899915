"""Games folded into side-swapped pairs, and the statistics of some of them."""

from collections import Counter, defaultdict
from collections.abc import Sequence
from functools import cached_property
from typing import Any, NamedTuple

import numpy as np

from roadtag.engine.records import Array
from roadtag.evaluation.bootstrap import Bootstrap, Interval, half_pairs
from roadtag.evaluation.games import Game
from roadtag.evaluation.ratings import bradley_terry, nash_mixture

Pairing = tuple[str, str]
_WON, _PAIRS, _MARGIN, _CLEAN = range(4)
_CELLS_AT_ONCE = 2_000_000


class Summary(NamedTuple):
    """How a policy fared. Wins are of pairs; the rest are means over games with no forfeit."""

    wins: int
    draws: int
    losses: int
    win_rate: float
    """A draw counts half."""
    interval: Interval
    margin: float
    """Its points a game, less the opponent's."""
    margin_interval: Interval
    points: float
    captures: float
    tags: float
    """Opponents that it tagged."""
    illegal_moves: float
    replans: float
    """NaN if it does not count them."""
    microseconds: float
    """For one agent's decision."""
    forfeits: int
    """Games, in all."""


class Rating(NamedTuple):
    """A policy's place among all."""

    elo: float
    """Bradley-Terry, with a mean of 0: 400 more points is ten times the odds of winning a pair."""
    interval: Interval
    nash_share: float
    """Its share of the mixture of policies that none beats."""
    nash_average: float
    """Its win rate against that mixture: 50% at best."""


def _judged(policy: str, pair: Sequence[Game]) -> tuple[float, float, float, float]:
    """A pair goes to the side with fewer forfeits or, with none, to the higher total."""
    if losers := [game.loser_by_forfeit for game in pair if game.forfeit]:
        return (np.sign(len(losers) - 2 * losers.count(policy)) + 1) / 2, 1, 0, 0
    leads = (game.red_totals["points"] - game.blue_totals["points"] for game in pair)
    lead = sum(
        each * (1 if game.red == policy else -1) for each, game in zip(leads, pair, strict=True)
    )
    return 0.5 if abs(lead) < 1e-9 else float(lead > 0), 1, lead / 2, 1


class Pairs:
    """The statistics of a set of games, in which every layout has been played from both sides."""

    def __init__(self, policies: Sequence[str], games: Sequence[Game]) -> None:
        playing = {game.red for game in games}
        self._policies = [name for name in policies if name in playing]
        order = {name: n for n, name in enumerate(policies)}
        self._games: dict[Pairing, list[Game]] = defaultdict(list)
        pairs = defaultdict(list)
        for game in games:
            one, other = sorted((game.red, game.blue), key=order.__getitem__)
            self._games[one, other].append(game)
            pairs[(one, other), game.scenario, game.map, game.layout].append(game)
        self.pairings = {pairing: n for n, pairing in enumerate(self._games)}
        if not games:
            return
        maps = {name: n for n, name in enumerate(dict.fromkeys(game.map for game in games))}
        numbers = {game.layout for game in games}
        if numbers != set(range(layouts := len(numbers))):
            raise ValueError("The layouts are not numbered from 0 without a gap")
        values = np.zeros((len(maps), layouts, len(self.pairings), 4))
        self._records: dict[Pairing, Counter[float]] = defaultdict(Counter)
        for (pairing, _, city, layout), pair in pairs.items():
            if len(pair) != 2 or pair[0].red == pair[1].red:
                raise ValueError(f"Layout {layout} of {city} was not played once from each side")
            judged = _judged(pairing[0], pair)
            values[maps[city], layout, self.pairings[pairing]] += judged
            self._records[pairing][judged[_WON]] += 1
        self._bootstrap = Bootstrap(values.reshape(len(maps), layouts, -1))
        self._totals = self._bootstrap.totals.reshape(-1, 4)
        self._sums = self._bootstrap.sums.reshape(-1, len(self.pairings), 4)
        self._halves = half_pairs(len(self.pairings), 2)

    def summary(self, policy: str, opponents: Sequence[str]) -> Summary | None:
        """Against these opponents together. None if it played none of them."""
        met = [p for p in self.pairings if policy in p and p[p[0] == policy] in opponents]
        if not met:
            return None
        columns, first = [self.pairings[p] for p in met], np.array([p[0] == policy for p in met])

        def own(values: Array) -> Any:
            won, pairs, margin, clean = np.moveaxis(values[..., columns, :], -1, 0)
            parts = (
                np.where(first, won, pairs - won),
                pairs,
                np.where(first, margin, -margin),
                clean,
            )
            return np.sum(parts, axis=-1)

        totals, sums = own(self._totals), own(self._sums)
        # Each record gets its half pairs, scaled to bear on the pool as they would on one record.
        halves = self._halves[:, columns] / np.sqrt(len(met))
        for_it, against = np.where(first[:, None], halves, halves[..., ::-1]).sum(axis=1).T
        rate = totals[_WON] / totals[_PAIRS]
        rates = (sums[_WON] + for_it) / (sums[_PAIRS] + for_it + against)
        with np.errstate(invalid="ignore"):
            margin, margins = totals[_MARGIN] / totals[_CLEAN], sums[_MARGIN] / sums[_CLEAN]
        wins, draws, losses = (
            sum(self._records[p][share if p[0] == policy else 1 - share] for p in met)
            for share in (1, 0.5, 0)
        )
        games = [game for pairing in met for game in self._games[pairing]]
        return Summary(
            wins,
            draws,
            losses,
            float(rate),
            self._bootstrap.interval(rates, float(rate), bounded=True),
            float(margin),
            self._bootstrap.interval(margins, float(margin)),
            **_means(policy, games),
            forfeits=sum(game.loser_by_forfeit == policy for game in games),
        )

    def _matrix(self, won: Array, lost: Array) -> Array:
        rows, columns = np.array([[self._policies.index(n) for n in p] for p in self.pairings]).T
        matrix = np.zeros((*won.shape[:-1], len(self._policies), len(self._policies)))
        matrix[..., rows, columns], matrix[..., columns, rows] = won, lost
        return matrix

    @cached_property
    def ratings(self) -> dict[str, Rating]:
        """Best first. The Nash figures are NaN unless everyone played everyone."""
        if not self.pairings:
            return {}
        size, won, pairs = len(self._policies), self._totals[:, _WON], self._totals[:, _PAIRS]
        # Each policy gets half a win and half a loss in all, which keeps its rating finite.
        share = 1 / (size - 1)
        elo = bradley_terry(self._matrix(won + share / 2, pairs - won + share / 2))
        wins, losses = self._sums[..., _WON], self._sums[..., _PAIRS] - self._sums[..., _WON]
        wins, losses = wins + share * self._halves[..., 0], losses + share * self._halves[..., 1]
        parts = np.array_split(np.arange(len(wins)), 1 + len(wins) * size**2 // _CELLS_AT_ONCE)
        replicates = np.concatenate(
            [bradley_terry(self._matrix(wins[rows], losses[rows])) for rows in parts]
        )
        mixture = average = np.full(size, np.nan)
        if len(self.pairings) == size * (size - 1) // 2:
            rates = self._matrix(won / pairs, 1 - won / pairs) + np.eye(size) / 2
            mixture = nash_mixture(rates)
            average = rates @ mixture
        return {
            self._policies[n]: Rating(
                elo.item(n),
                self._bootstrap.interval(replicates[:, n], elo.item(n)),
                mixture.item(n),
                average.item(n),
            )
            for n in np.argsort(-elo.round(6), kind="stable").tolist()
        }


def _means(policy: str, games: Sequence[Game]) -> dict[str, float]:
    rows = []
    for game in games:
        if not game.forfeit and game.blue_totals:
            side, totals = int(game.blue == policy), (game.red_totals, game.blue_totals)
            own, tags = totals[side], totals[1 - side].get("times_tagged", np.nan)
            counts = [own.get(key, np.nan) for key in ("points", "captures", "illegal_moves")]
            rows.append([*counts, tags, own.get("replans", np.nan), game.microseconds[side]])
    names = "points", "captures", "illegal_moves", "tags", "replans", "microseconds"
    means = np.mean(rows, axis=0) if rows else np.full(len(names), np.nan)
    return dict(zip(names, means.tolist(), strict=True))
