"""The linear family: normal errors, fitted by least squares."""

import math
from dataclasses import replace

import numpy as np

from covary._display.blocks import Block
from covary._encode.design.rows import DesignRows
from covary._numeric.arrays import Array, Vector
from covary.regression.families.glm import Glm
from covary.regression.families.links import Identity
from covary.regression.families.records import FitSums, GoodnessOfFit, RowFit


class Linear(Glm):
    name = "linear"
    link = Identity()
    support = None
    estimates_dispersion = True
    is_canonical = True
    takes_absorb = True
    takes_random = True
    is_least_squares = True
    is_equivariant = True
    takes_log_target = True
    r2_name = "R²"
    loss_name = "mean squared error"

    def variance(self, mean: Array) -> Array:
        return np.ones_like(mean)

    def unit_deviance(self, target: Vector, mean: Array) -> Array:
        return (target - mean) ** 2

    def evaluate(self, target: Vector, linear: Array) -> RowFit:
        residual = target - linear
        return RowFit(residual, score=residual, weight=np.ones_like(residual), deviance=residual * residual)

    def row_sums(self, rows: DesignRows) -> Vector:
        """The sum of the weights' logs."""
        return np.array([0.0 if rows.weights is None else np.log(rows.weights).sum()])

    def log_likelihood(self, fit: FitSums) -> float:
        if not fit.deviance:
            return math.inf
        log_weights = 0.0 if fit.weights_are_counts else fit.family_sums[0]
        log_variance = math.log(fit.deviance / fit.n) + 2 * math.log(fit.unit)
        return (log_weights - fit.n * (math.log(2 * math.pi) + 1 + log_variance)) / 2

    def standardizing_squares(self, target_squares: float, weight: float, n: float) -> float:
        return target_squares

    def prediction_variance(self, dispersion: float) -> float:
        return dispersion

    def goodness_of_fit(self, fit: FitSums) -> GoodnessOfFit:
        """In the target's own units, with sigma in place of the dispersion."""
        goodness = super().goodness_of_fit(fit)
        variance = goodness.dispersion
        return replace(
            goodness,
            deviance=goodness.deviance * fit.unit * fit.unit,
            null_deviance=goodness.null_deviance * fit.unit * fit.unit,
            sigma=math.sqrt(variance) * fit.unit,
            adj_r2=float(1 - variance / fit.null_deviance * (fit.n - fit.has_intercept)),
            dispersion=math.nan,
        )

    def working(self) -> list[Block]:
        return []
