"""Forage: a cooperative game after Epitech's Zappy."""

from typing import Any

from roadtag.games.forage.game import ForageScenario
from roadtag.games.forage.policies.policy import SharedInventory, Solo

SCENARIO = ForageScenario
POLICIES = SharedInventory, Solo
PRESETS: dict[str, dict[str, Any]] = {"forage": {}}
