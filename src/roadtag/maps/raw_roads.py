"""The road network as a source gives it, before it is made into a map."""

from dataclasses import dataclass, field

import numpy as np

from roadtag.maps.lines import Floats, Ints, Lines

OSM_CREDIT = "© OpenStreetMap contributors, ODbL 1.0"
MAX_ROAD_POINTS = 5_000_000


@dataclass(frozen=True)
class RawRoads:
    """Roads as straight segments between points. Roads join only where they share a point."""

    name: str
    points: Floats
    """(n, 2) coordinates in `crs`; NaN where the source has no location for a point."""
    segments: Ints
    """(m, 2) point numbers, each road's segments in order."""
    directions: Ints
    """FORWARD, BACKWARD or BOTH_WAYS for each segment; CLOSED if it only counts as dropped."""
    classes: Ints
    """(m, 2) indices into ROAD_CLASSES, for going forward and backward along each segment."""
    limits: Floats
    """(m, 2) speed limits in km/h, likewise."""
    crs: str | None
    """None for metres that are nowhere on Earth."""
    buildings: Lines = field(default_factory=lambda: Lines.of([]))
    heights: Floats = field(default_factory=lambda: np.empty(0))
    """Each building's height in metres."""
    credit: str = ""
