"""Bradley-Terry ratings and the Nash mixture, from who beat whom."""

from typing import Any

import numpy as np
from scipy.special import entr, expit

from roadtag.engine.records import Array

ELO = 400 / np.log(10)
_NEGLIGIBLE = 1e-9


def bradley_terry(wins: Array) -> Array:
    """Elo points with a mean of 0, from (..., i, j) wins of i over j, by Newton's method.

    Each pairing that was played needs some wins on both sides, or a rating would be infinite.
    """
    played, size = wins + wins.swapaxes(-1, -2), wins.shape[-1]
    strengths = np.zeros(wins.shape[:-1])
    for _ in range(200):
        chances = expit(strengths[..., :, None] - strengths[..., None, :])
        slope = (wins - played * chances).sum(axis=-1)
        spread = played * chances * (1 - chances)
        # The constant pins the mean, which the games leave free.
        curvature = spread.sum(axis=-1)[..., None] * np.eye(size) - spread + 1
        step = np.linalg.solve(curvature, slope[..., None])[..., 0]
        longest = np.abs(step).max(axis=-1, keepdims=True)
        strengths += step / np.maximum(longest, 1)
        if longest.max() < 1e-6:
            break
    points: Array = ELO * (strengths - strengths.mean(axis=-1, keepdims=True))
    return points


def nash_mixture(win_rates: Array) -> Array:
    """Return the mixture of policies that none beats, and of those the one with the most entropy.

    `win_rates[i, j]` is i's against j. Entering a policy twice splits its share and changes
    nobody's average (Balduzzi and others, "Re-evaluating Evaluation", 2018).
    """
    from scipy.linalg import null_space
    from scipy.optimize import linprog, minimize

    edge, size = win_rates - 0.5, len(win_rates)
    # Some equilibrium has each policy either in the mixture or strictly beaten by it. Finding
    # that one first tells which can be in at all, and starts the search inside the bounds.
    solution: Any = linprog(
        np.append(np.zeros(size), -1),
        A_ub=np.block([[edge, np.zeros((size, 1))], [edge - np.eye(size), np.ones((size, 1))]]),
        b_ub=np.zeros(2 * size),
        A_eq=[np.append(np.ones(size), 0)],
        b_eq=[1],
    )
    found = solution.x[:size]
    inside = found > -edge @ found
    mixture: Array = np.where(inside, found, 0)
    freedom = null_space(np.vstack([edge[inside][:, inside], np.ones(inside.sum())]), _NEGLIGIBLE)
    if freedom.size:
        start, beaten = mixture[inside], edge[~inside][:, inside]
        bounds = np.vstack([np.eye(len(start)), -beaten])

        def shares(shift: Array) -> Any:
            return np.maximum(start + freedom @ shift, 1e-300)

        search: Any = minimize
        best = search(
            lambda shift: -entr(shares(shift)).sum(),
            np.zeros(freedom.shape[1]),
            jac=lambda shift: freedom.T @ np.log(shares(shift)),
            constraints={"type": "ineq", "fun": lambda shift: bounds @ (start + freedom @ shift)},
            method="SLSQP",
            options={"ftol": 1e-14, "maxiter": 500},
        )
        mixture[inside] = shares(best.x)
    return mixture / float(mixture.sum())
