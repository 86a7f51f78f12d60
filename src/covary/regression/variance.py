"""The covariance of a fit's coefficients, and what it gives for any combinations of them."""

from __future__ import annotations

import math
from collections.abc import Callable, Sequence
from dataclasses import dataclass, replace

import numpy as np

from covary._numeric.arrays import Array, Mask, Matrix, Vector
from covary.messages import Message
from covary.regression.estimates import Estimates


@dataclass(frozen=True, eq=False, kw_only=True)
class SamplingVariance:
    kind: str
    """The model's `se_kind`."""
    vcov: Matrix
    """In the solution's basis."""
    df: float
    """Of the t tests. Infinite for z tests."""
    df_of: Callable[[Matrix], Vector] | None = None
    """The df of each row's combination of the coefficients, if they differ."""
    is_unknown: Callable[[Matrix], Mask] | None = None
    """Marks the rows whose combination has no estimable variance."""
    failure: str = ""
    """Why those have none."""
    n_clusters: int | None = None
    max_rank: float = math.inf
    """No more terms than this can be tested together."""
    notes: Sequence[Message] = ()

    def of(self, names: Sequence[str], values: Vector, linear_map: Callable[[Array], Array]) -> Estimates:
        """Estimates whose gradients in the coefficients are the rows of L. `linear_map` multiplies by L."""
        estimates = Estimates(names, values, linear_map(linear_map(self.vcov).T), self.df)
        if self.df_of is None and self.is_unknown is None:
            return estimates

        gradients = linear_map(np.eye(len(self.vcov)))
        is_unknown = np.zeros(len(values), bool) if self.is_unknown is None else self.is_unknown(gradients)
        estimates.vcov[is_unknown | is_unknown[:, None]] = np.nan
        if self.df_of is None:
            return estimates
        return replace(estimates, df=np.where(is_unknown, np.nan, self.df_of(gradients)))


def quadratic_forms(gradients: Matrix, matrix: Matrix) -> Vector:
    """gᵀMg for each row g."""
    return np.vecdot(gradients @ matrix, gradients)
