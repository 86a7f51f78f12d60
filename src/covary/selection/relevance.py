"""How much each column tells about the target."""

from __future__ import annotations

import numpy as np

from covary._data.column import Column, Columns, names_of
from covary._display.result import EXACT, least_exact
from covary._engine.source import Source
from covary._numeric.arrays import Vector
from covary.association.strength.measure import measure_strengths, ordered_correlations


class Relevance:
    """It costs a sort, so each column's is measured only when asked for. Without a target all are 0."""

    def __init__(self, source: Source, target: Column | None) -> None:
        self.source = source
        self.target = target
        self.exactness = EXACT
        self._strengths: dict[str, float] = {}
        self._correlations: dict[str, float] = {}

    def strengths(self, columns: Columns) -> Vector:
        """The strength of association with the target."""
        self._measure(columns)
        return np.array([self._strengths.get(column.name, 0.0) for column in columns])

    def correlations(self, columns: Columns) -> Vector:
        """The absolute value of Pearson's r with the target, or 0 where either has no order."""
        self._measure(columns)
        return np.array([self._correlations.get(column.name, 0.0) for column in columns])

    def _measure(self, columns: Columns) -> None:
        unmeasured = [column for column in columns if column.name not in self._strengths]
        if self.target is None or not unmeasured:
            return

        measured = measure_strengths(self.source, unmeasured, self.target)
        r = ordered_correlations(self.source, unmeasured, self.target, "pearson")[0]
        names = names_of(unmeasured)
        self._strengths |= zip(names, np.nan_to_num(measured.strength).tolist(), strict=True)
        self._correlations |= zip(names, np.nan_to_num(np.abs(r)).tolist(), strict=True)
        self.exactness = least_exact([self.exactness, measured.exactness])
