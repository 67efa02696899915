"""Keep a second thread, and Ctrl-C, from leaving an engine in a state that kernels would trust."""

from collections.abc import Callable
from functools import wraps
from typing import Any, TypeVar, cast

from roadtag.errors import OrderError

_Method = TypeVar("_Method", bound=Callable[..., Any])
TWO_THREADS = (
    "Another thread is using this env. Give each thread its own env, or let one batch use several "
    "with threads=."
)


def exclusive(method: _Method) -> _Method:
    """Let one thread at a time into this method of an object that has an `engine`.

    Kernels release the GIL and check no bounds, so one that read a game while another thread was
    moving it to a smaller map would crash the process.
    """

    @wraps(method)
    def guarded(self: Any, *arguments: Any, **options: Any) -> Any:
        lock = self.engine.lock
        if not lock.acquire(False):
            raise OrderError(TWO_THREADS)
        try:
            return method(self, *arguments, **options)
        finally:
            lock.release()

    return cast("_Method", guarded)
