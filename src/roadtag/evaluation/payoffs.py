"""Statistics for games that are no contest of equals: one team alone, or teams that differ."""

from collections import defaultdict
from collections.abc import Sequence
from dataclasses import replace
from itertools import permutations
from typing import NamedTuple

import numpy as np

from roadtag.evaluation.bootstrap import Bootstrap, Interval
from roadtag.evaluation.game_results import GameResult


class Payoff(NamedTuple):
    """Red's total reward in a game. In a game for one team, that is its return.

    Attributes:
        mean: The mean over the games that were not forfeited.
        interval: The 95% interval of `mean`, as (low, high).
        games: How many games were played, forfeited ones included.
        forfeits: How many of them were forfeited.
    """

    mean: float
    interval: Interval
    games: int
    forfeits: int


def payoff_of(games: Sequence[GameResult]) -> Payoff:
    """Return red's mean payoff in some games, with its interval."""
    maps = {name: n for n, name in enumerate(dict.fromkeys(game.map for game in games))}
    values = np.zeros((len(maps), 1 + max(game.layout for game in games), 2))
    for game in games:
        if not game.forfeit:
            values[maps[game.map], game.layout] += game.payoff, 1
    bootstrap = Bootstrap(values)
    with np.errstate(invalid="ignore"):
        mean, means = float(np.divide(*bootstrap.totals)), np.divide(*bootstrap.sums.T)
    forfeits = len(games) - int(bootstrap.totals[1])
    return Payoff(mean, bootstrap.interval(means, mean), len(games), forfeits)


def _by_return(game: GameResult) -> dict[str, float]:
    return game.red_totals and game.red_totals | {"points": game.payoff}


def pairable_games(games: Sequence[GameResult]) -> list[GameResult]:
    """Return the games that make side-swapped pairs.

    Two policies that each played the same start alone count as having met there, with their returns
    as points. A matchup that cannot be swapped makes no pairs.
    """
    matchups = {(game.scenario, game.red, game.blue) for game in games}
    duels = [game for game in games if (game.scenario, game.blue, game.red) in matchups]
    alone = defaultdict(list)
    for game in games:
        if not game.blue:
            alone[game.scenario, game.map, game.layout].append(game)
    return duels + [
        replace(
            one,
            blue=other.red,
            red_totals=_by_return(one),
            blue_totals=_by_return(other),
            microseconds=(one.microseconds[0], other.microseconds[0]),
        )
        for rivals in alone.values()
        for one, other in permutations(rivals, 2)
    ]
