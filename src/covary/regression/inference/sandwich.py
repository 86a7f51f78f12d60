"""The covariance of the estimates: classical, or from a pass over the residuals."""

from dataclasses import dataclass

import numpy as np

from covary._encode.design.matrix import DesignRows
from covary._numeric.arrays import Matrix
from covary._summaries.cluster_sums import ClusterSums
from covary._summaries.gram import Gram
from covary._summaries.summary import SummaryTuple, Total
from covary.errors import CovaryError
from covary.regression.fit.basis import Solution
from covary.regression.fit.first_pass import SufficientStats
from covary.regression.options import Options

_FULL_LEVERAGE = 1 - 1e-8


@dataclass(frozen=True, eq=False)
class Uncertainty:
    covariance: Matrix
    df: float
    """Of the t tests. Infinite for z tests."""
    clusters: int | None = None
    unchecked: int = 0
    """The rows that a term fits by itself, whose residuals say nothing of their variance."""


def uncertainty(survey: SufficientStats, solution: Solution, options: Options, n: float) -> Uncertainty:
    df = n - len(solution.coefficients)
    is_linear = survey.roles.family.name == "linear"
    dispersion = solution.deviance / df if is_linear else 1.0
    if options.se == "cluster":
        clusters, meat = _cluster_meat(survey, solution)
        factor = clusters / (clusters - 1) * (n - 1) / df
        return Uncertainty(factor * bool(dispersion) * _sandwich(solution, meat), clusters - 1, clusters)
    if options.se == "classical" or dispersion == 0:
        return Uncertainty(dispersion * solution.inverse, df if is_linear else np.inf)
    meat, unchecked = _row_meat(survey, solution, options, dispersion)
    factor = n / df if options.se == "hc1" else 1.0
    return Uncertainty(factor * _sandwich(solution, meat), df if is_linear else np.inf, None, unchecked)


def _sandwich(solution: Solution, meat: Matrix) -> Matrix:
    product = solution.inverse @ meat @ solution.inverse
    return (product + product.T) / 2


def _cluster_meat(survey: SufficientStats, solution: Solution) -> tuple[int, Matrix]:
    basis, family, size = solution.basis, survey.roles.family, survey.design.size
    coefficients = basis.spread(solution.coefficients)

    def summarise(rows: DesignRows) -> ClusterSums:
        residual = rows.target - family.mean(rows.linear(coefficients))
        return ClusterSums.of(rows.groups, rows.weighted(residual), rows.values, rows.codes, size)

    clusters, products = basis.fold(survey.source, summarise, "Summing clusters").products()
    if clusters < 2:
        raise CovaryError(
            f"The complete rows all lie in one cluster of {survey.roles.columns[-1].name!r}. "
            "Clustered errors need several, and about 50 to be reliable. Leave cluster out."
        )
    return clusters, products[np.ix_(basis.places, basis.places)]


def _row_meat(
    survey: SufficientStats, solution: Solution, options: Options, dispersion: float
) -> tuple[Matrix, int]:
    basis, family, sizes = solution.basis, survey.roles.family, survey.design.sizes
    coefficients = basis.spread(solution.coefficients)
    inverse = basis.spread(solution.inverse) if options.se == "hc3" else None
    is_alone = survey.level_sizes(options.repeats_rows) == 1

    def summarise(rows: DesignRows) -> SummaryTuple:
        residual, variance, _ = family.local(rows.target, rows.linear(coefficients))
        own = 1.0 if options.repeats_rows or rows.weights is None else rows.weights
        if inverse is None:
            unchecked = is_alone[rows.codes].any(axis=0) if is_alone.any() else np.zeros(rows.count, bool)
        else:
            leverage = own * variance * rows.quadratic(inverse)
            unchecked = leverage > _FULL_LEVERAGE
            residual = residual / np.where(unchecked, 1.0, 1 - leverage)
        # Such a row's residual is 0 whatever its variance, so the model's own variance stands in.
        squares = np.where(unchecked, dispersion * variance, own * residual * residual)
        gram = Gram.of(rows.values, rows.codes, sizes, rows.weighted(squares))
        return SummaryTuple((gram, Total(int(np.count_nonzero(unchecked)))))

    gram, unchecked = basis.fold(survey.source, summarise, "Summing residuals").parts
    return gram.matrix(basis.places), unchecked.value
