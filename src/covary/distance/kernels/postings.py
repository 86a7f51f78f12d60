"""Compare sparse records through an inverted index, visiting only the pairs that share an item."""

import math
from typing import Any, NamedTuple

import numpy as np

from covary._numeric.arrays import Integers, Matrix, Vector
from covary.distance.kernels import bare_kernel, helper
from covary.distance.kernels.heap import add_pair, precedes, replace_worst


class Lists(NamedTuple):
    """Compressed rows: list i is `members` and `amounts` from starts[i] to starts[i + 1]."""

    starts: Integers
    members: Integers
    amounts: Vector


class Overlaps(NamedTuple):
    asked: Lists
    """Each query's items."""
    holders: Lists
    """Each item's rows."""
    asked_sizes: Vector
    """Each record's sum of squared amounts, or NaN if it cannot be compared."""
    sizes: Vector
    is_cosine: bool


@helper
def _distance(shared: float, a: float, b: float, is_cosine: bool) -> float:
    if is_cosine:
        distance = 1 - shared / math.sqrt(a * b)
        return 0.0 if distance < 0 else 2.0 if distance > 2 else distance
    return (a + b - 2 * shared) / (a + b - shared)


@helper
def _gather(data: Overlaps, query: int, shared: Vector, met: Integers) -> int:
    """Add up what the query shares with each row, and list those rows. `shared` is -0 until a row is met."""
    count, holders = np.uint64(0), data.holders
    for entry in range(data.asked.starts[query], data.asked.starts[query + 1]):
        item, amount = data.asked.members[entry], data.asked.amounts[entry]
        for place in range(np.uint64(holders.starts[item]), np.uint64(holders.starts[item + 1])):
            row = np.uint64(holders.members[place])
            met[count] = row
            count += np.uint64(_is_unmet(shared[row]))
            shared[row] = shared[row] + amount * holders.amounts[place] + 0.0
    return int(count)


@helper
def _is_unmet(shared: float) -> bool:
    return np.float64(shared).view(np.uint64) == np.uint64(1 << 63)


@bare_kernel
def fill(data: Overlaps, start: int, shared: Vector, met: Integers, out: Matrix) -> None:
    """Write the distances from the queries that begin at `start` to every row."""
    for query in range(start, start + len(out)):
        size, line = data.asked_sizes[query], out[query - start]
        for row in range(len(line)):
            line[row] = 1 + 0 * (size + data.sizes[row])
        for row in met[: _gather(data, query, shared, met)]:
            line[row], shared[row] = _distance(shared[row], size, data.sizes[row], data.is_cosine), -0.0


@bare_kernel
def search(
    data: Overlaps,
    queries: Integers,
    own: bool,
    within: float,
    shared: Vector,
    met: Integers,
    distances: Matrix,
    rows: Integers,
) -> int:
    """Fill the heaps of `queries`; or list and count pairs, if `within` ≥ 0."""
    count: Any = np.int64(0)
    for query in queries:
        size, limit, worst = data.asked_sizes[query], within if within >= 0 else np.inf, len(shared)
        sharing = _gather(data, query, shared, met)
        # Rows that share something come first. The rest are at 1, and are tried while that is near enough.
        for turn in range(0 if np.isnan(size) else sharing + len(shared)):
            row = np.uint64(met[np.uint64(turn)] if turn < sharing else turn - sharing)
            found: Any = np.int64(row)
            if turn >= sharing and not precedes(1.0, found, limit, worst):
                break
            distance = _distance(shared[row], size, data.sizes[row], data.is_cosine)
            if not distance <= limit or (turn >= sharing and not _is_unmet(shared[row])):
                continue
            if own and (found == query or (within >= 0 and found < query)):
                continue
            if within >= 0:
                count = add_pair(distances, rows, count, query, found, distance)
            elif precedes(distance, found, limit, worst):
                replace_worst(distances[query], rows[query], distance, found)
                limit, worst = distances[query, 0], rows[query, 0]
        for row in met[:sharing]:
            shared[np.uint64(row)] = -0.0
    return count
