"""The regression's score on rows that it was not fitted on."""

from __future__ import annotations

import math
from collections.abc import Callable

import numpy as np

from covary._data.column import Column
from covary._engine.memory import MemorySource
from covary._engine.source import Source
from covary._numeric.arrays import Integers, Vector
from covary.analysis.thresholds.study import MODEL
from covary.metrics.held_out import HeldOut
from covary.regression.model import Model

FOLDS = 4


def score_held_out(
    fit: Callable[[Source], Model], rows: MemorySource, target: Column, fold_of_row: Integers
) -> HeldOut | None:
    """Predict one fold from the rest, or in a small table each fold in turn. None if too few have a value."""
    folds = np.unique(fold_of_row)[: FOLDS if rows.rows <= MODEL.most_cross_validated else 1]
    predicted = np.full(rows.rows, np.nan)
    for fold in folds:
        testing = np.flatnonzero(fold_of_row == fold)
        training = np.flatnonzero(fold_of_row != fold)
        predicted[testing] = predicted_means(fit(rows.take(training)), rows.take(testing), target)

    actual = rows.whole().numbers(target)
    is_scored = ~np.isnan(actual) & np.isfinite(predicted)
    n = int(np.count_nonzero(is_scored))
    if n < MODEL.fewest_held_out:
        return None

    if target.kind == "binary":
        from covary.metrics.scoring import score

        is_positive = rows.whole().codes(target)[is_scored] == 1
        auc = float(score(is_positive, predicted[is_scored]).auc)
        return HeldOut("AUC", auc, n=n, fitted_on=len(training), folds=len(folds))

    r_squared = _r_squared(actual[is_scored] / target.unit, predicted[is_scored] / target.unit)
    return HeldOut("R²", r_squared, n=n, fitted_on=len(training), folds=len(folds))


def predicted_means(model: Model, rows: MemorySource, target: Column) -> Vector:
    """Of classes in order, the expected grade."""
    predicted = np.asarray(model.predict(rows, unseen="missing"))
    if predicted.ndim == 1:
        return predicted
    if not target.labelled:
        return predicted @ np.array(model.classes, np.float64)
    return predicted @ (target.indices_of(model.classes or ()) + target.first_number)


def _r_squared(actual: Vector, predicted: Vector) -> float:
    """Not by `score`, whose other measures would add a kernel to compile on a new user's first run."""
    if not np.ptp(actual):
        return math.nan
    with np.errstate(over="ignore"):
        return float(1 - np.mean((actual - predicted) ** 2) / actual.var())
