"""Capture the flag."""

from typing import Any

from roadtag.games.ctf.game import CtfScenario
from roadtag.games.ctf.policies.astar.policy import AStar
from roadtag.games.ctf.policies.flock import Flock
from roadtag.games.ctf.policies.gliders.policy import Gliders, gliders_with
from roadtag.games.ctf.policies.guard import Guard
from roadtag.games.ctf.policies.potential import Potential
from roadtag.games.ctf.policies.raiding.policy import Adaptive, Pincer
from roadtag.games.ctf.policies.recon.policy import Recon
from roadtag.games.ctf.policies.sentry import Sentry

__all__ = ["POLICIES", "PRESETS", "SCENARIO", "CtfScenario", "gliders_with"]
SCENARIO = CtfScenario
POLICIES = AStar, Guard, Gliders, Potential, Flock, Sentry, Pincer, Adaptive, Recon
PRESETS: dict[str, dict[str, Any]] = {
    "ctf": {},
    "ctf-open": {"roads_known": True},
    "ctf-mixed": {
        "units": [
            {"count": 3, "speed": 40},
            {"count": 1, "speed": 80, "agent_arc": {"range": 400, "miss": 0.5}},
            {"count": 1, "speed": 100, "flies": True, "altitude": 120},
        ],
        "radio": {"range": 1000},
    },
    "tutorial": {
        "team_size": 10,
        "min_cycles": 5000,
        "cycle_increment": 100,
        "max_cycles": 10_000,
        "crossing_tags": False,
        "map_settings": {"bidirectional": False},
    },
}
