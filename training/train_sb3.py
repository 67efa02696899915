"""Train a team against scripted opponents with sb3-contrib's MaskablePPO.

python training/train_sb3.py --steps 2000000 --out sb3.onnx
roadtag evaluate sb3.onnx potential
"""

import argparse

from sb3_contrib import MaskablePPO

import roadtag

parser = argparse.ArgumentParser(description=__doc__)
parser.add_argument("--steps", type=int, default=2_000_000, help="agent-steps")
parser.add_argument("--out", default="sb3.onnx")
options = parser.parse_args()

MAPS = ["la-serena", "coquimbo", "city:1"]
env = roadtag.sb3_env(
    "ctf",
    map=MAPS,
    opponent={"potential": 3, "random": 1},
    num_games=64,
    team_spirit=0,  # Each agent is paid for its own captures and tags.
    bonuses={"progress": 1.0},  # Flags are far away, so pay for each step towards one.
)
# Every 250,000 agent-steps it plays the same 32 games, for the game's own reward alone.
evaluation = roadtag.GameEvalCallback(
    roadtag.sb3_eval_env("ctf", map=MAPS, opponent="potential", num_games=32),
    n_eval_episodes=32,
    eval_freq=250_000 // env.num_envs,
    deterministic=False,  # The policy file draws its actions too.
)
# On a CPU, large batches and few epochs learn many times faster than SB3's defaults.
tuned = {"n_steps": 32, "batch_size": 1024, "n_epochs": 2, "learning_rate": 2e-3, "gamma": 0.95}
model = MaskablePPO("MlpPolicy", env, verbose=1, **tuned)
model.learn(options.steps, callback=evaluation, log_interval=20)
roadtag.export_policy(model, options.out, env.layout)
print(f"Wrote {options.out}")
