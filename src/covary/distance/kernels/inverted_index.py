"""Compare sparse records through an inverted index, visiting only the pairs that share an item."""

import math
from typing import Any, NamedTuple

import numpy as np

from covary._numeric.arrays import Integers, Matrix, Vector
from covary.distance.kernels import bare_kernel, helper
from covary.distance.kernels.heap import add_pair, precedes, replace_top

UNTOUCHED = -0.0
"""The dot product of a row that shares no item with the query. Products that cancel give +0 instead."""
_UNTOUCHED_BITS = 1 << 63


class CompressedRows(NamedTuple):
    """CSR: row i is `indices` and `amounts` from starts[i] to starts[i + 1]."""

    starts: Integers
    indices: Integers
    amounts: Vector


class InvertedIndex(NamedTuple):
    queries: CompressedRows
    """Each query's items."""
    postings: CompressedRows
    """Each item's rows."""
    query_sizes: Vector
    """Each record's sum of squared amounts, or NaN if it cannot be compared."""
    row_sizes: Vector
    is_cosine: bool


@helper
def _distance(product: float, query_size: float, row_size: float, is_cosine: bool) -> float:
    """The cosine or the Jaccard distance, from a dot product and two squared lengths."""
    if is_cosine:
        distance = 1 - product / math.sqrt(query_size * row_size)
        if distance < 0:
            return 0.0
        return 2.0 if distance > 2 else distance
    return (query_size + row_size - 2 * product) / (query_size + row_size - product)


@helper
def _accumulate_products(index: InvertedIndex, query: int, products: Vector, touched: Integers) -> int:
    """Add up the query's dot product with each row that shares an item. Lists and counts those rows."""
    count = np.uint64(0)
    postings = index.postings
    for entry in range(index.queries.starts[query], index.queries.starts[query + 1]):
        item = index.queries.indices[entry]
        amount = index.queries.amounts[entry]
        for posting in range(np.uint64(postings.starts[item]), np.uint64(postings.starts[item + 1])):
            row = np.uint64(postings.indices[posting])
            touched[count] = row
            count += np.uint64(_is_untouched(products[row]))
            # Adding +0 turns a product that underflows to -0 into +0.
            products[row] = products[row] + amount * postings.amounts[posting] + 0.0
    return int(count)


@helper
def _is_untouched(product: float) -> bool:
    return np.float64(product).view(np.uint64) == np.uint64(_UNTOUCHED_BITS)


@bare_kernel
def fill_rows(index: InvertedIndex, start: int, products: Vector, touched: Integers, out: Matrix) -> None:
    """Write the distances from the queries that begin at `start` to every row."""
    for query in range(start, start + len(out)):
        size = index.query_sizes[query]
        distances = out[query - start]
        for row in range(len(distances)):
            # Records that share nothing are at 1, or at NaN if either size is.
            distances[row] = 1 + 0 * (size + index.row_sizes[row])
        for row in touched[: _accumulate_products(index, query, products, touched)]:
            distances[row] = _distance(products[row], size, index.row_sizes[row], index.is_cosine)
            products[row] = UNTOUCHED


@bare_kernel
def search_index(
    index: InvertedIndex,
    queries: Integers,
    is_self_join: bool,
    radius: float,
    products: Vector,
    touched: Integers,
    distances: Matrix,
    rows: Integers,
) -> int:
    """Fill the heaps of `queries`. Given a radius, list the pairs within it instead, and count them."""
    count: Any = np.int64(0)
    for query in queries:
        size = index.query_sizes[query]
        limit = radius if radius >= 0 else np.inf
        worst_row = len(products)
        n_touched = _accumulate_products(index, query, products, touched)

        # Rows that share something come first. The rest are at 1, and are tried while that is near enough.
        n_candidates = 0 if np.isnan(size) else n_touched + len(products)
        for candidate in range(n_candidates):
            shares_items = candidate < n_touched
            unsigned_row = np.uint64(touched[np.uint64(candidate)] if shares_items else candidate - n_touched)
            row: Any = np.int64(unsigned_row)
            if not shares_items and not precedes(1.0, row, limit, worst_row):
                break

            distance = _distance(products[unsigned_row], size, index.row_sizes[unsigned_row], index.is_cosine)
            if not distance <= limit or (not shares_items and not _is_untouched(products[unsigned_row])):
                continue
            if is_self_join and (row == query or (radius >= 0 and row < query)):
                continue

            if radius >= 0:
                count = add_pair(distances, rows, count, query, row, distance)
            elif precedes(distance, row, limit, worst_row):
                replace_top(distances[query], rows[query], distance, row)
                limit = distances[query, 0]
                worst_row = rows[query, 0]

        for touched_row in touched[:n_touched]:
            products[np.uint64(touched_row)] = UNTOUCHED
    return count
