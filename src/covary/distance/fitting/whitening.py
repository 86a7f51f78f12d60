"""Cholesky whitening: the change of axes under which the Mahalanobis distance is Euclidean."""

from __future__ import annotations

from dataclasses import dataclass

import numpy as np

from covary._numeric.arrays import Integers, Matrix, Vector
from covary._numeric.linalg.cholesky import pivoted_cholesky
from covary._summaries.cross_product import CrossProduct
from covary.errors import CovaryError
from covary.messages import Option

_DEPENDENCY_TOLERANCE = 1e-12
"""A column with less than this share of its variance to itself is left to rounding."""
_MAHALANOBIS = Option("metric", "mahalanobis")


@dataclass(frozen=True, eq=False)
class Whitening:
    kept: Integers
    """The columns that vary, and that earlier ones do not determine."""
    origin: Vector
    sd: Vector
    inverse_root: Matrix
    """The inverse of the Cholesky factor of their correlation matrix."""
    products: CrossProduct

    @classmethod
    def of(cls, products: CrossProduct) -> Whitening:
        width = len(products.origin)
        if products.rows <= width:
            raise CovaryError(
                "{metric} needs more complete rows than columns to learn a covariance, and has "
                "{rows:counted row} for {width:counted column}. Use fewer columns, or another metric.",
                code="too_few_rows",
                metric=_MAHALANOBIS,
                rows=products.rows,
                width=width,
            )

        cholesky = pivoted_cholesky(products.correlation(), _DEPENDENCY_TOLERANCE)
        kept = np.flatnonzero(cholesky.independent)
        if not len(kept):
            raise CovaryError(
                "{metric} needs a column that varies, and none does. Use another metric.",
                code="nothing_varies",
                metric=_MAHALANOBIS,
            )
        return cls(
            kept=kept,
            origin=(products.origin * products.unit)[kept],
            sd=products.sd()[kept],
            inverse_root=cholesky.inverse_root(),
            products=products,
        )

    def apply(self, block: Matrix, *, has_missing: bool) -> Matrix:
        """Whitened values, with missing ones at the mean. If there are any, z-scores follow to mark them."""
        scores = (block[self.kept] - self.origin[:, None]) / self.sd[:, None]
        filled = np.nan_to_num(scores) if has_missing else scores

        # A matrix product's rounding depends on a record's position, so copies would drift apart.
        whitened = np.zeros_like(scores)
        for column, values in enumerate(filled):
            whitened[column:] += self.inverse_root[column:, column, None] * values
        return np.vstack([whitened, scores]) if has_missing else whitened

    def axes(self) -> Matrix:
        """Each column's whitened direction, and then the scratch space of `marginal_mahalanobis`."""
        width = len(self.kept)
        return np.ascontiguousarray(np.vstack([self.inverse_root.T, np.empty((width + 1, width))]))

    def skip_reasons(self) -> dict[int, str]:
        """Why each column that is not kept is left out, by its index."""
        squares = self.products.scatter.diagonal()
        skipped = sorted(set(range(len(squares))).difference(self.kept.tolist()))
        return {index: "determined by earlier columns" if squares[index] else "constant" for index in skipped}
