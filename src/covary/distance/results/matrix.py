"""What `distances` returns."""

from __future__ import annotations

from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass
from functools import cached_property

import numpy as np

from covary._display.blocks import Block, Grid, Heading
from covary._display.result import Spec, Working
from covary._numeric.arrays import Matrix, Vector
from covary._numeric.memory import check_fits
from covary.distance.metrics import to_similarity
from covary.distance.results import charts
from covary.distance.results.base import (
    SHOWN_ROWS,
    DistanceResult,
    RecordKey,
    label_records,
    unpack_pair,
    with_remainder,
)
from covary.distance.results.pair import Pair
from covary.errors import CovaryError
from covary.messages import counted

_SHOWN_COLUMNS = 8

# The memory that a table of every pair takes, for each entry of the matrix. One table gives half the pairs.
_TIDY_BYTES_ONE_TABLE = 32
_TIDY_BYTES_TWO_TABLES = 56


@dataclass(frozen=True, repr=False, eq=False)
class Distances(DistanceResult):
    """The distance between every two records. `result[i, j]` gives one Pair.

    Attributes:
        matrix: the distance from each record of `data`, by row, to each of `other` or else of `data`.
        similarity: 1 − distance for a bounded metric, and 1 ÷ (1 + distance) for the rest.
        condensed: for one table, the distances above the diagonal, row by row, for SciPy's `linkage`.
    """

    matrix: Matrix

    def __getitem__(self, index: tuple[RecordKey, RecordKey]) -> Pair:
        """A record of `data`, and one of `other` or else of `data`."""
        return self._pair(*unpack_pair(index))

    @cached_property
    def similarity(self) -> Matrix:
        check_fits(2 * self.matrix.nbytes, "The similarities with the distances", "Work from .matrix.")
        return to_similarity(self.matrix, self.metric)

    @cached_property
    def condensed(self) -> Vector:
        if not self._is_self_join:
            raise CovaryError(
                "Only the distances within one table have a condensed form. Use .matrix.", code="not_square"
            )
        return np.concatenate([row[index + 1 :] for index, row in enumerate(self.matrix)])

    def explain(self) -> Working:
        """The working for the first two records. `result[i, j].explain()` gives any pair's."""
        other = 1 if self._is_self_join and self.n > 1 else 0
        return self[0, other].explain()

    def _blocks(self) -> Sequence[Block]:
        height, width = self.matrix.shape
        heading = f"{self._title} distances, {height:,} × {width:,}"
        if self.columns and not self.labels:
            heading += f", on {counted(len(self.columns), 'column')}"

        corner = self.matrix[:SHOWN_ROWS, :_SHOWN_COLUMNS].tolist()
        header = [str(name) for name in label_records(np.arange(len(corner[0])), self.other_labels)]
        names = label_records(np.arange(len(corner)), self.labels)
        rows = with_remainder(([name, *row] for name, row in zip(names, corner, strict=True)), height)
        if width > len(header):
            header.append(f"… {width - len(header):,} more")
            rows = [[*row, None] for row in rows]
        return [Heading(heading), Grid(["", *header], rows)]

    def _tidy(self) -> Mapping[str, object]:
        bytes_per_entry = _TIDY_BYTES_ONE_TABLE if self._is_self_join else _TIDY_BYTES_TWO_TABLES
        check_fits(bytes_per_entry * self.matrix.size, "A table of every pair", "Use .matrix, or nearest.")
        if self._is_self_join:
            a, b = np.triu_indices(self.n, 1)
            distances = self.condensed
        else:
            a, b = np.indices(self.matrix.shape).reshape(2, -1)
            distances = self.matrix.ravel()
        return {
            "a": label_records(a, self.labels),
            "b": label_records(b, self.other_labels),
            "distance": distances,
            "similarity": to_similarity(distances, self.metric),
        }

    def _charts(self) -> Mapping[str, Callable[[], Spec]]:
        title = f"{self._title} distance"
        if not self._is_self_join:
            return {"histogram": lambda: charts.histogram(self.matrix.ravel(), title)}
        return {
            "heatmap": lambda: charts.distance_heat_map(self.matrix, self.labels, title),
            "map": lambda: charts.scaling_map(self.matrix, self.labels),
            "histogram": lambda: charts.histogram(self.condensed, title),
        }
