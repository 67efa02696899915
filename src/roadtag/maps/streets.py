"""Streets: stretches of road from one junction or dead end to the next."""

from collections import defaultdict
from itertools import pairwise
from typing import NamedTuple

import numpy as np

from roadtag.maps import tags
from roadtag.maps.lines import Floats, Ints


class Street(NamedTuple):
    """Points are complex numbers, x + iy, which keeps plane geometry short and quick."""

    start: int
    end: int
    direction: int
    points: list[complex]
    courses: list[int]
    """For each step between points: 2n if it goes forward along raw segment n, 2n + 1 if back."""
    length: float

    def reversed(self) -> "Street":
        """The same street, described from its other end."""
        direction = tags.REVERSED[self.direction]
        courses = [course ^ 1 for course in self.courses[::-1]]
        return Street(self.end, self.start, direction, self.points[::-1], courses, self.length)

    def leaving(self, junction: int) -> "Street":
        """The same street, described from this end of it."""
        return self if self.start == junction else self.reversed()


def street_through(
    start: int, end: int, direction: int, points: list[complex], courses: list[int]
) -> Street:
    """A street whose length is measured along its points."""
    length = sum(abs(b - a) for a, b in pairwise(points))
    return Street(start, end, direction, points, courses, length)


def streets_at(streets: list[Street]) -> dict[int, list[int]]:
    """The streets that end at each junction; a loop is listed twice."""
    meeting = defaultdict(list)
    for index, street in enumerate(streets):
        meeting[street.start].append(index)
        meeting[street.end].append(index)
    return meeting


def trace_streets(xy: Floats, segments: Ints, directions: Ints) -> list[Street]:
    """Chain segments into streets."""
    tails, heads = segments.T
    degree = np.bincount(segments.ravel())
    continues = (tails[1:] == heads[:-1]) & (degree[tails[1:]] == 2)
    continues &= directions[1:] == directions[:-1]
    breaks = [0, *(np.flatnonzero(~continues) + 1).tolist(), len(segments)]
    places = xy[:, 0] + 1j * xy[:, 1]
    tail_points, head_points = places[tails].tolist(), places[heads].tolist()
    starts, ends, ways = tails.tolist(), heads.tolist(), directions.tolist()
    courses = list(range(0, 2 * len(segments), 2))
    return join_streets(
        [
            street_through(
                starts[a], ends[b - 1], ways[a], [tail_points[a], *head_points[a:b]], courses[a:b]
            )
            for a, b in pairwise(breaks)
        ]
    )


def join_streets(streets: list[Street]) -> list[Street]:
    """Make one street of any two that meet where nothing else does and run the same way."""
    meeting = streets_at(streets)
    used = [False] * len(streets)

    def extended(street: Street) -> Street:
        start, end, direction, _, _, length = street
        points, courses = list(street.points), list(street.courses)
        while len(meeting[end]) == 2:
            index = next((other for other in meeting[end] if not used[other]), None)
            if index is None or (onward := streets[index].leaving(end)).direction != direction:
                break
            used[index] = True
            points += onward.points[1:]
            courses += onward.courses
            end, length = onward.end, length + onward.length
        return Street(start, end, direction, points, courses, length)

    joined = []
    for index, street in enumerate(streets):
        if used[index]:
            continue
        used[index] = True
        if len(meeting[street.start]) == 2 or len(meeting[street.end]) == 2:
            street = extended(extended(street.reversed()).reversed())
        joined.append(street)
    return joined
