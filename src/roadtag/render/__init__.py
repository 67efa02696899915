"""Replays, and every way to see a game. Drawing libraries are imported when they are first used."""

from roadtag.render.replay import Replay
from roadtag.render.scene import Scene

__all__ = ["Replay", "Scene"]
