"""Tournaments between policies of known strength, with no games played."""

from itertools import combinations

import numpy as np
from scipy.special import expit

from roadtag.evaluation import GameResult, Results
from roadtag.evaluation.ratings import ELO


def game(start, red, blue, red_points, blue_points, city="m", **more):
    totals = (
        {"points": points, "captures": points - 1, "times_tagged": 1, "illegal_moves": 0}
        for points in (red_points, blue_points)
    )
    return GameResult("ctf", city, start, start, red, blue, *totals, **more)


def tournament(random, elo, maps, starts, *, map_effect=0.0, luck=0.0, draw_width=0.0):
    """A pair's margin is the difference in strength plus logistic noise, so that Bradley-Terry
    holds. `luck` is the share of the noise's variance that a policy has on one start against
    everyone, and `map_effect` shifts the first policy up and down on alternate maps."""
    from scipy.special import logit, ndtr

    names, games = [f"p{n}" for n in range(len(elo))], []
    form = random.normal(size=(len(elo), maps, starts))
    for one, other in combinations(range(len(elo)), 2):
        normal = np.sqrt(luck / 2) * (form[one] - form[other])
        normal += np.sqrt(1 - luck) * random.normal(size=(maps, starts))
        margins = edge(elo, one, other, maps, map_effect)[:, None] + logit(ndtr(normal))
        margins[np.abs(margins) < draw_width] = 0
        for (city, start), margin in np.ndenumerate(margins):
            games.append(game(start, names[one], names[other], margin, 0, f"m{city}"))
            games.append(game(start, names[other], names[one], 0, margin, f"m{city}"))
    return Results(tuple(names), tuple(games))


def edge(elo, one, other, maps, map_effect):
    return (elo[one] - elo[other]) / ELO + (one == 0) * map_effect * (-1.0) ** np.arange(maps)


def true_win_rate(elo, maps, map_effect=0.0, draw_width=0.0):
    """Of the first policy against the second."""
    edges = edge(elo, 0, 1, maps, map_effect)
    return np.mean(expit(edges - draw_width) + expit(edges + draw_width)) / 2


def coverage(runs, elo, maps, starts, map_effect=0.0, luck=0.0, draw_width=0.0):
    """How often the intervals hold the true win rate, margin and ratings, and how often the
    first or the second policy is called the better."""
    random, rows = np.random.default_rng(0), []
    rate = true_win_rate(elo, maps, map_effect, draw_width)
    margin, ratings = edge(elo, 0, 1, maps, map_effect).mean(), np.array(elo) - np.mean(elo)
    for _ in range(runs):
        results = tournament(
            random, elo, maps, starts, map_effect=map_effect, luck=luck, draw_width=draw_width
        )
        summary, rated = results.summary("p0", "p1"), results.ratings()
        rows.append(
            [
                summary.interval[0] <= rate <= summary.interval[1],
                summary.margin_interval[0] <= margin <= summary.margin_interval[1],
                np.mean(
                    [
                        rated[f"p{n}"].interval[0] <= truth <= rated[f"p{n}"].interval[1]
                        for n, truth in enumerate(ratings)
                    ]
                ),
                results.better("p0", "p1") or results.better("p1", "p0"),
            ]
        )
    return dict(zip(("win rate", "margin", "rating", "verdict"), np.mean(rows, 0), strict=True))
