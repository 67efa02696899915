"""Building blocks for strategies, on arrays of games and agents. See docs/tactics.md.

A point or a vector is a complex number: metres east, plus 1j times metres north. NaN stands for a
missing point. Arguments broadcast against each other, and an argument that lists points has the
list as its last axis.
"""

from roadtag.tactics.control import field_control
from roadtag.tactics.reynolds import (
    arrive,
    attraction,
    evade,
    flee,
    follow_field,
    pursue,
    seek,
    wander,
)
from roadtag.tactics.steering import (
    alignment,
    best_points,
    cohesion,
    combine,
    follow_path,
    repositioning,
    separation,
    voronoi_points,
)

__all__ = [
    "alignment",
    "arrive",
    "attraction",
    "best_points",
    "cohesion",
    "combine",
    "evade",
    "field_control",
    "flee",
    "follow_field",
    "follow_path",
    "pursue",
    "repositioning",
    "seek",
    "separation",
    "voronoi_points",
    "wander",
]
