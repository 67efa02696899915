"""Siege: attack and defence."""

from typing import Any

from roadtag.games.siege.game import SiegeScenario
from roadtag.games.siege.policies.scout import Scout
from roadtag.games.siege.policies.warden import Warden

_BLOCKED = {"line_of_sight": True}
SCENARIO = SiegeScenario
POLICIES = Scout, Warden
PRESETS: dict[str, dict[str, Any]] = {
    "siege": {},
    "siege-sight": {
        "map": "kotka",
        "agent_arc": {"blue": _BLOCKED},
        "tower": _BLOCKED,
        "discovery": _BLOCKED,
    },
}
