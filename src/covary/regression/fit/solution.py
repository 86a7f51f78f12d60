"""What every solver finds."""

from dataclasses import dataclass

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
