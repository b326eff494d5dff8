"""Instructions that the compiler does not find by itself, in LLVM's portable form."""

from typing import Any

from llvmlite import ir
from numba import types
from numba.core import cgutils
from numba.extending import intrinsic

LANES = 64


@intrinsic
def prefetch(_: Any, address: Any) -> Any:
    """Start loading the cache line at an integer address; any address is harmless."""

    def generate(context: Any, builder: Any, signature: Any, args: Any) -> None:
        i32, pointer = ir.IntType(32), builder.inttoptr(args[0], cgutils.voidptr_t)
        shape = ir.FunctionType(ir.VoidType(), [pointer.type, i32, i32, i32])
        function = builder.module.declare_intrinsic("llvm.prefetch", [pointer.type], shape)
        builder.call(function, [pointer, i32(0), i32(3), i32(1)])

    return types.void(address), generate


@intrinsic
def bit_count(_: Any, bits: Any) -> Any:
    """How many bits of a 64-bit integer are set."""
    return types.int64(types.int64), lambda _, builder, __, args: builder.ctpop(args[0])


@intrinsic
def lanes_reaching(_: Any, array: Any, start: Any, cut: Any) -> Any:
    """A bit for each of ``LANES`` float32s from flat index ``start``: is ``abs(it) >= cut``?"""

    def generate(context: Any, builder: Any, signature: Any, args: Any) -> Any:
        values = builder.load(_vector_at(context, builder, array, args[0], args[1], LANES), align=4)
        cuts = _broadcast(builder, args[2], LANES)
        above = builder.fcmp_ordered(">=", values, cuts)
        below = builder.fcmp_ordered("<=", values, builder.fneg(cuts))
        return builder.bitcast(builder.or_(above, below), ir.IntType(LANES))

    return types.int64(array, types.intp, types.float32), generate


@intrinsic
def add_scaled16(_: Any, out: Any, at: Any, source: Any, start: Any, scale: Any) -> Any:
    """``out.flat[at:at + 16] += scale * source.flat[start:start + 16]`` in float32."""

    def generate(context: Any, builder: Any, signature: Any, args: Any) -> None:
        target = _vector_at(context, builder, out, args[0], args[1], 16)
        added = builder.load(_vector_at(context, builder, source, args[2], args[3], 16), align=4)
        product = builder.fmul(added, _broadcast(builder, args[4], 16), flags=["contract"])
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
            part = builder.load(
                _vector_at(context, builder, source, args[2], start, LANES), align=4
            )
            builder.store(builder.fadd(builder.load(total), part), total)
        scaled = builder.fmul(builder.load(total), _broadcast(builder, args[6], LANES))
        builder.store(scaled, _vector_at(context, builder, out, args[0], args[1], LANES), align=4)

    return types.void(
        out, types.intp, source, starts, types.intp, types.intp, types.float32
    ), generate


def _vector_at(context: Any, builder: Any, kind: Any, array: Any, start: Any, lanes: int) -> Any:
    if kind.dtype != types.float32 or kind.layout != "C":
        raise TypeError(f"expected a C-ordered float32 array, got {kind}")
    data = context.make_array(kind)(context, builder, array).data
    vector = ir.VectorType(ir.FloatType(), lanes)
    return builder.bitcast(builder.gep(data, [start]), vector.as_pointer())


def _broadcast(builder: Any, value: Any, lanes: int) -> Any:
    i32 = ir.IntType(32)
    first = builder.insert_element(ir.VectorType(ir.FloatType(), lanes)(None), value, i32(0))
    return builder.shuffle_vector(first, first, ir.VectorType(i32, lanes)(None))
