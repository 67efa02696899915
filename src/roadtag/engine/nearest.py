"""Keep the nearest few of many things in a fixed number of slots."""

import math

from roadtag.engine.jit import helper, routine
from roadtag.engine.records import Array, Record

HALF_WAY_METRES = 250.0
"""Distances enter observations as d / (d + 250 m): fine when near, and bounded when far."""


@routine
def keep_nearest(
    slots: Array, filled: int, tier: int, east: float, north: float, node: int, detail: int
) -> int:
    """Insert a spot in order, dropping the last if full. Returns how many slots are now filled.

    A lower tier comes first. Ties go by place, never by the number of an agent.
    """
    squared = east * east + north * north
    position = filled
    while position > 0:
        spot = slots[position - 1]
        held = (spot.tier, spot.squared_distance, spot.east, spot.north, spot.detail, spot.node)
        if held <= (tier, squared, east, north, detail, node):
            break
        if position < len(slots):
            slots[position] = spot
        position -= 1
    if position < len(slots):
        spot = slots[position]
        spot.tier, spot.squared_distance, spot.east, spot.north = tier, squared, east, north
        spot.node, spot.detail = node, detail
    return min(filled + 1, len(slots))


@helper
def squashed_offset(spot: Record) -> tuple[float, float]:
    """The way to a spot, as a vector shorter than 1."""
    scale = 1 / (math.sqrt(spot.squared_distance) + HALF_WAY_METRES)
    return spot.east * scale, spot.north * scale
