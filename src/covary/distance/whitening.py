"""The change of axes under which the Mahalanobis distance is Euclidean."""

from __future__ import annotations

from dataclasses import dataclass

import numpy as np

from covary._numeric.arrays import Integers, Matrix, Vector
from covary._numeric.linalg.cholesky import pivoted_cholesky
from covary._summaries.cross_product import CrossProduct
from covary.errors import CovaryError
from covary.messages import counted

_DETERMINED = 1e-12
"""A column with less than this share of its variance to itself is left to rounding."""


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
                f"metric='mahalanobis' needs more complete rows than columns to learn a covariance, and has "
                f"{counted(products.rows, 'row')} for {counted(width, 'column')}. "
                "Use fewer columns, or another metric."
            )
        elimination = pivoted_cholesky(products.correlation(), _DETERMINED)
        kept = np.flatnonzero(elimination.independent)
        if not len(kept):
            raise CovaryError(
                "metric='mahalanobis' needs a column that varies, and none does. Use another metric."
            )
        origin = products.origin * products.unit
        return cls(kept, origin[kept], products.sd()[kept], elimination.inverse_root(), products)

    def standardised(self, block: Matrix) -> Matrix:
        return (block[self.kept] - self.origin[:, None]) / self.sd[:, None]

    def apply(self, block: Matrix, with_gaps: bool) -> Matrix:
        """Whitened values, with gaps at the mean. `with_gaps`, the unwhitened ones follow to mark them."""
        scores = self.standardised(block)
        white = np.zeros_like(scores)
        # A matrix product rounds differently from place to place, so copies would drift apart.
        for column, values in enumerate(np.nan_to_num(scores) if with_gaps else scores):
            white[column:] += self.inverse_root[column:, column, None] * values
        return np.vstack([white, scores]) if with_gaps else white

    def axes(self) -> Matrix:
        width = len(self.kept)
        return np.ascontiguousarray(np.vstack([self.inverse_root.T, np.empty((width + 1, width))]))

    def left_out(self) -> dict[int, str]:
        squares = self.products.scatter.diagonal()
        return {
            place: "determined by earlier columns" if squares[place] else "constant"
            for place in sorted(set(range(len(squares))).difference(self.kept.tolist()))
        }
