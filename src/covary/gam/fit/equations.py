"""The normal equations of a weighted least-squares step, which merge over batches of rows."""

from __future__ import annotations

from collections.abc import Sequence
from dataclasses import dataclass, replace

import numpy as np

from covary._numeric.arrays import Integers, Matrix, Vector
from covary.gam.basis.design import CellDesign
from covary.gam.basis.terms import SmoothTerm, projected
from covary.gam.data.rows import BUCKETS, AdditiveRows
from covary.gam.fit.response import WorkingValues


@dataclass(frozen=True, eq=False)
class Equations:
    gram: Matrix
    """XᵀWX."""
    moment: Vector
    """XᵀWz."""
    squares: float
    """zᵀWz."""
    n: float

    @classmethod
    def of(cls, design: CellDesign, rows: AdditiveRows, working: WorkingValues, linear: Vector) -> Equations:
        """By cell, for the step from the linear predictor at which `working` was found."""
        target = linear + working.residual
        weighted = working.weight * target
        gram = design.gram(working.weight)
        return cls(gram, design.sums(weighted), float(weighted @ target), float(rows.mass.sum()))

    @property
    def variation(self) -> float:
        """The working target's sum of squares about its mean. The intercept comes first."""
        return float(self.squares - self.moment[0] ** 2 / self.gram[0, 0])

    def merge(self, other: Equations) -> Equations:
        return Equations(
            self.gram + other.gram, self.moment + other.moment, self.squares + other.squares, self.n + other.n
        )

    def in_shapes(self, terms: Sequence[SmoothTerm]) -> Equations:
        """From equations by cell to equations by coefficient."""
        gram = projected(terms, projected(terms, self.gram).T)
        return replace(self, gram=gram, moment=projected(terms, self.moment))

    def only(self, indices: Integers) -> Equations:
        return replace(
            self, gram=self.gram.take(indices, axis=0).take(indices, axis=1), moment=self.moment[indices]
        )


def bucket_scores(design: CellDesign, rows: AdditiveRows, score: Vector, *, is_grouped: bool) -> Matrix:
    """Buckets × cells, whose cross-product is the meat of a sandwich estimate of variance.

    Identical rows are independent observations, unless they are of one cluster.
    """
    if not is_grouped:
        score = score / np.sqrt(rows.count)
    return design.sums_by(rows.group % BUCKETS, BUCKETS, score)
