"""Pairs, intervals and ratings, against hand-worked cases, SciPy and simulation."""

import numpy as np
import pytest
from scipy.optimize import minimize
from scipy.special import log_expit
from scipy.stats import beta
from simulated import coverage, game, tournament

from roadtag.evaluation import Forfeit, GameResult, Results
from roadtag.evaluation.ratings import ELO, bradley_terry, nash_mixture


def sweep(wins, losses, city="m"):
    """`a` wins this many pairs against `b`, and then loses this many."""
    return [
        each
        for start, lead in enumerate([1] * wins + [-1] * losses)
        for each in (game(start, "a", "b", lead, 0, city), game(start, "b", "a", 0, 0, city))
    ]


def test_a_pair_goes_to_the_higher_total_and_a_draw_counts_half():
    games = [
        game(0, "a", "b", 9, 1),
        game(0, "b", "a", 3, 2),
        game(1, "a", "b", 5, 1),
        game(1, "b", "a", 5, 1),
    ]
    results = Results(("a", "b"), tuple(games))
    summary, mirrored = results.summary("a", "b"), results.summary("b", "a")
    assert (summary[:4], mirrored[:4]) == ((1, 1, 0, 0.75), (0, 1, 1, 0.25))
    assert (summary.margin, summary.points) == (1.75, 4.25)
    assert summary.events == {"captures": 3.25, "times_tagged": 1}
    assert mirrored.interval == pytest.approx((1 - summary.interval[1], 1 - summary.interval[0]))


def test_a_forfeit_loses_the_pair_whatever_the_other_game_and_stays_out_of_the_means():
    def forfeited(start, red, blue):
        return GameResult(
            "ctf", "m", start, start, red, blue, {}, {}, Forfeit("red", "error", 0, "")
        )

    games = [
        *(forfeited(0, "a", "b"), game(0, "b", "a", 0, 100)),
        *(forfeited(1, "a", "b"), forfeited(1, "b", "a")),
        *(game(2, "a", "b", 4, 0), game(2, "b", "a", 0, 4)),
    ]
    summary = Results(("a", "b"), tuple(games)).summary("a", "b")
    assert (summary[:3], summary.forfeits, summary.margin, summary.points) == ((1, 1, 1), 2, 4, 36)


@pytest.mark.parametrize(("wins", "losses"), [(20, 0), (0, 100), (60, 40), (190, 10)])
def test_on_one_map_the_interval_is_close_to_jeffreyss(wins, losses):
    low, high = beta(wins + 0.5, losses + 0.5).ppf([0.025, 0.975])
    results = Results(("a", "b"), tuple(sweep(wins, losses)))
    expected = low * (wins > 0), high if losses else 1
    assert results.summary("a", "b").interval == pytest.approx(expected, abs=0.012)
    assert np.ptp(results.ratings()["a"].interval) > 50


def test_differences_between_maps_do_not_widen_the_interval():
    apart = Results(("a", "b"), (*sweep(50, 0, "east"), *sweep(0, 50, "west")))
    mixed = Results(("a", "b"), (*sweep(25, 25, "east"), *sweep(25, 25, "west")))
    assert np.ptp(apart.summary("a").interval) < 0.04 < 0.17 < np.ptp(mixed.summary("a").interval)


def test_one_pair_claims_nothing():
    results = Results(("a", "b"), tuple(sweep(1, 0)))
    assert not results.better("a", "b")
    assert results.summary("a").margin_interval == results.ratings()["a"].interval
    assert "inf" not in str(results)


def test_intervals_cover_the_truth():
    shares = coverage(500, [120, 0, -80], maps=2, starts=20, luck=0.5)
    for name in ("win rate", "margin", "rating"):
        assert 0.93 <= shares[name] <= 0.97, shares


def test_equals_are_seldom_told_apart():
    assert coverage(600, [0, 0], maps=2, starts=25, draw_width=0.3)["verdict"] <= 0.05


def test_bradley_terry_is_the_most_likely_strengths():
    wins = np.random.default_rng(0).integers(1, 60, (6, 6)) * (1 - np.eye(6))
    best = minimize(lambda s: -(wins * log_expit(s[:, None] - s)).sum(), np.zeros(6)).x
    assert bradley_terry(wins) == pytest.approx(ELO * (best - best.mean()), abs=0.01)


def test_ratings_find_known_strengths_and_come_best_first():
    ratings = tournament(np.random.default_rng(1), [-200, 300, -100], 2, 1000).ratings()
    assert list(ratings) == ["p1", "p2", "p0"]
    assert [each.elo for each in ratings.values()] == pytest.approx([300, -100, -200], abs=15)
    assert (ratings["p1"].nash_share, ratings["p1"].nash_average) == (1, 0.5)


def test_nash_splits_a_share_between_copies():
    cycle = np.array([[0.5, 0.9, 0.1], [0.1, 0.5, 0.9], [0.9, 0.1, 0.5]])
    assert nash_mixture(cycle) == pytest.approx([1 / 3] * 3)
    doubled = cycle[np.ix_([0, 1, 2, 2], [0, 1, 2, 2])]
    assert nash_mixture(doubled) == pytest.approx([1 / 3, 1 / 3, 1 / 6, 1 / 6], abs=1e-6)
    assert nash_mixture(np.full((4, 4), 0.5)) == pytest.approx([0.25] * 4, abs=1e-6)


@pytest.mark.parametrize("seed", range(60))
def test_nobody_beats_the_nash_mixture_and_the_order_of_policies_is_nothing_to_it(seed):
    random = np.random.default_rng(seed)
    size = random.integers(2, 9)
    upper = np.triu(random.integers(-2, 3, (size, size)) / 4, 1)
    rates, order = 0.5 + upper - upper.T, random.permutation(size)
    mixture = nash_mixture(rates)
    assert (rates @ mixture).max() == pytest.approx(0.5, abs=1e-6)
    assert nash_mixture(rates[np.ix_(order, order)]) == pytest.approx(mixture[order], abs=1e-4)
