"""The named slices of an observation."""

from collections.abc import Iterator, Mapping
from typing import Any, NamedTuple

import numpy as np

from roadtag.engine.records import Array


class Block(NamedTuple):
    """The shape of a slice of the observation, which has the same features in each of its slots."""

    slots: int
    """How many things it describes, such as exits or nearby agents."""
    features: tuple[str, ...]
    """The names of the numbers that describe each."""


class GraphShape(NamedTuple):
    """The shape of the graph that an agent observes."""

    nodes: int
    """How many slots it has for nodes."""
    edges: int
    """How many it has for edges."""
    features: tuple[str, ...]
    """The names of the numbers that describe each node."""


class Layout(Mapping[str, slice]):
    """Maps each slice's name to its place in the observation: `obs[layout["self"]]`.

    Attributes:
        name: It ends in a version, which rises if a feature ever changes its meaning.
        blocks: Each slice's slots and features, by name.
        settings: The settings of the scenario that it comes from, if they are known. A policy
            file keeps them. They play no part in comparing two layouts.
        actions: The number of actions, where the slice `action_mask` does not give it.
        graph: The shape of the graph that comes with the vector, or None if there is none.
    """

    # A model that SB3 has saved may hold a layout without these.
    settings: Mapping[str, Any] | None = None
    graph: GraphShape | None = None

    def __init__(
        self,
        name: str,
        blocks: Mapping[str, Block],
        settings: Mapping[str, Any] | None = None,
        actions: int = 0,
        graph: GraphShape | None = None,
    ) -> None:
        self.name, self.blocks, self.settings = name, dict(blocks), settings
        self._actions, self.graph = actions, graph
        self.size = 0
        self._slices = {}
        for key, (slots, features) in blocks.items():
            self._slices[key] = slice(self.size, self.size + slots * len(features))
            self.size = self._slices[key].stop

    def __getitem__(self, name: str) -> slice:
        return self._slices[name]

    def __iter__(self) -> Iterator[str]:
        return iter(self._slices)

    def __len__(self) -> int:
        return len(self._slices)

    def unpack(self, observation: Array) -> dict[str, dict[str, Array]]:
        """Split an `observation` of shape (..., size). Returns a dict by slice of dicts by feature,
        each of which is a view of shape (..., slots)."""
        return {
            name: {
                feature: observation[..., self[name]][..., index :: len(features)]
                for index, feature in enumerate(features)
            }
            for name, (_, features) in self.blocks.items()
        }

    def move_columns(self, moves: int) -> dict[str, Array]:
        """Return, for each feature of a move, its (`moves`,) indices in the observation.

        These are the features of `neighbours`, and of any slice with a slot for each move.
        `neighbours` has no slot for staying, so there the index is `size`, one past the end.
        """
        at = self.unpack(np.arange(self.size))
        exits = at.get("neighbours", {}).items()
        columns = {name: np.append(self.size, places) for name, places in exits}
        for name, (slots, _) in self.blocks.items():
            if slots == moves and name != "action_mask":
                columns |= {f"{name}.{k}" if k in columns else k: v for k, v in at[name].items()}
        return columns

    @property
    def num_actions(self) -> int:
        """How many actions the mask covers."""
        return self.blocks["action_mask"].slots if "action_mask" in self.blocks else self._actions

    def with_settings(self, settings: Mapping[str, Any] | None) -> "Layout":
        """Return the same layout with other `settings`."""
        return Layout(self.name, self.blocks, settings, self.num_actions, self.graph)

    def _key(self) -> tuple[Any, ...]:
        return self.name, self.num_actions, self.graph, *self.blocks.items()

    def __eq__(self, other: object) -> bool:
        return self._key() == other._key() if isinstance(other, Layout) else NotImplemented

    def __hash__(self) -> int:
        return hash((self.name, self.size))

    def __repr__(self) -> str:
        parts = (f"{name} {slots}x{len(names)}" for name, (slots, names) in self.blocks.items())
        graph = f"; a graph of {self.graph.nodes} nodes" if self.graph else ""
        return f"{self.name} ({self.size} floats: {', '.join(parts)}{graph})"
