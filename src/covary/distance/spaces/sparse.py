"""Records that are sets of items, or amounts of them."""

from __future__ import annotations

from functools import partial
from typing import TYPE_CHECKING

import numpy as np

from covary._display.blocks import Block
from covary._numeric import threads
from covary._numeric.arrays import Integers, Matrix, Vector
from covary.distance.items.reading import Items
from covary.distance.kernels import inverted_index
from covary.distance.kernels.inverted_index import CompressedRows, InvertedIndex
from covary.distance.spaces.space import MetricSpace, SearchTask

if TYPE_CHECKING:
    from scipy.sparse import csc_array, csr_array

_FEWEST_TASKS = 32
_MOST_QUERIES_PER_TASK = 4096


class SparseSpace(MetricSpace):
    def __init__(self, items: Items, n_records: int, *, is_cosine: bool, is_self_join: bool) -> None:
        """The first `n_records` records are those of `data`, and any more are those of `other`."""
        self.items = items
        self.is_cosine = is_cosine
        self.is_self_join = is_self_join
        self.n_records = n_records
        self.other_start = 0 if is_self_join else n_records
        self.n_other = len(items.missing) - self.other_start
        self.work = float(self.n_records * self.n_other)

    def fill(self, matrix: Matrix) -> int:
        index = self._build_index(queries=slice(self.n_records), indexed=slice(self.other_start, None))

        def fill_strip(span: tuple[int, int]) -> None:
            start, stop = span
            products, touched = _accumulators(self.n_other)
            inverted_index.fill_rows(index, start, products, touched, out=matrix[start:stop])

        threads.in_threads(fill_strip, self._task_spans(self.n_records), label="Measuring")
        return int(np.isnan(index.row_sizes).sum() + np.isnan(index.query_sizes).sum())

    def search_tasks(self) -> list[SearchTask]:
        index = self._build_index(queries=slice(self.other_start, None), indexed=slice(self.n_records))
        groups = [np.arange(*span) for span in self._task_spans(self.n_other)]
        return [SearchTask(queries, partial(self._search, index, queries)) for queries in groups]

    def distance(self, row: int, other_row: int) -> float:
        pair = SparseSpace(self._pair(row, other_row), 1, is_cosine=self.is_cosine, is_self_join=False)
        matrix = np.empty((1, 1))
        pair.fill(matrix)
        return float(matrix[0, 0])

    def working(self, row: int, other_row: int, names: tuple[str, str]) -> list[Block]:
        from covary.distance.spaces.sparse_working import explain_items

        return explain_items(self._pair(row, other_row), names, is_cosine=self.is_cosine)

    def _build_index(self, *, queries: slice, indexed: slice) -> InvertedIndex:
        amounts, sizes = _comparable_amounts(self.items, is_cosine=self.is_cosine)
        return InvertedIndex(
            queries=_compressed(amounts[queries]),
            postings=_compressed(amounts[indexed].tocsc()),
            query_sizes=sizes[queries],
            row_sizes=sizes[indexed],
            is_cosine=self.is_cosine,
        )

    def _task_spans(self, n_queries: int) -> list[tuple[int, int]]:
        if self.work < threads.WORTH_THREADS:
            return [(0, n_queries)]
        return threads.spans(n_queries, min(n_queries // _FEWEST_TASKS + 1, _MOST_QUERIES_PER_TASK))

    def _search(
        self, index: InvertedIndex, queries: Integers, radius: float, distances: Matrix, rows: Integers
    ) -> int:
        products, touched = _accumulators(self.n_records)
        return inverted_index.search_index(
            index,
            queries,
            self.is_self_join,
            radius,
            products=products,
            touched=touched,
            distances=distances,
            rows=rows,
        )

    def _pair(self, row: int, other_row: int) -> Items:
        both = [row, self.other_start + other_row]
        return Items(self.items.amounts[both], self.items.names, self.items.missing[both])


def _comparable_amounts(items: Items, *, is_cosine: bool) -> tuple[csr_array, Vector]:
    """The amounts as the metric reads them, and each record's sum of their squares, or NaN if it has none."""
    from scipy import sparse

    starts, indices, amounts = _compressed(items.amounts)
    lengths = np.diff(starts)
    n_records, n_items = items.amounts.shape
    if n_items > len(indices):
        # Hashed features number billions, and an index has a list for each.
        used, indices = np.unique(indices, return_inverse=True)
        n_items = len(used)

    if is_cosine:
        # Each record is scaled exactly, by a power of two, so that its squares stay in range.
        has_items = lengths > 0
        _, exponents = np.frexp(np.maximum.reduceat(np.abs(amounts), starts[:-1][has_items]))
        amounts = np.ldexp(amounts, -exponents.repeat(lengths[has_items]))
        # Summed in the kernel's order, so that a copy is at exactly 0.
        squares = np.bincount(np.arange(n_records).repeat(lengths), amounts * amounts, n_records)
        sizes = np.where(has_items, squares, np.nan)
    else:
        # Empty sets are given one item of their own, which makes them alike and unlike any other.
        is_empty = (lengths == 0) & ~items.missing
        indices = np.insert(indices, starts[:-1][is_empty], n_items)
        starts = np.append(0, np.cumsum(lengths + is_empty))
        amounts = np.ones(len(indices))
        sizes = np.where(items.missing, np.nan, lengths + is_empty)
    return sparse.csr_array((amounts, indices, starts), shape=(n_records, n_items + 1)), sizes


def _compressed(matrix: csr_array | csc_array) -> CompressedRows:
    return CompressedRows(matrix.indptr.astype(np.int64), matrix.indices.astype(np.int64), matrix.data)


def _accumulators(n_rows: int) -> tuple[Vector, Integers]:
    """A dot product for each row, and a list of the rows touched, which is written one past its end."""
    return np.full(n_rows, inverted_index.UNTOUCHED), np.empty(n_rows + 1, np.int64)
