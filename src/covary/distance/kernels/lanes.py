"""A Numba type for LANES floats that move together, which LLVM maps onto any processor's vectors.

Each lane holds a different record. So sums stay in registers and run in column order, and a pair's
distance has the same bits wherever the pair falls.
"""

import operator
from collections.abc import Callable
from typing import Any

from llvmlite import ir
from numba import types
from numba.core import cgutils
from numba.extending import intrinsic, lower_builtin, models, register_model, type_callable

LANES = 32
_WORDS = ir.VectorType(ir.IntType(64), LANES)


class LaneType(types.Type):
    def __init__(self, element: Any) -> None:
        self.element = element
        super().__init__(f"Lanes({element})")


_DOUBLES, _FLAGS = LaneType(types.float64), LaneType(types.boolean)


@register_model(LaneType)
class _Model(models.PrimitiveModel):
    def __init__(self, manager: Any, kind: LaneType) -> None:
        element = ir.IntType(1) if kind == _FLAGS else manager.lookup(kind.element).get_value_type()
        super().__init__(manager, kind, ir.VectorType(element, LANES))


def _numbers(kinds: Any) -> LaneType:
    return next((kind for kind in kinds if isinstance(kind, LaneType) and kind != _FLAGS), _DOUBLES)


def _lowering(emit: Callable[..., Any]) -> Callable[..., Any]:
    """Generate code with `emit`, after copying each plain number into every lane."""

    def lower(context: Any, builder: Any, signature: Any, values: Any) -> Any:
        wanted = _numbers(signature.args)
        empty = ir.Constant(context.get_value_type(wanted), None)
        first = ir.Constant(ir.VectorType(ir.IntType(32), LANES), None)

        def widened(value: Any, kind: Any) -> Any:
            if isinstance(kind, LaneType):
                return value
            number = context.cast(builder, value, kind, wanted.element)
            return builder.shuffle_vector(
                builder.insert_element(empty, number, ir.IntType(32)(0)), empty, first
            )

        return emit(builder, *map(widened, values, signature.args))

    return lower


def _llvm(name: str) -> Callable[..., Any]:
    def emit(builder: Any, *values: Any) -> Any:
        vector = values[0].type
        shape = ir.FunctionType(vector, [vector] * len(values))
        full_name = f"llvm.{name}.v{LANES}{vector.element.intrinsic_name}"
        return builder.call(cgutils.get_or_insert_function(builder.module, shape, full_name), values)

    return emit


def _across(name: str) -> Any:
    def emit(builder: Any, a: Any) -> Any:
        shape, full_name = ir.FunctionType(a.type.element, [a.type]), f"llvm.vector.reduce.{name}.v{LANES}f64"
        return builder.call(cgutils.get_or_insert_function(builder.module, shape, full_name), [a])

    return _unary(emit, types.float64)


def _define(symbol: Any, emit: Callable[..., Any], result: LaneType | None = None) -> None:
    def typer(a: Any, b: Any) -> LaneType | None:
        return (result or _numbers((a, b))) if isinstance(a, LaneType) or isinstance(b, LaneType) else None

    type_callable(symbol)(lambda context: typer)
    for operands in ((LaneType, LaneType), (LaneType, types.Number), (types.Number, LaneType)):
        lower_builtin(symbol, *operands)(_lowering(emit))


def _unary(emit: Callable[..., Any], result: Any = None) -> Any:
    return intrinsic(lambda context, a: ((result or _numbers([a]))(a), _lowering(emit)))


def _bit_count(combine: Callable[..., Any]) -> Any:
    def emit(builder: Any, a: Any, b: Any) -> Any:
        # Adding 2**52 leaves a whole number in the lowest bits, and subtracting it turns one back.
        shift = a.type(2.0**52)
        marker = builder.bitcast(shift, _WORDS)
        words = combine(builder, *(builder.bitcast(builder.fadd(each, shift), _WORDS) for each in (a, b)))
        counts = _llvm("ctpop")(builder, builder.and_(words, _WORDS(2**52 - 1)))
        return builder.fsub(builder.bitcast(builder.or_(counts, marker), a.type), shift)

    return intrinsic(lambda context, a, b: (_DOUBLES(a, b), _lowering(emit)))


def _ternary(emit: Callable[..., Any]) -> Any:
    return intrinsic(lambda context, a, b, c: (_numbers([a, b, c])(a, b, c), _lowering(emit)))


def _exponent(builder: Any, a: Any) -> Any:
    biased = builder.lshr(builder.bitcast(a, _WORDS), _WORDS(52))
    narrow = ir.VectorType(ir.IntType(32), LANES)
    return builder.sitofp(builder.trunc(builder.sub(biased, _WORDS(1023)), narrow), a.type)


def _two_to(builder: Any, a: Any) -> Any:
    # Adding 2**52 leaves a whole number in the lowest bits.
    biased = builder.bitcast(builder.fadd(a, a.type(2.0**52 + 1023)), _WORDS)
    return builder.bitcast(builder.shl(biased, _WORDS(52)), a.type)


_define(operator.add, ir.IRBuilder.fadd)
_define(operator.sub, ir.IRBuilder.fsub)
_define(operator.mul, ir.IRBuilder.fmul)
_define(operator.truediv, ir.IRBuilder.fdiv)
_define(operator.gt, lambda builder, a, b: builder.fcmp_ordered(">", a, b), _FLAGS)
_define(operator.le, lambda builder, a, b: builder.fcmp_ordered("<=", a, b), _FLAGS)
_define(operator.eq, lambda builder, a, b: builder.fcmp_ordered("==", a, b), _FLAGS)

spread = _unary(lambda builder, a: a)
single = _unary(
    lambda builder, a: builder.fptrunc(a, ir.VectorType(ir.FloatType(), LANES)), LaneType(types.float32)
)
magnitude = _unary(_llvm("fabs"))
least, greatest = _across("fmin"), _across("fmax")
root = _unary(_llvm("sqrt"))
rounded = _unary(_llvm("rint"))
exponent = _unary(_exponent)
"""The floor of log2, for positive numbers."""
two_to = _unary(_two_to)
"""2 to a whole power from -1022 to 1023."""
bits = _unary(
    lambda builder, a: builder.zext(builder.bitcast(a, ir.IntType(LANES)), ir.IntType(64)), types.int64
)
"""A comparison's outcomes, with a bit for each lane."""
count_differing = _bit_count(ir.IRBuilder.xor)
count_either = _bit_count(ir.IRBuilder.or_)
"""Both count bits of whole numbers below 2**52."""
where = _ternary(ir.IRBuilder.select)
multiply_add = _ternary(_llvm("fmuladd"))


@intrinsic
def precede(context: Any, distances: Any, rows: Any, other_distances: Any, other_rows: Any) -> Any:
    """The lanes that are nearer than the others, or as near with a lower row."""

    def emit(builder: Any, a: Any, a_rows: Any, b: Any, b_rows: Any) -> Any:
        wins_tie = builder.and_(builder.fcmp_ordered("==", a, b), builder.icmp_signed("<", a_rows, b_rows))
        return builder.or_(builder.fcmp_ordered("<", a, b), wins_tie)

    return _FLAGS(distances, rows, other_distances, other_rows), _lowering(emit)


def _address(context: Any, builder: Any, signature: Any, values: Any) -> Any:
    array = signature.args[0]
    data = context.make_array(array)(context, builder, values[0]).data
    vector = context.get_value_type(LaneType(array.dtype))
    return builder.gep(builder.bitcast(data, vector.as_pointer()), [values[1]])


@intrinsic
def load(context: Any, array: Any, row: Any) -> Any:
    """A row of a contiguous array that is LANES wide."""

    def lower(context: Any, builder: Any, signature: Any, values: Any) -> Any:
        return builder.load(_address(context, builder, signature, values), align=4)

    return LaneType(array.dtype)(array, types.intp), lower


@intrinsic
def store(context: Any, array: Any, row: Any, lanes: Any) -> Any:
    def lower(context: Any, builder: Any, signature: Any, values: Any) -> None:
        builder.store(values[2], _address(context, builder, signature, values), align=4)

    return types.none(array, types.intp, LaneType(array.dtype)), lower


@intrinsic
def lowest(context: Any, flags: Any) -> Any:
    """The first lane whose bit is set."""
    return types.int64(types.int64), lambda _, builder, __, values: builder.cttz(values[0], cgutils.true_bit)


@intrinsic
def population(context: Any, flags: Any) -> Any:
    """How many lanes have their bit set."""
    return types.int64(types.int64), lambda _, builder, __, values: builder.ctpop(values[0])
