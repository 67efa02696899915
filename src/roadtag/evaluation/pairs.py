"""Win rates, margins and ratings, from pairs of games with the same start and swapped sides."""

from collections import Counter, defaultdict
from collections.abc import Sequence
from functools import cached_property
from typing import Any, NamedTuple

import numpy as np

from roadtag.engine.records import Array
from roadtag.evaluation.bootstrap import Bootstrap, Interval, prior_weights
from roadtag.evaluation.game_results import GameResult, mean_totals
from roadtag.evaluation.ratings import bradley_terry, nash_mixture

Pairing = tuple[str, str]
# The columns of a pair's score. _CLEAN is 1 if neither of its games was forfeited.
_WON, _PAIRS, _MARGIN, _CLEAN = range(4)
_CELLS_AT_ONCE = 2_000_000


class Summary(NamedTuple):
    """How a policy fared. Wins are of side-swapped pairs, and means leave out forfeited games.

    Attributes:
        wins: The pairs that it won.
        draws: The pairs that it drew.
        losses: The pairs that it lost.
        win_rate: The share of pairs that it won, with a draw counting half.
        interval: The 95% interval of `win_rate`, as (low, high).
        margin: Its mean points in a game, less the opponent's.
        margin_interval: The 95% interval of `margin`.
        points: Its mean points in a game.
        illegal_moves: How many masked actions it chose in a game, on average.
        replans: How often it planned anew in a game, or NaN if it does not count that.
        microseconds: The mean time of one agent's decision.
        events: How often each of the game's other events happened to its team in a game, on
            average, by the event's name.
        forfeits: How many games it forfeited in all.
    """

    wins: int
    draws: int
    losses: int
    win_rate: float
    interval: Interval
    margin: float
    margin_interval: Interval
    points: float
    illegal_moves: float
    replans: float
    microseconds: float
    events: dict[str, float]
    forfeits: int


class Rating(NamedTuple):
    """A policy's strength among all those in the tournament.

    Attributes:
        elo: Its Bradley-Terry rating on the Elo scale, where the mean is 0. A lead of 400 means
            odds of ten to one of winning a pair.
        interval: The 95% interval of `elo`, as (low, high).
        nash_share: Its share of the Nash mixture, the mixture of policies that none beats.
        nash_average: Its win rate against that mixture, which is 0.5 at best.
    """

    elo: float
    interval: Interval
    nash_share: float
    nash_average: float


def _score_pair(policy: str, pair: Sequence[GameResult]) -> tuple[float, float, float, float]:
    """A pair goes to the policy with fewer forfeits or, if there are none, with more points."""
    if losers := [game.loser_by_forfeit for game in pair if game.forfeit]:
        return (np.sign(len(losers) - 2 * losers.count(policy)) + 1) / 2, 1, 0, 0
    leads = {game.red: game.red_totals["points"] - game.blue_totals["points"] for game in pair}
    lead = leads.pop(policy) - sum(leads.values())
    return 0.5 if abs(lead) < 1e-9 else float(lead > 0), 1, lead / 2, 1


class Pairs:
    """The statistics of a set of games in which every start has been played from both sides.

    Attributes:
        pairings: The column of each pairing. Its scores are those of the policy that comes first.
    """

    def __init__(self, policies: Sequence[str], games: Sequence[GameResult]) -> None:
        playing = {game.red for game in games}
        self._policies = [name for name in policies if name in playing]
        order = {name: n for n, name in enumerate(policies)}
        self._games: dict[Pairing, list[GameResult]] = defaultdict(list)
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
        if numbers != set(range(starts := len(numbers))):
            raise ValueError("The starts are not numbered from 0 without a gap")
        values = np.zeros((len(maps), starts, len(self.pairings), 4))
        self._records: dict[Pairing, Counter[float]] = defaultdict(Counter)
        for (pairing, _, city, start), pair in pairs.items():
            if len(pair) != 2 or pair[0].red == pair[1].red:
                raise ValueError(f"Start {start} of {city} was not played once from each side")
            score = _score_pair(pairing[0], pair)
            values[maps[city], start, self.pairings[pairing]] += score
            self._records[pairing][score[_WON]] += 1
        self._bootstrap = Bootstrap(values.reshape(len(maps), starts, -1))
        self._totals = self._bootstrap.totals.reshape(-1, 4)
        self._sums = self._bootstrap.sums.reshape(-1, len(self.pairings), 4)
        self._halves = prior_weights(len(self.pairings), 2)

    def summary(self, policy: str, opponents: Sequence[str]) -> Summary | None:
        """Return a policy's figures against these opponents together, or None if it met none."""
        met = [p for p in self.pairings if policy in p and p[p[0] == policy] in opponents]
        if not met:
            return None
        columns, first = [self.pairings[p] for p in met], np.array([p[0] == policy for p in met])

        def own(values: Array) -> Any:
            won, pairs, margin, clean = np.moveaxis(values[..., columns, :], -1, 0)
            won, margin = np.where(first, won, pairs - won), np.where(first, margin, -margin)
            return np.sum([won, pairs, margin, clean], axis=-1)

        totals, sums = own(self._totals), own(self._sums)
        # Each pairing's prior is scaled down, so that pooling pairings does not multiply its noise.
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
        means = mean_totals(policy, (g for g in games if g.red_totals and g.blue_totals))
        means.pop("payoff", None)
        common = "points", "illegal_moves", "replans", "microseconds"
        return Summary(
            wins,
            draws,
            losses,
            float(rate),
            self._bootstrap.interval(rates, float(rate), bounded=True),
            float(margin),
            self._bootstrap.interval(margins, float(margin)),
            **{name: means.pop(name, np.nan) for name in common},
            events=means,
            forfeits=sum(game.loser_by_forfeit == policy for game in games),
        )

    def _matrix(self, won: Array, lost: Array) -> Array:
        rows, columns = np.array([[self._policies.index(n) for n in p] for p in self.pairings]).T
        matrix = np.zeros((*won.shape[:-1], len(self._policies), len(self._policies)))
        matrix[..., rows, columns], matrix[..., columns, rows] = won, lost
        return matrix

    @cached_property
    def ratings(self) -> dict[str, Rating]:
        """Each policy's rating, best first. The Nash figures are NaN unless all played all."""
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
