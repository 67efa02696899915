"""The symbol of each kind of unit, in pixels. The first team's are round, the second's angular."""

import math
import string
from collections import Counter
from functools import cache, lru_cache
from typing import Any, NamedTuple

import numpy as np

from roadtag.drawing.canvas import Canvas, sector
from roadtag.engine.teams import UnitSpec
from roadtag.maps.lines import Lines

TEAM_SYMBOLS = sector(7, math.tau), Lines.of([[(9, 0), (0, 9), (-9, 0), (0, -9), (9, 0)]])
"""Each team's first kind at rest: a disc and a diamond."""
_RIM = np.linspace(0.95, math.tau - 0.95, 12)
_MOVING_SYMBOLS = (  # A drop and a dart.
    Lines.of([[(11.5, 0), *6.5 * np.column_stack([np.cos(_RIM), np.sin(_RIM)]), (11.5, 0)]]),
    Lines.of([[(11.5, 0), (-7, 8), (-3.5, 0), (-7, -8), (11.5, 0)]]),
)
_GROUND_FORMS = "plain", "long", "hollow", "star"


class Symbol(NamedTuple):
    """How one kind of unit is drawn. Kinds of a team that share a shape differ in their `badge`."""

    moving: Lines
    standing: Lines
    badge: str
    badge_at: tuple[float, float] = 17, 9

    def moved(self, x: float, y: float) -> "Symbol":
        """Return the symbol with its middle at (`x`, `y`)."""
        moving, standing = (Lines(np.add(each.points, (x, y)), each.starts) for each in self[:2])
        return Symbol(moving, standing, self.badge, (self.badge_at[0] + x, self.badge_at[1] + y))

    def draw(self, there: Canvas, is_moving: bool = False, colour: str | None = None) -> None:
        """Draw it on `there`, a canvas in pixels. If it `is_moving`, it points."""
        shape = self.moving if is_moving else self.standing
        there.polygons(shape, colour=colour)
        there.polygons(shape, colour="ink", width=1.3)
        if self.badge:
            there.text(self.badge_at, self.badge, 11, bold=True, colour="ink")


@lru_cache(maxsize=16)
def symbols_of(units: tuple[UnitSpec, ...], team: int) -> list[Symbol]:
    """Return a symbol for each kind of the team numbered `team`, given its `units`, if any."""
    symbols, on_ground, uses = [], 0, Counter[str]()
    for flies in [kind.altitude > 0 for kind in units] or [False]:
        form = "drone" if flies else _GROUND_FORMS[on_ground % len(_GROUND_FORMS)]
        on_ground, uses[form] = on_ground + (not flies), uses[form] + 1
        # A letter, since a number would be taken for the agent's.
        badge = string.ascii_letters[uses[form] - 1] if uses[form] > 1 else ""
        symbols.append(Symbol(*_shapes(form, team), badge))
    return symbols


@cache
def _shapes(form: str, team: int) -> tuple[Lines, Lines]:
    """A form with a nose that shows its heading, and without."""
    if form == "plain":
        return _MOVING_SYMBOLS[team], TEAM_SYMBOLS[team]
    import shapely

    body = _body(form, is_round=team == 0)
    nose = shapely.Polygon([(body.bounds[2] + 6, 0), (5, 4.5), (5, -4.5)])
    return _outline(body | nose), _outline(body)


def _body(form: str, is_round: bool) -> Any:
    import shapely

    def ring_of(count: int, radius: Any, turn: float = 0.0) -> Any:
        places = radius * np.exp(1j * (turn + math.tau * np.arange(count) / count))
        return np.column_stack([places.real, places.imag])

    def grown(shape: Any, radius: float) -> Any:
        return shape.buffer(radius, quad_segs=6, cap_style="round" if is_round else "square")

    centre = shapely.Point(0, 0)
    if form == "long":
        return grown(shapely.LineString([(-7, 0), (7, 0)]), 4.8)
    if form == "hollow":
        return grown(centre, 8.5 if is_round else 7.5) - grown(centre, 3.4)
    if form == "star" and is_round:
        return grown(shapely.multipoints(ring_of(5, 6.2)), 3.9) | grown(centre, 5)
    if form == "star":
        return shapely.Polygon(ring_of(10, np.tile([12, 5], 5)))
    hubs = ring_of(4, 10.5, math.tau / 8)  # Four rotors, on crossed arms.
    rotors = shapely.multipoints(hubs).buffer(
        4.8 if is_round else 6, quad_segs=6 if is_round else 1
    )
    return rotors | shapely.multilinestrings([hubs[::2], hubs[1::2]]).buffer(1.1) | grown(centre, 3)


def _outline(shape: Any) -> Lines:
    import shapely

    rings = shapely.get_rings(shapely.orient_polygons(shape))
    return Lines.of([shapely.get_coordinates(ring) for ring in rings])
