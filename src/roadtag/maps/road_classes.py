"""The kinds of road that an edge can be, and the speed limit that is usual on each."""

import numpy as np
from numpy.typing import ArrayLike, NDArray

from roadtag.errors import MapError, unknown

# Saved maps hold positions in this table, so a new class goes at its end. Main roads come first.
USUAL_LIMITS = {
    "unknown": 50.0,
    "motorway": 110.0,
    "trunk": 90.0,
    "primary": 60.0,
    "secondary": 50.0,
    "tertiary": 50.0,
    "unclassified": 40.0,
    "residential": 30.0,
    "living_street": 10.0,
    "service": 20.0,
    "busway": 50.0,
    "track": 20.0,
    "cycleway": 20.0,
    "path": 10.0,
    "bridleway": 10.0,
    "pedestrian": 10.0,
    "footway": 5.0,
    "corridor": 5.0,
    "steps": 5.0,
}
"""The speed limit in km/h of a road of each class, where the source gives none."""

ROAD_CLASSES = tuple(USUAL_LIMITS)
"""The names of the classes, which `RoadMap.road_classes` indexes. All but `unknown` are values of
OpenStreetMap's `highway` tag."""

CLASS_NUMBERS = {name: number for number, name in enumerate(ROAD_CLASSES)}
UNKNOWN = CLASS_NUMBERS["unknown"]


def class_number(name: str) -> int:
    """Return the index of `name` in `ROAD_CLASSES`, or raise MapError if it is not there."""
    if name not in CLASS_NUMBERS:
        raise MapError(unknown("road class", name, ROAD_CLASSES))
    return CLASS_NUMBERS[name]


def usual_limits(classes: ArrayLike) -> NDArray[np.float64]:
    """Return the usual speed limit in km/h for each of these indices into `ROAD_CLASSES`."""
    limits: NDArray[np.float64] = np.array(list(USUAL_LIMITS.values()))[np.asarray(classes)]
    return limits
