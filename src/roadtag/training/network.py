"""The network that `roadtag train` trains. It scores every action with the same weights."""

from typing import Any, NamedTuple

import torch
from torch import Tensor, nn

from roadtag.engine.observations.layout import GraphShape, Layout
from roadtag.engine.observations.observer import VECTOR
from roadtag.training.inputs import Inputs

FORBIDDEN = -1e8


class Output(NamedTuple):
    """What the network gives for some rows of observations."""

    logits: Tensor
    """(rows, actions), and FORBIDDEN where an action is masked."""
    values: Tensor
    """(rows, 1)."""
    state: Tensor | None
    """(agents, width): a recurrent network's state after the last step."""


class GraphEncoder(nn.Module):
    """Embeds each node of an agent's graph, by passing messages back along the edges."""

    def __init__(self, graph: GraphShape, width: int, rounds: int = 3) -> None:
        super().__init__()
        # Compass directions are left out, so that a rotated city is played the same.
        self._columns = [
            n for n, name in enumerate(graph.features) if name not in ("east", "north")
        ]
        self.embed = nn.Linear(len(self._columns), width)
        self.rounds = nn.ModuleList(nn.Linear(2 * width, width) for _ in range(rounds))

    def forward(self, features: Tensor, edges: Tensor) -> Tensor:
        """Return (rows, nodes, width) embeddings for padded node features and edges."""
        nodes, (source, target) = features.shape[1], edges.long().unbind(2)
        ahead = features.new_zeros(features.shape[0], nodes * nodes)
        ahead = ahead.scatter_add(1, (source * nodes + target).clamp(min=0), (source >= 0).float())
        ahead = ahead.reshape(-1, nodes, nodes)
        hidden: Tensor = self.embed(features[..., self._columns]).relu()
        for layer in self.rounds:
            hidden = hidden + layer(torch.cat([hidden, 0.5 * ahead @ hidden], 2)).relu()
        return hidden


class ExitNetwork(nn.Module):
    """Maps observations to action scores and a value.

    Each legal action is embedded from its own features and the agent's context. The embeddings are
    pooled into a summary, which every action then sees again before it is scored. Only legal
    actions are worked on, which is about 4 of 9. No compass direction is read, so the network plays
    a rotated or mirrored city the same.

    Args:
        layout: What the policy observes. If it has a graph, a graph network reads that.
        width: The size of the hidden layers.
        recurrent: Whether a GRU carries the summary from step to step.
        critic_size: How many floats follow each observation. Only the value reads them.
    """

    def __init__(
        self, layout: Layout, width: int, recurrent: bool = False, critic_size: int = 0
    ) -> None:
        super().__init__()
        self.inputs, self._mask, self._size = Inputs(layout), layout["action_mask"], layout.size
        self.context = nn.Linear(self.inputs.context_size, width)
        self.context_to_action = nn.Linear(width, width)
        self.action = nn.Linear(self.inputs.action_size, width, bias=False)
        self.summary = nn.Linear(2 * width, 2 * width)
        self.summary_to_action = nn.Linear(2 * width, width)
        self.deeper = nn.Linear(width, width, bias=False)
        self.score = nn.Linear(width, 1, bias=False)
        self.value = nn.Sequential(nn.Linear(2 * width, width), nn.ReLU(), nn.Linear(width, 1))
        # An embedding for each action that is no move. Checkpoints know it by this name.
        extra = layout.num_actions - self.inputs.moves
        self.deeds = nn.Embedding(extra + 1, width, padding_idx=0) if extra > 0 else None
        self.graph = GraphEncoder(layout.graph, width) if layout.graph else None
        self.memory = nn.GRUCell(2 * width, width) if recurrent else None
        self.recall = nn.Linear(width, 2 * width, bias=False) if recurrent else None
        self.state_size = width * recurrent
        self.critic: nn.Sequential | None = None
        if critic_size:
            last = nn.Linear(width, width, bias=False)
            self.critic = nn.Sequential(nn.Linear(critic_size, width), nn.ReLU(), last)
            nn.init.zeros_(last.weight)  # So that it can join a trained network and change nothing.
        with torch.no_grad():
            self.score.weight *= 0.1

    def forward(
        self, observations: Any, state: Tensor | None = None, starts: Tensor | None = None
    ) -> Output:
        """Score the actions, and estimate the values.

        Args:
            observations: (rows, features), or a dict with that and a graph's arrays.
            state: For a recurrent network, the (agents, width) state before the first step.
            starts: (steps, agents) bools, true where a game begins. If they are given, the rows are
                those of several steps in turn.
        """
        logits, summary, state = self.policy(observations, state, starts)
        hidden = self.value[0](summary)
        if self.critic:
            vectors = observations[VECTOR] if self.graph else observations
            hidden = hidden + self.critic(vectors[:, self._size :])
        return Output(logits, self.value[2](hidden.relu_()), state)

    def policy(
        self, observations: Any, state: Tensor | None = None, starts: Tensor | None = None
    ) -> tuple[Tensor, Tensor, Tensor | None]:
        """Return the logits, the summary and the next state. The arguments are `forward`'s."""
        vectors = observations[VECTOR] if self.graph else observations
        legal = vectors[:, self._mask]
        rows, actions = torch.nonzero(legal).unbind(1)
        context, features = self.inputs(vectors, rows, actions)
        context = self.context(context).relu_()
        hidden = self.context_to_action(context).index_select(0, rows)
        if self.deeds is not None:  # Actions that are no moves have no features to tell them apart.
            hidden = hidden + self.deeds((actions - self.inputs.moves + 1).clamp(min=0))
        if self.graph:
            nodes = self.graph(observations["features"], observations["edges"])
            hidden = (
                hidden + nodes[rows, observations["actions"][rows, actions].long().clamp(min=0)]
            )
        hidden = torch.addmm(hidden, features, self.action.weight.T).relu_()
        pooled = torch.zeros_like(context).scatter_add_(0, rows[:, None].expand_as(hidden), hidden)
        summary = self.summary(torch.cat([context, pooled * 0.3], 1)).relu_()
        if self.recall:
            states, state = self._remember(summary, state, starts)
            summary = summary + self.recall(states)
        mixed = self.summary_to_action(summary).index_select(0, rows)
        scores = self.score(torch.addmm(mixed, hidden, self.deeper.weight.T).relu_() + hidden)
        logits = torch.full_like(legal, FORBIDDEN).index_put_((rows, actions), scores[:, 0])
        return logits, summary, state

    def _remember(
        self, summary: Tensor, state: Any, starts: Tensor | None
    ) -> tuple[Tensor, Tensor]:
        assert self.memory
        if starts is None:
            state = self.memory(summary, state)
            return state, state
        states = []
        for own, begins in zip(torch.unflatten(summary, 0, starts.shape), starts, strict=True):
            states.append(state := self.memory(own, state * ~begins[:, None]))
        return torch.cat(states), state

    def actor(self) -> nn.Module:
        """The part that a policy file holds. It shares this network's weights."""
        return _Actor(self)


class _Actor(nn.Module):
    def __init__(self, network: ExitNetwork) -> None:
        super().__init__()
        self.network = network

    def forward(self, observations: Any, state: Tensor | None = None) -> Any:
        logits, _, state = self.network.policy(observations, state)
        return (logits, state) if self.network.state_size else logits
