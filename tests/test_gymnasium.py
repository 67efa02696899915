"""The Gymnasium interfaces, against Gymnasium's own checks and wrappers."""

import copy
import pickle
import sys
from types import ModuleType

import gymnasium
import numpy as np
import pytest
from gymnasium.utils.env_checker import check_env
from gymnasium.vector import AutoresetMode
from gymnasium.wrappers import vector
from helpers import PRESETS, legal_actions

import roadtag

SMALL = {"map": "kotka", "max_cycles": 12}


@pytest.mark.parametrize("kind", ["", "-team"])
@pytest.mark.parametrize("preset", PRESETS)
def test_check_env(preset, kind):
    env = gymnasium.make(f"roadtag/{preset}{kind}-v0", **SMALL)
    check_env(env.unwrapped)
    observation, info = env.reset(seed=0)
    assert np.array_equal(
        observation[..., env.unwrapped.layout["action_mask"]], info["action_mask"]
    )


@pytest.mark.parametrize("learner", ["red_1", "blue_0", "red", "blue"])
def test_it_is_the_parallel_game_with_players_in_the_other_seats(learner):
    settings = {"map": "kotka", "max_cycles": 150, "team_size": (3, 2)}
    env = gymnasium.make("roadtag/ctf-v0", learner=learner, opponent="potential", **settings)
    whole = roadtag.parallel_env(**settings)
    own = [name for name in whole.possible_agents if name.startswith(learner)]
    team, other = ("red", "blue") if learner.startswith("red") else ("blue", "red")
    players = [roadtag.player("astar", whole, team), roadtag.player("potential", whole, other)]
    random = np.random.default_rng(0)
    _, info = env.reset(seed=4)
    whole.reset(seed=4)
    while whole.agents:
        action = legal_actions(random, info["action_mask"])
        observation, reward, _, truncated, info = env.step(action)
        chosen = dict(zip(own, np.ravel(action), strict=True))
        expected, rewards, *_ = whole.step(players[0].act() | players[1].act() | chosen)
        assert np.array_equal(observation.ravel(), np.hstack([expected[name] for name in own]))
        assert (reward, truncated) == (rewards[own[0]], not whole.agents)
    assert (info["score"], info["opponent_score"]) == (whole.scores[team], whole.scores[other])
    assert sum(whole.scores.values()) > 0
    with pytest.raises(roadtag.OrderError, match="reset"):
        env.step(action)


@pytest.mark.parametrize("kind", ["", "-team"])
@pytest.mark.parametrize("mode", [AutoresetMode.NEXT_STEP, AutoresetMode.SAME_STEP])
def test_the_vector_env_equals_gymnasiums_loop_over_single_envs(mode, kind):
    name, settings = f"roadtag/ctf{kind}-v0", SMALL | {"opponent": ["astar", "random"]}
    native = gymnasium.make_vec(name, 4, autoreset_mode=mode, **settings)
    looped = gymnasium.make_vec(name, 4, "sync", {"autoreset_mode": mode}, **settings)
    assert (native.observation_space, native.action_space) == (
        looped.observation_space,
        looped.action_space,
    )
    assert np.array_equal(native.reset(seed=3)[0], looped.reset(seed=3)[0])
    native.action_space.seed(0)
    for _ in range(40):
        actions = native.action_space.sample()
        (*ours, info), (*theirs, expected) = native.step(actions), looped.step(actions)
        assert all(map(np.array_equal, ours, theirs))
        assert info.keys() == expected.keys()
        assert np.array_equal(info["action_mask"], expected["action_mask"])
        if "final_obs" in info:
            assert np.array_equal(np.stack(info["final_obs"]), np.stack(expected["final_obs"]))
            assert list(info["final_info"]["opponent"]) == list(expected["final_info"]["opponent"])


def test_a_reset_mask_starts_only_the_chosen_games():
    envs = gymnasium.make_vec("roadtag/ctf-v0", 3, autoreset_mode="Disabled", **SMALL)
    first, _ = envs.reset(seed=0)
    before = envs.step(np.ones(3, int))[0]
    after, _ = envs.reset(seed=0, options={"reset_mask": np.array([False, True, False])})
    assert np.array_equal(after, [before[0], first[1], before[2]])
    with pytest.raises(roadtag.SettingsError, match="reset_mask should be 3 bools"):
        envs.reset(options={"reset_mask": [1]})


def test_gymnasiums_vector_wrappers_work():
    envs = gymnasium.make_vec("roadtag/ctf-v0", 3, **SMALL)
    envs = vector.RecordEpisodeStatistics(vector.NormalizeObservation(envs))
    envs.reset(seed=0)
    for _ in range(12):
        info = envs.step(np.ones(3, int))[-1]
    assert info["episode"]["l"].tolist() == [12] * 3


def test_a_pool_is_drawn_by_its_weights():
    pool = {"idle": 3, "random": 1, "astar": 0}
    envs = gymnasium.make_vec("roadtag/ctf-v0", 400, opponent=pool, map="kotka", max_cycles=1)
    envs.reset(seed=0)
    drawn = list(envs.step(np.zeros(400, int))[-1]["opponent"])
    assert drawn.count("idle") == pytest.approx(300, abs=30)
    assert drawn.count("random") == 400 - drawn.count("idle")


@pytest.mark.parametrize("clone", [copy.deepcopy, lambda env: pickle.loads(pickle.dumps(env))])
def test_a_clone_is_independent(clone):
    env = gymnasium.make("roadtag/ctf-team-v0", **SMALL).unwrapped
    env.reset(seed=1)
    twin, actions = clone(env), np.ones(5, int)
    ahead = [env.step(actions)[0] for _ in range(5)]
    assert np.array_equal(ahead, [twin.step(actions)[0] for _ in range(5)])


def test_a_bad_action_changes_nothing_not_even_the_opponents_dice():
    careful, careless = (
        gymnasium.make("roadtag/ctf-v0", opponent="random", **SMALL).unwrapped for _ in range(2)
    )
    for env in (careful, careless):
        env.reset(seed=0)
    for bad in (9, -1, 0.5, [1, 1], None):
        with pytest.raises(roadtag.ActionError):
            careless.step(bad)
        careful.step(1)
        careless.step(1)
    assert np.array_equal(careful.batch.state(), careless.batch.state())


@pytest.mark.parametrize(
    ("settings", "message"),
    [
        ({"learner": "green"}, "Unknown learner 'green'"),
        ({"opponent": "a-star"}, "Did you mean 'astar'"),
        ({"opponent": []}, "pool of opponents is empty"),
        ({"opponent": {"astar": -1}}, "weight of astar"),
        ({"opponent": "self"}, "one learner"),
        ({"learner": "red", "teammates": "idle"}, "no agent for teammates"),
        ({"team_size": 1, "teammates": "idle"}, "no agent for teammates"),
        ({"num_envs": 2}, "make_vec"),
        ({"bonuses": {"capture": 1}}, "Did you mean 'captures'"),
        ({"bonuses": {"captures": float("nan")}}, "NaN"),
    ],
)
def test_bad_settings_are_named(settings, message):
    with pytest.raises(roadtag.SettingsError, match=message):
        gymnasium.make("roadtag/ctf-v0", **settings)


def test_the_vector_video_has_a_picture_of_each_game(tmp_path, monkeypatch):
    monkeypatch.setitem(sys.modules, "moviepy", ModuleType("moviepy"))  # It only writes the file.
    envs = gymnasium.make_vec("roadtag/ctf-v0", 2, render_mode="rgb_array", **SMALL)
    video = vector.RecordVideo(envs, str(tmp_path / "videos"), episode_trigger=lambda _: True)
    video.reset(seed=0)
    pictures = envs.render()
    assert np.array_equal(video.recorded_frames.pop(), np.hstack(pictures))
    assert not np.array_equal(*pictures)


def test_none_in_a_list_of_seeds_lets_that_game_go_on():
    native, looped = (
        gymnasium.make_vec("roadtag/ctf-v0", 3, mode, **SMALL) for mode in (None, "sync")
    )
    first = native.reset(seed=[1, None, None])[0]
    assert np.array_equal(first[0], looped.reset(seed=1)[0][0])
    assert not np.array_equal(first[1], first[2])
    for seed in (5, [None, 1, None]):
        assert np.array_equal(native.reset(seed=seed)[0], looped.reset(seed=seed)[0])


@pytest.mark.parametrize(
    ("kind", "mode"),
    [
        ("-team", None),
        ("-team", "sync"),
        ("-team", "vector_entry_point"),
        ("", "vector_entry_point"),
    ],
)
def test_the_action_space_samples_with_the_mask_in_the_info(kind, mode):
    name = f"roadtag/ctf{kind}-v0"
    env = gymnasium.make_vec(name, 3, mode, **SMALL) if mode else gymnasium.make(name, **SMALL)
    masks = env.reset(seed=0)[1]["action_mask"]
    drawn = np.eye(9, dtype=bool)[[env.action_space.sample(masks) for _ in range(200)]]
    assert np.array_equal(drawn.any(axis=0), masks)


def test_a_closed_vector_env_says_so():
    envs = gymnasium.make_vec("roadtag/ctf-v0", 2, **SMALL)
    assert not envs.closed
    envs.close()
    assert envs.closed
