"""The innermost steps of drawing, on eight pixels of a row at once.

A street on the screen is a few pixels wide, which is too short a loop for a compiler to turn into
vector instructions by itself. Spelt out, a stroke is several times quicker.
"""

from collections.abc import Callable
from typing import Any

import numba
from llvmlite import ir
from numba.core import cgutils
from numba.extending import intrinsic

from roadtag.engine.records import Array

LANES = 8
_FLOATS, _INTS = ir.VectorType(ir.FloatType(), LANES), ir.VectorType(ir.IntType(32), LANES)
_COVERS = ir.VectorType(ir.IntType(16), LANES)
_BYTES, _SHORTS = (ir.VectorType(ir.IntType(bits), 3 * LANES) for bits in (8, 16))


class _Lanes:
    """Eight floats. Arithmetic on them emits the instructions."""

    value: Any

    def __init__(self, builder: Any, value: Any) -> None:
        if isinstance(value, _Lanes):
            value = value.value
        elif not isinstance(value, ir.Value):
            value = _FLOATS(value)
        elif value.type != _FLOATS:
            first = builder.insert_element(_FLOATS(None), value, cgutils.int32_t(0))
            value = builder.shuffle_vector(first, first, _INTS(0))
        self.builder, self.value = builder, value

    def _with(self, operation: str, other: Any) -> "_Lanes":
        right = _Lanes(self.builder, other).value
        return _Lanes(self.builder, getattr(self.builder, operation)(self.value, right))

    def __add__(self, other: Any) -> "_Lanes":
        return self._with("fadd", other)

    def __sub__(self, other: Any) -> "_Lanes":
        return self._with("fsub", other)

    def __mul__(self, other: Any) -> "_Lanes":
        return self._with("fmul", other)

    def __truediv__(self, other: Any) -> "_Lanes":
        return self._with("fdiv", other)

    def _pick(self, comparison: str, other: Any) -> "_Lanes":
        right = _Lanes(self.builder, other).value
        keep = self.builder.fcmp_ordered(comparison, self.value, right)
        return _Lanes(self.builder, self.builder.select(keep, self.value, right))

    def at_least(self, other: Any) -> "_Lanes":
        return self._pick(">", other)

    def at_most(self, other: Any) -> "_Lanes":
        return self._pick("<", other)

    def call(self, name: str) -> "_Lanes":
        kind, name = ir.FunctionType(_FLOATS, [_FLOATS]), f"llvm.{name}.v{LANES}f32"
        function = cgutils.get_or_insert_function(self.builder.module, kind, name)
        return _Lanes(self.builder, self.builder.call(function, [self.value]))


def _pointer(context: Any, builder: Any, kind: Any, array: Any, index: Any, to: Any) -> Any:
    data = context.make_array(kind)(context, builder, array).data
    return builder.bitcast(builder.gep(data, [index]), to.as_pointer())


def _mix(context: Any, builder: Any, kind: Any, values: Any, shares: _Lanes) -> None:
    """`values` begins with the image, the ink and the first pixel."""
    start = builder.mul(values[2], cgutils.intp_t(3))
    pixels = _pointer(context, builder, kind, values[0], start, _BYTES)
    colour = _pointer(context, builder, kind, values[1], cgutils.intp_t(0), _BYTES)
    under, ink = (builder.zext(builder.load(at, align=1), _SHORTS) for at in (pixels, colour))
    whole = builder.trunc(builder.fptosi((shares * 256.0 + 0.5).value, _INTS), _COVERS)
    thrice = ir.VectorType(cgutils.int32_t, 3 * LANES)([n // 3 for n in range(3 * LANES)])
    change = builder.mul(builder.sub(ink, under), builder.shuffle_vector(whole, whole, thrice))
    total = builder.add(builder.add(builder.shl(under, _SHORTS(8)), change), _SHORTS(128))
    builder.store(builder.trunc(builder.lshr(total, _SHORTS(8)), _BYTES), pixels, align=1)


def _blend(_: Any, image: Any, ink: Any, pixel: Any, shares: Any, first: Any, opacity: Any) -> Any:
    def emit(context: Any, builder: Any, signature: Any, values: Any) -> None:
        source = _pointer(context, builder, shares, values[3], values[4], _FLOATS)
        covered = _Lanes(builder, builder.load(source, align=4)).call("fabs").at_most(1.0)
        _mix(context, builder, image, values, covered * values[5])

    return numba.void(image, ink, numba.int64, shares, numba.int64, numba.float32), emit


def _stroke(_: Any, image: Any, ink: Any, pixel: Any, cover: Any, figures: Any) -> Any:
    def emit(context: Any, builder: Any, signature: Any, values: Any) -> None:
        first, down, dx, dy, inverse, reach, room, base, opacity = (
            _Lanes(builder, each) for each in cgutils.unpack_tuple(builder, values[4])
        )
        lane = _Lanes(builder, [float(number) for number in range(LANES)])
        across = first + lane
        along = ((across * dx + down * dy) * inverse).at_least(0.0).at_most(1.0)
        off_x, off_y = across - along * dx, down - along * dy
        inside = reach - (off_x * off_x + off_y * off_y).call("sqrt")
        kept = _pointer(context, builder, cover, values[3], values[2], _COVERS)
        before = builder.sitofp(builder.zext(builder.load(kept, align=2), _INTS), _FLOATS)
        held = (_Lanes(builder, before) - base).at_least(0.0)
        covers = (inside.at_most(1.0).at_most(room - lane) * 255.0).call("floor").at_least(held)
        after = builder.trunc(builder.fptosi((covers + base).value, _INTS), _COVERS)
        builder.store(after, kept, align=2)
        unfilled = _Lanes(builder, 255.01) - held * opacity
        _mix(context, builder, image, values, (covers - held) * opacity / unfilled)

    return numba.void(image, ink, numba.int64, cover, numba.types.UniTuple(numba.float32, 9)), emit


blend: Callable[[Array, Array, int, Array, int, float], None] = intrinsic(_blend)
"""`blend(image, ink, pixel, shares, first, opacity)`: ink by the size of `shares[first:]`."""

stroke: Callable[[Array, Array, int, Array, tuple[float, ...]], None] = intrinsic(_stroke)
"""`stroke(image, ink, pixel, cover, figures)`: ink what is newly within reach of a segment.

The figures: the first pixel's offset from the segment's start, across and down; the segment's run,
rise and inverse squared length; the reach; the pixels left in the row; this stroke's zero in
`cover`; the opacity.
"""
