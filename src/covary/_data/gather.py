"""Copy a span of rows from many arrays, of any stride and type, into one block in a single call."""

from collections.abc import Sequence
from functools import cached_property
from typing import Any

import numpy as np
from numba import carray, types
from numba.extending import intrinsic

from covary._numeric.arrays import Array, Integers, Matrix
from covary._numeric.jit import inlined, kernel

_TYPE_CODES = {np.dtype(name): code for code, name in enumerate(["f8", "f4", "i8", "i4", "u1"])}
_TYPE_CODES[np.dtype(bool)] = _TYPE_CODES[np.dtype("u1")]
_ROW_MAJOR_TILE = 128


def can_gather(array: Array | None) -> bool:
    return array is not None and array.dtype in _TYPE_CODES and array.flags.aligned and array.strides[0] > 0


class Gatherer:
    """Holds the arrays, so that their addresses stay valid."""

    def __init__(self, arrays: Sequence[Array], places: Sequence[int]) -> None:
        self._arrays, self._places = arrays, places
        layout = [
            (array.ctypes.data, array.strides[0] // array.itemsize, _TYPE_CODES[array.dtype], place)
            for array, place in zip(arrays, places, strict=True)
        ]
        self._layout = np.array(layout, dtype=np.int64).reshape(-1, 4)
        self.is_strided = any(step > 1 for _, step, _, _ in layout)

    def __reduce__(self) -> tuple[type, tuple[object, ...]]:
        """A copy has its own arrays, at other addresses."""
        return Gatherer, ([np.ascontiguousarray(array) for array in self._arrays], self._places)

    @cached_property
    def matrix(self) -> Array | None:
        """Arrays × rows, without a copy, if they lie evenly spaced as the columns of one 2-D array do."""
        spacing = np.diff(self._layout[:, :3], axis=0)
        if not len(spacing) or (spacing != [spacing[0, 0], 0, 0]).any():
            return None
        first = self._arrays[0]
        shape, strides = (len(self._arrays), len(first)), (spacing[0, 0], first.strides[0])
        return np.lib.stride_tricks.as_strided(first, shape, strides, writeable=False)

    def fill(self, block: Matrix, start: int) -> bool:
        """Fill each array's row of the block. Returns whether the block may hold an infinity."""
        # Short tiles read each cache line of a row-major table once for all of its columns.
        tile = _ROW_MAJOR_TILE if self.is_strided else max(block.shape[1], 1)
        return _gather(self._layout, start, tile, block)


@intrinsic
def _pointer(context: Any, address: Any) -> Any:
    def build(context: Any, builder: Any, signature: Any, arguments: Any) -> Any:
        return builder.inttoptr(arguments[0], context.get_value_type(types.voidptr))

    return types.voidptr(address), build


@inlined
def _copy(source: Array, step: int, target: Array) -> None:
    for row in range(len(target)):
        target[row] = source[np.uint64(row * step)]


@kernel
def _gather(layout: Integers, start: int, tile: int, block: Matrix) -> bool:
    infinite = False
    for first in range(0, block.shape[1], tile):
        for column in range(len(layout)):
            address, step, code = layout[column, 0], layout[column, 1], layout[column, 2]
            target = block[layout[column, 3]][first : first + tile]
            offset, length = (start + first) * step, len(target) * step
            if code == 0:
                _copy(carray(_pointer(address + 8 * offset), length, np.float64), step, target)
            elif code == 1:
                _copy(carray(_pointer(address + 4 * offset), length, np.float32), step, target)
            elif code == 2:
                _copy(carray(_pointer(address + 8 * offset), length, np.int64), step, target)
            elif code == 3:
                _copy(carray(_pointer(address + 4 * offset), length, np.int32), step, target)
            else:
                _copy(carray(_pointer(address + offset), length, np.uint8), step, target)
            for row in range(len(target)):
                infinite |= abs(target[row]) == np.inf
    return infinite
