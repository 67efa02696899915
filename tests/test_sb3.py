"""The VecEnv, with Stable-Baselines3 and sb3-contrib; and the route through SuperSuit."""

import gymnasium
import numpy as np
import pytest
import supersuit
import torch
from helpers import legal_actions, street
from sb3_contrib import MaskablePPO
from sb3_contrib.common.maskable.evaluation import evaluate_policy
from stable_baselines3 import PPO
from stable_baselines3.common import evaluation
from stable_baselines3.common.vec_env import VecFrameStack, VecMonitor, VecNormalize

import roadtag
from roadtag.training.sb3_policy import ExitPolicy

SMALL = {"map": "kotka", "max_cycles": 10, "team_size": 2}
QUICK = {"n_steps": 16, "batch_size": 32, "n_epochs": 1, "seed": 1}


@pytest.mark.parametrize(("learner", "agents"), [("red", slice(0, 2)), ("blue", slice(2, 4))])
def test_it_is_the_batch_with_agents_as_envs(learner, agents):
    env = roadtag.sb3_env(opponent="idle", learner=learner, num_games=3, **SMALL)
    batch, random = roadtag.batch_env(num_envs=3, **SMALL), np.random.default_rng(0)
    env.seed(7)
    kept = [env.reset()]
    seeds = np.random.SeedSequence(7, spawn_key=[0]).generate_state(3, np.uint64)
    expected = [batch.reset(seeds)[0][:, agents].reshape(6, -1)]
    for turn in range(1, 26):
        actions = np.zeros((3, 4), int)
        actions[:, agents] = legal_actions(random, env.action_masks()).reshape(3, 2)
        observations, _, done, infos = env.step(actions[:, agents].ravel())
        step = batch.step(actions)
        kept.append(observations)
        expected.append(step.obs[:, agents].reshape(6, -1))
        assert done.tolist() == [turn % 10 == 0] * 6
        if turn % 10 == 0:
            last = [info["terminal_observation"] for info in infos]
            assert np.array_equal(last, step.final_obs[:, agents].reshape(6, -1))
            assert all(info["TimeLimit.truncated"] and info["episode"]["l"] == 10 for info in infos)
    assert np.array_equal(kept, expected)


def test_in_self_play_both_teams_learn_and_each_gets_its_own_outcome():
    env = roadtag.sb3_env(opponent="self", num_games=1, map=street(4), team_size=1, max_cycles=4)
    env.set_options({"homes": {"red_0": 0, "blue_0": 3}})
    env.reset()
    for _ in range(4):
        infos = env.step(np.array([1, 0]))[-1]
    outcomes = [(info["score"], info["is_success"], info["episode"]["r"]) for info in infos]
    assert outcomes == [(1, True, 1.0), (0, False, -1.0)]


def test_bonuses_pay_for_events_and_for_exits_and_change_no_score():
    bonuses = {"captures": 10, "progress": 1, "illegal_moves": -3}
    settings = {"map": street(3), "team_size": 1, "max_cycles": 3}
    env = roadtag.sb3_env(opponent="idle", num_games=1, bonuses=bonuses, **settings)
    env.set_options({"homes": {"red_0": 0, "blue_0": 2}})
    observation, paid, progress = env.reset()[0], [], []
    for action in (8, 1, 1):
        progress.append(env.layout.unpack(observation)["neighbours"]["progress"][0])
        (observation,), (reward,), _, (info,) = env.step(np.array([action]))
        paid.append(reward)
    assert min(progress) > 0
    assert paid == pytest.approx([-3, progress[1], progress[2] + 11])
    assert info["score"] == 1


def test_a_game_under_way_keeps_its_opponent():
    env = roadtag.sb3_env(opponent="idle", num_games=1, **SMALL)
    env.reset()
    env.step(np.zeros(2, int))
    env.env_method("set_opponents", "random")
    infos = [env.step(np.zeros(2, int))[-1][0] for _ in range(19)]
    assert [info["opponent"] for info in infos if info] == ["idle", "random"]


@pytest.mark.parametrize("algorithm", [PPO, MaskablePPO])
def test_a_seed_gives_one_run(algorithm):
    weights = []
    for _ in range(2):
        env = roadtag.sb3_env(opponent=["astar", "random"], num_games=2, **SMALL)
        model = algorithm("MlpPolicy", env, **QUICK).learn(200)
        weights.append(model.policy.parameters_to_vector())
    assert np.array_equal(*weights)
    assert {episode["l"] for episode in model.ep_info_buffer} == {10}


def test_maskable_ppo_makes_no_illegal_move_through_sb3s_wrappers():
    inner = roadtag.sb3_env(num_games=2, **SMALL | {"max_cycles": 1000})
    env = VecNormalize(VecMonitor(inner))
    model = MaskablePPO("MlpPolicy", env, **QUICK).learn(400)
    assert not inner.batch.counts["illegal_moves"].any()
    short = roadtag.sb3_env(num_games=2, **SMALL)
    assert evaluate_policy(model, short, 4, return_episode_rewards=True, warn=False)[1] == [10] * 4


@pytest.mark.parametrize("name", ["ctf-v0", "ctf-team-v0"])
def test_maskable_ppo_takes_the_gymnasium_env(name):
    env = gymnasium.make(f"roadtag/{name}", **SMALL | {"max_cycles": 1000})
    MaskablePPO("MlpPolicy", env, **QUICK | {"batch_size": 16}).learn(32)
    assert not env.unwrapped.batch.counts["illegal_moves"].any()


@pytest.mark.parametrize("processes", [0, 2])
def test_supersuits_clones_play_different_games(processes):
    agents = supersuit.pettingzoo_env_to_vec_env_v1(roadtag.parallel_env(**SMALL))
    env = supersuit.concat_vec_envs_v1(agents, 2, processes, base_class="stable_baselines3")
    try:
        observations = env.reset()
        assert not np.array_equal(observations[:4], observations[4:])
        assert PPO("MlpPolicy", env, **QUICK | {"seed": None}).learn(256).num_timesteps == 256
    finally:
        env.close()


def test_supersuits_wrappers_keep_the_game_going():
    env = supersuit.frame_stack_v1(supersuit.agent_indicator_v0(roadtag.parallel_env(**SMALL)), 3)
    env.reset(seed=0)
    steps = 0
    while env.agents:
        observations = env.step(dict.fromkeys(env.agents, 1))[0]
        steps += 1
    assert steps == 10
    assert env.observation_space("red_0").shape == observations["red_0"].shape == (3 * (166 + 4),)


def starts(env):
    return {row.tobytes() for row in env.reset().reshape(env.batch.num_envs, -1)}


def test_two_seeds_share_no_game():
    first, second, late = (roadtag.sb3_env(opponent="idle", seed=s, **SMALL) for s in (0, 1, None))
    late.seed(1)
    first, second = starts(first), starts(second)
    assert (len(first | second), starts(late)) == (16, second)


def test_an_evaluation_has_the_same_starts_each_time_and_none_of_the_trainings():
    tested = roadtag.sb3_eval_env(opponent="idle", seed=0, **SMALL)
    assert starts(tested) == starts(tested)
    assert not starts(tested) & starts(roadtag.sb3_env(opponent="idle", seed=0, **SMALL))


@pytest.mark.parametrize(
    ("algorithm", "evaluate"), [(PPO, evaluation.evaluate_policy), (MaskablePPO, evaluate_policy)]
)
def test_an_episode_of_an_evaluation_is_a_game(algorithm, evaluate):
    settings = {"opponent": "random", "map": "grid:3", "max_cycles": 30, "team_spirit": 0}
    settings |= {"team_size": 3, "territory_radius": 0}
    model = algorithm("MlpPolicy", roadtag.sb3_env(**settings), **QUICK)
    env = roadtag.sb3_eval_env(num_games=5, record=True, record_games=range(5), **settings)
    returns, lengths = evaluate(model, env, 5, deterministic=False, return_episode_rewards=True)
    games = [env.replay(game) for game in range(5)]
    assert returns == pytest.approx([game.rewards[:, :3].sum() / 3 for game in games])
    assert (lengths, len(set(returns)) > 1) == ([30] * 5, True)


@pytest.mark.parametrize(("algorithm", "masked"), [(PPO, False), (MaskablePPO, True)])
def test_the_callback_counts_games_and_gives_masks(algorithm, masked, tmp_path):
    settings = SMALL | {"opponent": "idle", "num_games": 2}
    env = VecNormalize(roadtag.sb3_env(**settings))
    tested = roadtag.sb3_eval_env(bonuses={"illegal_moves": -1}, **settings)
    callback = roadtag.GameEvalCallback(
        VecNormalize(tested, training=False), eval_freq=16, log_path=tmp_path, deterministic=False
    )
    algorithm("MlpPolicy", env, **QUICK).learn(64, callback)
    log = np.load(tmp_path / "evaluations.npz")
    assert (log["ep_lengths"].tolist(), log["successes"].shape) == ([[10] * 5], (1, 5))
    assert ((log["results"] == 0) if masked else (log["results"] <= -1)).all()
    with pytest.raises(roadtag.SettingsError, match="sb3_eval_env"):
        roadtag.GameEvalCallback(env)


@pytest.mark.parametrize(
    ("make", "settings", "message"),
    [
        ("sb3_env", {"opponent": "self", "learner": "blue"}, "learner='blue' would have no effect"),
        ("sb3_env", {"num_envs": 4}, "give num_games"),
        ("sb3_eval_env", {"opponent": "self"}, "needs an opponent"),
    ],
)
def test_a_setting_with_no_effect_is_refused(make, settings, message):
    with pytest.raises(roadtag.SettingsError, match=message):
        getattr(roadtag, make)(**SMALL, **settings)


def with_exit_policy(wrap=lambda env: env, **options):
    env = roadtag.sb3_env(opponent="idle", num_games=2, **SMALL | {"max_cycles": 1000})
    options |= {"layout": env.layout, "width": 4}
    return MaskablePPO(ExitPolicy, wrap(env), policy_kwargs=options, **QUICK), env


def test_exit_policy_never_moves_on_rescaled_observations():
    model, env = with_exit_policy(VecNormalize)
    for use in (lambda: model.learn(64), lambda: model.predict(model.env.reset())):
        with pytest.raises(roadtag.SettingsError, match="norm_obs=False"):
            use()
    model, env = with_exit_policy(lambda env: VecNormalize(env, norm_obs=False))
    assert model.learn(128).num_timesteps == 128
    assert not env.batch.counts["illegal_moves"].any()
    with pytest.raises(roadtag.SettingsError, match=r"166 floats.*\(332,\)"):
        with_exit_policy(lambda env: VecFrameStack(env, 2))


def test_exit_policy_obeys_a_stricter_mask():
    model, env = with_exit_policy()
    observations, masks = torch.tensor(env.reset()), np.arange(9) == np.zeros((4, 1))
    actions, _, log_chances = model.policy(observations, action_masks=masks)
    assert actions.tolist() == log_chances.tolist() == [0] * 4
    assert not model.policy.evaluate_actions(observations, actions, masks)[1].any()


def test_exit_policy_takes_an_optimiser_and_loads(tmp_path):
    options = {"optimizer_class": torch.optim.SGD, "optimizer_kwargs": {"momentum": 0.5}}
    model, env = with_exit_policy(**options)
    model.policy.save(tmp_path / "policy.pt")
    loaded, observations = ExitPolicy.load(tmp_path / "policy.pt"), torch.tensor(env.reset())
    for optimiser in (model.policy.optimizer, loaded.optimizer):
        assert (type(optimiser), optimiser.defaults["momentum"]) == (torch.optim.SGD, 0.5)
    assert torch.equal(loaded.network(observations)[0], model.policy.network(observations)[0])
    with pytest.raises(roadtag.SettingsError, match="Unknown option of ExitPolicy 'net_arch'"):
        with_exit_policy(net_arch=[8])
