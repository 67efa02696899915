"""Train a graph neural network with PPO in plain torch.

The first command writes a policy file, and the second plays it against `potential`:
    python training/train_gnn.py --steps 200000 --out gnn.onnx
    roadtag evaluate gnn.onnx potential

The network reads nothing but each agent's graph. Edit it freely: the file that this writes names
its inputs, so it meets any other policy in a tournament.
"""

import argparse

import torch
from torch import nn
from torch.distributions import Categorical

import roadtag

GAMES, ROLLOUT, WIDTH, GAMMA, LAMBDA = 32, 16, 32, 0.95, 0.8


class GraphPolicy(nn.Module):
    """Passes messages back along the edges, and scores each move by the node that it leads to."""

    def __init__(self, features):
        super().__init__()
        self.embed = nn.Linear(features, WIDTH)
        self.rounds = nn.ModuleList(nn.Linear(2 * WIDTH, WIDTH) for _ in range(2))
        self.score, self.value = nn.Linear(WIDTH, 1), nn.Linear(WIDTH, 1)

    def embeddings(self, graph):
        hidden = self.embed(graph["features"]).relu()  # (rows, nodes, WIDTH)
        is_edge = graph["edges"][..., :1] >= 0  # Padding is -1.
        source, target = graph["edges"].long().clamp(min=0)[..., None].unbind(2)
        for layer in self.rounds:
            messages = hidden.gather(1, target.expand(-1, -1, WIDTH)) * is_edge
            ahead = torch.zeros_like(hidden).scatter_add(1, source.expand_as(messages), messages)
            hidden = hidden + layer(torch.cat([hidden, ahead], 2)).relu()
        return hidden

    def logits_and_values(self, graph):
        hidden, slots = self.embeddings(graph), graph["actions"].long()
        logits = self.score(hidden)[..., 0].gather(1, slots.clamp(min=0))
        return logits.masked_fill(slots < 0, -1e8), self.value(hidden[:, 0])[:, 0]

    def forward(self, graph):
        return self.logits_and_values(graph)[0]


def as_rows(observations):
    """Merge the games and agents axes, since all agents share the network."""
    return {key: torch.from_numpy(each).flatten(0, 1) for key, each in observations.items()}


@torch.no_grad()
def collect(env, policy):
    """Play a rollout. Returns its graphs, actions, log-probabilities, advantages and returns."""
    graph, steps, samples = as_rows(env.observe()[0]), [], []
    for _ in range(ROLLOUT):
        logits, values = policy.logits_and_values(graph)
        actions = (choice := Categorical(logits=logits)).sample()
        step = env.step(actions.reshape(GAMES, -1).numpy())
        goes_on = torch.from_numpy(~step.truncated).repeat_interleave(len(env.agents))
        rewards = torch.from_numpy(step.rewards).flatten() / len(env.agents)
        steps.append((graph, actions, choice.log_prob(actions), values, rewards, goes_on))
        graph = as_rows(step.obs)
    advantages, later = 0, policy.logits_and_values(graph)[1]
    for graph, actions, log_probs, values, rewards, goes_on in reversed(steps):
        advantages = rewards + GAMMA * goes_on * (later + LAMBDA * advantages) - values
        samples.append((graph, actions, log_probs, advantages, advantages + values))
        later = values
    return samples


def main(steps, out):
    torch.manual_seed(0)
    env = roadtag.batch_env(
        map="train",
        num_envs=GAMES,
        seed=0,
        observe=["self"],
        graph_nodes=12,
        opponent="potential",
        team_spirit=0,
        bonuses={"progress": 1.0},
    )
    env.reset()
    policy = GraphPolicy(len(env.graph_features))
    optimiser = torch.optim.Adam(policy.parameters(), 3e-3)
    each_update = ROLLOUT * GAMES * len(env.agents)
    updates = max(2, steps // each_update)
    for _ in range(updates):
        for graph, actions, log_probs, advantages, returns in collect(env, policy):
            logits, values = policy.logits_and_values(graph)
            choice = Categorical(logits=logits)
            ratio = (choice.log_prob(actions) - log_probs).exp()
            advantages = (advantages - advantages.mean()) / (advantages.std() + 1e-8)
            gain = torch.min(ratio * advantages, ratio.clamp(0.8, 1.2) * advantages)
            loss = 0.5 * (values - returns) ** 2 - gain - 0.01 * choice.entropy()
            optimiser.zero_grad()
            loss.mean().backward()
            nn.utils.clip_grad_norm_(policy.parameters(), 0.5)
            optimiser.step()
    roadtag.export_policy(policy, out, env.layout, recipe={"steps": updates * each_update})
    print(f"Wrote {out}")


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--steps", type=int, default=200_000, help="agent-steps to train for")
    parser.add_argument("--out", default="gnn.onnx", help="the policy file to write")
    main(**vars(parser.parse_args()))
