"""Sorting, tallying and ranking columns of floats.

A long column with few distinct values is tallied in a hash table, which needs no sort of its rows.
"""

import numpy as np

from covary._numeric.arrays import Array, Integers, Vector, read_only
from covary._numeric.jit import inlined, kernel

_LONG_COLUMN = 1 << 13
"""NumPy alone is quick enough below this many rows, so a small job compiles none of these kernels."""

_SIGN = np.uint64(2**63)
_FIBONACCI = np.uint64(0x9E3779B97F4A7C15)
_MOST_TALLIED = 1 << 14
_LONGEST_REPAIR = 64
_NO_CODES = np.empty(0, np.int32)


def tally(values: Vector, codes: Integers = _NO_CODES) -> tuple[Vector, Integers] | None:
    """The sorted distinct values and their counts, or None if there are many or the column is short.

    `codes`, if given, gets each row's place among them, or −1 for NaN.
    """
    if len(values) < _LONG_COLUMN:
        return None
    most = min(len(values) // 8, _MOST_TALLIED)
    slots = np.zeros(4 << most.bit_length(), np.uint16)
    found, counts = np.empty(most + 1), np.zeros(most + 1, np.int64)
    distinct = _tally(read_only(values), slots, found, counts, codes)
    if distinct < 0:
        return None
    order = 1 + np.argsort(found[1 : distinct + 1])
    if len(codes):
        places = np.full(distinct + 1, -1, np.int32)
        places[order] = np.arange(distinct)
        _recode(codes, places)
    return found[order], counts[order]


def sorted_present(values: Vector) -> Vector:
    """The values without NaN, rising."""
    return np.sort(values)[: np.count_nonzero(values == values)]


def dense_ranks(values: Vector, codes: Integers) -> Integers:
    """Write each row's place among the sorted distinct values, or −1 for NaN; return their counts."""
    if tallied := tally(values, codes):
        return tallied[1].astype(np.int32)
    counts, distinct = np.empty(len(values), np.int32), -1
    row_bits = max(len(values) - 1, 1).bit_length()
    if len(values) >= _LONG_COLUMN:
        # Each key carries its row in its low bits, in place of the value's last digits.
        keys = np.empty(len(values), np.uint64)
        present, exact = _pack(values, row_bits, keys)
        keys = keys[:present]
        keys.sort()
        codes[:] = -1
        distinct = _unpack(values, row_bits, exact, keys, codes, counts)
    if distinct < 0:
        keys = values.argsort().view(np.uint64)[: np.count_nonzero(values == values)]
        codes[:] = -1
        distinct = _unpack(values, row_bits, False, keys, codes, counts)
    return counts[:distinct].copy() if 2 * distinct < len(counts) else counts[:distinct]


@inlined
def _sortable(value: float) -> np.uint64:
    """An integer that sorts as the float does, with its trailing zero bits kept."""
    magnitude = np.float64(value).view(np.uint64) & ~_SIGN
    return _SIGN - magnitude if value < 0 else _SIGN + magnitude


@kernel
def _tally(values: Vector, slots: Array, found: Vector, counts: Integers, codes: Integers) -> int:
    """Number the values from 1 as they first appear; NaN is 0. Gives up, with −1, when `found` is full."""
    distinct, mask = 0, np.uint64(len(slots) - 1)
    for row in range(len(values)):
        value, number = values[row], np.uint16(0)
        if value == value:
            key = _sortable(value)
            slot = (key ^ key >> np.uint64(32)) * _FIBONACCI >> np.uint64(40) & mask
            while slots[slot] and found[slots[slot]] != value:
                slot = (slot + np.uint64(1)) & mask
            if not slots[slot]:
                distinct += 1
                if distinct == len(found):
                    return -1
                slots[slot], found[distinct] = distinct, value + 0.0
            number = slots[slot]
        counts[number] += 1
        if len(codes):
            codes[row] = number
    return distinct


@kernel
def _recode(codes: Integers, places: Integers) -> None:
    for row in range(len(codes)):
        codes[row] = places[np.uint32(codes[row])]


@kernel
def _pack(values: Vector, row_bits: int, keys: Array) -> tuple[int, bool]:
    """Write the keys of the rows with a value. Also says whether the keys tell all values apart."""
    low, high, used = ~np.uint64(0), np.uint64(0), np.uint64(0)
    shift, bits = np.uint64(0), np.uint64(row_bits)
    for row in range(len(values)):
        key, is_present = _sortable(values[row]), values[row] == values[row]
        low = min(low, key if is_present else ~np.uint64(0))
        high = max(high, key if is_present else np.uint64(0))
        used |= key if is_present else np.uint64(0)
    while (high - low) >> shift >> (np.uint64(64) - bits):
        shift += np.uint64(1)
    present, mask = 0, (np.uint64(1) << bits) - np.uint64(1)
    for row in range(len(values)):
        keys[np.uint64(present)] = (_sortable(values[row]) - low) >> shift << bits | np.uint64(row) & mask
        present += values[row] == values[row]
    return present, used >> shift << shift == used


@kernel
def _unpack(
    values: Vector, row_bits: int, exact: bool, keys: Array, codes: Integers, counts: Integers
) -> int:
    """Write the codes and counts. Gives up, with −1, if too many unequal values share a key."""
    mask = (np.uint64(1) << np.uint64(row_bits)) - np.uint64(1)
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
