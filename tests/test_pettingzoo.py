"""PettingZoo's own tests, and what RL libraries ask beyond them."""

import pickle
from functools import partial
from types import SimpleNamespace

import numpy as np
import pettingzoo
import pettingzoo.test as checks
import pytest
from helpers import OTHER_GAMES, PRESETS, stacked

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
