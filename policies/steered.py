"""Steering behaviours, for all games and agents at once.

roadtag evaluate policies/steered.py potential
"""

import numpy as np

import roadtag
from roadtag.tactics import combine, evade, follow_field, separation


@roadtag.tactical
def steered(team):
    at, velocity, speed = team.position, team.velocity, team.speed
    nearest = team.opponents_seen[..., 0]
    force = combine(
        (1.0, follow_field(at, velocity, team.flow, speed)),
        (0.2, separation(at, velocity, team.teammates_seen, speed, radius=150)),
        (np.where(team.ground[..., 0] < 0, 0.4, 0), evade(at, velocity, nearest, 0, speed)),
    )
    return team.steer(force, brake=0.5)
