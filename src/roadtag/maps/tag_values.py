"""Read road classes, speed limits and heights from the free text of OpenStreetMap's tags."""

import re
from collections.abc import Callable
from functools import lru_cache
from math import inf

from roadtag.maps.attributes import MIN_HEIGHT_METRES
from roadtag.maps.road_classes import CLASS_NUMBERS, ROAD_CLASSES, UNKNOWN, USUAL_LIMITS
from roadtag.maps.tags import TagLookup

ROAD_TAGS = "highway", "maxspeed", "maxspeed:forward", "maxspeed:backward"
STOREY_METRES = 3.0

_MPH, _KNOT, _FOOT = 1.609344, 1.852, 0.3048
_NUMBER = r"(\d{1,4}(?:[.,]\d+)?)"
_SPEED_UNITS = dict.fromkeys(("", "km/h", "kmh", "kph", "kmph"), 1.0)
_SPEED_UNITS |= {"mph": _MPH, "knots": _KNOT, "kn": _KNOT}
_HEIGHT_UNITS = dict.fromkeys(("", "m", "metre", "metres", "meter", "meters"), 1.0)
_HEIGHT_UNITS |= dict.fromkeys(("ft", "feet", "'"), _FOOT)

# A word with a country, such as "de:rural", takes the plain word's limit unless it has its own.
_NAMED_LIMITS = {
    "none": inf,
    "walk": USUAL_LIMITS["footway"],
    "living_street": USUAL_LIMITS["living_street"],
    "bicycle_road": 30.0,
    "urban": 50.0,
    "rural": 90.0,
    "motorway": 120.0,
    "nsl_restricted": 30 * _MPH,
    "nsl_single": 60 * _MPH,
    "nsl_dual": 70 * _MPH,
    **{f"{country}:urban": 60.0 for country in ("by", "ru")},
    **{f"{country}:rural": 80.0 for country in ("ch", "dk", "fi", "fr", "nl", "no")},
    **{f"{country}:rural": 100.0 for country in ("at", "de")},
    **{f"{country}:motorway": 130.0 for country in ("at", "cz", "dk", "fr", "it", "ro", "ua")},
    "de:motorway": inf,
    "ru:motorway": 110.0,
    "gb:urban": 30 * _MPH,
    "gb:rural": 60 * _MPH,
    "gb:motorway": 70 * _MPH,
}


def class_and_limits(tag: TagLookup) -> tuple[int, float, float]:
    """Return a way's index into `ROAD_CLASSES`, and its limits in km/h forward and backward."""
    return _class_and_limits(*map(tag, ROAD_TAGS))


@lru_cache(maxsize=4096)
def _class_and_limits(
    highway: str | None, both: str | None, forward: str | None, backward: str | None
) -> tuple[int, float, float]:
    # Of several classes the most minor counts, as does the lowest of several limits.
    number = int(max(_readings(highway, _class), default=UNKNOWN))
    limit = min(_readings(both, _speed), default=USUAL_LIMITS[ROAD_CLASSES[number]])
    ahead, back = (min(_readings(text, _speed), default=limit) for text in (forward, backward))
    return number, ahead, back


def building_height(tag: TagLookup) -> float | None:
    """Return a building's height in metres, or None if its tags do not tell."""
    return _building_height(tag("height"), tag("building:levels"))


@lru_cache(maxsize=4096)
def _building_height(height: str | None, levels: str | None) -> float | None:
    heights = _readings(height, _metres) or _readings(levels, _metres_of_storeys)
    return max(*heights, MIN_HEIGHT_METRES) if heights else None


def _readings(text: str | None, read: Callable[[str], float | None]) -> list[float]:
    """Read each of a tag's values, and leave out zeros and those that make no sense."""
    values = re.split(r"[;|]", (text or "").lower().replace(" ", ""))
    return [reading for value in values if (reading := read(value))]


def _class(value: str) -> int | None:
    return CLASS_NUMBERS.get(value.removesuffix("_link"))


def _speed(value: str) -> float | None:
    value = re.sub(r"^uk:", "gb:", value)
    if zone := re.fullmatch(r"([a-z-]+):(?:zone|urban):?(\d+)", value):
        value = zone[2] + ("mph" if zone[1] == "gb" else "")
    named = _NAMED_LIMITS.get(value) or _NAMED_LIMITS.get(value.partition(":")[2])
    return named or _quantity(value, _SPEED_UNITS)


def _metres(value: str) -> float | None:
    if imperial := re.fullmatch(r"""(\d{1,4})(?:'|ft)(\d\d?(?:\.\d+)?)(?:"|''|in)?""", value):
        return (int(imperial[1]) + float(imperial[2]) / 12) * _FOOT
    return _quantity(value, _HEIGHT_UNITS)


def _metres_of_storeys(value: str) -> float | None:
    return _quantity(value, {"": STOREY_METRES})


def _quantity(value: str, units: dict[str, float]) -> float | None:
    """Read a number and the unit after it, which must be one of `units`."""
    found = re.fullmatch(_NUMBER + r"(\D*)", value)
    if found is None or found[2] not in units:
        return None
    return float(found[1].replace(",", ".")) * units[found[2]]
