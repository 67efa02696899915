"""Train a team with RLlib's PPO, here or on a Ray cluster. It needs the package ray[rllib].

    python training/train_rllib.py --steps 1000000 --out rllib.onnx
    python training/train_rllib.py --address HEAD:6379 --runners 64

Every machine of a cluster needs roadtag. If you use a map file, each needs it at the same path.
"""

import argparse

import ray
from ray.rllib.algorithms.ppo import PPOConfig

import roadtag
from roadtag.envs.rllib import RoadtagMultiAgentEnv, masked_module

parser = argparse.ArgumentParser(description=__doc__)
parser.add_argument("--address", help="a running cluster's address; by default, start Ray here")
parser.add_argument("--runners", type=int, default=1, help="how many processes play games")
parser.add_argument("--steps", type=int, default=1_000_000, help="agent-steps to train for")
parser.add_argument("--out", default="rllib.onnx", help="the policy file to write")
options = parser.parse_args()

# Flags are far away, so pay each agent for its own captures, and for each step towards a flag.
GAME = {"scenario": "ctf", "opponent": "potential", "team_spirit": 0, "bonuses": {"progress": 1.0}}
BATCH = 1000  # Game steps for each update. In each of them, every agent of the team acts.
env = RoadtagMultiAgentEnv(GAME)
config = (
    PPOConfig()
    .environment(RoadtagMultiAgentEnv, env_config=GAME)
    .env_runners(num_env_runners=options.runners)
    # All the agents share one network.
    .multi_agent(policies={"team"}, policy_mapping_fn=lambda *_, **__: "team")
    # RLlib's default module would ignore the action masks.
    .rl_module(rl_module_spec=masked_module(env.layout, fcnet_hiddens=[64, 64]))
    .training(
        train_batch_size_per_learner=BATCH, minibatch_size=500, num_epochs=4, lr=1e-3, gamma=0.95
    )
)

ray.init(address=options.address)
algorithm, steps = config.build_algo(), 0
while steps < options.steps:
    played = algorithm.train()["env_runners"]
    steps += BATCH * len(env.agents)
    print(f"{steps:,} steps, mean return {played.get('episode_return_mean', 'not known yet')}")

# The recipe is a note of how the policy was trained, which is kept in its file.
recipe = {"library": "RLlib", "steps": steps}
roadtag.export_policy(algorithm.get_module("team").actor(), options.out, env.layout, recipe=recipe)
algorithm.stop()
print(f"Wrote {options.out}")
