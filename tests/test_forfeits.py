"""A policy that fails loses that game, visibly, and the rest go on."""

import os
import subprocess
import sys
from pathlib import Path

import numpy as np
import pytest

import roadtag

SMALL = {"maps": "grid:6", "games": 6, "max_cycles": 10, "team_size": 2}
FLAWED = """
import ctypes, os, sys, time
def play(agent, memory, random):
    print("noise")
    if memory.step == 4 and memory.team == "blue" and min(memory.flags) == {flag}:
        {failure}
    return agent.neighbours[1]
"""


@pytest.fixture(scope="module")
def flag():
    """A node that is red's first flag in the second start alone."""
    env, firsts = roadtag.parallel_env(map="grid:6", team_size=2), []
    for game in roadtag.evaluate(["idle", "idle"], **SMALL).games[:3]:
        env.reset(seed=game.seed)
        firsts.append(min(env.homes["red_0"], env.homes["red_1"]))
    assert firsts.count(firsts[1]) == 1
    return firsts[1]


@pytest.mark.parametrize(
    ("failure", "reason", "evidence"),
    [
        ("1 / 0", "error", "ZeroDivisionError"),
        ("sys.exit(0)", "error", "SystemExit"),
        ("input()", "error", "EOFError"),
        ("return None", "error", "chose None"),
        ("return 10**30", "error", "not an action's number"),
        ("return float(agent.node)", "error", "blue_0 stands on node"),
        ("while True: pass", "hang", "line 6 in play"),
        ("time.sleep(1e6)", "hang", "took over 0.5 seconds"),
        ("sum(range(10**15))", "hang", "line 6 in play"),
        ("ctypes.string_at(0)", "crash", "Segmentation fault"),
        ("os._exit(7)", "crash", "status 7"),
    ],
)
def test_one_game_is_forfeited(tmp_path, flag, failure, reason, evidence):
    (tmp_path / "flawed.py").write_text(FLAWED.format(flag=flag, failure=failure))
    policies = {"flawed": tmp_path / "flawed.py", "idle": "idle"}
    results = roadtag.evaluate(policies, turn_limit=0.5, **SMALL)
    (game,) = results.forfeits
    assert (len(results.games), game.layout, game.winner) == (6, 1, "red")
    assert (game.forfeit.side, game.forfeit.reason, game.forfeit.step) == ("blue", reason, 4)
    assert evidence in game.forfeit.traceback
    assert str(Path(roadtag.__file__).parent) not in game.forfeit.traceback
    assert f"flawed forfeited 1 game ({reason})" in str(results)
    assert game.forfeit.command in str(results)
    assert (results.summary("flawed").forfeits, results.summary("idle").forfeits) == (1, 0)


def test_the_command_plays_that_game_again_whatever_the_files_name(tmp_path, flag, monkeypatch):
    monkeypatch.chdir(tmp_path)
    name = "-it's $(touch gotcha); é.py"
    Path(name).write_text(FLAWED.format(flag=flag, failure="raise KeyError(memory.teammates)"))
    results = roadtag.evaluate([name, "astar"], arc_map={"range": np.inf}, **SMALL)
    forfeit = results.forfeits[0].forfeit
    path = f"{Path(sys.executable).parent}{os.pathsep}{os.environ['PATH']}"
    again = subprocess.run(
        forfeit.command, shell=True, capture_output=True, text=True, env=os.environ | {"PATH": path}
    )
    assert again.stderr.splitlines()[-1] == forfeit.traceback.splitlines()[-1]
    assert not Path("gotcha").exists()


def test_for_an_object_the_command_is_python():
    def shaky(agent, memory, random):
        return agent.node if random.random() < 0.9 else memory.notes[memory.step]

    forfeit = roadtag.evaluate([shaky, "idle"], **SMALL).forfeits[0].forfeit
    with pytest.raises(KeyError, match=f"^{forfeit.step}$"):
        eval(forfeit.command, {"roadtag": roadtag, "shaky": shaky})


@pytest.mark.parametrize("nonsense", [9, -1, 0.5])
def test_in_a_batch_only_the_game_at_fault_is_forfeited(nonsense):
    env = roadtag.parallel_env(map="grid:6", team_size=2, max_cycles=10)
    opening = env.reset(seed=roadtag.evaluate(["idle"] * 2, **SMALL).games[2].seed)[0]["red_0"]

    @roadtag.batched
    def picky(observations, masks, layout, draws):
        hit = (observations == opening).all(axis=-1)
        return np.where(hit, nonsense, 8) if hit.any() else np.full(hit.shape, 8)

    results = roadtag.evaluate([picky, "idle"], **SMALL)
    assert [(game.layout, game.forfeit.side) for game in results.forfeits] == [(2, "red")]
    assert results.summary("picky").illegal_moves == 20


def test_a_slow_first_turn_is_not_a_hang(tmp_path):
    code = "import time\ntime.sleep(0.6)\ndef stay(agent, memory, random): return agent.node"
    (tmp_path / "slow.py").write_text(code)
    settings = SMALL | {"games": 2, "turn_limit": 0.2}
    assert not roadtag.evaluate([tmp_path / "slow.py", "idle"], **settings).forfeits


def test_a_strategy_that_always_hangs_gets_the_first_turns_extra_time_once(monkeypatch):
    def stuck(agent, memory, random):
        while memory.team == "red":
            pass
        return agent.node

    roadtag.play_game("idle", stuck, max_cycles=1)  # compiles
    monkeypatch.setattr("roadtag.evaluation.sandbox._FIRST_TURN_SECONDS", 3)
    results = roadtag.evaluate([stuck, "idle"], turn_limit=1, **SMALL | {"games": 4})
    limits = [game.forfeit.traceback.split()[-2] for game in results.forfeits]
    assert limits == ["6", "1"]


def test_a_process_that_dies_once_forfeits_nothing(tmp_path):
    mark = tmp_path / "died"

    def unlucky(agent, memory, random):
        if not mark.exists():
            mark.touch()
            os.kill(os.getpid(), 9)
        return agent.node

    assert not roadtag.evaluate([unlucky, "idle"], **SMALL).forfeits
    assert mark.exists()


def test_check_policy_names_failures_in_awkward_games_and_unseeded_randomness():
    def needs_a_teammate(agent, memory, random):
        return agent.node if list(memory.teammates)[1] else None

    def unseeded(agent, memory, random):
        return int(np.random.default_rng().choice(agent.neighbours))

    (problem,) = roadtag.check_policy(needs_a_teammate).problems
    assert all(words in problem for words in ("one agent a team", "IndexError", "play_game("))
    assert "same seed gave different games" in str(roadtag.check_policy(unseeded))
    assert "called as <lambda>(agent, memory, random)" in str(roadtag.check_policy(lambda: 0))
    assert "made no captures" in str(findings := roadtag.check_policy("idle"))
    assert findings.ok
