"""The network that `roadtag train` trains. It scores every action with the same weights."""

from typing import NamedTuple

import torch
from torch import Tensor, nn

from roadtag.engine.observations.layout import Layout

FORBIDDEN = -1e8
# How many slots are read of these slices, if a game has them. The nearest things come first, and
# further slots would add cost but little else.
_SLOTS_READ = {"memory": 3, "agent_arc": 2, "flags": 2}
_KNOWN_SLICES = {"self", "arc_map", "neighbours", "action_mask", "routes", *_SLOTS_READ}
_NEAR = 8.0
"""1 / (90 m)², in units of 250 m. Closeness, exp(-_NEAR * distance²), is a third at 90 m."""


class _Columns(NamedTuple):
    """Where in the observation the network's inputs lie."""

    context: list[int]
    per_action: list[list[int]]
    """For each action: its direction, its length and its other features. Staying has zeros."""
    bearings: list[list[int]]
    """The heading, and the way to each flag or other thing that has an east and a north."""
    others: list[list[int]]
    """Each agent in memory or in view: its squashed offset, and its weight."""


def _columns(layout: Layout) -> _Columns:
    """Find the network's inputs in a layout. The index `layout.size` stands for a padding zero."""
    at = {
        name: {feature: places.tolist() for feature, places in features.items()}
        for name, features in layout.unpack(torch.arange(layout.size).numpy()).items()
    }
    slots = {
        name: range(count) for name, count in (_SLOTS_READ | {"self": 1}).items() if name in at
    }
    moves = layout.blocks["neighbours"].slots + 1
    added = {
        name: block.slots for name, block in layout.blocks.items() if name not in _KNOWN_SLICES
    }
    slots |= {name: range(count) for name, count in added.items() if count != moves}
    context = [
        places[slot]
        for name in slots
        for feature, places in at[name].items()
        for slot in slots[name]
        if feature.rpartition("_")[2] not in ("east", "north")
    ]
    first = ["east", "north", "length"]
    exits = [*first, *(feature for feature in at["neighbours"] if feature not in first)]
    per_action = [[layout.size, *at["neighbours"][feature]] for feature in exits]
    per_action += [each for name in added if name not in slots for each in at[name].values()]
    landmarks = [name for name in slots if name not in ("self", "memory", "agent_arc")]
    bearings = [
        [at[name][east][slot], at[name][north][slot]]
        for name in ["self", *landmarks]
        for east in at[name]
        if east.endswith("east") and (north := east.removesuffix("east") + "north") in at[name]
        for slot in slots[name]
    ]
    others = [
        [at[name][feature][slot] for feature in ("east", "north", weight)]
        for name, weight in (("memory", "freshness"), ("agent_arc", "side"))
        for slot in slots[name]
    ]
    per_action += at.get("routes", {}).values()
    padded = [[*places, *[layout.size] * (layout.num_actions - moves)] for places in per_action]
    return _Columns(context, padded, bearings, others)


class ExitNetwork(nn.Module):
    """Maps observations to action scores and a value.

    It reads no compass direction, only angles and distances between things, so it plays a
    rotated or mirrored city the same. Only legal actions are worked on: about 4 of 9.
    """

    context_columns: Tensor
    action_columns: Tensor
    bearing_columns: Tensor
    other_columns: Tensor

    def __init__(self, layout: Layout, width: int) -> None:
        super().__init__()
        columns = _columns(layout)
        self._mask = layout["action_mask"]
        self._routes = len(layout.blocks.get("routes", (0, ()))[1])
        for name, indices in (
            ("context", torch.tensor(columns.context)),
            ("action", torch.tensor(columns.per_action).T),
            ("bearing", torch.tensor(columns.bearings).T),
            ("other", torch.tensor(columns.others).T),
        ):
            self.register_buffer(f"{name}_columns", indices.contiguous(), persistent=False)
        others = len(columns.others)
        inputs = len(columns.per_action) - 2 + len(columns.bearings) + 3 * others
        self.context = nn.Linear(len(columns.context) + 2 * others, width)
        self.context_to_action = nn.Linear(width, width)
        self.action = nn.Linear(inputs, width, bias=False)
        self.summary = nn.Linear(2 * width, 2 * width)
        self.summary_to_action = nn.Linear(2 * width, width)
        self.deeper = nn.Linear(width, width, bias=False)
        self.score = nn.Linear(width, 1, bias=False)
        self.value = nn.Sequential(nn.Linear(2 * width, width), nn.ReLU(), nn.Linear(width, 1))
        self._moves = layout.blocks["neighbours"].slots + 1
        # An embedding for each action that is no move. Checkpoints know it by this name.
        extra = layout.num_actions - self._moves
        self.deeds = nn.Embedding(extra + 1, width, padding_idx=0) if extra > 0 else None
        with torch.no_grad():
            self.score.weight *= 0.1

    def _inputs(self, observations: Tensor, rows: Tensor, actions: Tensor) -> tuple[Tensor, Tensor]:
        """The context of each observation, and the features of each legal action."""
        padded = nn.functional.pad(observations, (0, 1))
        starts = rows[:, None] * padded.shape[1]
        own = padded.flatten()[starts + self.action_columns[actions]]
        east, north, length = own[:, 0:1], own[:, 1:2], own[:, 2:3]
        length = length / (1 - length + 1e-6)  # Observations squash a distance d to d / (1 + d).

        def gather(columns: Tensor) -> list[Tensor]:
            return [observations.index_select(1, each) for each in columns]

        other_east, other_north, weight = gather(self.other_columns)
        squashed = (other_east**2 + other_north**2).sqrt()
        distance = squashed / (1 - squashed + 1e-6)
        nearness = (1 - squashed) * weight
        closeness = weight * torch.exp(-(_NEAR * distance**2).clamp(max=20.0))
        context = [observations.index_select(1, self.context_columns), nearness, closeness]

        def each_action(*values: Tensor) -> list[Tensor]:
            return [value.index_select(0, rows) for value in values]

        bearing_east, bearing_north = each_action(*gather(self.bearing_columns))
        unit = 1 / (squashed + 1e-6)
        to_east, to_north, distance, nearness, weight = each_action(
            other_east * unit, other_north * unit, distance, nearness, weight
        )
        towards = east * to_east + north * to_north
        apart = (distance**2 + length**2 - 2 * distance * length * towards).clamp(0.0, 2.5)
        features = [
            own[:, 2 : own.shape[1] - self._routes],
            east * bearing_east + north * bearing_north,
            towards * nearness,
            weight * torch.exp(-_NEAR * apart),
            weight * torch.exp(-_NEAR / 4 * apart) * (apart < 2.5),
        ]
        if self._routes:
            # An exit's routes enter as the change from staying, in steps; staying keeps its own.
            routes = own[:, -self._routes :]
            here = padded[:, self.action_columns[0, -self._routes :]]
            (start,) = each_action(here)
            change = 10 * (routes / (1 - routes) - start / (1 - start))
            features.append(
                torch.where(actions[:, None] == 0, 2 * start - 1, change.clamp(-2.0, 2.0))
            )
        return torch.cat(context, 1), torch.cat(features, 1)

    def forward(self, observations: Tensor) -> tuple[Tensor, Tensor]:
        """Return logits, shape (rows, actions) and FORBIDDEN where masked, and (rows, 1) values."""
        legal = observations[:, self._mask]
        rows, actions = torch.nonzero(legal).unbind(1)
        context, features = self._inputs(observations, rows, actions)
        context = self.context(context).relu_()
        hidden = self.context_to_action(context).index_select(0, rows)
        if self.deeds is not None:  # Actions that are no moves have no features to tell them apart.
            hidden = hidden + self.deeds((actions - self._moves + 1).clamp(min=0))
        hidden = torch.addmm(hidden, features, self.action.weight.T).relu_()
        pooled = torch.zeros_like(context).scatter_add_(0, rows[:, None].expand_as(hidden), hidden)
        summary = self.summary(torch.cat([context, pooled * 0.3], 1)).relu_()
        mixed = self.summary_to_action(summary).index_select(0, rows)
        scores = self.score(torch.addmm(mixed, hidden, self.deeper.weight.T).relu_() + hidden)
        logits = torch.full_like(legal, FORBIDDEN).index_put_((rows, actions), scores[:, 0])
        return logits, self.value(summary)

    def actor(self) -> nn.Module:
        """The part that a policy file holds. It shares this network's weights."""
        return _Actor(self)


class _Actor(nn.Module):
    def __init__(self, network: ExitNetwork) -> None:
        super().__init__()
        self.network = network

    def forward(self, observations: Tensor) -> Tensor:
        logits: Tensor = self.network(observations)[0]
        return logits
