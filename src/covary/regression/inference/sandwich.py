"""The covariance of the estimates: classical, or a sandwich from a pass over the scores."""

from dataclasses import dataclass

import numpy as np

from covary._encode.design.rows import DesignRows
from covary._numeric.arrays import Matrix, Vector
from covary._summaries.cluster_sums import ClusterSums
from covary._summaries.gram import Gram
from covary._summaries.summary import SummaryTuple, Total
from covary.errors import CovaryError
from covary.messages import Option
from covary.regression.fit.first_pass import SufficientStats
from covary.regression.fit.unpenalised import UnpenalisedSolution

LEAST_RESIDUAL_SHARE = 1e-8
"""With 1 − leverage below this, a term fits the row by itself."""


@dataclass(frozen=True, eq=False)
class SamplingVariance:
    vcov: Matrix
    """In the solution's basis."""
    df: float
    """Of the t tests. Infinite for z tests."""
    n_clusters: int | None = None
    n_self_fitted: int = 0
    """The rows that a term fits by itself, whose residuals say nothing of their variance."""


def sampling_variance(
    stats: SufficientStats, solution: UnpenalisedSolution, se_kind: str
) -> SamplingVariance:
    """The classical, HC1, HC3 or clustered (CR1) covariance. An exact fit's is 0."""
    n = stats.n
    df_residual = solution.df_residual
    dispersion = solution.dispersion

    if se_kind == "cluster":
        n_clusters, meat = _cluster_meat(stats, solution)
        correction = n_clusters / (n_clusters - 1) * (n - 1) / df_residual if dispersion else 0.0
        vcov = correction * _sandwich(solution.bread, meat)
        return SamplingVariance(vcov, df=n_clusters - 1, n_clusters=n_clusters)

    df = stats.family.df_tests(df_residual)
    if se_kind == "classical" or dispersion == 0:
        return SamplingVariance(dispersion * solution.bread, df)

    meat, n_self_fitted = _row_meat(stats, solution, uses_leverage=se_kind == "hc3")
    correction = n / df_residual if se_kind == "hc1" else 1.0
    return SamplingVariance(correction * _sandwich(solution.bread, meat), df, n_self_fitted=n_self_fitted)


def precision_weights(rows: DesignRows, weights_are_counts: bool) -> Vector | float:
    """The weight of one observation in each row. A row that counts several times has several of weight 1."""
    return 1.0 if weights_are_counts or rows.weights is None else rows.weights


def _sandwich(bread: Matrix, meat: Matrix) -> Matrix:
    product = bread @ meat @ bread
    return (product + product.T) / 2


def _cluster_meat(stats: SufficientStats, solution: UnpenalisedSolution) -> tuple[int, Matrix]:
    """The number of clusters, and the cross-products of their summed scores."""
    basis = solution.basis
    family = stats.family
    size = stats.design.size
    coefficients = basis.embed(solution.coefficients)

    def summarise(rows: DesignRows) -> ClusterSums:
        score = family.score(rows.target, rows.linear_predictor(coefficients))
        return ClusterSums.of(rows.groups, rows.weighted(score), rows.values, rows.codes, size)

    n_clusters, products = basis.fold(stats.source, summarise, "Summing clusters").products()
    if n_clusters < 2:
        assert stats.roles.cluster is not None
        raise CovaryError(
            "The complete rows all lie in one cluster of {column!r}. "
            "Clustered errors need several, and about 50 to be reliable. Leave {option} out.",
            code="one_cluster",
            column=stats.roles.cluster.name,
            option=Option("cluster", bare=True),
        )
    return n_clusters, products[np.ix_(basis.coordinates, basis.coordinates)]


def _row_meat(
    stats: SufficientStats, solution: UnpenalisedSolution, uses_leverage: bool
) -> tuple[Matrix, int]:
    """The cross-products of the rows' scores, and how many rows a term fits by itself."""
    basis = solution.basis
    family = stats.family
    n_levels = stats.design.n_levels
    are_counts = stats.roles.weights.are_counts
    dispersion = solution.dispersion
    coefficients = basis.embed(solution.coefficients)
    bread = basis.embed(solution.bread) if uses_leverage else None
    is_singleton = stats.level_sizes == 1

    def summarise(rows: DesignRows) -> SummaryTuple:
        fit = family.evaluate(rows.target, rows.linear_predictor(coefficients))
        precision = precision_weights(rows, are_counts)
        score = fit.score
        if bread is not None:
            leverage = precision * fit.weight * rows.quadratic_form(bread)
            is_self_fitted = leverage > 1 - LEAST_RESIDUAL_SHARE
            score = score / np.where(is_self_fitted, 1.0, 1 - leverage)
        elif is_singleton.any():
            is_self_fitted = is_singleton[rows.codes].any(axis=0)
        else:
            is_self_fitted = np.zeros(rows.count, bool)

        # Such a row's score is 0 whatever its variance, so the model's own variance stands in.
        squares = np.where(is_self_fitted, dispersion * fit.weight, precision * score * score)
        gram = Gram.of(rows.values, rows.codes, n_levels, rows.weighted(squares))
        return SummaryTuple((gram, Total(int(np.count_nonzero(is_self_fitted)))))

    gram, n_self_fitted = basis.fold(stats.source, summarise, "Summing residuals").parts
    return gram.matrix(basis.coordinates), n_self_fitted.value
