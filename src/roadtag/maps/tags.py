"""What OpenStreetMap's tags say: is a way a road, how does it run, and does it block sight?"""

import re
from collections.abc import Callable

from roadtag.maps.settings import Network

TagLookup = Callable[[str], str | None]

CLOSED, FORWARD, BACKWARD, BOTH_WAYS = 0, 1, 2, 3
"""The directions in which a road is open, as two bits."""
REVERSED = CLOSED, BACKWARD, FORWARD, BOTH_WAYS
"""Each of those directions, as seen from the road's other end."""

_UNUSED = "abandoned construction no planned platform proposed raceway razed rest_area services"
_NOT_FOR_CARS = (
    "bridleway bus_guideway corridor cycleway elevator escalator footway path pedestrian service "
    "steps track"
)
_SIDEWALKS = ("sidewalk", "sidewalk:both", "sidewalk:left", "sidewalk:right")

# A way is out when a tag contains one of the words: OSMnx's filters match on part of a value.
_EXCLUDED: dict[Network, dict[str, str]] = {
    "drive": {
        "highway": f"{_UNUSED} {_NOT_FOR_CARS}",
        "access": "private",
        "motor_vehicle": "no",
        "motorcar": "no",
        "service": "alley driveway emergency_access parking private",
    },
    "walk": {
        "highway": f"{_UNUSED} bus_guideway cycleway motor",
        "access": "private",
        "foot": "no",
        "service": "private",
        **dict.fromkeys(_SIDEWALKS, "separate"),
    },
    "bike": {
        "highway": f"{_UNUSED} bus_guideway corridor elevator escalator footway motor steps",
        "access": "private",
        "bicycle": "no",
        "service": "private",
    },
    "all": {"highway": _UNUSED},
}
_FILTERS = {
    network: [
        (key, re.compile("|".join(words.split())).search)
        for key, words in {**excluded, "area": "yes"}.items()
    ]
    for network, excluded in _EXCLUDED.items()
}
_ONEWAY = {
    **dict.fromkeys(("yes", "true", "1", "f"), FORWARD),
    **dict.fromkeys(("-1", "reverse", "t"), BACKWARD),
    **dict.fromkeys(("no", "false", "0", "reversible", "alternating"), BOTH_WAYS),
}
_WITHOUT_WALLS = {"no", "roof", "canopy", "carport", "bridge", "demolished", "razed", "proposed"}
_EYE_HEIGHT_METRES = 2.0


def in_network(tag: TagLookup, network: Network) -> bool:
    """Whether a way with these tags is a road of the network."""
    if tag("highway") is None:
        return False
    for key, excludes in _FILTERS[network]:
        value = tag(key)
        if value is not None and excludes(value):
            return False
    return True


def direction(tag: TagLookup) -> int:
    """Which way vehicles may go, relative to the order of the way's nodes."""
    one_way = tag("junction") in ("roundabout", "circular") or tag("highway") == "motorway"
    implied = FORWARD if one_way else BOTH_WAYS
    return _ONEWAY.get((tag("oneway") or "").strip().lower(), implied)


def blocks_sight(tag: TagLookup) -> bool:
    """Whether an object with these tags is a building that has walls at street level."""

    def number(key: str) -> float | None:
        found = re.match(r"-?\d+(\.\d+)?", tag(key) or "")
        return float(found[0]) if found else None

    buried = "underground" in (tag("location"), tag("parking"))
    if buried or (tag("building") or "no") in _WITHOUT_WALLS:
        return False
    if (number("building:min_level") or 0) >= 1 or (number("min_height") or 0) > _EYE_HEIGHT_METRES:
        return False
    # A negative layer may only mean "under the bridge", so storeys or a height count for more.
    if (storeys := number("building:levels")) or number("height") or tag("location") == "surface":
        return True
    return storeys != 0 and (number("layer") or 0) >= 0
