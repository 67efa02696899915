"""The space of a layout, and a joint action space that can sample with masks."""

import copy
from typing import Any

import numpy as np
from gymnasium.spaces import Box, Dict, MultiDiscrete
from gymnasium.vector.utils import batch_space

from roadtag.engine.observations.layout import Layout
from roadtag.engine.observations.observer import array_specs


def space_of(layout: Layout, axes: tuple[int, ...] = ()) -> Box | Dict:
    """Return the space of an observation in this `layout`, with more `axes` in front."""
    boxes: dict[str, Any] = {
        name: Box(low, high, (*axes, *shape), kind)
        for name, (shape, kind, low, high) in array_specs(layout).items()
    }
    return Dict(boxes) if layout.graph else boxes["observation"]


class JointActions(MultiDiscrete):
    """A MultiDiscrete whose `sample` takes masks as one array, and not only as nested tuples."""

    def sample(self, mask: Any = None, probability: Any = None) -> Any:
        """Draw an action for each agent. `mask` is int8, of shape (*self.shape, actions)."""
        return super().sample(_nested(mask), _nested(probability))


def _nested(values: Any) -> Any:
    is_stack = isinstance(values, np.ndarray) and values.ndim > 1
    return tuple(map(_nested, values)) if is_stack else values


@batch_space.register(JointActions)
def _batched(space: JointActions, n: int = 1) -> JointActions:
    """Keep the type when Gymnasium batches the space. By default it becomes a Box, with no mask."""
    return JointActions(np.stack([space.nvec] * n), seed=copy.deepcopy(space.np_random))
