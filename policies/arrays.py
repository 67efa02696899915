"""A batched strategy: NumPy on the observations of many games at once. It is the fastest kind.

roadtag evaluate policies/arrays.py potential
"""

import numpy as np

import roadtag


@roadtag.batched
def greedy(observations, masks, layout, draws):
    """Returns (games, agents) actions. Keep no state here: each call may hold other games."""
    exits = layout.unpack(observations)["neighbours"]  # each feature is (games, agents, exits)
    threat = exits["opponent_near"] * (exits["ground"] < 1)
    # `draws` are uniform random numbers, one for each action, that follow each game's seed.
    scores = exits["progress"] - 2 * threat + 0.1 * draws[..., 1:]
    return 1 + np.where(masks[..., 1:], scores, -np.inf).argmax(axis=-1)  # action 0 would stay
