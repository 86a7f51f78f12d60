"""A linear equation with whole coefficients that holds on most rows, found by least trimmed squares."""

import numpy as np

from covary._numeric.arrays import Matrix, Vector
from covary._numeric.linalg.cholesky import CholeskyFactor
from covary.analysis.thresholds.target import WHOLE_MULTIPLES


def whole_multiples(target: Vector, terms: Matrix) -> tuple[Vector, Vector]:
    """The rounded slopes of `target` on `terms` (columns × rows), and the residuals.

    Of terms that determine one another the last gives way, so that two equations cannot blur into one.
    """
    stride = max(len(target) // WHOLE_MULTIPLES.rows, 1)
    slopes = np.rint(_trimmed_slopes(target[::stride], terms[:, ::stride]))
    return slopes, target - slopes @ terms


def _trimmed_slopes(target: Vector, terms: Matrix) -> Vector:
    """Each of Rousseeuw's concentration steps refits on the rows that fitted best."""
    kept = round(WHOLE_MULTIPLES.kept_share * len(target))
    rows = np.arange(len(target))
    for _ in range(WHOLE_MULTIPLES.steps):
        centred = terms - terms[:, rows].mean(axis=1, keepdims=True)
        deviations = target - target[rows].mean()
        fitted_on = centred[:, rows]
        factor = CholeskyFactor.of(fitted_on @ fitted_on.T, WHOLE_MULTIPLES.dependence)
        slopes = factor.solve(fitted_on @ deviations[rows])
        rows = np.argpartition(np.abs(deviations - slopes @ centred), kept)[:kept]
    return slopes
