"""Siege: attack and defence."""

from roadtag.games.siege.game import SiegeScenario

__all__ = ["SiegeScenario"]
