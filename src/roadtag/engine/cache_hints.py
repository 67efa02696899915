"""Ways to work with the processor's cache. None changes any result.

A large batch is bound by memory, not arithmetic.
"""

import math
import weakref
from collections import deque
from collections.abc import Callable
from typing import Any

import numba
import numpy as np
from llvmlite import ir
from numba.core import cgutils
from numba.extending import intrinsic

from roadtag.engine.records import Array

LINE_BYTES, LINE_FLOATS = 64, 16
_WORD = cgutils.int32_t


def aligned_zeros(shape: tuple[int, ...], kind: Any) -> Array:
    """Zeros that begin a cache line, so that no 64-byte row of them spans two."""
    block = np.zeros(math.prod(shape) * np.dtype(kind).itemsize + LINE_BYTES, np.uint8)
    return np.ndarray(shape, kind, block, -block.ctypes.data % LINE_BYTES)


class Recycler:
    """Makes arrays of one size, in the memory of an earlier one if nothing refers to that any more.

    The allocator may return a large array's memory to the system, and taking it back page by page
    costs a third of a step.
    """

    def __init__(self) -> None:
        self._free: deque[Array] = deque(maxlen=2)

    def empty(self, shape: tuple[int, ...], kind: Any) -> Array:
        """Like `np.empty`."""
        block = self._free.pop() if self._free else np.empty(math.prod(shape), kind)
        # With a memoryview between them, every view refers to `lent` and not straight to `block`.
        lent = np.frombuffer(block.data, kind)
        weakref.finalize(lent, self._free.append, block)
        return lent.reshape(shape)


def _element(context: Any, builder: Any, kind: Any, array: Any, index: Any, cast_to: Any) -> Any:
    data = context.make_array(kind)(context, builder, array).data
    return builder.bitcast(builder.gep(data, [index]), cast_to)


def _prefetch(_: Any, array: Any, index: Any) -> Any:
    def emit(context: Any, builder: Any, signature: Any, arguments: Any) -> None:
        address = _element(context, builder, array, arguments[0], arguments[1], cgutils.voidptr_t)
        kind = ir.FunctionType(ir.VoidType(), [cgutils.voidptr_t, _WORD, _WORD, _WORD])
        hint = cgutils.get_or_insert_function(builder.module, kind, "llvm.prefetch.p0")
        for_reading, keep_close, as_data = _WORD(0), _WORD(3), _WORD(1)
        builder.call(hint, [address, for_reading, keep_close, as_data])

    return numba.void(array, numba.int64), emit


def _stream_line(_: Any, source: Any, target: Any, index: Any) -> Any:
    def emit(context: Any, builder: Any, signature: Any, arguments: Any) -> None:
        line = ir.VectorType(ir.FloatType(), LINE_FLOATS).as_pointer()
        origin = _element(context, builder, source, arguments[0], arguments[2], line)
        address = _element(context, builder, target, arguments[1], arguments[2], line)
        store = builder.store(builder.load(origin, align=4), address, align=LINE_BYTES)
        store.set_metadata("nontemporal", builder.module.add_metadata([_WORD(1)]))

    return numba.void(source, target, numba.int64), emit


prefetch: Callable[[Array, int], None] = intrinsic(_prefetch)
"""Start loading `array.flat[index]` into the cache. Any index is harmless."""

stream_line: Callable[[Array, Array, int], None] = intrinsic(_stream_line)
"""Copy 16 floats at a flat index straight to memory, where they must begin a cache line."""
