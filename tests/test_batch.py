"""The batch env's shapes and reset timings."""

import multiprocessing

import numpy as np
import pytest

import roadtag

STAY = np.zeros((3, 5), int)


def batch(**settings):
    env = roadtag.batch_env(num_envs=3, seed=0, team_size=(2, 3), max_cycles=2, **settings)
    return env, *env.reset()


def time_left(env, obs):
    return env.layout.unpack(obs)["self"]["time_left"][:, 0, 0].tolist()


def test_shapes_and_types():
    env, obs, masks = batch()
    step = env.step(STAY.astype(np.uint8))
    assert (obs.shape, obs.dtype) == ((3, 5, env.layout.size), np.float32)
    assert (masks.shape, masks.dtype) == ((3, 5, 9), np.int8)
    assert (step.rewards.shape, step.scores.shape, step.truncated.shape) == ((3, 5), (3, 2), (3,))
    assert all(env.state_space.contains(state) for state in env.state())
    assert env.sense(2, "blue_2").node != env.sense(0, "blue_2").node
    assert not np.shares_memory(step.obs, env.step(STAY).obs)


def test_same_step_reset():
    env, *_ = batch()
    assert len(env.step(STAY).final_obs) == 0
    step = env.step(STAY)
    assert step.truncated.all()
    assert (time_left(env, step.final_obs), time_left(env, step.obs)) == ([0] * 3, [1] * 3)


def test_next_step_reset():
    env, *_ = batch(autoreset="next-step")
    steps = [env.step(STAY) for _ in range(4)]
    assert [step.truncated[0] for step in steps] == [False, True, False, False]
    assert [time_left(env, step.obs)[0] for step in steps] == [0.5, 0, 1, 0.5]


def test_games_end_on_their_own_clocks_and_stand_still_without_autoreset():
    env = roadtag.batch_env(
        map="grid:2x1", team_size=1, num_envs=2, min_cycles=1, cycle_increment=1, autoreset="off"
    )
    env.reset()
    assert env.step([[0, 0], [1, 0]]).truncated.tolist() == [True, False]
    step = env.step([[1, 1], [0, 0]])
    assert step.scores.tolist() == [[0, 0], [1, 0]]
    assert not step.rewards.any()
    with pytest.raises(roadtag.OrderError, match="over"):
        env.step([[0, 0], [0, 0]])


def test_a_list_of_maps_draws_one_for_each_game():
    env = roadtag.parallel_env(map=["kotka", "grid:5"])
    names = set()
    for seed in range(20):
        env.reset(seed=seed)
        names.add(env.map.name)
        assert env.sense("red_0").neighbours == env.map.neighbours(env.homes["red_0"])
    assert names == {"kotka", "grid:5x5"}


@pytest.mark.filterwarnings("ignore:.*fork:DeprecationWarning")
@pytest.mark.skipif("fork" not in multiprocessing.get_all_start_methods(), reason="needs fork")
def test_a_threaded_batch_still_steps_in_a_forked_child():
    env = roadtag.batch_env(num_envs=256, threads=2, map="grid:20")
    env.reset()
    child = multiprocessing.get_context("fork").Process(
        target=env.step, args=[np.zeros((256, 10), int)], daemon=True
    )
    child.start()
    child.join(60)
    assert child.exitcode == 0
