"""What a batch's step takes and gives."""

from typing import NamedTuple

import numpy as np
from numpy.typing import ArrayLike

from roadtag.engine.observations.observer import Observations
from roadtag.engine.records import Array
from roadtag.errors import ActionError


class Step(NamedTuple):
    """What `BatchEnv.step` returns. Every array is new, so it is safe to keep."""

    obs: Observations
    """The observations: float32 in [-1, 1], shape (games, agents, features). With `graph_nodes`
    they are a dict of arrays, each with those first two axes."""
    masks: Array
    """1 for each legal action and 0 for the rest: int8, shape (games, agents, actions)."""
    rewards: Array
    """Each agent's reward: float32, shape (games, agents)."""
    events: Array
    """int32, shape (games, agents). Bit k is set if the k-th event of `counts` just happened."""
    terminated: Array
    """Whether the rules have ended each game: bool, shape (games,)."""
    truncated: Array
    """Whether each game has run out of time: bool, shape (games,)."""
    scores: Array
    """float64, shape (games, teams). For a game that has just ended, these are its final scores."""
    final_obs: Observations
    """The last observations of the games that ended, in order: (ended games, agents, features)."""
    final_masks: Array
    """Their last masks, shape (ended games, agents, actions)."""
    final_state: Array
    """Their last `state()`, shape (ended games, state size)."""
    final_counts: dict[str, Array]
    """Their `counts`, which is a (ended games, teams) array for each event."""
    final_critic_inputs: Array | None
    """Their last `critic_inputs()`, shape (ended games, agents, features). It is None unless the
    batch was made with `critic=True`."""


def checked_actions(actions: ArrayLike, shape: tuple[int, ...]) -> Array:
    """Return `actions` as an integer array of this `shape`, or raise `ActionError`."""
    try:
        given = np.asarray(actions)
    except ValueError as error:
        raise ActionError(f"Actions should have shape {shape}: {error}") from None
    if given.shape != shape:
        raise ActionError(f"Actions should have shape {shape}, not {given.shape}.")
    if given.dtype.kind not in "iu":
        raise ActionError(f"Actions should be integers, not {given.dtype}.")
    return given
