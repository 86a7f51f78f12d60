"""Records with a way to measure them, and the two searches that any such space offers."""

from collections.abc import Callable, Sequence
from typing import NamedTuple

import numpy as np

from covary._display.blocks import Block
from covary._numeric import threads
from covary._numeric.arrays import Integers, Matrix, Vector
from covary._numeric.memory import check_fits
from covary.distance.kernels.heap import NO_RADIUS, NO_ROW, sort_heaps
from covary.messages import Message, Option

_BYTES_PER_NEIGHBOUR = 16
_BYTES_PER_PAIR = 72
"""A pair is held as found, then joined to the rest, then sorted."""
_SLOTS_PER_TASK = 1 << 19
"""Fresh pages are slow to touch, so threads share out the clearing of the heaps."""
_PAIRS_PER_QUERY = 64
"""The room for a first try. A search that finds more pairs is run again."""

_LOWER_K = Message("Lower {k}.", code="use_option", k=Option("k", bare=True))
_LOWER_WITHIN = Message(
    "Lower {within}, or use {k}.",
    code="use_option",
    within=Option("within", bare=True),
    k=Option("k", bare=True),
)


class SearchTask(NamedTuple):
    """The part of a search that one thread does."""

    queries: Integers
    run: Callable[[float, Matrix, Integers], int]
    """Takes a radius, distances and rows. It lists and counts pairs, or with NO_RADIUS fills the heaps."""


class MetricSpace:
    """The records of `data` and those of `other`. A subclass supplies what raises NotImplementedError."""

    n_records: int
    n_other: int
    is_self_join: bool
    """There is no `other`, so the records of `data` are compared with each other."""
    work: float
    """About how many steps it takes to compare every pair."""

    def fill(self, matrix: Matrix) -> int:
        """Write the distances from `data` to `other`. Returns 0 only if all are finite."""
        raise NotImplementedError

    def search_tasks(self) -> Sequence[SearchTask]:
        """Look for the records of `other` among those of `data`, in tasks that may run at once."""
        raise NotImplementedError

    def distance(self, row: int, other_row: int) -> float:
        raise NotImplementedError

    def working(self, row: int, other_row: int, names: tuple[str, str]) -> list[Block]:
        """How one distance comes about. `names` are what to call the two records."""
        raise NotImplementedError

    def nearest(self, k: int) -> tuple[Integers, Matrix]:
        """Each query's k nearest rows and their distances, nearest first."""
        what = f"{k:,} neighbours for each of {self.n_other:,} rows"
        check_fits(_BYTES_PER_NEIGHBOUR * k * self.n_other, what, _LOWER_K)
        rows = np.empty((self.n_other, k), np.int64)
        distances = np.empty((self.n_other, k))

        def clear(span: tuple[int, int]) -> None:
            start, stop = span
            rows[start:stop] = NO_ROW
            distances[start:stop] = np.inf

        def search(task: SearchTask) -> None:
            task.run(NO_RADIUS, distances, rows)
            sort_heaps(distances, rows, task.queries, self.is_self_join)

        threads.in_threads(clear, threads.spans(self.n_other, _SLOTS_PER_TASK // k + 1))
        threads.in_threads(search, self.search_tasks(), work=self.work, label="Finding neighbours")
        return rows, distances

    def pairs_within(self, radius: float) -> tuple[Integers, Vector]:
        """Every pair of a query and a row at most this far apart, and their distances, nearest first."""
        counts: list[int] = []

        def search(task: SearchTask) -> tuple[Integers, Vector]:
            capacity = _PAIRS_PER_QUERY * len(task.queries)
            while True:
                pairs = np.empty((capacity, 2), np.int64)
                distances = np.empty((capacity, 1))
                count = task.run(radius, distances, pairs)
                if count <= capacity:
                    counts.append(count)
                    return pairs[:count].copy(), distances[:count, 0].copy()

                capacity = count
                total = count + sum(counts)
                what = f"The first {total:,} pairs within {radius:g}"
                check_fits(_BYTES_PER_PAIR * total, what, _LOWER_WITHIN)

        by_task = threads.in_threads(search, self.search_tasks(), work=self.work, label="Finding pairs")
        pairs, distances = (np.concatenate(parts) for parts in zip(*by_task, strict=True))
        order = np.argsort(distances)
        pairs = pairs.take(order, axis=0)
        distances = distances[order]
        self._sort_ties(pairs, distances)
        return pairs, distances

    def _sort_ties(self, pairs: Integers, distances: Vector) -> None:
        """Order pairs at equal distances by query and row. Only they need this slower sort."""
        if not len(pairs):
            return
        equals_next = distances[1:] == distances[:-1]
        tied = np.flatnonzero(np.append(equals_next, False) | np.append(False, equals_next))
        flat_indices = pairs[tied, 0] * self.n_records + pairs[tied, 1]
        pairs[tied] = pairs[tied[np.lexsort([flat_indices, distances[tied]])]]
