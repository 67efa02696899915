"""How kernels are compiled and called.

A kernel is a function that Numba compiles and Python calls. Kernels run without Numba's reference
counting, so they cannot allocate: they work in arrays that Python hands them. That, and calling the
compiled entry point without Numba's type dispatch, cuts a call from 4 µs to 0.4 µs. An entry point
checks nothing, so only arrays that the engine built itself are ever passed to one.
"""

import gc
import sys
from collections.abc import Callable, Iterator, Sequence
from contextlib import contextmanager
from typing import TYPE_CHECKING, Any, TypeVar, cast
from weakref import WeakSet

import numba
import numpy as np
from numba.core import event
from numba.core.compiler_lock import global_compiler_lock
from numba.extending import register_jitable

from roadtag.engine.compile_errors import compile_error
from roadtag.engine.kernel_cache import KernelCache
from roadtag.files import source_digest

Compiled = Callable[..., Any]
_Function = TypeVar("_Function", bound=Callable[..., Any])
_OPTIONS = {"_nrt": False, "error_model": "numpy", "no_cfunc_wrapper": True}
SOURCE_HASH = source_digest("engine", "tactics", "kit", "games", "policies")
"""Of all the code that decides how a game goes."""
_MARKED: WeakSet[Any] = WeakSet()
_BUILDS_ON = {"kit": ("tactics",), "games": ("tactics", "kit"), "policies": ("tactics", "kit")}


def _is_users(function: Callable[..., Any]) -> bool:
    return not function.__module__.startswith("roadtag.")


def _options(function: Callable[..., Any]) -> dict[str, Any]:
    """Users' code has its indices checked, so that a wrong one is an error and no crash."""
    return _OPTIONS | ({"boundscheck": True} if _is_users(function) else {})


@contextmanager
def _compiling() -> Iterator[None]:
    """Kernels cannot run as plain Python, so `NUMBA_DISABLE_JIT` applies to other code only.

    The garbage collector is paused, since it would take a tenth of the time or more.
    """
    with global_compiler_lock:
        numba.config.reload_config()  # Or a changed environment would be read in mid-compile.
        before, numba.config.DISABLE_JIT = numba.config.DISABLE_JIT, False
        collects = gc.isenabled()
        gc.disable()
        try:
            yield
        finally:
            numba.config.DISABLE_JIT = before
            if collects:
                gc.enable()


def helper(function: _Function) -> _Function:
    """Mark a small `function` that kernels call, and return it.

    It is inlined into them, and stays a plain function for Python.
    """
    return _marked(function, inlined=True)


def _marked(function: _Function, inlined: bool) -> _Function:
    if function not in _MARKED:
        register_jitable(forceinline=inlined, **_options(function))(function)
        _MARKED.add(function)
        function.roadtag_inlined = inlined  # type: ignore[attr-defined]
    return function


def _mark_callees(function: Callable[..., Any]) -> None:
    """A function that was pickled by value is a new object, which Numba has not been told of."""
    for name in function.__code__.co_names:
        callee: Any = function.__globals__.get(name)
        if hasattr(callee, "roadtag_inlined") and callee not in _MARKED:
            _mark_callees(_marked(callee, callee.roadtag_inlined))


def inline_jit(function: _Function) -> _Function:
    """Mark a `function` that Numba copies into its caller before compiling that, and return it.

    This compiles more quickly than a `helper` if it takes the whole world, and it is the only way
    to return a record inside a tuple.
    """
    with _compiling():
        return cast("_Function", numba.njit(inline="always", **_OPTIONS)(function))


def routine(function: _Function) -> _Function:
    """Mark a larger or rarely run `function` that kernels call, and return it.

    Unlike a `helper` it need not be inlined, which makes its callers quicker to compile.
    """
    return _marked(function, inlined=False)


as_int64 = cast("Callable[[Any], int]", np.int64)
"""Makes any whole number an int64.

Records hold numbers of many types, and Numba makes a float of a variable that may hold either an
int64 or an unsigned number. It also compiles a function again for each type that it is given.
"""
as_float32 = cast("Callable[[Any], float]", np.float32)
"""An observation needs no more precision, and roots and quotients then take half the time."""


@helper
def as_index(number: Any) -> int:
    """Return the whole `number`, which must not be negative, as an int64 that is known not to be.

    That spares Numba a test for negative indices wherever it is used as one.
    """
    return as_int64(np.uint32(number))


class _CompileNotice(event.Listener):  # type: ignore[misc]
    said = False

    def on_start(self, _: object) -> None:
        if not _CompileNotice.said:
            _CompileNotice.said = True
            print("roadtag: compiling. This takes some seconds, once.", file=sys.stderr, flush=True)

    def on_end(self, _: object) -> None:
        pass


class Kernel:
    """Marks a function that Python calls. It is compiled on first use, and releases the GIL.

    A user's kernel has its indices checked, and is compiled once in each process.

    Args:
        function: It cannot allocate, and calls only what `helper` or `routine` marks.
        inlined: For a kernel that is put together from other functions, those functions.
    """

    def __init__(
        self, function: Callable[..., Any], inlined: Sequence[Callable[..., Any]] = ()
    ) -> None:
        self._function, self.__doc__, functions = function, function.__doc__, (function, *inlined)
        self._users = list(filter(_is_users, functions))
        self.is_users = bool(self._users)
        self.users_names = " or ".join(each.__qualname__ for each in self._users)
        for each in filter(_is_users, inlined):
            helper(each)
        packages = {each.__module__.split(".")[1] for each in functions if not _is_users(each)}
        packages.update(["engine"], *[_BUILDS_ON.get(package, ()) for package in packages])
        # Hashed now, while the files still hold what is being imported.
        self._hash = source_digest(*sorted(packages))
        self._compiled: dict[tuple[Any, ...], tuple[Any, Compiled]] = {}
        self._entry: Compiled | None = None

    def entry(self, *examples: Any) -> Compiled:
        """Return the entry point of a kernel that always takes the types of `examples`."""
        self._entry = self._entry or self.compiled(*map(type_of, examples))
        return self._entry

    def call(self, *arguments: Any) -> Any:
        """Return the result of a quick call with `arguments`, whose types must never vary."""
        return (self._entry or self.entry(*arguments))(*arguments)

    def compiled(self, *signature: Any) -> Compiled:
        """Return the entry point for arguments of the Numba types in `signature`."""
        if signature not in self._compiled:
            with _compiling(), event.install_listener("numba:compile", _CompileNotice()):
                if signature not in self._compiled:  # Another thread may have got here first.
                    self._compiled[signature] = self._compile(signature)
        return self._compiled[signature][1]

    def _compile(self, signature: tuple[Any, ...]) -> tuple[Any, Compiled]:
        """The dispatcher is returned too, since it owns the entry point's machine code."""
        dispatcher = numba.njit(nogil=True, **_options(self._function))(self._function)
        if not self.is_users:
            dispatcher._cache = KernelCache(self._function, self._hash)
            return dispatcher, dispatcher.compile(signature)
        # There is no telling what a user's kernel calls, so it is not cached.
        for function in self._users:
            _mark_callees(function)
        try:
            return dispatcher, dispatcher.compile(signature)
        except Exception as error:  # Numba raises KeyError and others besides its own.
            raise compile_error(error, self._users, len(signature)) from None

    if TYPE_CHECKING:  # So that it may stand where a class has a method.

        def __get__(self, *_: object) -> Any: ...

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
