"""An example of a tactical strategy, which steers all agents of many games at once by forces.

Points and vectors are complex numbers, in metres; docs/tactics.md explains them. To try it:
    roadtag evaluate policies/steered.py potential
"""

import numpy as np

import roadtag
from roadtag.tactics import combine, evade, follow_field, separation


@roadtag.tactical
def steered(team):
    """Return (games, agents) actions for the `team`, from a weighted sum of three forces."""
    at, velocity, speed = team.position, team.velocity, team.speed
    nearest = team.opponents_seen[..., 0]  # NaN for an agent that sees no opponent.
    force = combine(
        # Take the best exit towards an opposing flag.
        (1.0, follow_field(at, velocity, team.flow, speed)),
        # Keep apart from teammates.
        (0.2, separation(at, velocity, team.teammates_seen, speed, radius=150)),
        # Avoid the nearest opponent, but only while standing on the opponents' ground.
        (np.where(team.ground[..., 0] < 0, 0.4, 0), evade(at, velocity, nearest, 0, speed)),
    )
    # With a brake of 1, an agent that wants to go slowly stays put. With 0, only direction counts.
    return team.steer(force, brake=0.5)
