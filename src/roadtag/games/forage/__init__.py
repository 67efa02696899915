"""Forage: a cooperative game after Epitech's Zappy."""

from roadtag.games.forage.game import ForageScenario

__all__ = ["ForageScenario"]
