"""Keep the nearest few of many things in a fixed number of slots."""

import math

from roadtag.engine.jit import as_float32, helper
from roadtag.engine.records import Array, Record

HALF_WAY_METRES = 250.0
"""Distances enter observations as d / (d + 250 m): fine when near, and bounded when far."""


@helper
def _goes_first(
    held: Record, tier: int, squared: float, east: float, north: float, detail: int
) -> bool:
    """Whether a held thing stays ahead of a new one. Ties go by place, never by agent number."""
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
    """Keep the nearest few of many things, and return how many slots are now filled.

    Args:
        slots: `NEARBY` records, such as part of `scratch.nearby`. The last is dropped when full.
        filled: How many of them are filled so far.
        tier: Things of a lower tier go first, however far off they are.
        east: The metres from the agent to the thing.
        north: Likewise.
        node: The node that it is on.
        detail: A small whole number of your own, which is kept with it.
    """
    squared = east * east + north * north
    position = filled
    while position > 0 and not _goes_first(slots[position - 1], tier, squared, east, north, detail):
        if position < len(slots):
            slots[position] = slots[position - 1]
        position -= 1
    if position < len(slots):
        nearby = slots[position]
        nearby.tier, nearby.squared_distance, nearby.east, nearby.north = tier, squared, east, north
        nearby.node, nearby.detail = node, detail
    return filled + (filled < len(slots))


@helper
def squashed_offset(nearby: Record) -> tuple[float, float]:
    """The way to something nearby, as a vector shorter than 1."""
    scale = as_float32(1) / (
        math.sqrt(as_float32(nearby.squared_distance)) + as_float32(HALF_WAY_METRES)
    )
    return as_float32(nearby.east) * scale, as_float32(nearby.north) * scale
