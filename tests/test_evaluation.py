"""The harness and its statistics."""

import pytest
from scipy.stats import binomtest

import roadtag
from roadtag.evaluation import Game, Results
from roadtag.evaluation.results import wilson_interval

QUICK = {"maps": ["kotka"], "games": 12, "max_cycles": 80}


def test_every_layout_is_played_from_both_sides_by_every_pairing():
    results = roadtag.evaluate(["astar", "potential", "idle"], **QUICK)
    assert len(results.games) == 36
    assert len({game.seed for game in results.games}) == 6
    assert len({(game.seed, game.red, game.blue) for game in results.games}) == 36
    assert results.win_rate("astar", "idle") == 1 - results.win_rate("idle", "astar") == 1


def test_a_policy_draws_every_pair_with_itself():
    results = roadtag.evaluate(["potential", "potential"], **QUICK)
    assert results.summary("potential", "potential#2")[:4] == (0, 6, 0, 0.5)


def test_any_game_replays_in_a_single_env():
    game = roadtag.evaluate(["astar", "potential"], **QUICK).games[-1]
    env = roadtag.parallel_env(map=game.map, max_cycles=80)
    env.reset(seed=game.seed)
    red, blue = roadtag.player(game.red, env, "red"), roadtag.player(game.blue, env, "blue")
    while env.agents:
        env.step(red.act() | blue.act())
    assert game.red_totals == {"points": env.scores["red"], **env.counts["red"]}
    assert game.blue_totals == {"points": env.scores["blue"], **env.counts["blue"]}


def test_results_depend_on_the_seed_and_not_on_workers_or_the_number_of_games():
    def games(**settings):
        return roadtag.evaluate(["astar", "potential"], **QUICK | {"games": 250} | settings).games

    assert games(workers=2) == games() != games(seed=1)
    assert all(game in games() for game in games(games=2))


def test_progress_counts_up_to_the_total():
    calls = []
    roadtag.evaluate(["idle", "random"], progress=lambda *call: calls.append(call), **QUICK)
    assert calls == [(6, 12), (12, 12)]


def test_a_pair_goes_to_the_higher_total_and_a_draw_counts_half():
    def game(layout, red, blue, *points):
        totals = ({"points": p, "captures": p - 1, "times_tagged": 1} for p in points)
        return Game("m", layout, 0, red, blue, *totals)

    games = [
        game(0, "a", "b", 9, 1),
        game(0, "b", "a", 3, 2),
        game(1, "a", "b", 5, 1),
        game(1, "b", "a", 5, 1),
    ]
    summary = Results(("a", "b"), ("m",), tuple(games)).summary("a", "b")
    assert summary[:4] == (1, 1, 0, 0.75)
    assert (summary.points, summary.captures, summary.tags) == (4.25, 3.25, 1)


@pytest.mark.parametrize("wins", [0, 3, 20])
def test_the_interval_is_wilsons(wins):
    expected = binomtest(wins, 20).proportion_ci(method="wilson")
    assert wilson_interval(wins / 20, 20) == pytest.approx(tuple(expected))


def test_names_stay_text_in_the_table():
    city = roadtag.RoadMap.from_networkx(roadtag.grid_map(5).to_networkx(), name="[/bold]:smile:")
    assert "[/bold]:smile:" in str(roadtag.evaluate(["idle", "random"], maps=city, games=2))


@pytest.mark.parametrize(
    ("policies", "settings", "message"),
    [
        (["astar"], {}, "two policies"),
        ("astar", {}, "two policies"),
        (["astar", "ppo9"], {}, "policy 'ppo9'"),
        (["astar", "idle"], {"games": 3}, "even"),
        (["astar", "idle"], {"workers": 0}, "workers"),
        (["astar", "idle"], {"gmaes": 2}, "gmaes"),
    ],
)
def test_bad_input(policies, settings, message):
    with pytest.raises(roadtag.SettingsError, match=message):
        roadtag.evaluate(policies, **settings)
