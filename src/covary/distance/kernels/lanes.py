"""A Numba type for LANES numbers that move together, which LLVM maps onto any processor's SIMD registers.

Each lane holds a different record. So sums stay in registers and run in feature order, and a pair's
distance has the same bits wherever the pair falls. A lane mask is an integer with a bit for each lane.
"""

import operator
from collections.abc import Callable, Sequence
from typing import Any, TypeAlias

from llvmlite import ir
from numba import types
from numba.core import cgutils
from numba.core.base import BaseContext
from numba.core.typing import Context, Signature
from numba.extending import intrinsic, lower_builtin, models, register_model, type_callable

LANES = 32
ALL_LANES = (1 << LANES) - 1
MANTISSA_BITS = 52

Lanes: TypeAlias = Any
"""A value of LaneType. It exists only inside a kernel."""
Intrinsic: TypeAlias = Callable[..., Lanes]
Emitter: TypeAlias = Callable[..., ir.Value]
"""Writes the instructions for an operation, given a builder and the operands as LLVM vectors."""
Lowering: TypeAlias = Callable[[BaseContext, ir.IRBuilder, Signature, Sequence[ir.Value]], ir.Value | None]

_EXPONENT_BIAS = 1023
_TO_LOW_BITS = 2.0**MANTISSA_BITS
"""Adding this to a whole number leaves that number in the lowest bits of the float."""
_INT32_VECTOR = ir.VectorType(ir.IntType(32), LANES)
_INT64_VECTOR = ir.VectorType(ir.IntType(64), LANES)


class LaneType(types.Type):
    def __init__(self, element: types.Type) -> None:
        self.element = element
        super().__init__(f"Lanes({element})")


_DOUBLES = LaneType(types.float64)
_BOOLEANS = LaneType(types.boolean)


@register_model(LaneType)
class _LaneModel(models.PrimitiveModel):
    def __init__(self, manager: Any, lane_type: LaneType) -> None:
        if lane_type == _BOOLEANS:
            element = ir.IntType(1)
        else:
            element = manager.lookup(lane_type.element).get_value_type()
        super().__init__(manager, lane_type, ir.VectorType(element, LANES))


def emit_broadcast(builder: ir.IRBuilder, number: ir.Value) -> ir.Value:
    """Copy a number into every lane."""
    zeros = ir.Constant(ir.VectorType(number.type, LANES), None)
    in_first_lane = builder.insert_element(zeros, number, ir.IntType(32)(0))
    return builder.shuffle_vector(in_first_lane, zeros, ir.Constant(_INT32_VECTOR, None))


def _numeric_type(operand_types: Sequence[types.Type]) -> LaneType:
    """The type of the first operand that is lanes of numbers, or else doubles."""
    numeric = (each for each in operand_types if isinstance(each, LaneType) and each != _BOOLEANS)
    return next(numeric, _DOUBLES)


def _lowering(emit: Emitter) -> Lowering:
    """Generate code with `emit`, after broadcasting each operand that is a plain number."""

    def lower(
        context: BaseContext, builder: ir.IRBuilder, signature: Signature, operands: Sequence[ir.Value]
    ) -> ir.Value:
        element = _numeric_type(signature.args).element
        vectors = []
        for operand, operand_type in zip(operands, signature.args, strict=True):
            if not isinstance(operand_type, LaneType):
                operand = emit_broadcast(builder, context.cast(builder, operand, operand_type, element))
            vectors.append(operand)
        return emit(builder, *vectors)

    return lower


def _define_operator(symbol: Callable[..., object], emit: Emitter, result: LaneType | None = None) -> None:
    def typer(a: types.Type, b: types.Type) -> LaneType | None:
        if isinstance(a, LaneType) or isinstance(b, LaneType):
            return result or _numeric_type((a, b))
        return None

    type_callable(symbol)(lambda context: typer)
    for operands in ((LaneType, LaneType), (LaneType, types.Number), (types.Number, LaneType)):
        lower_builtin(symbol, *operands)(_lowering(emit))


def _unary(emit: Emitter, result: types.Type | None = None) -> Intrinsic:
    return intrinsic(lambda context, a: ((result or _numeric_type([a]))(a), _lowering(emit)))


def _ternary(emit: Emitter) -> Intrinsic:
    return intrinsic(lambda context, a, b, c: (_numeric_type([a, b, c])(a, b, c), _lowering(emit)))


def _llvm_function(name: str) -> Emitter:
    def emit(builder: ir.IRBuilder, *operands: ir.Value) -> ir.Value:
        vector = operands[0].type
        prototype = ir.FunctionType(vector, [vector] * len(operands))
        full_name = f"llvm.{name}.v{LANES}{vector.element.intrinsic_name}"
        return builder.call(cgutils.get_or_insert_function(builder.module, prototype, full_name), operands)

    return emit


def _reduction(name: str) -> Intrinsic:
    def emit(builder: ir.IRBuilder, a: ir.Value) -> ir.Value:
        prototype = ir.FunctionType(a.type.element, [a.type])
        full_name = f"llvm.vector.reduce.{name}.v{LANES}f64"
        return builder.call(cgutils.get_or_insert_function(builder.module, prototype, full_name), [a])

    return _unary(emit, types.float64)


def _popcount_of(combine: Emitter) -> Intrinsic:
    """Count the bits of a bitwise combination of floats that hold whole numbers below 2**52."""

    def emit(builder: ir.IRBuilder, a: ir.Value, b: ir.Value) -> ir.Value:
        shift = a.type(_TO_LOW_BITS)
        words = [builder.bitcast(builder.fadd(operand, shift), _INT64_VECTOR) for operand in (a, b)]
        mantissas = builder.and_(combine(builder, *words), _INT64_VECTOR(2**MANTISSA_BITS - 1))
        counts = _llvm_function("ctpop")(builder, mantissas)

        shifted_counts = builder.or_(counts, builder.bitcast(shift, _INT64_VECTOR))
        return builder.fsub(builder.bitcast(shifted_counts, a.type), shift)

    return intrinsic(lambda context, a, b: (_DOUBLES(a, b), _lowering(emit)))


def _emit_floor_log2(builder: ir.IRBuilder, a: ir.Value) -> ir.Value:
    biased = builder.lshr(builder.bitcast(a, _INT64_VECTOR), _INT64_VECTOR(MANTISSA_BITS))
    exponent = builder.sub(biased, _INT64_VECTOR(_EXPONENT_BIAS))
    return builder.sitofp(builder.trunc(exponent, _INT32_VECTOR), a.type)


def _emit_power_of_two(builder: ir.IRBuilder, a: ir.Value) -> ir.Value:
    biased = builder.bitcast(builder.fadd(a, a.type(_TO_LOW_BITS + _EXPONENT_BIAS)), _INT64_VECTOR)
    return builder.bitcast(builder.shl(biased, _INT64_VECTOR(MANTISSA_BITS)), a.type)


def _emit_float32(builder: ir.IRBuilder, a: ir.Value) -> ir.Value:
    return builder.fptrunc(a, ir.VectorType(ir.FloatType(), LANES))


def _emit_mask(builder: ir.IRBuilder, a: ir.Value) -> ir.Value:
    return builder.zext(builder.bitcast(a, ir.IntType(LANES)), ir.IntType(64))


_define_operator(operator.add, ir.IRBuilder.fadd)
_define_operator(operator.sub, ir.IRBuilder.fsub)
_define_operator(operator.mul, ir.IRBuilder.fmul)
_define_operator(operator.truediv, ir.IRBuilder.fdiv)
_define_operator(operator.gt, lambda builder, a, b: builder.fcmp_ordered(">", a, b), _BOOLEANS)
_define_operator(operator.le, lambda builder, a, b: builder.fcmp_ordered("<=", a, b), _BOOLEANS)
_define_operator(operator.eq, lambda builder, a, b: builder.fcmp_ordered("==", a, b), _BOOLEANS)

broadcast = _unary(lambda builder, a: a)
to_float32 = _unary(_emit_float32, LaneType(types.float32))
absolute = _unary(_llvm_function("fabs"))
sqrt = _unary(_llvm_function("sqrt"))
rint = _unary(_llvm_function("rint"))
floor_log2 = _unary(_emit_floor_log2)
"""For positive numbers only."""
power_of_two = _unary(_emit_power_of_two)
"""For whole exponents from -1022 to 1023."""
mask_of = _unary(_emit_mask, types.int64)
"""A comparison's outcomes as a lane mask."""
reduce_min = _reduction("fmin")
reduce_max = _reduction("fmax")
popcount_xor = _popcount_of(ir.IRBuilder.xor)
popcount_or = _popcount_of(ir.IRBuilder.or_)
where = _ternary(ir.IRBuilder.select)
multiply_add = _ternary(_llvm_function("fmuladd"))


@intrinsic
def lanes_precede(
    context: Context, distances: LaneType, rows: LaneType, other_distances: LaneType, other_rows: LaneType
) -> tuple[Signature, Lowering]:
    """The lanes that are nearer than the others, or as near with a lower row."""

    def emit(builder: ir.IRBuilder, a: ir.Value, a_rows: ir.Value, b: ir.Value, b_rows: ir.Value) -> ir.Value:
        wins_tie = builder.and_(builder.fcmp_ordered("==", a, b), builder.icmp_signed("<", a_rows, b_rows))
        return builder.or_(builder.fcmp_ordered("<", a, b), wins_tie)

    return _BOOLEANS(distances, rows, other_distances, other_rows), _lowering(emit)


@intrinsic
def first_lane(context: Context, mask: types.Integer) -> tuple[Signature, Lowering]:
    """The lowest lane of a mask, which must not be empty."""
    return types.int64(types.int64), lambda _, builder, __, masks: builder.cttz(masks[0], cgutils.true_bit)


@intrinsic
def count_lanes(context: Context, mask: types.Integer) -> tuple[Signature, Lowering]:
    """How many lanes a mask has."""
    return types.int64(types.int64), lambda _, builder, __, masks: builder.ctpop(masks[0])
