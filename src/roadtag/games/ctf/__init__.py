"""Capture the flag."""

from roadtag.games.ctf.game import CtfScenario

__all__ = ["CtfScenario"]
