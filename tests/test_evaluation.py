"""What a tournament plays, and that workers change none of it."""

from concurrent.futures import ProcessPoolExecutor
from multiprocessing import get_context
from pathlib import Path

import pytest

import roadtag

QUICK = {"maps": ["kotka"], "games": 12, "max_cycles": 80}
ROOT = Path(__file__).parent.parent


def test_every_start_is_played_from_both_sides_by_every_pairing():
    results = roadtag.evaluate(["astar", "potential", "idle"], **QUICK)
    assert len(results.games) == 36
    assert len({game.seed for game in results.games}) == 6
    assert len({(game.seed, game.red, game.blue) for game in results.games}) == 36
    assert results.win_rate("astar", "idle") == 1 - results.win_rate("idle", "astar") == 1


@pytest.mark.parametrize("policy", ["potential", "ppo", str(ROOT / "policies" / "raider.py")])
def test_a_policy_draws_every_pair_with_its_copy(policy):
    results = roadtag.evaluate([policy, policy], **QUICK)
    assert results.summary(policy, f"{policy}#2")[:4] == (0, 6, 0, 0.5)
    assert not results.better(policy, f"{policy}#2")


def test_any_game_replays_in_a_single_env_and_through_play_game():
    game = roadtag.evaluate(["astar", "potential"], **QUICK).games[-1]
    env = roadtag.parallel_env(map=game.map, max_cycles=80)
    env.reset(seed=game.seed)
    red, blue = roadtag.player(game.red, env, "red"), roadtag.player(game.blue, env, "blue")
    while env.agents:
        env.step(red.act() | blue.act())
    replans = {"replans": blue.controller.replans[0]}
    assert game.red_totals == {"points": env.scores["red"], **env.counts["red"]}
    assert game.blue_totals == {"points": env.scores["blue"], **env.counts["blue"], **replans}
    again = roadtag.play_game(game.red, game.blue, map=game.map, seed=game.seed, max_cycles=80)
    assert (again.red_totals, again.blue_totals) == (game.red_totals, game.blue_totals)


def test_results_depend_on_the_seed_and_not_on_the_number_of_games():
    def games(**settings):
        return roadtag.evaluate(["astar", "potential"], **QUICK | {"games": 250} | settings).games

    many = games()
    assert many == games(workers=2) != games(seed=1)
    assert all(game in many for game in games(games=2))


@pytest.mark.parametrize("method", ["fork", "spawn"])
def test_a_process_pool_gives_the_same_results(method):
    policies = ["ppo", "astar", ROOT / "policies" / "gamms_style.py"]
    with ProcessPoolExecutor(1, get_context(method)) as pool:
        elsewhere = roadtag.evaluate(policies, executor=pool, **QUICK)
    assert elsewhere == roadtag.evaluate(policies, **QUICK)


def test_scenarios_share_starts_and_are_told_apart():
    results = roadtag.evaluate(
        {"planner": "astar", "field": "potential"},
        ["ctf", "ctf-open", ROOT / "configs/scenarios/night-raid.yaml"],
        games=4,
        max_cycles=60,
    )
    assert results.scenario_maps == (
        ("ctf", "la-serena"),
        ("ctf-open", "la-serena"),
        ("night-raid", "coquimbo"),
    )
    assert len({game.seed for game in results.games}) == 2
    assert sum(results.summary("planner", "field")[:3]) == 6
    assert sum(results.summary("planner", "field", map="la-serena")[:3]) == 4
    assert sum(results.summary("planner", scenario="ctf-open")[:3]) == 2
    with pytest.raises(roadtag.SettingsError, match="ctf was not played on coquimbo"):
        results.summary("planner", "field", "coquimbo", "ctf")


def test_progress_counts_up_to_the_total():
    calls = []
    roadtag.evaluate(["idle", "random"], progress=lambda *call: calls.append(call), **QUICK)
    assert calls == [(6, 12, 0), (12, 12, 0)]


def test_replans_and_decision_times_are_reported():
    results = roadtag.evaluate(["astar", "potential"], **QUICK)
    planner, field = results.summary("astar"), results.summary("potential")
    assert planner.replans > 10
    assert field.replans != field.replans
    assert min(planner.microseconds, field.microseconds) > 0


def test_a_tournament_file(tmp_path):
    (tmp_path / "mine.py").write_text("def stay(agent, memory, random): return agent.node")
    (tmp_path / "short.yaml").write_text("max_cycles: 30")
    roadtag.grid_map(6).save(tmp_path / "blocks.roadmap")
    (tmp_path / "cup.yaml").write_text(
        "policies:\n  Mine: mine.py:stay\n  A*: astar:horizon=9\n"
        "scenarios: short.yaml\nmaps: [blocks.roadmap, kotka]\ngames: 4\nseed: 7\n"
        "settings: {team_size: 2}\n"
    )
    results = roadtag.evaluate(**roadtag.load_tournament(tmp_path / "cup.yaml"))
    assert (results.policies, results.maps) == (("Mine", "A*"), ("grid:6x6", "kotka"))
    assert results.about["settings"]["scenarios"]["short"]["max_cycles"] == 30
    assert results.about["settings"]["scenarios"]["short"]["team_size"]["red"] == 2
    assert (len(results.games), results.about["settings"]["seed"]) == (8, 7)
    (tmp_path / "cup.yaml").write_text("policy: [astar, idle]")
    with pytest.raises(roadtag.SettingsError, match=r"cup\.yaml.*Did you mean 'policies'"):
        roadtag.load_tournament(tmp_path / "cup.yaml")


@pytest.mark.parametrize(
    ("policies", "settings", "message"),
    [
        (["astar"], {}, "two policies"),
        ("astar", {}, "two policies"),
        (["astar", "ppo9"], {}, "policy 'ppo9'"),
        (["astar", "idle"], {"games": 3}, "even"),
        (["astar", "idle"], {"workers": 0}, "workers"),
        (["astar", "idle"], {"gmaes": 2}, "gmaes"),
        (["astar", "idle"], {"team_spirit": 0}, "changes no result"),
        (["astar", "idle"], {"turn_limit": 0}, "turn_limit"),
        (["astar", "idle"], {"executor": "dask"}, "submit"),
        (["astar", "idle"], {"maps": ["kotka", "kotka"]}, "kotka is listed twice"),
        (["astar", "idle"], {"scenario": []}, "0 games"),
        (["astar", "idle", "random"], {"games": 1_000_000}, "3,000,000 games"),
    ],
)
def test_bad_input(policies, settings, message):
    with pytest.raises(roadtag.SettingsError, match=message):
        roadtag.evaluate(policies, **settings)
