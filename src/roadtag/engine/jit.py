"""How kernels are compiled, cached and called.

Kernels run without Numba's reference counting, so they cannot allocate: they work in arrays that
Python hands them. That, and calling the compiled entry point without Numba's type dispatch, cuts
a call from 4 µs to 0.4 µs. An entry point checks nothing, so only arrays that the engine built
itself are ever passed to one.
"""

import hashlib
import sys
from collections.abc import Callable
from contextlib import suppress
from tempfile import TemporaryFile
from threading import Lock
from typing import Any, TypeVar, cast

import numba
import numpy as np
from numba.core import event
from numba.extending import register_jitable

from roadtag.files import cache_folder, source_digest

Compiled = Callable[..., Any]
_Function = TypeVar("_Function", bound=Callable[..., Any])
_OPTIONS = {"_nrt": False, "error_model": "numpy", "no_cfunc_wrapper": True}
_lock = Lock()
SOURCE_HASH = source_digest("engine", "tactics", "kit", "games", "policies")
"""Of all the code that decides how a game goes."""
_BUILDS_ON = {"games": ("tactics", "kit"), "policies": ("tactics", "kit", "games")}


def _is_foreign(function: Callable[..., Any]) -> bool:
    return not function.__module__.startswith("roadtag.")


def _options(function: Callable[..., Any]) -> dict[str, Any]:
    """Users' code has its indices checked, so that a wrong one is an error and no crash."""
    return _OPTIONS | ({"boundscheck": True} if _is_foreign(function) else {})


def helper(function: _Function) -> _Function:
    """Mark a small function that kernels call. It is inlined into them."""
    return cast("_Function", register_jitable(forceinline=True, **_options(function))(function))


def pasted(function: _Function) -> _Function:
    """Mark a helper that Numba pastes into its caller before compiling it. That is quicker for
    one that takes the whole world, and the only way to return a record inside a tuple."""
    return cast("_Function", numba.njit(inline="always", **_OPTIONS)(function))


def routine(function: _Function) -> _Function:
    """Mark a larger or rarely run function that kernels call. It need not be inlined."""
    return cast("_Function", register_jitable(**_options(function))(function))


widened = cast("Callable[[Any], int]", np.int64)
"""An unsigned number as a signed one. Numba makes a float of a variable that may hold either."""
unsigned = cast("Callable[[Any], int]", np.uint32)
"""An index that is known not to be negative, which spares Numba a test at each use."""
single = cast("Callable[[Any], float]", np.float32)
"""An observation needs no more, and its roots and quotients take half the time."""


class _CompileNotice(event.Listener):  # type: ignore[misc]
    said = False

    def on_start(self, _: object) -> None:
        if not _CompileNotice.said:
            _CompileNotice.said = True
            print("roadtag: compiling. This takes some seconds, once.", file=sys.stderr, flush=True)

    def on_end(self, _: object) -> None:
        pass


class Kernel:
    """Marks a function that Python calls. It is compiled on first use, and releases the GIL."""

    def __init__(self, function: Callable[..., Any]) -> None:
        self._function = function
        # Numba's own check misses edits to helpers in other files, so the cache's folder carries
        # a hash. It is taken now, while the files still hold what is being imported.
        self.foreign = _is_foreign(function)
        package = "engine" if self.foreign else function.__module__.split(".")[1]
        self._hash = source_digest("engine", *_BUILDS_ON.get(package, ()), package)
        self._dispatchers: dict[tuple[Any, ...], Any] = {}
        self.__doc__ = function.__doc__

    def _dispatcher(self, signature: tuple[Any, ...]) -> Any:
        dispatcher = numba.njit(nogil=True, **_options(self._function))(self._function)
        if self.foreign:  # There is no telling what its helpers are, so it is not cached.
            return dispatcher
        checked = "-boundscheck" if numba.config.BOUNDSCHECK else ""
        folder = cache_folder() / "kernels" / f"{self._hash}-numba{numba.__version__}{checked}"
        # Numba numbers a function's cached signatures with no lock, so two processes that compile
        # different ones at once could cross them. A folder for each keeps them apart.
        folder /= hashlib.sha256(repr(signature).encode()).hexdigest()[:12]
        with suppress(OSError):
            folder.mkdir(parents=True, exist_ok=True)
            TemporaryFile(dir=folder).close()
            before, numba.config.CACHE_DIR = numba.config.CACHE_DIR, str(folder)
            try:
                dispatcher.enable_caching()
            finally:
                numba.config.CACHE_DIR = before
        return dispatcher

    def compiled(self, *signature: Any) -> Compiled:
        """The entry point for arguments of these Numba types."""
        with _lock, event.install_listener("numba:compile", _CompileNotice()):
            if signature not in self._dispatchers:
                self._dispatchers[signature] = self._dispatcher(signature)
            entry: Compiled = self._dispatchers[signature].compile(signature)
        return entry

    def __reduce__(self) -> Any:
        return Kernel, (self._function,)

    def __call__(self, *arguments: Any) -> Any:
        """Call with any arguments. For use outside the hot path, as typing them is slow."""
        return self.compiled(*map(type_of, arguments))(*arguments)


def type_of(value: object) -> Any:
    """The Numba type of a kernel's argument."""
    return numba.typeof(value)


def strided_type_of(value: Any) -> Any:
    """The type of an array view, or a named tuple of them, however they happen to be strided."""
    if not isinstance(value, tuple):
        return type_of(value).copy(layout="A")
    members = [
        kind.copy(layout="A") if isinstance(kind, numba.types.Array) else kind
        for kind in map(type_of, value)
    ]
    return numba.types.BaseTuple.from_types(members, type(value))
