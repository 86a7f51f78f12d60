"""Whether the residuals of a linear fit vary as much in every level, and at every value of the terms."""

from functools import partial

import numpy as np

from covary._encode.design.rows import DesignRows
from covary._numeric.arrays import Integers, Vector
from covary._numeric.inference import chi2_p
from covary._numeric.linalg.cholesky import pivoted_cholesky
from covary._summaries.summary import Total
from covary.regression.absorbed.layout import fold_of
from covary.regression.absorbed.solution import AbsorbedSolution
from covary.regression.absorbed.within import Projection, demean
from covary.regression.fit.state import FitState


def even_spread_p(state: FitState) -> float:
    """Koenker's test: n R² of the squared residuals on the terms and the levels. It takes two passes."""
    assert isinstance(state.solution, AbsorbedSolution)
    fit = state.solution.fit
    stats = fit.stats
    if not fit.deviance:
        return 1.0

    levels = fit.census.levels
    excess = partial(_excess, fit.projection, fit.slopes, fit.deviance / stats.weight)

    def summarise(rows: DesignRows) -> Total:
        values, weights = excess(rows, levels.codes(rows))
        return Total(weights @ values**2)

    total = fold_of(stats, len(fit.slopes) + 1)(summarise, "Summing residuals").value
    if not total:
        return 1.0
    within = demean(stats, fit.census, fit.layout.coordinates, excess)
    explained = 1 - pivoted_cholesky(within.products).unexplained[-1] / total
    return float(chi2_p(stats.n * explained, stats.n - fit.df_residual - 1))


def _excess(
    projection: Projection, slopes: Vector, variance: float, rows: DesignRows, codes: Integers
) -> tuple[Vector, Vector]:
    residuals = rows.target - projection.with_predictor(slopes, rows, codes)[-1]
    return residuals**2 / variance - 1, rows.weighted(np.ones(rows.count))
