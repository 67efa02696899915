"""Strategies that users write in Python."""

from roadtag.policies.strategies.arrays import batched
from roadtag.policies.strategies.knowledge import Agent, Memory
from roadtag.policies.strategies.situated import tactical
from roadtag.policies.strategies.strategy import Strategy

__all__ = ["Agent", "Memory", "Strategy", "batched", "tactical"]
