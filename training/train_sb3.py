"""Train a team against scripted opponents with sb3-contrib's MaskablePPO.

The first command writes a policy file, and the second plays it against `potential`:
    python training/train_sb3.py --steps 2000000 --out sb3.onnx
    roadtag evaluate sb3.onnx potential
"""

import argparse

from sb3_contrib import MaskablePPO

import roadtag

parser = argparse.ArgumentParser(description=__doc__)
parser.add_argument("--steps", type=int, default=2_000_000, help="agent-steps to train for")
parser.add_argument("--out", default="sb3.onnx", help="the policy file to write")
options = parser.parse_args()

MAPS = ["la-serena", "coquimbo", "city:1"]
# SB3 sees each agent of each game as one env, so the whole team shares one network.
env = roadtag.sb3_env(
    "ctf",
    map=MAPS,
    opponent={"potential": 3, "random": 1},  # Each game draws one, by these weights.
    num_games=64,
    team_spirit=0,  # Each agent is paid for its own captures and tags.
    bonuses={"progress": 1.0},  # Flags are far away, so pay for each step towards one.
)
# Every 250,000 agent-steps, test the model on the same 32 games. These pay no bonuses.
evaluation = roadtag.GameEvalCallback(
    roadtag.sb3_eval_env("ctf", map=MAPS, opponent="potential", num_games=32),
    n_eval_episodes=32,
    eval_freq=250_000 // env.num_envs,
    deterministic=False,  # Draw actions at random by their scores, as the policy file will.
)
# On a CPU, large batches and few epochs learn many times faster than SB3's defaults.
tuned = {"n_steps": 32, "batch_size": 1024, "n_epochs": 2, "learning_rate": 2e-3, "gamma": 0.95}
model = MaskablePPO("MlpPolicy", env, verbose=1, **tuned)
model.learn(options.steps, callback=evaluation, log_interval=20)
roadtag.export_policy(model, options.out, env.layout)
print(f"Wrote {options.out}")
