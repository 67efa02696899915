"""TorchRL, through our batched env and through its own PettingZoo wrapper; and BenchMARL."""

import pickle

import numpy as np
import pytest
import torch
from torchrl.envs import PettingZooWrapper, StepCounter, TransformedEnv, check_env_specs

import roadtag
from roadtag.envs.torchrl import RoadtagTorchEnv

SMALL = {"map": "kotka", "max_cycles": 6, "team_size": (2, 3)}


def starts(env):
    return {game.numpy().tobytes() for game in env.reset()["red", "observation"]}


@pytest.mark.filterwarnings("ignore:PettingZoo in TorchRL is tested using")
def test_torchrls_own_wrapper_plays_whole_games():
    env = PettingZooWrapper(roadtag.parallel_env(**SMALL), return_state=True, seed=0)
    check_env_specs(env)
    assert {team: len(agents) for team, agents in env.group_map.items()} == {"red": 2, "blue": 3}
    rollout = env.rollout(14, break_when_any_done=False)
    assert rollout["next", "truncated"].ravel().nonzero().ravel().tolist() == [5, 11]


@pytest.mark.parametrize("opponent", ["self", "astar"])
def test_specs(opponent):
    learner = None if opponent == "self" else "blue"
    env = RoadtagTorchEnv(
        num_envs=3, opponent=opponent, learner=learner, return_state=True, **SMALL
    )
    check_env_specs(env)
    assert list(env.group_map) == (["red", "blue"] if opponent == "self" else ["blue"])


def test_it_plays_the_batchs_games():
    env = RoadtagTorchEnv(num_envs=3, **SMALL)
    batch = roadtag.batch_env(num_envs=3, **SMALL)
    env.set_seed(5)
    rollout = env.rollout(20, break_when_any_done=False)

    def joined(frame, key):
        return torch.cat([frame[team, key] for team in ("red", "blue")], dim=1).numpy()

    observations, masks = batch.reset(
        np.random.SeedSequence(5, spawn_key=[0]).generate_state(3, np.uint64)
    )
    for frame in rollout.unbind(1):
        assert np.array_equal(joined(frame, "observation"), observations)
        assert np.array_equal(joined(frame, "action_mask"), masks)
        step = batch.step(joined(frame, "action"))
        observations, masks = step.obs, step.masks
        last = step.final_obs if step.truncated.all() else step.obs
        assert np.array_equal(joined(frame["next"], "observation"), last)
        assert np.array_equal(joined(frame["next"], "reward")[..., 0], step.rewards)
        assert np.array_equal(frame["next", "truncated"][:, 0], step.truncated)


def test_only_the_games_that_end_are_reset():
    base = RoadtagTorchEnv(num_envs=2, seed=0, **SMALL)
    env = TransformedEnv(base, StepCounter())
    state = env.reset()
    base.batch.engine.world.state.games["deadline"][0] = 2
    rollout = env.rollout(8, tensordict=state, auto_reset=False, break_when_any_done=False)
    assert rollout["next", "step_count"][..., 0].tolist() == [
        [1, 2, 1, 2, 3, 4, 5, 6],
        [1, 2, 3, 4, 5, 6, 1, 2],
    ]


@pytest.mark.parametrize(("algorithm", "opponent"), [("Mappo", "self"), ("Qmix", "astar")])
def test_a_benchmarl_experiment_trains_with_masks(algorithm, opponent, tmp_path):
    from benchmarl import algorithms
    from benchmarl.experiment import Experiment, ExperimentConfig
    from benchmarl.models import MlpConfig

    from roadtag.envs.benchmarl import RoadtagTask

    task = pickle.loads(pickle.dumps(RoadtagTask("ctf", opponent=opponent, **SMALL)))
    config = ExperimentConfig.get_from_yaml()
    for kind in ("on", "off"):
        setattr(config, f"{kind}_policy_collected_frames_per_batch", 40)
        setattr(config, f"{kind}_policy_n_envs_per_worker", 4)
    config.on_policy_minibatch_size = config.off_policy_train_batch_size = 20
    config.on_policy_n_minibatch_iters = config.off_policy_n_optimizer_steps = 1
    config.off_policy_memory_size = config.evaluation_interval = 80
    config.max_n_iters, config.max_n_frames, config.evaluation_episodes = 2, None, 2
    config.loggers, config.save_folder = [], str(tmp_path)
    chosen = getattr(algorithms, f"{algorithm}Config").get_from_yaml()
    experiment = Experiment(task, chosen, MlpConfig.get_from_yaml(), seed=0, config=config)
    games = experiment.collector.env.batch
    tested = experiment.test_env.base_env
    tested.set_seed(0)
    assert not starts(tested) & starts(task.get_env_fun(4, False, 0, "cpu")())
    experiment.run()
    assert experiment.total_frames == 80
    assert games.engine.world.state.games["step"].min() > 0
    assert not games.counts["illegal_moves"].any()


def test_two_seeds_share_no_game():
    first, second, late = (RoadtagTorchEnv(num_envs=4, seed=s, **SMALL) for s in (0, 1, None))
    late.set_seed(1)
    first, second = starts(first), starts(second)
    assert (len(first | second), starts(late)) == (8, second)


@pytest.mark.parametrize("wrap", [lambda env: env, TransformedEnv])
def test_a_game_that_the_step_mask_leaves_out_waits_and_so_does_its_opponent(wrap):
    def play(*masks):
        base = RoadtagTorchEnv(
            num_envs=2, seed=0, opponent="random", bonuses={"progress": 1}, **SMALL
        )
        env = wrap(base)
        state = env.reset()
        for mask in map(torch.tensor, masks):
            state["red", "action"], state["_step"] = torch.ones((2, 2), dtype=int), mask
            after = env.step(state)["next"]
            assert not after["red", "reward"][~mask].any()
            assert torch.equal(
                after["red", "observation"][~mask], state["red", "observation"][~mask]
            )
            state = after.exclude(("red", "reward"))
        return base.batch.state()

    in_turns = play([True, False], [False, False], [True, True], [False, True])
    assert np.array_equal(in_turns, play([True, True], [True, True]))


def test_a_learner_in_self_play_is_refused():
    with pytest.raises(roadtag.SettingsError, match="name a policy as the opponent"):
        RoadtagTorchEnv(learner="blue", **SMALL)
