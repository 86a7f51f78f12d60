"""What `distances` returns."""

from __future__ import annotations

from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass
from functools import cached_property
from typing import Any

import numpy as np

from covary._display.blocks import Block, Grid, Heading
from covary._display.result import Spec, Working
from covary._numeric.arrays import Matrix, Vector
from covary._numeric.memory import check_fits
from covary.distance import charts
from covary.distance.comparison import SHOWN_ROWS, Comparison, Pair, first_rows, named, two_records
from covary.distance.metrics import similarity_of
from covary.errors import CovaryError
from covary.messages import counted

_SHOWN_COLUMNS = 8


@dataclass(frozen=True, repr=False, eq=False)
class Distances(Comparison):
    matrix: Matrix

    def __getitem__(self, index: tuple[Any, Any]) -> Pair:
        return self._pair(*two_records(index))

    @property
    def _own(self) -> bool:
        return self._space is not None and self._space.own

    @cached_property
    def similarity(self) -> Matrix:
        """1 − distance for a bounded metric, and 1 ÷ (1 + distance) for the rest."""
        check_fits(2 * self.matrix.nbytes, "The similarities with the distances", "Work from .matrix.")
        return similarity_of(self.matrix, self.metric)

    @cached_property
    def condensed(self) -> Vector:
        """The distances above the diagonal, row by row, as SciPy's `linkage` takes them."""
        if not self._own:
            raise CovaryError("Only the distances within one table have a condensed form. Use .matrix.")
        return np.concatenate([row[place + 1 :] for place, row in enumerate(self.matrix)])

    def explain(self) -> Working:
        """The working for the first two records. `result[i, j].explain()` gives any pair's."""
        return self[0, int(self._own and self.n > 1)].explain()

    def _blocks(self) -> Sequence[Block]:
        height, width = self.matrix.shape
        corner = self.matrix[:SHOWN_ROWS, :_SHOWN_COLUMNS].tolist()
        header = [str(name) for name in named(np.arange(len(corner[0])), self.other_labels)]
        names = named(np.arange(len(corner)), self.labels)
        rows = first_rows(([name, *row] for name, row in zip(names, corner, strict=True)), height)
        if width > len(header):
            header, rows = [*header, f"… {width - len(header):,} more"], [[*row, None] for row in rows]
        on = f", on {counted(len(self.columns), 'column')}" if self.columns and not self.labels else ""
        return [Heading(f"{self._title} distances, {height:,} × {width:,}{on}"), Grid(["", *header], rows)]

    def _tidy(self) -> Mapping[str, Any]:
        check_fits(
            (32 if self._own else 56) * self.matrix.size, "A table of every pair", "Use .matrix, or nearest."
        )
        a, b = np.triu_indices(self.n, 1) if self._own else np.indices(self.matrix.shape).reshape(2, -1)
        distance = self.condensed if self._own else self.matrix.ravel()
        pairs = {"a": named(a, self.labels), "b": named(b, self.other_labels)}
        return pairs | {"distance": distance, "similarity": similarity_of(distance, self.metric)}

    def _charts(self) -> Mapping[str, Callable[[], Spec]]:
        measure = f"{self._title} distance"
        if not self._own:
            return {"histogram": lambda: charts.histogram(self.matrix.ravel(), measure)}
        return {
            "heatmap": lambda: charts.heat(self.matrix, self.labels, measure),
            "map": lambda: charts.scaling_map(self.matrix, self.labels),
            "histogram": lambda: charts.histogram(self.condensed, measure),
        }
