"""What every solver finds."""

from dataclasses import dataclass

import numpy as np

from covary._encode.design.rows import DesignRows
from covary._numeric.arrays import Vector
from covary.regression.fit.basis import CoefficientBasis


@dataclass(frozen=True, eq=False, kw_only=True)
class Solution:
    """A fit in a basis, and in the reader's units."""

    basis: CoefficientBasis
    coefficients: Vector
    deviance: float
    null_deviance: float
    df_residual: float
    pearson: float
    """The sum of squared residuals over their variances."""

    @property
    def dispersion(self) -> float:
        return self.basis.reader.roles.glm.dispersion(self.pearson, self.df_residual)

    def prediction_factors(self, rows: DesignRows) -> Vector:
        """The variance of each row's linear predictor at a dispersion of 1, or NaN if that is not known."""
        return np.full(rows.count, np.nan)
