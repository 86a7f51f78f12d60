"""What the model leaves unexplained, row by row."""

from __future__ import annotations

from dataclasses import dataclass

import numpy as np

from covary._data.column import Column, Level
from covary._engine.group_results import Grouped
from covary._engine.memory import MemorySource
from covary._numeric.arrays import Mask, Vector
from covary.analysis.model.fit import ModelFit
from covary.analysis.model.held_out import predicted_means
from covary.analysis.study import Study
from covary.regression.model import Model


@dataclass(frozen=True, eq=False)
class ResponseResiduals:
    """Response residuals, on the target's own scale. NaN where a row lacks the target or a feature."""

    model: Model
    level: Level | None
    """The class whose probability is predicted, or None for a number."""
    predicted: Vector
    values: Vector
    """Observed less predicted."""

    @property
    def is_present(self) -> Mask:
        return ~np.isnan(self.values)


def residuals_of(study: Study, fit: ModelFit, rows: MemorySource) -> list[ResponseResiduals]:
    """The residuals of each of the fit's regressions on these rows. Cox's model has none."""
    target = study.target
    if target is None or fit.model is None or study.structure.event:
        return []
    if isinstance(fit.model, Grouped):
        return [_residuals(model, rows, target, level) for level, model in fit.model.groups.items()]
    level = target.levels[1] if target.kind == "binary" else None
    return [_residuals(fit.model, rows, target, level)]


def _residuals(model: Model, rows: MemorySource, target: Column, level: Level | None) -> ResponseResiduals:
    if level is None:
        observed = rows.whole().numbers(target)
    else:
        codes = rows.whole().codes(target)
        observed = np.where(codes < 0, np.nan, codes == target.level_indices[level])
    predicted = predicted_means(model, rows, target)
    return ResponseResiduals(model, level, predicted, observed - predicted)
