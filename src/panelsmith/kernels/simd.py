"""Instructions that the compiler does not find by itself, in LLVM's portable form."""

import math
from typing import Any

import numpy as np
from llvmlite import ir
from numba import njit, types
from numba.core import cgutils
from numba.extending import intrinsic

LANES = 64  # float32 values at once: as many as a 64-bit mask has bits
EXP_LIMIT = 700.0  # just short of where exp overflows float64
_LOG2_E = math.log2(math.e)
_LN_2 = math.log(2)
_TAYLOR = tuple(1 / math.factorial(k) for k in range(12))


@intrinsic
def prefetch(_: Any, address: Any) -> Any:
    """Start loading the cache line at an integer address; any address is harmless."""

    def generate(context: Any, builder: Any, signature: Any, args: Any) -> None:
        i32 = ir.IntType(32)
        pointer = builder.inttoptr(args[0], cgutils.voidptr_t)
        shape = ir.FunctionType(ir.VoidType(), [pointer.type, i32, i32, i32])
        function = builder.module.declare_intrinsic("llvm.prefetch", [pointer.type], shape)
        builder.call(function, [pointer, i32(0), i32(3), i32(1)])

    return types.void(address), generate


@intrinsic
def bit_count(_: Any, bits: Any) -> Any:
    """Count the set bits of a 64-bit integer."""
    return types.int64(types.int64), lambda _, builder, __, args: builder.ctpop(args[0])


@intrinsic
def lanes_reaching(_: Any, array: Any, start: Any, cut: Any) -> Any:
    """Return a bit for each of ``LANES`` float32s from flat ``start``: is ``abs(it) >= cut``?"""

    def generate(context: Any, builder: Any, signature: Any, args: Any) -> Any:
        values = builder.load(vector_at(context, builder, array, args[0], args[1], LANES), align=4)
        cuts = broadcast(builder, args[2], LANES)
        above = builder.fcmp_ordered(">=", values, cuts)
        below = builder.fcmp_ordered("<=", values, builder.fneg(cuts))
        return builder.bitcast(builder.or_(above, below), ir.IntType(LANES))

    return types.int64(array, types.intp, types.float32), generate


@intrinsic
def add_scaled16(_: Any, out: Any, at: Any, source: Any, start: Any, scale: Any) -> Any:
    """Do ``out.flat[at:at + 16] += scale * source.flat[start:start + 16]`` in float32."""

    def generate(context: Any, builder: Any, signature: Any, args: Any) -> None:
        target = vector_at(context, builder, out, args[0], args[1], 16)
        added = builder.load(vector_at(context, builder, source, args[2], args[3], 16), align=4)
        product = builder.fmul(added, broadcast(builder, args[4], 16), flags=["contract"])
        total = builder.fadd(builder.load(target, align=4), product, flags=["contract"])
        builder.store(total, target, align=4)

    return types.void(out, types.intp, source, types.intp, types.float32), generate


@intrinsic
def store_sum(
    _: Any, out: Any, at: Any, source: Any, starts: Any, begin: Any, end: Any, scale: Any
) -> Any:
    """Sum ``source[s:s + LANES]`` over ``starts[begin:end]``; store it, scaled, at flat ``at``."""

    def generate(context: Any, builder: Any, signature: Any, args: Any) -> None:
        total = cgutils.alloca_once_value(builder, ir.VectorType(ir.FloatType(), LANES)(None))
        offsets = context.make_array(starts)(context, builder, args[3]).data
        with cgutils.for_range(builder, args[5], start=args[4]) as loop:
            start = builder.load(builder.gep(offsets, [loop.index]))
            part = builder.load(vector_at(context, builder, source, args[2], start, LANES), align=4)
            builder.store(builder.fadd(builder.load(total), part), total)
        scaled = builder.fmul(builder.load(total), broadcast(builder, args[6], LANES))
        builder.store(scaled, vector_at(context, builder, out, args[0], args[1], LANES), align=4)

    return types.void(
        out, types.intp, source, starts, types.intp, types.intp, types.float32
    ), generate


def vector_at(context: Any, builder: Any, kind: Any, array: Any, start: Any, lanes: int) -> Any:
    """Emit a pointer to the vector of ``lanes`` floats at an array's flat index ``start``."""
    if kind.dtype != types.float32 or kind.layout != "C":
        raise TypeError(f"expected a C-ordered float32 array, got {kind}")
    data = context.make_array(kind)(context, builder, array).data
    vector = ir.VectorType(ir.FloatType(), lanes)
    return builder.bitcast(builder.gep(data, [start]), vector.as_pointer())


def broadcast(builder: Any, value: Any, lanes: int) -> Any:
    """Emit a vector that has ``value`` in every lane."""
    i32 = ir.IntType(32)
    first = builder.insert_element(ir.VectorType(ir.FloatType(), lanes)(None), value, i32(0))
    return builder.shuffle_vector(first, first, ir.VectorType(i32, lanes)(None))


@njit(inline="always")
def exp(x: float) -> float:
    """Return ``e**x`` to a relative 1e-13, for ``abs(x) <= EXP_LIMIT``; meaningless beyond.

    Loops can run this in SIMD lanes, which a call into the C library prevents.
    """
    k = np.floor(x * _LOG2_E + 0.5)
    r = x - k * _LN_2
    c = _TAYLOR
    high = c[6] + r * (c[7] + r * (c[8] + r * (c[9] + r * (c[10] + r * c[11]))))
    series = 1.0 + r * (1.0 + r * (c[2] + r * (c[3] + r * (c[4] + r * (c[5] + r * high)))))
    # Through int32, the only width that AVX2 converts to in lanes; the shift builds 2**k.
    return float(series * np.int64((np.int64(np.int32(k)) + 1023) << 52).view(np.float64))
