"""PettingZoo's own tests, and what RL libraries ask beyond them."""

import pickle
from functools import partial
from types import SimpleNamespace

import numpy as np
import pettingzoo
import pettingzoo.test as checks
import pytest
from helpers import OTHER_GAMES, PRESETS, stacked
from pettingzoo.utils import parallel_to_aec, wrappers

import roadtag

pytestmark = pytest.mark.filterwarnings("error")


@pytest.fixture(params=PRESETS + OTHER_GAMES)
def module(request):
    return SimpleNamespace(
        env=partial(roadtag.env, request.param),
        parallel_env=partial(roadtag.parallel_env, request.param),
    )


def test_parallel_api(module):
    checks.parallel_api_test(module.parallel_env(), num_cycles=200)


def test_aec_api(module):
    checks.api_test(module.env(), num_cycles=200)


def test_seeds(module):
    checks.seed_test(module.env, num_cycles=20)
    checks.parallel_seed_test(module.parallel_env, num_cycles=20)


def test_max_cycles(module):
    checks.max_cycles_test(module)


def test_state(module):
    checks.state_test(module.env(), module.parallel_env())


def test_bombardment(module):
    checks.bombardment_test(module.env(), cycles=100)


def test_performance_benchmark_runs(capsys):
    checks.performance_benchmark(roadtag.env())
    assert "turns per second" in capsys.readouterr().out


@pytest.mark.parametrize("preset", PRESETS + OTHER_GAMES)
@pytest.mark.parametrize("api", ["parallel", "aec"])
def test_registered_ids(preset, api):
    env = pettingzoo.make(api, f"roadtag/{preset}-v0", max_cycles=7)
    assert env.scenario == roadtag.load_scenario(preset, max_cycles=7)


def test_returns_are_fresh_and_of_plain_types():
    env = roadtag.parallel_env(max_cycles=2)
    observations, infos = env.reset(seed=0)
    assert set(infos["red_0"]) == {"action_mask"}
    before = stacked(observations).copy()
    first = env.step({agent: np.array(1) for agent in env.agents})
    last = env.step({agent: np.int8(1) for agent in env.agents})
    np.testing.assert_array_equal(stacked(observations), before)
    assert all(one is not other for one, other in zip(first, last, strict=True))
    assert not np.shares_memory(first[4]["red_0"]["action_mask"], last[4]["red_0"]["action_mask"])
    assert first[4]["red_0"]["action_mask"].dtype == np.int8
    assert set(first[4]["red_0"]) == {"action_mask"}
    assert {"score", "opponent_score", "captures", "illegal_moves"} < set(last[4]["red_0"])
    assert all(flag is True for flag in last[3].values())
    assert all(flag is False for flag in [*last[2].values(), *first[3].values()])
    assert {type(reward) for reward in last[1].values()} == {float}
    assert env.agents == []


def test_clones_of_a_new_env_play_different_games():
    clones = [pickle.loads(data) for data in [pickle.dumps(roadtag.parallel_env())] * 2]
    for clone in clones:
        clone.reset()
    assert clones[0].homes != clones[1].homes


def test_max_cycles_can_be_assigned_through_the_aec_env():
    env = roadtag.env(team_size=1)
    env.max_cycles = 3
    env.reset(seed=0)
    for _ in env.agent_iter():
        env.step(None if env.last()[3] else 0)
    assert env.steps == 3


def turns(env, action=lambda info: 1):
    """What `last()` gives in each turn of a game."""
    env.reset(seed=0)
    seen = []
    for agent in env.agent_iter():
        observation, reward, terminated, truncated, info = env.last()
        seen.append((agent, observation.tobytes(), reward, terminated, truncated))
        env.step(None if terminated or truncated else action(info))
    return seen


def test_the_aec_env_is_pettingzoos_conversion_of_the_parallel_one():
    settings = {"map": "grid:3", "team_size": 2, "max_cycles": 30, "territory_radius": 0}
    ours, theirs = (
        turns(env, lambda info, random=random: random.integers(info["action_mask"].sum()))
        for env in (roadtag.env(**settings), parallel_to_aec(roadtag.parallel_env(**settings)))
        for random in [np.random.default_rng(0)]
    )
    assert (ours[:-4], sorted(ours[-4:])) == (theirs[:-4], sorted(theirs[-4:]))
    assert any(turn[2] for turn in ours)


def test_terminate_illegal_ends_the_game_and_charges_the_offender():
    env = wrappers.TerminateIllegalWrapper(roadtag.env(map="grid:5", team_size=1, max_cycles=3), -7)
    ending = [(agent, reward, over) for agent, _, reward, over, _ in turns(env, lambda info: 8)]
    assert ending == [("red_0", 0, False), ("red_0", -7, True), ("blue_0", 0, True)]
    assert (len(turns(env)), env.steps) == (8, 3)


def test_a_random_frame_skip_follows_the_seed():
    env = wrappers.FrameSkipParallelV1(roadtag.parallel_env(map="grid:5"), (1, 5))

    def clock(seed):
        env.reset(seed=seed)
        return [env.step(dict.fromkeys(env.agents, 0)) and env.steps for _ in range(8)]

    assert clock(0) == clock(0) != clock(1)
