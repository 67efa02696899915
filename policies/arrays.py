"""An example of a batched strategy, which uses NumPy on the observations of many games at once.

It is the fastest kind of strategy; docs/strategies.md describes them all. To try it:
    roadtag evaluate policies/arrays.py potential
"""

import numpy as np

import roadtag


@roadtag.batched
def greedy(observations, masks, layout, draws):
    """Take the exit that gets nearest to a flag, unless an opponent is close to where it leads.

    Keep no state here, because each call may be for different games.

    Args:
        observations: Each agent's observation, shape (games, agents, features).
        masks: True for the legal actions, shape (games, agents, actions).
        layout: The names of the observation's slices and features; see docs/observations.md.
        draws: A uniform random number for each action, which follows the game's seed.

    Returns:
        An action for each agent, shape (games, agents).
    """
    exits = layout.unpack(observations)["neighbours"]  # Each feature is (games, agents, exits).
    threat = exits["opponent_near"] * (exits["ground"] < 1)  # We are safe on our own ground.
    # Action 0 is to stay, and the exits are the actions from 1 on.
    scores = exits["progress"] - 2 * threat + 0.1 * draws[..., 1:]
    return 1 + np.where(masks[..., 1:], scores, -np.inf).argmax(axis=-1)
