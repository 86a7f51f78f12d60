"""The score of predictions for held-out rows, as summaries that merge."""

from __future__ import annotations

import math
from dataclasses import dataclass

import numpy as np

from covary._numeric.arrays import Matrix
from covary._summaries.distribution import Distribution
from covary._summaries.sketch import Sketch
from covary._summaries.summary import SummaryTuple, Total
from covary.gam.data.rows import AdditiveRows
from covary.gam.fit.response import WorkingResponse
from covary.metrics.held_out import HeldOut
from covary.metrics.roc import ClassScores


@dataclass(frozen=True)
class Scorer:
    """R² for a number, and for classes the AUC of each against the rest."""

    responses: tuple[WorkingResponse, ...]

    @property
    def measure(self) -> str:
        if not self.responses[0].family.has_classes:
            return "R²"
        return "AUC" if len(self.responses) == 1 else "mean AUC"

    def tally(self, rows: AdditiveRows, predicted: Matrix) -> SummaryTuple:
        """The count of rows, and then the sums of squares or each class's two sketches."""
        parts: list[Total | Sketch] = [Total(rows.count.sum())]
        for response, values in zip(self.responses, predicted, strict=True):
            if response.family.has_classes:
                sides = (rows.target == response.positive, rows.target != response.positive)
                parts += [Sketch.of(Distribution.of(values[side], rows.mass[side])) for side in sides]
            else:
                actual = (rows.target - response.origin) / response.unit
                errors = (rows.target - values) / response.unit
                parts.append(Total(np.array([np.ones(len(rows)), actual, actual**2, errors**2]) @ rows.mass))
        return SummaryTuple(tuple(parts))

    def held_out(self, tally: SummaryTuple, *, fitted_on: float, folds: int) -> HeldOut:
        count, *parts = tally.parts
        value = _r_squared(*parts[0].value) if self.measure == "R²" else _mean_auc(parts)
        return HeldOut(self.measure, value, n=round(count.value), fitted_on=round(fitted_on), folds=folds)


def _r_squared(weight: float, total: float, squares: float, errors: float) -> float:
    variation = squares - total**2 / weight if weight else 0.0
    return float(1 - errors / variation) if variation > 0 else math.nan


def _mean_auc(sketches: list[Sketch]) -> float:
    distributions = [sketch.distribution() for sketch in sketches]
    by_class = map(ClassScores, distributions[::2], distributions[1::2])
    areas = [scores.areas()[0] for scores in by_class if scores.has_both]
    return float(np.mean(areas)) if areas else math.nan
