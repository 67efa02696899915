"""The global streams of `random` and `numpy.random`, which many strategies draw from."""

import random
from collections.abc import Iterator
from contextlib import contextmanager

import numpy as np


@contextmanager
def global_streams(seed: int | None = None) -> Iterator[None]:
    """Restore both global random streams on exit. If a `seed` is given, seed them on entry."""
    before = random.getstate(), np.random.get_state()  # noqa: NPY002
    if seed is not None:
        random.seed(seed)
        np.random.seed(divmod(seed, 2**32))  # noqa: NPY002
    try:
        yield
    finally:
        random.setstate(before[0])
        np.random.set_state(before[1])  # noqa: NPY002
