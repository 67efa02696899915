"""Train a team against a scripted opponent with TorchRL's PPO. It needs the package torchrl.

The first command writes a policy file, and the second plays it against `potential`:
    python training/train_torchrl.py --steps 2000000 --out torchrl.onnx
    roadtag evaluate torchrl.onnx potential
"""

import argparse

import torch
from tensordict.nn import TensorDictModule
from torchrl.modules import MLP, MaskedCategorical, ProbabilisticActor
from torchrl.objectives import ClipPPOLoss

import roadtag
from roadtag.envs.torchrl import RoadtagTorchEnv

parser = argparse.ArgumentParser(description=__doc__)
parser.add_argument("--steps", type=int, default=2_000_000, help="agent-steps to train for")
parser.add_argument("--out", default="torchrl.onnx", help="the policy file to write")
options = parser.parse_args()

# Games played at once, steps between two updates, and minibatches in each pass over a rollout.
GAMES, ROLLOUT, BATCHES = 128, 16, 10
# Flags are far away, so pay each agent for its own captures, and for each step towards a flag.
env = RoadtagTorchEnv(
    "ctf", num_envs=GAMES, opponent="potential", team_spirit=0, bonuses={"progress": 1.0}
)
layout = env.layout
# The learning team is the group "red", so its keys in a TensorDict are ("red", name).
observation, logits, value = (("red", name) for name in ("observation", "logits", "state_value"))

# All the agents share one actor and one critic.
network = MLP(layout.size, layout.num_actions, num_cells=[64, 64])
actor = ProbabilisticActor(
    TensorDictModule(network, [observation], [logits]),
    in_keys={"logits": logits, "mask": ("red", "action_mask")},
    out_keys=[env.action_key],
    distribution_class=MaskedCategorical,
    return_log_prob=True,
)
critic = TensorDictModule(MLP(layout.size, 1, num_cells=[64, 64]), [observation], [value])
loss = ClipPPOLoss(actor, critic, entropy_coeff=0.01)
loss.set_keys(
    action=env.action_key,
    reward=env.reward_key,
    value=value,
    done=("red", "done"),
    terminated=("red", "terminated"),
)
loss.make_value_estimator(gamma=0.95, lmbda=0.9, average_gae=True)
optimiser = torch.optim.Adam(loss.parameters(), 2e-3)

state, steps = env.reset(), 0
while steps < options.steps:
    # Play a rollout, and estimate its advantages.
    with torch.no_grad():
        frames = []
        for _ in range(ROLLOUT):
            frame, state = env.step_and_maybe_reset(actor(state))
            frames.append(frame)
        rollout = torch.stack(frames, dim=1).refine_names(None, "time")
        rewards = rollout["next", "red", "reward"]
        # The env has done flags for each game, and the loss needs them for each agent.
        for flag in ("done", "terminated"):
            rollout["next", "red", flag] = rollout["next", flag][..., None].expand_as(rewards)
        loss.value_estimator(rollout)
    # Learn from it, in two epochs.
    samples = rollout.reshape(-1)
    for _ in range(2):
        for rows in torch.randperm(len(samples)).chunk(BATCHES):
            parts = loss(samples[rows])
            optimiser.zero_grad()
            (parts["loss_objective"] + parts["loss_critic"] + parts["loss_entropy"]).backward()
            optimiser.step()
    steps += rewards.numel()
    print(f"{steps:,} steps, mean reward {rewards.mean():.3f}")

# Only the actor's network is exported. roadtag applies the action masks when the file plays.
roadtag.export_policy(network, options.out, layout, recipe={"library": "TorchRL", "steps": steps})
print(f"Wrote {options.out}")
