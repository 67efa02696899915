"""Navigate: a moving goal among moving obstacles."""

from typing import Any

from roadtag.games.navigate.astar import AStar
from roadtag.games.navigate.game import NavigateScenario

SCENARIO = NavigateScenario
POLICIES = (AStar,)
PRESETS: dict[str, dict[str, Any]] = {"navigate": {}}
