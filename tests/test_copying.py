"""Copies, saved states and pickles carry the whole game."""

import copy
import pickle

import numpy as np
import pytest
from helpers import legal_actions, wander

import roadtag


def future(env):
    """The rest of this game and the layout of the next, which tests the random stream too."""
    last = wander(env, np.random.default_rng(1), env.max_cycles - env.steps)
    return last, env.counts, env.reset()


@pytest.fixture
def env():
    env = roadtag.parallel_env(map="grid:10", territory_radius=200, max_cycles=60)
    env.reset(seed=0)
    wander(env, np.random.default_rng(0), 20)
    return env


@pytest.mark.parametrize(
    "clone", [lambda e: e.copy(), copy.copy, copy.deepcopy, lambda e: pickle.loads(pickle.dumps(e))]
)
def test_a_copy_is_equal_and_independent(env, clone):
    twin = clone(env)
    expected = future(twin)
    assert env.steps == 20
    np.testing.assert_equal(future(env), expected)


def test_a_state_restores_any_number_of_times_and_after_the_end(env):
    saved, observed = env.save_state(), env.observe()
    expected = future(env)
    for _ in range(2):
        wander(env, np.random.default_rng(2), 60)
        env.restore_state(saved)
        np.testing.assert_equal(env.observe(), observed)
        np.testing.assert_equal(future(env), expected)


def test_a_state_moves_to_an_equal_env_but_not_to_another(env):
    equal = roadtag.parallel_env(env.scenario)
    equal.restore_state(env.save_state())
    assert equal.positions == env.positions
    for change in ({"map": "grid:10x10", "territory_radius": 300}, {"map": "grid:20x5"}):
        with pytest.raises(roadtag.SettingsError, match="other settings"):
            roadtag.parallel_env(env.scenario, **change).restore_state(env.save_state())


def test_the_aec_env_and_the_batch_copy_too():
    aec = roadtag.env(team_size=1)
    aec.reset(seed=0)
    aec.step(1)
    twin = copy.deepcopy(aec)
    twin.step(1)
    assert (aec.steps, twin.steps) == (0, 1)

    batch = roadtag.batch_env(num_envs=3, seed=0)
    actions = legal_actions(np.random.default_rng(0), batch.reset()[1])
    twins = batch.copy(), pickle.loads(pickle.dumps(batch))
    step = batch.step(actions)
    for twin in twins:
        np.testing.assert_equal(twin.step(actions), step)
