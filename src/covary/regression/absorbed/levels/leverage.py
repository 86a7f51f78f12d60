"""The variance of the sum of a row's effects, which leverage and the intervals of predictions need."""

from __future__ import annotations

from dataclasses import dataclass

import numpy as np

from covary._numeric.arrays import Integers, Matrix, Vector
from covary._numeric.linalg.cholesky import DEPENDENCE_TOLERANCE, pivoted_cholesky
from covary.regression.absorbed.levels.cells import Cells

_MOST_OTHER_LEVELS = 2000


@dataclass(frozen=True, eq=False)
class LevelVariance:
    """Blocks of a generalised inverse of the levels' cross-products. One column needs only `first`."""

    first: Vector
    """The diagonal, for the first column's levels."""
    across: Matrix
    """Those × the other columns' levels."""
    others: Matrix

    @classmethod
    def of(cls, cells: Cells, most_numbers: int) -> LevelVariance | None:
        """By block inversion. None if the two matrices would hold more than `most_numbers`."""
        n_first = cells.spans[0].stop
        n_others = cells.n_levels - n_first
        if n_others > _MOST_OTHER_LEVELS or cells.n_levels * n_others > most_numbers:
            return None

        weights = np.bincount(cells.codes[0], cells.weights, n_first)
        inverse_weights = 1 / np.where(weights > 0, weights, np.inf)
        if not n_others:
            return cls(inverse_weights, np.empty((n_first, 0)), np.empty((0, 0)))

        crosstab = np.zeros((cells.n_levels, n_others))
        for codes in cells.codes:
            for other_codes in cells.codes[1:] - n_first:
                np.add.at(crosstab, (codes, other_codes), cells.weights)
        means = crosstab[:n_first] * inverse_weights[:, None]
        within = crosstab[n_first:] - means.T @ crosstab[:n_first]
        # A level that is a union of the first column's levels leaves only rounding.
        varies = within.diagonal() > DEPENDENCE_TOLERANCE * crosstab[n_first:].diagonal()
        np.fill_diagonal(within, within.diagonal() * varies)

        cholesky = pivoted_cholesky(within)
        root = cholesky.inverse_root()
        others = np.zeros_like(within)
        others[np.ix_(cholesky.independent, cholesky.independent)] = root.T @ root
        across = -means @ others
        return cls(inverse_weights - np.vecdot(across, means), across, others)

    def at(self, codes: Integers) -> Vector:
        """For each row, at a dispersion of 1."""
        other_codes = codes[1:] - len(self.first)
        total = self.first.take(codes[0])
        for levels in other_codes:
            total += 2 * self.across[codes[0], levels] + self.others[other_codes, levels].sum(axis=0)
        return total
