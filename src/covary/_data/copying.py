"""Copy a span of rows from a table's own arrays into a block of floats."""

from collections import defaultdict
from collections.abc import Sequence
from typing import NamedTuple

import numpy as np

from covary._numeric.arrays import Array, Integers, Matrix
from covary._numeric.jit import kernel

_GROUP_SIZE = 32
"""Columns copied in one call. A call for each column would have the threads queue for the GIL."""
_TILE_ROWS = 512
_FEW_ROWS = 10_000
_FEW_COLUMNS = 200
_KERNEL_TYPES = {np.dtype(name) for name in ("f8", "f4", "i8", "i4", "u1", "bool")}


class _Group(NamedTuple):
    arrays: tuple[Array, ...]
    """Of one type and layout. The last is repeated up to _GROUP_SIZE, so that the kernel compiles once."""
    indices: Integers


class ColumnCopier:
    """Fills a block's rows from the columns' arrays. It is made once, and serves every batch."""

    def __init__(self, arrays: Sequence[Array | None]) -> None:
        """None stands for a column that has no array of numbers."""
        self.left_out: list[int] = []
        """The indices of the columns that the caller must fill."""

        alike: dict[tuple[np.dtype, bool], dict[int, Array]] = defaultdict(dict)
        for index, array in enumerate(arrays):
            if array is None or not can_copy(array):
                self.left_out.append(index)
            else:
                alike[array.dtype, array.flags.c_contiguous][index] = _unwritable(array)
        self._groups = [group for views in alike.values() for group in _in_groups(views)]

    def fill(self, block: Matrix, start: int) -> bool:
        """Copy the rows from `start` on. Returns whether any of them holds an infinity."""
        has_infinity = False
        for group in self._groups:
            has_infinity |= _copy_arrays(group.arrays, group.indices, start, block)
        return has_infinity


def is_quickly_copied(rows: int, columns: int) -> bool:
    """Whether a copy by column is too quick to be worth compiling a kernel for each type of number."""
    return rows <= _FEW_ROWS and columns <= _FEW_COLUMNS


def can_copy(array: Array) -> bool:
    return array.dtype in _KERNEL_TYPES and array.flags.aligned


def _unwritable(array: Array) -> Array:
    """To Numba a writable array is another type, which would be compiled for again."""
    view = array.view()
    view.flags.writeable = False
    return view


def _in_groups(views: dict[int, Array]) -> list[_Group]:
    indices = np.array(list(views))
    arrays = tuple(views.values())
    groups = []
    for start in range(0, len(arrays), _GROUP_SIZE):
        members = arrays[start : start + _GROUP_SIZE]
        padding = members[-1:] * (_GROUP_SIZE - len(members))
        groups.append(_Group(members + padding, indices[start : start + _GROUP_SIZE]))
    return groups


@kernel
def _copy_arrays(arrays: tuple[Array, ...], indices: Integers, start: int, block: Matrix) -> bool:
    has_infinity = False
    for member in range(len(indices)):
        values = arrays[member][start:]
        target = block[indices[member]]
        for row in range(len(target)):
            value = np.float64(values[row])
            target[row] = value
            has_infinity |= abs(value) == np.inf
    return has_infinity


def copy_matrix(matrix: Array, block: Matrix) -> bool:
    """Copy an array of columns × rows. Returns whether it holds an infinity."""
    is_row_major = matrix.strides[1] > matrix.itemsize
    return _copy_tiles(_unwritable(matrix), _TILE_ROWS if is_row_major else max(block.shape[1], 1), block)


@kernel
def _copy_tiles(matrix: Array, tile_rows: int, block: Matrix) -> bool:
    """A tile of a row-major array stays in the cache until each of its columns has been read."""
    has_infinity = False
    for start in range(0, block.shape[1], tile_rows):
        for column in range(len(block)):
            values = matrix[column, start:]
            target = block[column][start : start + tile_rows]
            for row in range(len(target)):
                target[row] = values[row]
            for row in range(len(target)):
                has_infinity |= abs(target[row]) == np.inf
    return has_infinity
