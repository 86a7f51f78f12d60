"""Dense ranks: each row's place among a column's sorted distinct values."""

from __future__ import annotations

from dataclasses import dataclass

import numpy as np

from covary._data.column import GAP
from covary._numeric.arrays import Array, Integers, Vector, read_only
from covary._numeric.jit import inlined, kernel

_LONGEST_REPAIR = 64
_MAGNITUDE = np.uint64(2**63 - 1)


@dataclass(frozen=True, eq=False)
class Ranked:
    codes: Integers
    """For each row, its place among the distinct values, as int32; GAP for a gap."""
    counts: Integers
    """The rows that each distinct value has, as int32."""
    present: int

    @classmethod
    def of(cls, values: Vector, codes: Integers | None = None) -> Ranked:
        """`codes` is where to write them, if not in a new array."""
        values, counts = read_only(values), np.empty(len(values), np.int32)
        codes = np.empty(len(values), np.int32) if codes is None else codes
        # Sorting integers that carry the row in their low bits is several times faster than argsort.
        keys = np.empty(len(values), np.uint64)
        row_bits = max(len(values) - 1, 1).bit_length()
        present, exact = _pack(values, row_bits, keys, codes)
        keys = keys[:present]
        keys.sort()
        distinct = _unpack(values, row_bits, exact, keys, codes, counts)
        if distinct < 0:
            keys = np.argsort(values)[:present].astype(np.uint64)
            distinct = _unpack(values, row_bits, False, keys, codes, counts)
        return cls(codes, counts[:distinct].copy() if distinct < len(counts) else counts, present)

    def mid_ranks(self) -> Vector:
        """For each distinct value, the mean of its rows' ranks, counting from 1."""
        return np.cumsum(self.counts, dtype=np.float64) - (self.counts - 1) / 2


@inlined
def _sortable(value: float) -> np.uint64:
    """An integer that sorts as the float does, with its trailing zero bits kept."""
    magnitude = np.float64(value).view(np.uint64) & _MAGNITUDE
    middle = _MAGNITUDE + np.uint64(1)
    return middle - magnitude if value < 0 else middle + magnitude


@kernel
def _pack(values: Vector, row_bits: int, keys: Array, codes: Integers) -> tuple[int, bool]:
    """Write the keys of the rows with a value. Also says whether the keys tell all values apart."""
    low, high, used = ~np.uint64(0), np.uint64(0), np.uint64(0)
    for row in range(len(values)):
        key, is_present = _sortable(values[row]), values[row] == values[row]
        low = min(low, key if is_present else ~np.uint64(0))
        high = max(high, key if is_present else np.uint64(0))
        used |= key if is_present else np.uint64(0)
    shift, bits = np.uint64(0), np.uint64(row_bits)
    while (high - low) >> shift >> (np.uint64(64) - bits):
        shift += np.uint64(1)
    present = 0
    for row in range(len(values)):
        keys[np.uint64(present)] = (_sortable(values[row]) - low) >> shift << bits | np.uint64(row)
        present += values[row] == values[row]
        codes[row] = GAP
    return present, used >> shift << shift == used


@kernel
def _unpack(
    values: Vector, row_bits: int, exact: bool, keys: Array, codes: Integers, counts: Integers
) -> int:
    """Write the codes and counts. Gives up, with -1, if too many unequal values share a key."""
    bits = np.uint64(row_bits)
    mask = (np.uint64(1) << bits) - np.uint64(1)
    if not exact:
        for place in range(1, len(keys)):
            key, to = keys[place], place
            while to and keys[to - 1] ^ key <= mask and values[keys[to - 1] & mask] > values[key & mask]:
                keys[to] = keys[to - 1]
                to -= 1
                keys[to] = key
                if place - to > _LONGEST_REPAIR:
                    return -1
    distinct, run, previous = 0, 0, np.uint64(0)
    for place in range(len(keys)):
        key = keys[place]
        is_new = place == 0 or key ^ previous > mask
        if not exact and not is_new:
            is_new = values[key & mask] != values[previous & mask]
        distinct += is_new
        run = 1 if is_new else run + 1
        codes[key & mask], counts[np.uint64(distinct - 1)] = distinct - 1, run
        previous = key
    return distinct
