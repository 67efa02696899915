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


class Layout(Mapping[str, slice]):
    """Maps each slice's name to its place in the observation: `obs[layout["self"]]`.

    Attributes:
        name: It ends in a version, which rises if a feature ever changes its meaning.
        settings: The settings of the scenario that it comes from, if they are known. A policy
            file keeps them. They play no part in comparing two layouts.
    """

    settings: Mapping[str, Any] | None = None  # A model that SB3 has saved may hold one without.

    def __init__(
        self, name: str, blocks: Mapping[str, Block], settings: Mapping[str, Any] | None = None
    ) -> None:
        self.name, self.blocks, self.settings = name, dict(blocks), settings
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

    def move_columns(self) -> dict[str, Array]:
        """Return, for each feature of a move, its (moves,) indices in the observation.

        These are the features of `neighbours`, and of any slice with a slot for each move.
        `neighbours` has no slot for staying, so there the index is `size`, one past the end.
        """
        at, moves = self.unpack(np.arange(self.size)), self.blocks["neighbours"].slots + 1
        columns = {name: np.append(self.size, places) for name, places in at["neighbours"].items()}
        for name, (slots, _) in self.blocks.items():
            if slots == moves and name != "action_mask":
                columns |= {f"{name}.{k}" if k in columns else k: v for k, v in at[name].items()}
        return columns

    @property
    def num_actions(self) -> int:
        """How many actions the mask covers."""
        return self.blocks["action_mask"].slots

    def __eq__(self, other: object) -> bool:
        if not isinstance(other, Layout):
            return NotImplemented
        return (self.name, *self.blocks.items()) == (other.name, *other.blocks.items())

    def __repr__(self) -> str:
        parts = (f"{name} {slots}x{len(names)}" for name, (slots, names) in self.blocks.items())
        return f"{self.name} ({self.size} floats: {', '.join(parts)})"
