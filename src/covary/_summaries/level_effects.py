"""Fixed effects: take categories out of numeric columns, from each level's sums and without dummies."""

from __future__ import annotations

from dataclasses import dataclass

import numpy as np

from covary._numeric.arrays import Integers, Matrix, Vector
from covary._numeric.linalg.cholesky import DEPENDENCE_TOLERANCE, pivoted_cholesky
from covary._summaries.level_sums import LevelSums
from covary._summaries.level_totals import subtract_effects


@dataclass(frozen=True, eq=False)
class LevelEffects:
    effects: Matrix
    """Columns × levels, numbered as in LevelSums."""
    explained_squares: Vector
    """How much of each column's sum of squares the effects take."""
    df_used: int
    """Their degrees of freedom, beyond the mean."""

    @classmethod
    def fit(cls, by_level: LevelSums) -> LevelEffects:
        """Weighted least squares of each column on all the levels.

        The first category is absorbed by its means (the within transformation), so only the other
        categories' levels form a square to solve.
        """
        sums = by_level.sums
        weights = by_level.weights
        n_absorbed = by_level.sizes[0]
        absorbed = slice(n_absorbed)
        rest = slice(n_absorbed, None)

        inverse_weights = 1 / np.where(weights[absorbed] > 0, weights[absorbed], np.inf)
        effects = np.zeros_like(sums)
        effects[:, absorbed] = sums[:, absorbed] * inverse_weights
        df_used = max(int(np.count_nonzero(weights[absorbed])) - 1, 0)

        if by_level.crosstab is not None:
            shared = by_level.crosstab[absorbed, rest]
            between = shared.T @ (shared * inverse_weights[:, None])
            within = (by_level.crosstab[rest, rest] - between).toarray()
            # A level that is a union of the first category's levels leaves only rounding.
            varies = within.diagonal() > DEPENDENCE_TOLERANCE * weights[rest]
            np.fill_diagonal(within, within.diagonal() * varies)

            cholesky = pivoted_cholesky(within)
            kept = cholesky.independent
            root = cholesky.inverse_root()
            within_sums = sums[:, rest] - effects[:, absorbed] @ shared
            effects[:, n_absorbed + np.flatnonzero(kept)] = within_sums[:, kept] @ root.T @ root
            effects[:, absorbed] -= (effects[:, rest] @ shared.T) * inverse_weights
            df_used += len(root)

        return cls(effects, np.abs((effects * sums).sum(axis=1)), df_used)

    def subtract(self, codes: Integers, block: Matrix) -> None:
        """Turn a block of columns × rows into its residuals, in place."""
        subtract_effects(codes, self.effects, block)
