"""Simplify junctions: merge those that are close along the road, and keep each to eight exits."""

import cmath
from collections import defaultdict
from dataclasses import dataclass

from roadtag.maps import tags
from roadtag.maps.streets import Street, join_streets, street_through, streets_at

MAX_EXITS = 8
# A merged junction spans at most this many tolerances, or dense paths would fuse into one node.
_MAX_SPAN = 2.0


def simplify_junctions(streets: list[Street], tolerance: float, resolution: float) -> list[Street]:
    """Return the streets between merged junctions. No route is lost."""
    streets = _without_stubs(streets, tolerance)
    streets = _merged(streets, tolerance)
    streets = _without_stubs(_without_parallels(streets, 1.5 * resolution), tolerance)
    return _within_exit_limit(_without_parallels(streets, 1.5 * resolution))


def _without_stubs(streets: list[Street], tolerance: float) -> list[Street]:
    """A dead end within the tolerance of its junction merges into it, and does not move it."""
    meeting = streets_at(streets)
    return join_streets(
        [
            street
            for street in streets
            if street.length >= tolerance
            or min(len(meeting[street.start]), len(meeting[street.end])) > 1
        ]
    )


@dataclass
class _Cluster:
    members: dict[int, complex]
    exits: int


def _clusters(streets: list[Street], tolerance: float) -> dict[int, _Cluster]:
    """Group junctions along the shortest streets first. Only a street joins two junctions,
    so a bridge never merges with the road beneath it."""
    meeting = streets_at(streets)
    cluster_of = {
        junction: _Cluster({junction: point}, len(meeting[junction]))
        for street in streets
        for junction, point in ((street.start, street.points[0]), (street.end, street.points[-1]))
    }
    for street in sorted((s for s in streets if s.length < tolerance), key=lambda s: s.length):
        one, other = cluster_of[street.start], cluster_of[street.end]
        if one is other:
            continue
        span = max(abs(a - b) for a in one.members.values() for b in other.members.values())
        links = sum(
            streets[index].start in other.members or streets[index].end in other.members
            for junction in one.members
            for index in meeting[junction]
            if streets[index].length < _MAX_SPAN * tolerance
        )
        exits = one.exits + other.exits - 2 * links
        if span <= _MAX_SPAN * tolerance and exits <= max(MAX_EXITS, one.exits, other.exits):
            one.members |= other.members
            one.exits = exits
            cluster_of.update(dict.fromkeys(other.members, one))
    return cluster_of


def _merged(streets: list[Street], tolerance: float) -> list[Street]:
    merged_into = {}
    for junction, cluster in _clusters(streets, tolerance).items():
        if len(cluster.members) > 1 and junction not in merged_into:
            centre = sum(cluster.members.values()) / len(cluster.members)
            merged_into.update(dict.fromkeys(cluster.members, (min(cluster.members), centre)))
    moved = []
    for street in streets:
        if street.start not in merged_into and street.end not in merged_into:
            moved.append(street)
            continue
        start, first = merged_into.get(street.start, (street.start, street.points[0]))
        end, last = merged_into.get(street.end, (street.end, street.points[-1]))
        if start != end or street.length >= _MAX_SPAN * tolerance:
            points, courses = _starting_at(last, street.points[::-1], street.courses[::-1])
            points, courses = _starting_at(first, points[::-1], courses[::-1])
            moved.append(street_through(start, end, street.direction, points, courses))
    return moved


def _starting_at(
    centre: complex, points: list[complex], courses: list[int]
) -> tuple[list[complex], list[int]]:
    """Move a line's start. It rejoins its course a little way on, so that crossing a merged
    junction costs no detour and the rest of the street stays on the road."""
    left = 2 * abs(centre - points[0])
    for index in range(1, len(points)):
        step = points[index] - points[index - 1]
        if abs(step) > left:
            rejoin = [points[index - 1] + step * left / abs(step)] if left else []
            onward = courses[index - 1 :]
            return [centre, *rejoin, *points[index:]], onward[: len(rejoin)] + onward
        left -= abs(step)
    longest = max(range(len(courses)), key=lambda step: abs(points[step + 1] - points[step]))
    return [centre, points[-1]], [courses[longest]]


def _without_parallels(streets: list[Street], single_edge: float) -> list[Street]:
    """Among streets too short for a node of their own, drop loops and needless parallels."""
    kept = [street for street in streets if street.length >= single_edge]
    served: dict[tuple[int, int], int] = defaultdict(int)
    for street in sorted((s for s in streets if s.length < single_edge), key=lambda s: s.length):
        street = street.leaving(min(street.start, street.end))
        new_ways = street.direction & ~served[street.start, street.end]
        if new_ways and street.start != street.end:
            served[street.start, street.end] |= new_ways
            kept.append(street._replace(direction=new_ways))
    return join_streets(kept)


def _within_exit_limit(streets: list[Street]) -> list[Street]:
    """Where over eight streets meet, hand a fan of them to a twin junction a metre away."""
    meeting = streets_at(streets)
    twin = max(meeting, default=0)
    for junction, indices in meeting.items():
        while len(indices) > MAX_EXITS:
            twin += 1
            for index in indices:
                streets[index] = streets[index].leaving(junction)
            indices.sort(key=lambda index: _bearing(streets[index]))
            fan = indices[: min(MAX_EXITS - 1, len(indices) // 2)]
            hub = streets[fan[0]].points[0]
            beside = hub + cmath.rect(1.0, _bearing(streets[fan[len(fan) // 2]]))
            for index in fan:
                _, end, direction, points, courses, _ = streets[index].leaving(junction)
                streets[index] = street_through(
                    twin, end, direction, [beside, *points[1:]], courses
                )
            indices = [*indices[len(fan) :], len(streets)]
            link = streets[fan[0]].courses[:1]
            streets.append(street_through(junction, twin, tags.BOTH_WAYS, [hub, beside], link))
    return streets


def _bearing(street: Street) -> float:
    return cmath.phase(street.points[1] - street.points[0])
