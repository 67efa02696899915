"""Split an observation into the network's inputs: a context, and features for each legal action.

The slices `moves` and `context` are already in this form, and are only picked out. From the
standard slices, the angles and distances between things are worked out here, which is slower.
"""

from typing import NamedTuple

import torch
from torch import Tensor, nn

from roadtag.engine.observations.layout import Layout
from roadtag.errors import SettingsError

# How many slots are read of these slices. The nearest things come first, and further slots would
# add cost but little else.
_SLOTS_READ = {"memory": 3, "agent_arc": 2, "flags": 2, "self": 1}
_READ_APART = {"arc_map", "neighbours", "action_mask", "routes", *_SLOTS_READ}
_NEAR = 8.0
"""1 / (90 m)², in units of 250 m. Closeness, exp(-_NEAR * distance²), is a third at 90 m."""


class _Columns(NamedTuple):
    """Where in the observation the inputs lie. The index `layout.size` stands for a zero."""

    context: list[int]
    exits: list[list[int]]
    """For each action: its direction, its length and its other features as an exit."""
    routes: list[list[int]]
    bearings: list[list[int]]
    """The heading, and the way to each flag or other thing that has an east and a north."""
    others: list[list[int]]
    """Each agent in memory or in view: its squashed offset, and its weight."""


def _columns(layout: Layout, moves: int) -> _Columns:
    at = {
        name: {feature: places.tolist() for feature, places in features.items()}
        for name, features in layout.unpack(torch.arange(layout.size).numpy()).items()
    }
    slots = {name: range(count) for name, count in _SLOTS_READ.items() if name in at}
    added = {name: block.slots for name, block in layout.blocks.items() if name not in _READ_APART}
    slots |= {name: range(count) for name, count in added.items() if count != moves}
    context = [
        places[slot]
        for name in slots
        for feature, places in at[name].items()
        for slot in slots[name]
        if feature.rpartition("_")[2] not in ("east", "north") and not feature.startswith("exit_")
    ]
    landmarks = sorted((n for n in slots if n not in ("memory", "agent_arc")), key="self".__ne__)
    bearings = [
        [at[name][east][slot], at[name][north][slot]]
        for name in landmarks
        for east in at[name]
        if east.endswith("east") and (north := east.removesuffix("east") + "north") in at[name]
        for slot in slots[name]
    ]
    others = [
        [at[name][feature][slot] for feature in ("east", "north", weight)]
        for name, weight in (("memory", "freshness"), ("agent_arc", "side"))
        for slot in slots.get(name, ())
    ]
    if "neighbours" not in at:
        if bearings or others or "routes" in at:
            raise SettingsError(
                "The network reads a direction as its angle to each exit, so with these slices "
                "it also needs to observe neighbours."
            )
        return _Columns(context, [], [], [], [])
    features = dict.fromkeys(["east", "north", "length", *at["neighbours"]])
    exits = [[layout.size, *at["neighbours"][feature]] for feature in features]
    exits += [
        [layout.size, *(at[name][f"exit_{number}"][slot] for number in range(1, moves))]
        for name in slots
        for slot in (slots[name] if "exit_1" in at[name] else ())
    ]
    padding = [layout.size] * (layout.num_actions - moves)
    exits, routes = ([e + padding for e in each] for each in (exits, at.get("routes", {}).values()))
    return _Columns(context, exits, routes, bearings, others)


class Inputs(nn.Module):
    """Picks the inputs out of observations. It has no weights.

    Attributes:
        moves: How many of the actions are moves.
        context_size: The length of a context.
        action_size: The number of features of an action.
    """

    context: Tensor
    exits: Tensor
    routes: Tensor
    bearings: Tensor
    others: Tensor

    def __init__(self, layout: Layout) -> None:
        super().__init__()
        if "action_mask" not in layout or layout.keys().isdisjoint(["moves", "neighbours"]):
            raise SettingsError(
                "The network needs to observe action_mask, and moves or neighbours."
            )
        blocks = layout.blocks
        self.moves = blocks["moves"].slots if "moves" in blocks else blocks["neighbours"].slots + 1
        self._has_other_actions, columns = (
            layout.num_actions > self.moves,
            _columns(layout, self.moves),
        )
        by_move = [n for n, b in blocks.items() if b.slots == self.moves and n not in _READ_APART]
        self._by_move = [layout[name] for name in by_move]
        for name, width in (
            ("context", 0),
            ("exits", 0),
            ("routes", 0),
            ("bearings", 2),
            ("others", 3),
        ):
            indices = torch.tensor(getattr(columns, name), dtype=torch.long)
            indices = (
                indices if name == "context" else indices.reshape(-1, width or layout.num_actions).T
            )
            self.register_buffer(name, indices.contiguous(), persistent=False)
        self._size = layout.size
        self.context_size = len(columns.context) + 2 * len(columns.others)
        self.action_size = sum(len(blocks[name].features) for name in by_move)
        if columns.exits:
            self.action_size += len(columns.exits) - 2 + len(columns.routes)
            self.action_size += len(columns.bearings) + 3 * len(columns.others)

    def forward(self, observations: Tensor, rows: Tensor, actions: Tensor) -> tuple[Tensor, Tensor]:
        """Return the context of each observation, and the features of each (row, action)."""
        context, moves = (
            observations.index_select(1, self.context),
            actions.clamp(max=self.moves - 1),
        )
        features = [
            torch.unflatten(observations[:, place], 1, (self.moves, -1))[rows, moves]
            for place in self._by_move
        ]
        if self._has_other_actions:
            features = [each * (actions < self.moves)[:, None] for each in features]
        if self.exits.numel():
            more_context, exits, angles = self._geometry(
                observations[:, : self._size], rows, actions
            )
            context, features = torch.cat([context, *more_context], 1), [exits, *features, *angles]
        return context, features[0] if len(features) == 1 else torch.cat(features, 1)

    def _geometry(
        self, observations: Tensor, rows: Tensor, actions: Tensor
    ) -> tuple[list[Tensor], Tensor, list[Tensor]]:
        """More context, each action's features as an exit, and its angles to other things."""
        padded = nn.functional.pad(observations, (0, 1))
        flat, starts = padded.flatten(), rows[:, None] * padded.shape[1]
        own = flat[starts + self.exits[actions]]
        east, north, length = own[:, 0:1], own[:, 1:2], own[:, 2:3]
        length = length / (1 - length + 1e-6)  # Observations squash a distance d to d / (1 + d).

        def gather(columns: Tensor) -> list[Tensor]:
            return [observations.index_select(1, each) for each in columns]

        def each_action(*values: Tensor) -> list[Tensor]:
            return [value.index_select(0, rows) for value in values]

        context, angles = [], []
        if self.bearings.numel():
            bearing_east, bearing_north = each_action(*gather(self.bearings))
            angles.append(east * bearing_east + north * bearing_north)
        if self.others.numel():
            other_east, other_north, weight = gather(self.others)
            squashed = (other_east**2 + other_north**2).sqrt()
            distance, unit = squashed / (1 - squashed + 1e-6), 1 / (squashed + 1e-6)
            nearness = (1 - squashed) * weight
            context = [nearness, weight * torch.exp(-(_NEAR * distance**2).clamp(max=20.0))]
            to_east, to_north, distance, nearness, weight = each_action(
                other_east * unit, other_north * unit, distance, nearness, weight
            )
            towards = east * to_east + north * to_north
            apart = (distance**2 + length**2 - 2 * distance * length * towards).clamp(0.0, 2.5)
            angles += [
                towards * nearness,
                weight * torch.exp(-_NEAR * apart),
                weight * torch.exp(-_NEAR / 4 * apart) * (apart < 2.5),
            ]
        if self.routes.numel():
            # An exit's routes enter as the change from staying, in steps; staying keeps its own.
            routes = flat[starts + self.routes[actions]]
            (start,) = each_action(padded[:, self.routes[0]])
            change = 10 * (routes / (1 - routes) - start / (1 - start))
            angles.append(
                torch.where(actions[:, None] == 0, 2 * start - 1, change.clamp(-2.0, 2.0))
            )
        return context, own[:, 2:], angles
