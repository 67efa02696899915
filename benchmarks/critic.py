"""How much of the variance of returns a critic explains from each input, on held-out games.

python benchmarks/critic.py [MAP...]

One small network is fitted to each input, and stopped early on games of its own.
"""

import sys

import numpy as np
import torch
from torch import nn

import roadtag

GAMES, STEPS, EVERY, GAMMA = 1200, 500, 10, 0.97


def played(maps) -> tuple[dict[str, np.ndarray], np.ndarray]:
    """Each input and red's discounted return, with the first axes (games, samples)."""
    batch = roadtag.batch_env(map=maps, num_envs=GAMES, seed=0, autoreset="off")
    observations, _ = batch.reset()
    scripts = roadtag.mixture(dict.fromkeys(["astar", "guard", "gliders", "potential"], 1))
    players = [roadtag.player(scripts, batch, team) for team in batch.teams]
    inputs, rewards = [], []
    for step in range(STEPS):
        if step % EVERY == 0:
            agent = step // EVERY % 5
            teams = np.hstack([observations[:, :5].mean(1), observations[:, 5:].mean(1)])
            both = np.hstack([observations[:, agent], teams])
            inputs.append([batch.state(), teams, both, batch.critic_inputs()[:, agent]])
        result = batch.step(np.hstack([each.act_batch() for each in players]))
        observations = result.obs
        rewards.append(result.rewards[:, 0])
    for step in reversed(range(STEPS - 1)):
        rewards[step] = rewards[step] + GAMMA * rewards[step + 1]
    names = "`state()`", "Both teams' mean observations", "Those and its own", "`critic_inputs()`"
    stacked = [np.stack(each, axis=1) for each in zip(*inputs, strict=True)]
    return dict(zip(names, stacked, strict=True)), np.stack(rewards[::EVERY], axis=1)


def explained(inputs: np.ndarray, returns: np.ndarray) -> float:
    torch.manual_seed(0)
    inputs = (inputs - inputs.mean((0, 1))) / (inputs.std((0, 1)) + 0.05)
    cuts = [GAMES * 7 // 10, GAMES * 8 // 10]
    (x, *xs), (y, *ys) = (
        [torch.tensor(part).flatten(0, 1) for part in np.split(each, cuts)]
        for each in (inputs, returns / returns.std())
    )
    layers = nn.Linear(x.shape[1], 128), nn.ReLU(), nn.Linear(128, 64), nn.ReLU(), nn.Linear(64, 1)
    critic, scores = nn.Sequential(*layers, nn.Flatten(0)), []
    optimiser = torch.optim.AdamW(critic.parameters(), 1e-3, weight_decay=0.1)
    for _ in range(12):
        for rows in torch.randperm(len(x)).split(256):
            optimiser.zero_grad()
            nn.functional.mse_loss(critic(x[rows]), y[rows]).backward()
            optimiser.step()
        with torch.no_grad():
            pairs = zip(xs, ys, strict=True)
            scores.append([float(1 - ((critic(a) - b) ** 2).mean() / b.var()) for a, b in pairs])
    return max(scores)[1]


def main(*sources: str) -> None:
    inputs, returns = played(list(sources) or "test")
    print("| Input | Floats | Variance explained |\n|---|---|---|")
    for name, values in inputs.items():
        print(f"| {name} | {values.shape[2]} | {explained(values, returns):.0%} |")


if __name__ == "__main__":
    main(*sys.argv[1:])
