"""Check the road classes, speed limits and building heights that a map is given."""

import numpy as np
from numpy.typing import ArrayLike, NDArray

from roadtag.errors import MapError
from roadtag.maps.lines import Floats, Ints
from roadtag.maps.road_classes import ROAD_CLASSES, UNKNOWN, class_number, usual_limits

USUAL_HEIGHT_METRES = 10.0
MIN_HEIGHT_METRES = 2.0


def checked_classes(values: ArrayLike | None, edges: Ints) -> NDArray[np.uint8]:
    """Return each edge's index into `ROAD_CLASSES`, given indices, names or nothing."""
    if values is None:
        return np.full(len(edges), UNKNOWN, np.uint8)
    expected = "road_classes should be names from ROAD_CLASSES, or integers that index it."
    try:
        classes = np.asarray(values)
    except ValueError:
        raise MapError(expected) from None
    _check_count("road_classes", classes.shape, len(edges), "an edge")
    if classes.dtype.kind in "UO":
        classes = np.array([class_number(str(name)) for name in classes.tolist()])
    if classes.dtype.kind not in "iu":
        raise MapError(expected)
    for bad in np.flatnonzero((classes < 0) | (classes >= len(ROAD_CLASSES)))[:1]:
        raise MapError(
            f"Edge {tuple(edges[bad].tolist())} has road class {classes[bad]}, which is outside "
            f"0 to {len(ROAD_CLASSES) - 1}."
        )
    return classes.astype(np.uint8)


def checked_limits(values: ArrayLike | None, edges: Ints, classes: Ints) -> Floats:
    """Return each edge's speed limit in km/h. If none are given, they go by class."""
    if values is None:
        return usual_limits(classes)
    limits = _numbers("speed_limits", values, len(edges), "an edge")
    for bad in np.flatnonzero(~(limits > 0))[:1]:
        raise limit_error(tuple(edges[bad].tolist()), float(limits[bad]))
    return limits


def limit_error(edge: tuple[object, ...], limit: object) -> MapError:
    """The error for an edge whose speed limit is not a positive number."""
    return MapError(
        f"Edge {edge} has speed limit {limit!r}. A limit is a number of km/h above 0, or inf for "
        "a road that has none."
    )


def checked_heights(values: ArrayLike | None, count: int) -> Floats:
    """Return the heights in metres of `count` buildings."""
    if values is None:
        return np.full(count, USUAL_HEIGHT_METRES)
    heights = _numbers("building_heights", values, count, "a building")
    for bad in np.flatnonzero(~(np.isfinite(heights) & (heights >= MIN_HEIGHT_METRES)))[:1]:
        raise MapError(
            f"Building {bad} has height {heights[bad]}. A height is a finite number of metres, "
            f"at least {MIN_HEIGHT_METRES:g}."
        )
    return heights


def _numbers(name: str, values: ArrayLike, count: int, owner: str) -> Floats:
    try:
        numbers = np.array(values, np.float64)
    except (TypeError, ValueError) as error:
        raise MapError(f"{name} should be numbers ({error}).") from None
    _check_count(name, numbers.shape, count, owner)
    return numbers


def _check_count(name: str, shape: tuple[int, ...], count: int, owner: str) -> None:
    if shape != (count,):
        raise MapError(f"{name} should have one entry {owner}, so shape ({count},), not {shape}.")
