"""Keep compiled kernels on disk, one checksummed file each.

Numba's own cache will not do. It misses an edit to a helper in another file, does not read a
folder that it cannot write to, and runs whatever machine code a damaged file holds.
"""

import hashlib
import pickle
import sys
from collections.abc import Callable
from contextlib import suppress
from pathlib import Path
from typing import Any

import numba
from numba.core import serialize
from numba.core.caching import NullCache
from numba.core.compiler import CompileResult

from roadtag.files import atomic_write, cache_folder

_CHECKSUM_BYTES = hashlib.sha256().digest_size


def _described(kind: Any) -> object:
    """A Numba type, with the names of a named tuple's fields, which its `repr` leaves out."""
    if isinstance(kind, numba.types.BaseTuple):
        return getattr(kind, "fields", None), [_described(member) for member in kind]
    return repr(kind)


class KernelCache(NullCache):  # type: ignore[misc]
    """What a Numba dispatcher asks before it compiles, and tells afterwards.

    Args:
        function: The kernel's Python function.
        source_hash: A hash of all the source that it can call.
    """

    def __init__(self, function: Callable[..., Any], source_hash: str) -> None:
        self._name = f"{function.__module__}.{function.__qualname__}"
        self._source_hash = source_hash

    def _path(self, signature: tuple[Any, ...], codegen: Any) -> Path:
        machine = sys.version_info[:2], numba.__version__, codegen.magic_tuple()
        key = machine, numba.config.BOUNDSCHECK, [_described(kind) for kind in signature]
        digest = hashlib.sha256(repr(key).encode()).hexdigest()[:16]
        return cache_folder() / "kernels" / self._source_hash / f"{self._name}-{digest}"

    def load_overload(self, signature: tuple[Any, ...], context: Any) -> Any:
        """The compiled kernel, or None if its file is missing or damaged."""
        try:
            content = self._path(signature, context.codegen()).read_bytes()
        except OSError:
            return None
        checksum, payload = content[:_CHECKSUM_BYTES], content[_CHECKSUM_BYTES:]
        if hashlib.sha256(payload).digest() != checksum:
            return None
        context.refresh()
        return CompileResult._rebuild(context, *pickle.loads(payload))

    def save_overload(self, signature: tuple[Any, ...], compiled: Any) -> None:
        """Write the file, unless the folder is read-only or the disk is full."""
        if compiled.library.has_dynamic_globals:  # Its addresses hold in this process only.
            return
        payload = serialize.dumps(compiled._reduce())
        with suppress(OSError), atomic_write(self._path(signature, compiled.codegen)) as file:
            file.write(hashlib.sha256(payload).digest() + payload)
