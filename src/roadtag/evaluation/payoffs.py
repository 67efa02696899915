"""Games that are not a contest of equals: one team alone, or two with different tasks."""

from collections import defaultdict
from collections.abc import Sequence
from dataclasses import replace
from itertools import permutations
from typing import NamedTuple

import numpy as np

from roadtag.evaluation.bootstrap import Bootstrap, Interval
from roadtag.evaluation.games import Game


class Payoff(NamedTuple):
    """Red's total reward in a game: for one team, its return. Forfeited games are left out."""

    mean: float
    interval: Interval
    games: int
    forfeits: int


def payoff_of(games: Sequence[Game]) -> Payoff:
    """Of some games."""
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


def _by_return(game: Game) -> dict[str, float]:
    return game.red_totals and game.red_totals | {"points": game.payoff}


def as_duels(games: Sequence[Game]) -> list[Game]:
    """The games that make side-swapped pairs. Two policies that played a layout alone count as
    having met there; a line-up that cannot be swapped makes no pairs."""
    line_ups = {(game.scenario, game.red, game.blue) for game in games}
    duels = [game for game in games if (game.scenario, game.blue, game.red) in line_ups]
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
