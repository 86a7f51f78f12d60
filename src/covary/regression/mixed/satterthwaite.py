"""Satterthwaite's degrees of freedom, for any combination of a mixed model's coefficients."""

from __future__ import annotations

import math
from collections.abc import Callable
from dataclasses import dataclass

import numpy as np

from covary._numeric.arrays import Array, Matrix, Vector

_SINGULAR = 1e-12


@dataclass(frozen=True, eq=False)
class Satterthwaite:
    """An estimated variance v is taken for a scaled χ², whose df is then 2v² ÷ Var(v)."""

    vcov: Matrix
    errors: Array
    """Independent changes in `vcov`, each from one standard error in the variances that it rests on."""

    def mapped(self, linear_map: Callable[[Array], Array]) -> Satterthwaite:
        """For the estimates Lb. `linear_map` multiplies a matrix by L."""
        vcov, *errors = (linear_map(linear_map(matrix).T) for matrix in (self.vcov, *self.errors))
        return Satterthwaite(vcov, np.reshape(errors, (-1, *vcov.shape)))

    def df(self, weights: Matrix) -> Vector:
        """For the combination in each row."""
        variances = np.vecdot(weights @ self.vcov, weights)
        return degrees_of_freedom(variances, np.vecdot(weights @ self.errors, weights))

    def joint_df(self, weights: Matrix) -> float:
        """The denominator's, for the F test that all these combinations are 0 (Fai and Cornelius 1996).

        The test is a sum of independent squared t statistics, and F is given the same mean.
        """
        variances, axes = np.linalg.eigh(weights @ self.vcov @ weights.T)
        df = self.df(axes.T[variances > _SINGULAR * variances[-1]] @ weights)
        if not len(df):
            return math.nan
        if df.min() <= 2:  # Such a square has no mean.
            return float(df.min())
        excess = float(np.mean(2 / (df - 2)))
        return 2 + 2 / excess if excess else math.inf


def degrees_of_freedom(variances: Vector, errors: Matrix) -> Vector:
    """`errors` is independent changes × variances. Infinite for a variance that is known."""
    with np.errstate(divide="ignore", invalid="ignore"):
        return 2 / ((errors / variances) ** 2).sum(axis=0)
