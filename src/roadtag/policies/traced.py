"""A torch network in the one form that a policy file holds, whatever it takes and returns."""

import inspect
from typing import Any

import numpy as np
import torch
from torch import Tensor, nn
from torch.utils import _pytree as pytree

from roadtag.engine.observations.layout import Layout
from roadtag.engine.observations.observer import VECTOR, array_specs
from roadtag.engine.records import Array
from roadtag.policies.learned import Sizes


def trial_observations(layout: Layout | Sizes, rows: int, seed: int = 0) -> dict[str, Array]:
    """Return fixed pseudo-random observations, without touching any global random stream."""
    random = np.random.default_rng(seed)
    if isinstance(layout, Sizes):
        return {VECTOR: random.uniform(-0.5, 0.5, (rows, layout.size)).astype(np.float32)}
    arrays = {}
    for key, (shape, kind, low, high) in array_specs(layout).items():
        whole, shape = kind is np.int32, (rows, *shape)
        values = (
            random.integers(0, int(high) + 1, shape) if whole else random.uniform(-0.5, 0.5, shape)
        )
        arrays[key] = (values if low else 100 + 100 * values).astype(kind)
    if "action_mask" in layout:
        masks = arrays[VECTOR][:, layout["action_mask"]]
        masks[:], masks[:, 0] = masks > 0, 1
    if layout.graph:
        last = layout.graph.edges * 2 // 3
        arrays["edges"][:, last:], arrays["lengths"][:, last:], arrays["actions"][:, 5:] = -1, 0, -1
    return arrays


def takes_state(network: nn.Module) -> bool:
    """Whether its `forward` has a second argument, for a state."""
    kinds = inspect.Parameter.POSITIONAL_ONLY, inspect.Parameter.POSITIONAL_OR_KEYWORD
    parameters = inspect.signature(network.forward).parameters.values()
    return sum(each.kind in kinds for each in parameters) > 1


class FlatNetwork(nn.Module):
    """Takes each array of an observation as an argument, and then any state as one tensor.

    A network's own state may be a tensor, or a tuple or dict of them, with the rows on any axis.
    Here it is (rows, `state_size`) floats, which are zeros at the start of a game.

    Args:
        network: Maps `observations` to scores, or `(observations, state)` to `(scores, state)`.
        layout: What it reads.
        state_size: The width of its (rows, width) state. With None, the network is called with a
            state of None, and what it returns shows the form.
    """

    def __init__(self, network: nn.Module, layout: Layout | Sizes, state_size: int | None) -> None:
        super().__init__()
        self.network, self.keys = network, list(trial_observations(layout, 1))
        self._parts: list[tuple[int, torch.Size]] = []
        self._structure: Any = None
        if state_size or takes_state(network):
            self._find_state(layout, state_size)
        self.state_size = sum(shape.numel() for _, shape in self._parts)

    def _observations(self, arrays: Any) -> Any:
        return dict(zip(self.keys, arrays, strict=False)) if len(self.keys) > 1 else arrays[0]

    def first_step(self, observations: dict[str, Array], state_size: int | None = None) -> Any:
        """What the network itself returns at the start of a game."""
        tensors = [torch.tensor(each) for each in observations.values()]
        state = torch.zeros(len(tensors[0]), state_size) if state_size else None
        with torch.no_grad():
            return self.network(self._observations(tensors), state)

    def _find_state(self, layout: Layout | Sizes, size: int | None) -> None:
        few, more = (self.first_step(trial_observations(layout, rows), size) for rows in (2, 3))
        if isinstance(few, Tensor) and not size:  # The second argument was for something else.
            return
        if not isinstance(few, tuple) or len(few) != 2:
            raise ValueError("a network that takes a state should return (scores, state)")
        if few[1] is None:
            raise ValueError("the state that it returned is None")
        tensors, self._structure = pytree.tree_flatten(few[1])
        for one, other in zip(tensors, pytree.tree_leaves(more[1]), strict=True):
            axes = [axis for axis in range(one.dim()) if one.shape[axis] != other.shape[axis]]
            if len(axes) != 1 or one.dtype != torch.float32:
                raise ValueError("each tensor of its state should be float32, with an axis of rows")
            self._parts.append((axes[0], one.movedim(axes[0], 0).shape[1:]))

    def forward(self, *arrays: Tensor) -> Any:
        """The scores and, if it has a state, the next state."""
        if not self._parts:
            return self.network(self._observations(arrays))
        pieces = torch.split(arrays[-1], [shape.numel() for _, shape in self._parts], dim=1)
        tensors = [
            piece.reshape(-1, *shape).movedim(0, axis).contiguous()
            for piece, (axis, shape) in zip(pieces, self._parts, strict=True)
        ]
        state = pytree.tree_unflatten(tensors, self._structure)
        scores, state = self.network(self._observations(arrays), state)
        pairs = zip(pytree.tree_leaves(state), self._parts, strict=True)
        rows = [each.movedim(axis, 0).reshape(-1, shape.numel()) for each, (axis, shape) in pairs]
        return scores, torch.cat(rows, dim=1)
