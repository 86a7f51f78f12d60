"""Sorting, tallying and ranking columns of floats.

A long column with few distinct values is tallied in a hash table, which needs no sort of its rows.
"""

import numpy as np

from covary._numeric.arrays import Array, Integers, Vector, read_only
from covary._numeric.jit import inlined, kernel

_LONG_COLUMN = 1 << 13
"""NumPy alone is quick enough below this many rows, so a small job compiles none of these kernels."""

_MOST_TALLIED = 1 << 14
_FEWEST_ROWS_PER_VALUE = 8
_LONGEST_INSERTION = 64
"""A key that insertion must move further than this shows that a full sort is quicker."""

_GAVE_UP = -1
_SIGN = np.uint64(2**63)
_GOLDEN_RATIO = np.uint64(0x9E3779B97F4A7C15)  # 2⁶⁴ ÷ φ, for Fibonacci hashing.
_NO_CODES = np.empty(0, np.int32)


def tally(values: Vector, codes: Integers = _NO_CODES) -> tuple[Vector, Integers] | None:
    """The sorted distinct values and their counts, or None if there are many or the column is short.

    `codes`, if given, gets each row's index among them, or −1 for NaN.
    """
    if len(values) < _LONG_COLUMN:
        return None

    capacity = min(len(values) // _FEWEST_ROWS_PER_VALUE, _MOST_TALLIED)
    slots = np.zeros(4 << capacity.bit_length(), np.uint16)  # At most a quarter full.
    uniques = np.empty(capacity + 1)
    counts = np.zeros(capacity + 1, np.int64)
    distinct = _hash_tally(read_only(values), slots, uniques, counts, codes)
    if distinct == _GAVE_UP:
        return None

    order = 1 + np.argsort(uniques[1 : distinct + 1])
    if len(codes):
        ranks = np.full(distinct + 1, -1, np.int32)
        ranks[order] = np.arange(distinct)
        _recode(codes, ranks)
    return uniques[order], counts[order]


def sorted_present(values: Vector) -> Vector:
    """The values without NaN, rising."""
    return np.sort(values)[: np.count_nonzero(values == values)]


def dense_ranks(values: Vector, codes: Integers) -> Integers:
    """Write each row's index among the sorted distinct values, or −1 for NaN; return their counts."""
    if tallied := tally(values, codes):
        _, counts = tallied
        return counts.astype(np.int32)

    counts = np.empty(len(values), np.int32)
    row_bits = max(len(values) - 1, 1).bit_length()
    distinct = _GAVE_UP
    if len(values) >= _LONG_COLUMN:
        # Sorting keys that carry their rows is quicker than an argsort.
        keys = np.empty(len(values), np.uint64)
        present, exact = _pack_keys(values, row_bits, keys)
        keys = keys[:present]
        keys.sort()
        codes[:] = -1
        distinct = _rank_keys(values, keys, codes, counts, row_bits=row_bits, exact=exact)
    if distinct == _GAVE_UP:
        # Row numbers are keys that keep none of the value's digits.
        keys = values.argsort().view(np.uint64)[: np.count_nonzero(values == values)]
        codes[:] = -1
        distinct = _rank_keys(values, keys, codes, counts, row_bits=row_bits, exact=False)

    # A short view would keep the whole array alive.
    return counts[:distinct].copy() if 2 * distinct < len(counts) else counts[:distinct]


@inlined
def _sortable_bits(value: float) -> np.uint64:
    """An integer that sorts as the float does, with its trailing zero bits kept."""
    magnitude = np.float64(value).view(np.uint64) & ~_SIGN
    return _SIGN - magnitude if value < 0 else _SIGN + magnitude


@kernel
def _hash_tally(values: Vector, slots: Array, uniques: Vector, counts: Integers, codes: Integers) -> int:
    """Number the values from 1 as they first appear, by linear probing; NaN is 0.

    Returns how many are distinct, or gives up when `uniques` is full.
    """
    distinct = 0
    slot_mask = np.uint64(len(slots) - 1)
    for row in range(len(values)):
        value = values[row]
        number = np.uint16(0)
        if value == value:
            bits = _sortable_bits(value)
            folded = bits ^ (bits >> np.uint64(32))
            slot = ((folded * _GOLDEN_RATIO) >> np.uint64(40)) & slot_mask
            while slots[slot] and uniques[slots[slot]] != value:
                slot = (slot + np.uint64(1)) & slot_mask
            if not slots[slot]:
                distinct += 1
                if distinct == len(uniques):
                    return _GAVE_UP
                slots[slot] = distinct
                uniques[distinct] = value + 0.0  # Turns −0 into 0.
            number = slots[slot]

        counts[number] += 1
        if len(codes):
            codes[row] = number
    return distinct


@kernel
def _recode(codes: Integers, new_codes: Integers) -> None:
    for row in range(len(codes)):
        codes[row] = new_codes[np.uint32(codes[row])]


@kernel
def _pack_keys(values: Vector, row_bits: int, keys: Array) -> tuple[int, bool]:
    """Write a key for each row with a value: the value's leading bits, and then the row's number.

    Returns how many keys there are, and whether they tell all values apart.
    """
    low = ~np.uint64(0)
    high = np.uint64(0)
    used_bits = np.uint64(0)
    for row in range(len(values)):
        bits = _sortable_bits(values[row])
        is_present = values[row] == values[row]
        low = min(low, bits if is_present else ~np.uint64(0))
        high = max(high, bits if is_present else np.uint64(0))
        used_bits |= bits if is_present else np.uint64(0)

    row_width = np.uint64(row_bits)
    dropped = np.uint64(0)
    while (high - low) >> dropped >> (np.uint64(64) - row_width):
        dropped += np.uint64(1)

    present = 0
    row_mask = (np.uint64(1) << row_width) - np.uint64(1)
    for row in range(len(values)):
        leading = (_sortable_bits(values[row]) - low) >> dropped
        keys[np.uint64(present)] = (leading << row_width) | (np.uint64(row) & row_mask)
        present += values[row] == values[row]
    return present, used_bits >> dropped << dropped == used_bits


@kernel
def _rank_keys(
    values: Vector, keys: Array, codes: Integers, counts: Integers, row_bits: int, exact: bool
) -> int:
    """Write the codes and counts from sorted keys.

    Returns how many values are distinct, or gives up if too many unequal ones share their leading bits.
    """
    row_mask = (np.uint64(1) << np.uint64(row_bits)) - np.uint64(1)
    if not exact:
        # An insertion sort, by value, of each run of keys with the same leading bits.
        for index in range(1, len(keys)):
            key = keys[index]
            slot = index
            while (
                slot
                and (keys[slot - 1] ^ key) <= row_mask
                and values[keys[slot - 1] & row_mask] > values[key & row_mask]
            ):
                keys[slot] = keys[slot - 1]
                slot -= 1
                keys[slot] = key
                if index - slot > _LONGEST_INSERTION:
                    return _GAVE_UP

    distinct = 0
    run_length = 0
    previous = np.uint64(0)
    for index in range(len(keys)):
        key = keys[index]
        is_new = index == 0 or (key ^ previous) > row_mask
        if not exact and not is_new:
            is_new = values[key & row_mask] != values[previous & row_mask]
        distinct += is_new
        run_length = 1 if is_new else run_length + 1
        codes[key & row_mask] = distinct - 1
        counts[np.uint64(distinct - 1)] = run_length
        previous = key
    return distinct
