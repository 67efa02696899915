"""Keep the nearest few of many things in a fixed number of slots."""

import math

from roadtag.engine.jit import helper, single
from roadtag.engine.records import Array, Record

HALF_WAY_METRES = 250.0
"""Distances enter observations as d / (d + 250 m): fine when near, and bounded when far."""


@helper
def _goes_first(
    held: Record, tier: int, squared: float, east: float, north: float, detail: int
) -> bool:
    """Whether a held spot stays ahead of a new one. Ties go by place, never by agent number."""
    if held.tier != tier:
        return bool(held.tier < tier)
    if held.squared_distance != squared:
        return bool(held.squared_distance < squared)
    if held.east != east:
        return bool(held.east < east)
    return bool(held.north < north or (held.north == north and held.detail <= detail))


@helper
def keep_nearest(
    slots: Array, filled: int, tier: int, east: float, north: float, node: int, detail: int
) -> int:
    """Insert a spot in order, lower tiers first, dropping the last if the slots are full.
    Returns how many are now filled."""
    squared = east * east + north * north
    position = filled
    while position > 0 and not _goes_first(slots[position - 1], tier, squared, east, north, detail):
        if position < len(slots):
            slots[position] = slots[position - 1]
        position -= 1
    if position < len(slots):
        spot = slots[position]
        spot.tier, spot.squared_distance, spot.east, spot.north = tier, squared, east, north
        spot.node, spot.detail = node, detail
    return filled + (filled < len(slots))


@helper
def squashed_offset(spot: Record) -> tuple[float, float]:
    """The way to a spot, as a vector shorter than 1."""
    scale = single(1) / (math.sqrt(single(spot.squared_distance)) + single(HALF_WAY_METRES))
    return single(spot.east) * scale, single(spot.north) * scale
