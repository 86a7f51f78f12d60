"""Load SIMD lanes from arrays, and store them.

Each access starts from the data of the array that it is given, as Numba's own indexing does, and compiles
only for a C-contiguous array. Where Numba checks bounds (NUMBA_BOUNDSCHECK=1), so do these.
"""

from collections.abc import Sequence

from llvmlite import ir
from numba import types
from numba.core import cgutils
from numba.core.base import BaseContext
from numba.core.errors import TypingError
from numba.core.typing import Context, Signature
from numba.extending import intrinsic

from covary.distance.kernels.lanes import LANES, LaneType, Lowering, emit_broadcast

_ALIGNMENT = 4
"""In bytes. Only an element's alignment is promised, and the smallest element is a float32."""
_INDEX = cgutils.intp_t


def _lane_type(array: types.Type, dimensions: tuple[int, ...]) -> LaneType:
    if not (isinstance(array, types.Array) and array.layout == "C" and array.ndim in dimensions):
        raise TypingError(f"Lanes need a C-contiguous array with ndim in {dimensions}, not {array}.")
    return LaneType(array.dtype)


def _lanes_pointer(
    context: BaseContext, builder: ir.IRBuilder, array_type: types.Array, array: ir.Value, row: ir.Value
) -> ir.Value:
    """A pointer to the LANES elements of a matrix's row, or for row 0 to the first LANES of a vector."""
    fields = context.make_array(array_type)(context, builder, array)
    if context.enable_boundscheck:
        shape = cgutils.unpack_tuple(builder, fields.shape)
        cgutils.do_boundscheck(context, builder, _INDEX(LANES - 1), shape[-1])
        if array_type.ndim == 2:
            cgutils.do_boundscheck(context, builder, row, shape[0])
    vector = context.get_value_type(LaneType(array_type.dtype))
    return builder.gep(builder.bitcast(fields.data, vector.as_pointer()), [row])


def _element_pointer(
    context: BaseContext, builder: ir.IRBuilder, array_type: types.Array, array: ir.Value, index: ir.Value
) -> ir.Value:
    fields = context.make_array(array_type)(context, builder, array)
    return cgutils.get_item_pointer(
        context, builder, array_type, fields, [index], boundscheck=context.enable_boundscheck
    )


@intrinsic
def load(context: Context, panel: types.Array, row: types.Integer) -> tuple[Signature, Lowering]:
    """A row of a matrix that is LANES wide. A 1-D array stands for one whose lanes are all alike."""

    def lower(
        context: BaseContext, builder: ir.IRBuilder, _: Signature, operands: Sequence[ir.Value]
    ) -> ir.Value:
        if panel.ndim == 1:
            return emit_broadcast(builder, builder.load(_element_pointer(context, builder, panel, *operands)))
        return builder.load(_lanes_pointer(context, builder, panel, *operands), align=_ALIGNMENT)

    return _lane_type(panel, (1, 2))(panel, types.intp), lower


@intrinsic
def store(
    context: Context, panel: types.Array, row: types.Integer, lanes: LaneType
) -> tuple[Signature, Lowering]:
    """Write what `load` reads. A 1-D array keeps only the first lane."""

    def lower(
        context: BaseContext, builder: ir.IRBuilder, _: Signature, operands: Sequence[ir.Value]
    ) -> None:
        array, index, values = operands
        if panel.ndim == 1:
            first = builder.extract_element(values, _INDEX(0))
            builder.store(first, _element_pointer(context, builder, panel, array, index))
        else:
            builder.store(values, _lanes_pointer(context, builder, panel, array, index), align=_ALIGNMENT)

    return types.none(panel, types.intp, _lane_type(panel, (1, 2))), lower


@intrinsic
def load_vector(context: Context, vector: types.Array) -> tuple[Signature, Lowering]:
    """The first LANES elements of a 1-D array."""

    def lower(
        context: BaseContext, builder: ir.IRBuilder, _: Signature, operands: Sequence[ir.Value]
    ) -> ir.Value:
        pointer = _lanes_pointer(context, builder, vector, operands[0], _INDEX(0))
        return builder.load(pointer, align=_ALIGNMENT)

    return _lane_type(vector, (1,))(vector), lower


@intrinsic
def store_vector(context: Context, vector: types.Array, lanes: LaneType) -> tuple[Signature, Lowering]:
    """Write the first LANES elements of a 1-D array."""

    def lower(
        context: BaseContext, builder: ir.IRBuilder, _: Signature, operands: Sequence[ir.Value]
    ) -> None:
        array, values = operands
        builder.store(values, _lanes_pointer(context, builder, vector, array, _INDEX(0)), align=_ALIGNMENT)

    return types.none(vector, _lane_type(vector, (1,))), lower
