"""Many polylines in two arrays."""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import Any, Self

import numpy as np
from numpy.typing import ArrayLike, NDArray

Floats = NDArray[np.float64]
Ints = NDArray[np.integer[Any]]
Flags = NDArray[np.bool_]


@dataclass(frozen=True, eq=False)
class Lines:
    """Many polylines. Line `i` is `points[starts[i]:starts[i + 1]]`, shape (its points, 2)."""

    points: Floats
    starts: Ints

    @classmethod
    def of(cls, lines: Sequence[ArrayLike]) -> Self:
        """Pack separate (n, 2) arrays."""
        arrays = [np.asarray(line, dtype=np.float64) for line in lines]
        starts = np.cumsum([0, *map(len, arrays)], dtype=np.int64)
        return cls(np.concatenate([np.empty((0, 2)), *arrays]), starts)

    @classmethod
    def between(cls, points: Floats, first: Ints, last: Ints) -> Self:
        """Take the runs `first[i]` to `last[i]` of `points`; a run may go backwards."""
        counts = np.abs(last - first) + 1
        starts = np.concatenate([[0], np.cumsum(counts)]).astype(np.int64)
        along = np.arange(starts[-1]) - np.repeat(starts[:-1], counts)
        taken = np.repeat(first, counts) + along * np.repeat(np.sign(last - first), counts)
        return cls(points[taken], starts)

    def __len__(self) -> int:
        return len(self.starts) - 1

    def __getitem__(self, index: int) -> Floats:
        index = range(len(self))[index]
        return self.points[self.starts[index] : self.starts[index + 1]]

    def take(self, indices: Ints) -> Self:
        """Select lines by number."""
        return self.between(self.points, self.starts[indices], self.starts[indices + 1] - 1)

    def odometer(self) -> Floats:
        """Return the length of all lines up to each point, not counting the gaps between lines."""
        steps = np.hypot(*np.diff(self.points, axis=0, prepend=self.points[:1]).T)
        steps[self.starts[:-1]] = 0
        return np.cumsum(steps, dtype=np.float64)

    def lengths(self) -> Floats:
        """The length of each line."""
        along = self.odometer()
        return along[self.starts[1:] - 1] - along[self.starts[:-1]]
