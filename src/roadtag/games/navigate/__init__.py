"""Navigate: a moving goal among moving obstacles."""

from roadtag.games.navigate.game import NavigateScenario

__all__ = ["NavigateScenario"]
