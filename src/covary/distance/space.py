"""Records with a way to measure them, and the two searches that any such space offers."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass, field
from typing import TypeAlias

import numpy as np

from covary._display.blocks import Block
from covary._display.result import EXACT, Exactness
from covary._numeric import threads
from covary._numeric.arrays import Integers, Matrix, Vector
from covary._numeric.memory import check_fits
from covary.distance.kernels.heap import NO_ROW, put_in_order

Search: TypeAlias = tuple[Integers, Callable[[float, Matrix, Integers], int]]
"""Some queries, and what fills their heaps or, given a distance from 0 up, lists and counts their pairs."""

_BYTES_A_PAIR = 72  # A pair is held as found, then joined to the rest, then sorted.
_PLACES_A_PIECE = 1 << 19  # Fresh pages are slow to touch, so threads share them out.


@dataclass(slots=True)
class About:
    """What a result says of its input."""

    columns: list[str] = field(default_factory=list)
    skipped: dict[str, str] = field(default_factory=dict)
    notes: list[str] = field(default_factory=list)
    library: str = "polars"
    exactness: Exactness = EXACT
    labels: tuple[list[str], list[str]] | None = None
    """The names of the records of `data` and of `other`, when they are columns."""


class Space:
    """The records of `data`, and those of `other`, which are the same ones if `own`."""

    rows: int
    other_rows: int
    own: bool
    work: float
    """About how many steps it takes to compare every pair."""

    def fill(self, matrix: Matrix) -> int:
        """Write the distances from `data` to `other`. Returns 0 only if all are finite."""
        raise NotImplementedError

    def searches(self) -> Sequence[Search]:
        """Look for the records of `other` among those of `data`, in pieces that may run at once."""
        raise NotImplementedError

    def distance(self, row: int, other_row: int) -> float:
        raise NotImplementedError

    def working(self, row: int, other_row: int, names: tuple[str, str]) -> list[Block]:
        raise NotImplementedError

    def nearest(self, k: int) -> tuple[Integers, Matrix]:
        check_fits(
            16 * k * self.other_rows, f"{k:,} neighbours for each of {self.other_rows:,} rows", "Lower k."
        )
        rows, distances = np.empty((self.other_rows, k), np.int64), np.empty((self.other_rows, k))

        def clear(span: tuple[int, int]) -> None:
            rows[span[0] : span[1]], distances[span[0] : span[1]] = NO_ROW, np.inf

        def run(search: Search) -> None:
            queries, find = search
            find(-1.0, distances, rows)
            put_in_order(distances, rows, queries, self.own)

        threads.in_threads(clear, threads.spans(self.other_rows, _PLACES_A_PIECE // k + 1))
        threads.in_threads(run, self.searches(), work=self.work, label="Finding neighbours")
        return rows, distances

    def within(self, limit: float) -> tuple[Integers, Vector]:
        """Every pair of a query and a row at most this far apart, nearest first."""
        counts: list[int] = []

        def run(search: Search) -> tuple[Integers, Vector]:
            queries, find = search
            room = 64 * len(queries)
            while True:
                pairs, distances = np.empty((room, 2), np.int64), np.empty((room, 1))
                count = find(limit, distances, pairs)
                if count <= room:
                    counts.append(count)
                    return pairs[:count].copy(), distances[:count, 0].copy()
                room, total = count, count + sum(counts)
                check_fits(
                    _BYTES_A_PAIR * total,
                    f"The first {total:,} pairs within {limit:g}",
                    "Lower within, or use k.",
                )

        found = threads.in_threads(run, self.searches(), work=self.work, label="Finding pairs")
        pairs, distances = (np.concatenate(parts) for parts in zip(*found, strict=True))
        order = np.argsort(distances)
        pairs, distances = pairs.take(order, axis=0), distances[order]
        # Only equal distances need the slower sort by rows.
        is_equal = distances[1:] == distances[:-1]
        tied = (
            np.flatnonzero(np.append(is_equal, False) | np.append(False, is_equal)) if len(pairs) else order
        )
        pairs[tied] = pairs[tied[np.lexsort([pairs[tied, 0] * self.rows + pairs[tied, 1], distances[tied]])]]
        return pairs, distances
