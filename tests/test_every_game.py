"""Each preset, and a user's game, passes the same checks and works through every interface."""

import csv
from pathlib import Path

import gymnasium
import numpy as np
import pytest
from typer.testing import CliRunner

import roadtag
from roadtag.cli import app
from roadtag.games.presets import PRESETS

HILL = Path(__file__).parent.parent / "envs" / "king_of_the_hill.py"
CLEAN = roadtag.evaluation.Findings((), ())
GAMES = ["siege", "navigate", "forage", HILL]
each_game = pytest.mark.parametrize("game", GAMES, ids=lambda game: Path(game).stem)


@pytest.mark.parametrize("preset", [*PRESETS, HILL], ids=lambda game: Path(game).stem)
def test_conformance_determinism_and_hidden_information(preset):
    assert roadtag.check_game(preset) == CLEAN


def test_hidden_obstacles_and_lost_messages_conform_too():
    assert roadtag.check_game("navigate", obstacles_known=False, obstacles=60) == CLEAN
    assert roadtag.check_game("forage", broadcast={"loss": 0.5, "range": 300}) == CLEAN


@each_game
def test_every_face(game):
    from torchrl.envs.utils import check_env_specs

    from roadtag.envs.rllib import RoadtagMultiAgentEnv
    from roadtag.envs.torchrl import RoadtagTorchEnv

    check_env_specs(RoadtagTorchEnv(game, num_envs=2, return_state=True))
    sb3, endings = roadtag.sb3_env(game, num_games=2, max_cycles=5, seed=0), []
    sb3.reset()
    for _ in range(5):
        endings += [info for info in sb3.step(np.zeros(sb3.num_envs, int))[3] if info]
    assert [each["episode"]["l"] for each in endings] == [5] * sb3.num_envs
    rllib = RoadtagMultiAgentEnv({"scenario": game, "max_cycles": 1})
    rllib.reset(seed=0)
    assert rllib.step(dict.fromkeys(rllib.agents, 0))[3]["__all__"]
    vector = gymnasium.make_vec("roadtag/ctf-team-v0", 3, scenario=game)
    vector.reset(seed=0)
    assert vector.step(vector.action_space.sample())[0] in vector.observation_space


@each_game
def test_training_and_its_file(game, tmp_path):
    small = {"agents": 48, "rollout": 8, "test_pairs": 2, "steps": 700}
    scenario = roadtag.load_scenario(game, map="grid:9", max_cycles=12)
    trained = roadtag.train(scenario=scenario, out=tmp_path, **small)
    results = roadtag.evaluate([trained.best, "random"], scenario, games=4)
    assert not results.forfeits
    assert results.summary(str(trained.best)).illegal_moves == 0


@each_game
def test_films_and_analysis(game, tmp_path):
    small = {"siege": {"spread": 2}, "navigate": {"map": "grid:4"}}.get(game, {})
    scenario = roadtag.load_scenario(game, max_cycles=15, **small)
    sides = [scenario.baseline] * len(scenario.teams)
    roadtag.record_game(*sides, scenario=scenario).save(tmp_path / "a.replay")
    replay = roadtag.Replay.load(tmp_path / "a.replay")
    replay.save(tmp_path / "a.html")
    scene = replay.scene()
    for layer in type(scenario).layers:
        shown = [scene.picture(step) for step in range(replay.steps + 1)]
        scene.hide(layer.name)
        same = all(np.array_equal(scene.picture(n), each) for n, each in enumerate(shown))
        assert not same, layer.name
    roadtag.analyse(replay).save(tmp_path / "a.png")


def run(*words):
    return CliRunner().invoke(app, [str(word) for word in words], catch_exceptions=False).stdout


def test_one_team_is_scored_by_return(tmp_path):
    assert "Returns: navigate" in run("evaluate", "astar", "--scenario", "navigate", "--games", 4)
    results = roadtag.evaluate(
        ["astar", "random", "idle"], "navigate", games=30, out=tmp_path, replays=1
    )
    assert roadtag.Results.load(tmp_path) == results
    assert (len(results.games), len(list((tmp_path / "replays").iterdir()))) == (90, 3)
    env, returns = gymnasium.make("roadtag/navigate-v0"), []
    for game in (game for game in results.games if game.red == "idle"):
        env.reset(seed=game.seed)
        returns.append(sum(env.step(0)[1] for _ in range(200)))
    assert results.payoff("idle").mean == pytest.approx(np.mean(returns)) == pytest.approx(-2)
    best = results.payoff("astar")
    assert 0.7 < best.interval[0] < best.mean < best.interval[1] < 1
    assert results.better("astar", "random")
    assert results.summary("astar", "idle").margin == pytest.approx(best.mean + 2)
    assert {row["winner"] for row in csv.DictReader((tmp_path / "games.csv").open())} == {""}


def test_unequal_sides_are_scored_by_payoff(tmp_path):
    results = roadtag.evaluate(["scout", "warden", "random"], "siege", games=40, out=tmp_path)
    line_ups = {(game.red, game.blue) for game in results.games}
    assert line_ups == {("scout", "warden"), ("scout", "random"), ("random", "warden")}
    assert (
        results.payoff("scout", "random").interval[0]
        > results.payoff("scout", "warden").interval[1]
    )
    assert results.payoff("scout", "warden").interval[0] > results.payoff("random", "warden").mean
    assert "Payoffs: siege" in (tmp_path / "report.html").read_text()
    assert roadtag.Results.load(tmp_path) == results
    with pytest.raises(roadtag.SettingsError, match="payoff"):
        results.win_rate("scout", "warden")
    assert roadtag.evaluate(["scout+warden", "random"], "siege", games=20).better(
        "scout+warden", "random"
    )


def test_a_forfeits_command_plays_the_same_game(tmp_path):
    (mine := tmp_path / "mine.py").write_text("def f(agent, memory, random): return 'take_gold'")
    (game, _) = roadtag.evaluate([mine], "forage", games=2, density=0.5).games
    assert "Unknown action 'take_gold'" in game.forfeit.traceback
    assert "--scenario=forage '--set={\"density\": 0.5}'" in game.forfeit.command
    assert roadtag.Results(("a",), (game,)).forfeits == (game,)


@pytest.mark.parametrize(
    ("call", "message"),
    [
        (
            lambda: roadtag.evaluate(["astar", "random"], "siege"),
            "astar plays ctf and navigate, not siege",
        ),
        (lambda: roadtag.evaluate(["scout", "scout"], "siege"), "nobody can play the other team"),
        (lambda: roadtag.record_game("warden", "scout", "siege"), "warden does not play red"),
        (lambda: roadtag.record_game("astar", "astar", "navigate"), "takes one policy"),
        (lambda: roadtag.record_game("astar"), "takes two policies"),
        (lambda: roadtag.sb3_env("navigate", opponent="astar"), "takes no opponent"),
        (lambda: roadtag.load_scenario("navigate", team_size=2), "one agent"),
        (lambda: roadtag.load_scenario("forage", team_size=5), "6 to 100"),
        (lambda: roadtag.load_scenario("siege", flags=6), "at most candidates"),
        (lambda: roadtag.train(scenario="siege", opponents="warden"), r"scout\+warden"),
    ],
    ids=range(10),
)
def test_a_mismatch_is_named(call, message):
    with pytest.raises(roadtag.RoadtagError, match=message):
        call()
