"""RLlib's checks, env runner and learner, all in this process."""

import numpy as np
import pytest
import ray
import torch
from in_process_rllib import InProcessAlgorithm
from ray.rllib.algorithms.ppo import PPOConfig
from ray.rllib.connectors.env_to_module import MeanStdFilter
from ray.rllib.env.multi_agent_env_runner import MultiAgentEnvRunner
from ray.rllib.env.wrappers.pettingzoo_env import ParallelPettingZooEnv
from ray.rllib.utils.pre_checks.env import check_multiagent_environments

import roadtag
from roadtag.envs.rllib import RoadtagMultiAgentEnv, masked_module

SMALL = {"map": "kotka", "max_cycles": 10, "team_size": 2}


def test_rllibs_own_wrapper_plays_a_game():
    env = ParallelPettingZooEnv(roadtag.parallel_env(**SMALL))
    env.reset(seed=0)
    endings = [env.step(env.action_space.sample())[3]["__all__"] for _ in range(10)]
    assert endings == [False] * 9 + [True]
    assert env.render() is None


def test_our_env_passes_rllibs_check_and_plays_the_parallel_game():
    env, whole = RoadtagMultiAgentEnv(SMALL), roadtag.parallel_env(**SMALL)
    check_multiagent_environments(env)
    env.reset(seed=2)
    whole.reset(seed=2)
    with pytest.raises(roadtag.ActionError, match=r"check \['blue_1'\]"):
        env.step({"red_0": 0, "red_1": 0, "blue_0": 0})
    while whole.agents:
        actions = dict.fromkeys(whole.agents, 1)
        ours, theirs = env.step(actions), whole.step(actions)
        np.testing.assert_equal(ours[:2], theirs[:2])
        assert ours[3] == theirs[3] | {"__all__": not whole.agents}
    assert ours[4]["blue_0"]["score"] == whole.scores["blue"]


@pytest.mark.parametrize(("scenario", "shared"), [("ctf", False), ("ctf-open", True)])
def test_the_masking_module_learns_from_legal_moves_alone(scenario, shared):
    game = SMALL | {"scenario": scenario}
    layout = RoadtagMultiAgentEnv(game).layout
    config = (
        PPOConfig()
        .environment(RoadtagMultiAgentEnv, env_config=game)
        .env_runners(num_env_runners=0)
        .multi_agent(policies={"red", "blue"}, policy_mapping_fn=lambda name, *_, **__: name[:-2])
        .rl_module(rl_module_spec=masked_module(layout, fcnet_hiddens=[16], vf_share_layers=shared))
        .training(train_batch_size_per_learner=60, minibatch_size=40, num_epochs=1)
    )
    algorithm = InProcessAlgorithm(config)
    module = algorithm.get_module("red")
    before = torch.nn.utils.parameters_to_vector(module.parameters()).detach().clone()
    algorithm.train()
    after = torch.nn.utils.parameters_to_vector(module.parameters())
    assert torch.isfinite(after).all()
    assert not torch.equal(before, after)
    played = [each for game in algorithm.episodes for each in game.agent_episodes.values()]
    assert sum(map(len, played)) >= 240
    for episode in played:  # The learner has added a step to each, to bootstrap from.
        observations = np.array(episode.get_observations())[:-2]
        masks = observations[:, layout["action_mask"]]
        assert masks[np.arange(len(masks)), episode.get_actions()[:-1]].all()
    logits = module.forward_inference({"obs": torch.tensor(observations)})["action_dist_inputs"]
    assert torch.equal(module.actor()(torch.tensor(observations))[masks > 0], logits[masks > 0])
    assert not ray.is_initialized()


def one_team(**runners):
    return (
        PPOConfig()
        .environment(RoadtagMultiAgentEnv, env_config=SMALL)
        .env_runners(**runners)
        .multi_agent(policies={"team"}, policy_mapping_fn=lambda *_, **__: "team")
        .rl_module(rl_module_spec=masked_module(RoadtagMultiAgentEnv(SMALL).layout))
    )


@pytest.mark.parametrize("seeds", [(0, 1), (None,)])
def test_no_two_envs_play_the_same_games(seeds):
    def starts(seed, worker):
        config = one_team(num_env_runners=2, num_envs_per_env_runner=2).debugging(seed=seed)
        games = MultiAgentEnvRunner(config, worker_index=worker).sample(num_timesteps=2)
        return [np.hstack(list(game.get_observations(0).values())).tobytes() for game in games]

    played = [start for seed in seeds for worker in (1, 2) for start in starts(seed, worker)]
    assert len(set(played)) == len(played) == 4 * len(seeds)
    assert starts(seeds[0], 1) == played[:2] or seeds[0] is None
    assert not ray.is_initialized()


def test_the_masking_module_never_moves_on_rescaled_observations():
    config = one_team(env_to_module_connector=lambda *_, **__: MeanStdFilter(multi_agent=True))
    with pytest.raises(roadtag.SettingsError, match="MeanStdFilter"):
        MultiAgentEnvRunner(config).sample(num_timesteps=5)
