"""Records that are sets of items, or amounts of them."""

from functools import partial
from typing import Any

import numpy as np

from covary._display.blocks import Block
from covary._numeric import threads
from covary._numeric.arrays import Integers, Matrix, Vector
from covary.distance.items import Items
from covary.distance.kernels import postings
from covary.distance.kernels.postings import Lists, Overlaps
from covary.distance.space import Search, Space

_PIECES = 32


class SparseSpace(Space):
    def __init__(self, items: Items, rows: int, is_cosine: bool, *, own: bool) -> None:
        """The first `rows` records are those of `data`, and any others are those of `other`."""
        self.items, self.is_cosine, self.own = items, is_cosine, own
        self.rows, self.first_other = rows, 0 if own else rows
        self.other_rows = len(items.missing) - self.first_other
        self.work = float(self.rows * self.other_rows)

    def _overlaps(self, asked: slice, searched: slice) -> Overlaps:
        amounts, sizes = _comparable(self.items, self.is_cosine)
        holders = amounts[searched].tocsc()
        return Overlaps(
            _lists(amounts[asked]), _lists(holders), sizes[asked], sizes[searched], self.is_cosine
        )

    def fill(self, matrix: Matrix) -> int:
        data = self._overlaps(slice(self.rows), slice(self.first_other, None))

        def fill_strip(span: tuple[int, int]) -> None:
            postings.fill(data, span[0], *_scratch(self.other_rows), matrix[span[0] : span[1]])

        threads.in_threads(fill_strip, self._spans(self.rows), label="Measuring")
        return int(np.isnan(data.sizes).sum() + np.isnan(data.asked_sizes).sum())

    def searches(self) -> list[Search]:
        data = self._overlaps(slice(self.first_other, None), slice(self.rows))
        pieces = [np.arange(*span) for span in self._spans(self.other_rows)]
        return [(queries, partial(self._search, data, queries)) for queries in pieces]

    def _spans(self, rows: int) -> list[tuple[int, int]]:
        return threads.spans(
            rows, rows if self.work < threads.WORTH_THREADS else min(rows // _PIECES + 1, 4096)
        )

    def _search(
        self, data: Overlaps, queries: Integers, within: float, distances: Matrix, rows: Integers
    ) -> int:
        return postings.search(data, queries, self.own, within, *_scratch(self.rows), distances, rows)

    def _pair(self, row: int, other_row: int) -> Items:
        both = [row, self.first_other + other_row]
        return Items(self.items.amounts[both], self.items.names, self.items.missing[both])

    def distance(self, row: int, other_row: int) -> float:
        matrix = np.empty((1, 1))
        SparseSpace(self._pair(row, other_row), 1, self.is_cosine, own=False).fill(matrix)
        return float(matrix[0, 0])

    def working(self, row: int, other_row: int, names: tuple[str, str]) -> list[Block]:
        from covary.distance.working import item_parts

        return item_parts(self._pair(row, other_row), self.is_cosine, names)


def _comparable(items: Items, is_cosine: bool) -> tuple[Any, Vector]:
    """The amounts as the metric reads them, and each record's sum of their squares."""
    from scipy import sparse

    starts, members, amounts = _lists(items.amounts)
    lengths, width = np.diff(starts), items.amounts.shape[1]
    if width > len(members):
        # Hashed features number billions, and an index has a list for each.
        used, members = np.unique(members, return_inverse=True)
        width = len(used)
    if is_cosine:
        firsts = starts[:-1][lengths > 0]
        exponents = np.frexp(np.maximum.reduceat(np.abs(amounts), firsts))[1]
        amounts = np.ldexp(amounts, -exponents.repeat(lengths[lengths > 0]))
        # Summed in the kernel's order, so that a copy is at exactly 0.
        squares = np.bincount(np.arange(len(lengths)).repeat(lengths), amounts * amounts, len(lengths))
        sizes = np.where(lengths > 0, squares, np.nan)
    else:
        # Empty sets are given one item of their own, which makes them alike and unlike any other.
        empty = (lengths == 0) & ~items.missing
        members = np.insert(members, starts[:-1][empty], width)
        starts, amounts = np.append(0, np.cumsum(lengths + empty)), np.ones(len(members))
        sizes = np.where(items.missing, np.nan, lengths + empty)
    return sparse.csr_array((amounts, members, starts), shape=(len(lengths), width + 1)), sizes


def _lists(matrix: Any) -> Lists:
    return Lists(matrix.indptr.astype(np.int64), matrix.indices.astype(np.int64), matrix.data)


def _scratch(rows: int) -> tuple[Vector, Integers]:
    return np.full(rows, -0.0), np.empty(rows + 1, np.int64)
