"""Copy a span of rows from many arrays, of any stride and type, into one block in a single call."""

from functools import cached_property
from typing import Any, TypeAlias

import numpy as np
from numba import types
from numba.extending import intrinsic

from covary._numeric.arrays import Array, Integers, Matrix
from covary._numeric.jit import inlined, kernel

_TYPE_CODES = {np.dtype(name): code for code, name in enumerate(["f8", "f4", "i8", "i4", "u1"])}
_TYPE_CODES[np.dtype(bool)] = _TYPE_CODES[np.dtype("u1")]
_SHORT_ROW = 24

Location: TypeAlias = tuple[int, int, int]
"""An array's address, its step in items, and the code of its type."""
ELSEWHERE = (0, 0, 0)


def can_gather(array: Array | None) -> bool:
    return array is not None and array.dtype in _TYPE_CODES and array.flags.aligned and array.strides[0] > 0


def location(array: Array | None) -> Location:
    if array is None or not can_gather(array):
        return ELSEWHERE
    return array.ctypes.data, array.strides[0] // array.itemsize, _TYPE_CODES[array.dtype]


class Gatherer:
    """Reads by address, so whoever holds it must keep the arrays alive."""

    def __init__(self, locations: Integers) -> None:
        self._locations = locations
        steps = locations[:, 1].tolist()
        self.step = max(steps, default=0)
        self.is_strided = self.step > 1
        self.others = [place for place, step in enumerate(steps) if not step] if 0 in steps else []
        """The places of the columns that cannot be read where they lie."""

    @cached_property
    def spacing(self) -> int | None:
        """The bytes from each column to the next, if they lie evenly as the columns of one 2-D array do."""
        moves = np.diff(self._locations, axis=0)
        return None if self.others or not len(moves) or (moves != [moves[0, 0], 0, 0]).any() else moves[0, 0]

    def fill(self, block: Matrix, start: int) -> bool:
        """Fill each array's row of the block. Returns whether the block may hold an infinity."""
        # Tiles read each cache line of a row-major table once for all of its columns. In a narrow
        # table they are short, so that the processor keeps fetching ahead.
        tile = max(block.shape[1], 1) if self.step <= 1 else 32 if self.step <= _SHORT_ROW else 512
        return _gather(self._locations, start, tile, block)


@intrinsic
def _pointer(context: Any, address: Any, number_type: Any) -> Any:
    """The address as a pointer to such numbers. It compiles much faster than `carray`."""
    pointer = types.CPointer(number_type.dtype)

    def build(context: Any, builder: Any, signature: Any, arguments: Any) -> Any:
        return builder.inttoptr(arguments[0], context.get_value_type(pointer))

    return pointer(address, number_type), build


@inlined
def _copy(source: Any, offset: int, step: int, target: Array) -> None:
    for row in range(len(target)):
        target[row] = source[offset + row * step]


@kernel
def _gather(locations: Integers, start: int, tile: int, block: Matrix) -> bool:
    infinite = False
    for first in range(0, block.shape[1], tile):
        for column in range(len(locations)):
            address, step, code = locations[column, 0], locations[column, 1], locations[column, 2]
            if step == 0:
                continue
            target = block[column][first : first + tile]
            offset = (start + first) * step
            if code == 0:
                _copy(_pointer(address, np.float64), offset, step, target)
            elif code == 1:
                _copy(_pointer(address, np.float32), offset, step, target)
            elif code == 2:
                _copy(_pointer(address, np.int64), offset, step, target)
            elif code == 3:
                _copy(_pointer(address, np.int32), offset, step, target)
            else:
                _copy(_pointer(address, np.uint8), offset, step, target)
            for row in range(len(target)):
                infinite |= abs(target[row]) == np.inf
    return infinite
