"""Sorting and tallying long columns of floats.

NumPy's AVX-512 sort is several times slower than its usual speed on some processors, so long arrays go
through a radix sort. Columns with few distinct values need no sort of their rows at all.
"""

import numpy as np

from covary._numeric.arrays import Array, Integers, Vector, read_only
from covary._numeric.jit import inlined, kernel

_FEWEST_ROWS = 1 << 9
_LONG_COLUMN = 1 << 13
_WORTH_COMPILING = 1 << 19

_SIGN = np.uint64(2**63)
_FIBONACCI = np.uint64(0x9E3779B97F4A7C15)
_MOST_TALLIED = 1 << 14
_CELL_BITS = 16
_SMALL_CELL = 24
_LONGEST_REPAIR = 64
_NO_CODES = np.empty(0, np.int32)

_rows_sorted = 0


def tally(values: Vector, codes: Integers = _NO_CODES) -> tuple[Vector, Integers] | None:
    """The sorted distinct values and their counts, or None if there are many or the column is short.

    `codes`, if given, gets each row's place among them, or −1 for NaN.
    """
    if len(values) < _FEWEST_ROWS:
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
    if not is_for_kernels(len(values)):
        return np.sort(values)[: np.count_nonzero(values == values)]
    keys = np.empty(len(values), np.uint64)
    keys = keys[: _pack(read_only(values), 0, keys)[0]]
    _sort(keys)
    _to_floats(keys)
    return keys.view(np.float64)


def dense_ranks(values: Vector, codes: Integers) -> Integers:
    """Write each row's place among the sorted distinct values, or −1 for NaN; return their counts."""
    by_kernels = is_for_kernels(len(values))
    if by_kernels and (tallied := tally(values, codes)):
        return tallied[1].astype(np.int32)
    counts, distinct = np.empty(len(values), np.int32), -1
    row_bits = max(len(values) - 1, 1).bit_length()
    if by_kernels:
        # Each key carries its row in its low bits, in place of the value's last digits.
        keys = np.empty(len(values), np.uint64)
        present, exact = _pack(values, row_bits, keys)
        keys = keys[:present]
        _sort(keys)
        codes[:] = -1
        distinct = _unpack(values, row_bits, exact, keys, codes, counts)
    if distinct < 0:
        keys = values.argsort().view(np.uint64)[: np.count_nonzero(values == values)]
        codes[:] = -1
        distinct = _unpack(values, row_bits, False, keys, codes, counts)
    return counts[:distinct].copy() if 2 * distinct < len(counts) else counts[:distinct]


def is_for_kernels(rows: int) -> bool:
    """NumPy sorts short columns until there have been many, so that a small job compiles less."""
    global _rows_sorted
    _rows_sorted += rows
    return rows >= (_FEWEST_ROWS if _rows_sorted > _WORTH_COMPILING else _LONG_COLUMN)


def _sort(keys: Array) -> None:
    pending = np.empty((len(keys) // _SMALL_CELL + 1, 2), np.int64)
    _radix_sort(keys, np.empty_like(keys), np.empty((1 << _CELL_BITS) + 1, np.uint32), pending)


@inlined
def _sortable(value: float) -> np.uint64:
    """An integer that sorts as the float does, with its trailing zero bits kept."""
    magnitude = np.float64(value).view(np.uint64) & ~_SIGN
    return _SIGN - magnitude if value < 0 else _SIGN + magnitude


@kernel
def _to_floats(keys: Array) -> None:
    for place in range(len(keys)):
        key = keys[place]
        keys[place] = key - _SIGN if key >= _SIGN else (_SIGN - key) | _SIGN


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
    if row_bits:
        for row in range(len(values)):
            key, is_present = _sortable(values[row]), values[row] == values[row]
            low = min(low, key if is_present else ~np.uint64(0))
            high = max(high, key if is_present else np.uint64(0))
            used |= key if is_present else np.uint64(0)
        while (high - low) >> shift >> (np.uint64(64) - bits):
            shift += np.uint64(1)
    else:
        low = np.uint64(0)
    present, mask = 0, (np.uint64(1) << bits) - np.uint64(1)
    for row in range(len(values)):
        keys[np.uint64(present)] = (_sortable(values[row]) - low) >> shift << bits | np.uint64(row) & mask
        present += values[row] == values[row]
    return present, used >> shift << shift == used


@kernel
def _radix_sort(keys: Array, spare: Array, ends: Array, pending: Integers) -> None:
    """Spread each span over cells by its own range, until all cells are small; then tidy within cells."""
    pending[0, 0], pending[0, 1], waiting = 0, len(keys), int(len(keys) > 1)
    while waiting:
        waiting -= 1
        start = pending[waiting, 0]
        span = keys[start : pending[waiting, 1]]
        low = high = span[0]
        for place in range(len(span)):
            spare[place] = key = span[place]
            low, high = min(low, key), max(high, key)
        if low == high:
            continue
        shift, most_cells = np.uint64(0), np.uint64(min(2 * len(span), 1 << _CELL_BITS))
        for halving in (32, 16, 8, 4, 2, 1):
            if (high - low) >> (shift + np.uint64(halving - 1)) >= most_cells:
                shift += np.uint64(halving)
        cells = np.int64((high - low) >> shift) + 1
        for cell in range(cells):
            ends[cell] = 0
        for place in range(len(span)):
            ends[(spare[place] - low) >> shift] += 1
        total = 0
        for cell in range(cells):
            size, ends[cell] = ends[cell], total
            if size > _SMALL_CELL:
                pending[waiting, 0], pending[waiting, 1] = start + total, start + total + size
                waiting += 1
            total += size
        for place in range(len(span)):
            key = spare[place]
            target = (key - low) >> shift
            span[ends[target]] = key
            ends[target] += 1
    if len(keys) < 3:
        return
    # Carrying the two largest keys forward needs no branch, and leaves little for insertion to do.
    second, first = min(keys[0], keys[1]), max(keys[0], keys[1])
    for place in range(2, len(keys)):
        key = keys[place]
        keys[place - 2] = min(key, second)
        second, first = min(max(key, second), first), max(key, first)
    keys[-2], keys[-1] = second, first
    for place in range(1, len(keys)):
        key, to = keys[place], place
        if keys[place - 1] > key:
            while to and keys[to - 1] > key:
                keys[to] = keys[to - 1]
                to -= 1
            keys[to] = key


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
