"""Give each edge one class and one speed limit, from the raw segments that it runs along."""

from typing import NamedTuple

import numpy as np

from roadtag.maps.lines import Floats, Ints


class Coverage(NamedTuple):
    """One entry for each straight step of each edge's shape."""

    edges: Ints
    courses: Ints
    """The raw segment that the step follows, numbered as in `Street.courses`."""
    metres: Floats

    def classes(self, of_segments: Ints) -> Ints:
        """Return the class that covers most of each edge, given `RawRoads.classes`."""
        of_steps = of_segments.ravel()[self.courses]
        most = np.zeros(self.edges.max() + 1)
        classes = np.zeros(len(most), np.uint8)
        for number in np.flatnonzero(np.bincount(of_steps)):
            metres = np.bincount(self.edges, self.metres * (of_steps == number))
            classes[metres > most] = number
            most = np.maximum(most, metres)
        return classes

    def limits(self, of_segments: Floats) -> Floats:
        """Return the limit that keeps each edge's travel time, given `RawRoads.limits`."""
        of_steps = of_segments.ravel()[self.courses]
        metres = np.bincount(self.edges, self.metres)
        with np.errstate(divide="ignore", invalid="ignore"):
            mean = metres / np.bincount(self.edges, self.metres / of_steps)
        lowest, highest = np.full(len(mean), np.inf), np.zeros(len(mean))
        np.minimum.at(lowest, self.edges, of_steps)
        np.maximum.at(highest, self.edges, of_steps)
        # The bounds keep a road of one limit free of rounding, and stand in where 0 / 0 gave NaN.
        limits: Floats = np.fmin(np.fmax(mean, lowest), highest)
        return limits
