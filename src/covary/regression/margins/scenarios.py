"""The observed rows with one column set to a value, or nudged so as to measure a slope."""

from __future__ import annotations

from dataclasses import dataclass
from typing import Any

import numpy as np

from covary._data.column import MISSING, UNSEEN, Column, Columns, Level
from covary._data.table import Batch
from covary._encode.design.features import MISSING_LEVEL
from covary._numeric.arrays import Integers, Matrix, Vector

_STEP = 1e-5
"""Of a central difference, as a share of the column's sd, or of the value itself where that is less."""
_LEAST_STEP = 1e-12
"""As a share of the value, so that the step is not rounded away."""


@dataclass(slots=True, kw_only=True)
class _Counterfactual(Batch):
    name: str
    value: Any
    """A level or a number for every row, or a number for each."""

    def numbers(self, column: Column) -> Vector:
        if column.name != self.name or column.labelled:
            return Batch.numbers(self, column)
        return np.full(self.rows, self.value, float)

    def codes(self, column: Column) -> Integers:
        if column.name != self.name or not column.labelled:
            return Batch.codes(self, column)
        absent = MISSING if self.value == MISSING_LEVEL else UNSEEN
        return np.full(self.rows, column.level_indices.get(self.value, absent), np.int32)

    def block(self, columns: Columns) -> Matrix:
        block = Batch.block(self, columns)
        for index, column in enumerate(columns):
            if column.name == self.name:
                block[index] = self.numbers(column)
        return block


def _with_value(batch: Batch, name: str, value: Level | Vector) -> Batch:
    return _Counterfactual(batch.table, batch.start, batch.stop, batch.first_row, name=name, value=value)


@dataclass(frozen=True)
class AtValue:
    """The mean prediction, had every row this value."""

    name: str
    value: Level

    def parts(self, batch: Batch) -> list[tuple[Batch, float | Vector]]:
        """Each row's figure is the sum of its predictions in these batches, each times its factor."""
        return [(_with_value(batch, self.name, self.value), 1.0)]


@dataclass(frozen=True)
class ScenarioChange:
    """The mean change in the prediction from one value to another."""

    name: str
    start: Level
    stop: Level

    def parts(self, batch: Batch) -> list[tuple[Batch, float | Vector]]:
        return [
            (_with_value(batch, self.name, self.stop), 1.0),
            (_with_value(batch, self.name, self.start), -1.0),
        ]


@dataclass(frozen=True)
class Slope:
    """The mean derivative of the prediction, by a central difference that stays within the column's range."""

    column: Column
    low: float
    high: float
    sd: float

    def parts(self, batch: Batch) -> list[tuple[Batch, float | Vector]]:
        values = batch.numbers(self.column)
        size = np.abs(values)
        # Near 0 the step shrinks with the value, since a log or a root bends ever more sharply there.
        step = np.maximum(_STEP * np.where((size > 0) & (size < self.sd), size, self.sd), _LEAST_STEP * size)
        above = np.minimum(values + step, self.high)
        below = np.maximum(values - step, self.low)
        factor = 1 / (above - below)
        name = self.column.name
        return [(_with_value(batch, name, above), factor), (_with_value(batch, name, below), -factor)]


Scenario = AtValue | ScenarioChange | Slope
