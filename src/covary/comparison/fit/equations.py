"""Both fits as estimating equations, which gives them every kind of error that `regress` has."""

from collections.abc import Callable
from dataclasses import replace

import numpy as np

from covary._encode.design.rows import DesignRows
from covary._engine.source import S
from covary._numeric.arrays import Vector
from covary.comparison.fit.solution import CrudeAndAdjusted, LeastSquaresFit
from covary.regression.absorbed.errors import slope_variance
from covary.regression.absorbed.fitting import least_squares
from covary.regression.absorbed.layout import Layout, Levels, fold_of
from covary.regression.inference.equations import EstimatingEquations, GlmScores
from covary.regression.inference.sandwich import sampling_variance
from covary.regression.variance import SamplingVariance


def adjusted_variance(solution: CrudeAndAdjusted, se_kind: str) -> SamplingVariance:
    products = solution.products
    if products.census is not None and products.absorption is not None:
        return slope_variance(least_squares(products.stats, products.census, products.absorption), se_kind)
    return sampling_variance(_equations(solution, solution.adjusted, 0, solution.df), se_kind)


def crude_variance(solution: CrudeAndAdjusted, se_kind: str) -> SamplingVariance:
    """Its rows hold the group's terms alone, so that no cluster's matrix has room for the others."""
    products = solution.products
    equations = _equations(solution, solution.crude, products.by.start, solution.df_crude)
    layout = Layout(Levels(()), equations.coordinates[1:])
    fold = fold_of(products.stats, products.n_contrasts + 1)

    def fold_group_terms(summarise: Callable[[DesignRows], S], label: str) -> S:
        def of_group_terms(rows: DesignRows) -> S:
            values = layout.values(rows)
            return summarise(replace(rows, values=values, codes=rows.codes[:0], n_numeric=len(values) - 1))

        return fold(of_group_terms, label)

    coefficients = np.append(_with_intercept(solution, solution.crude, products.by.start), 0.0)
    equations = replace(
        equations,
        fold=fold_group_terms,
        row_scores=GlmScores(products.stats.glm, coefficients),
        n_levels=(),
        coordinates=np.arange(products.n_contrasts + 1),
    )
    return sampling_variance(equations, se_kind)


def _equations(
    solution: CrudeAndAdjusted, fit: LeastSquaresFit, first: int, df: float
) -> EstimatingEquations:
    """Of an intercept and the terms that are fitted, from the `first` on."""
    products = solution.products
    stats = products.stats
    is_fitted = fit.aliasing.independent
    coordinates = np.append(0, products.coordinates[first:-1][is_fitted])
    coefficients = _with_intercept(solution, fit, first)[np.append(True, is_fitted)]

    uncentring = np.vstack([-products.means[first:-1], np.eye(len(is_fitted))[is_fitted]])
    bread = uncentring @ fit.bread @ uncentring.T
    bread[0, 0] += 1 / stats.weight
    return EstimatingEquations(
        stats=stats,
        fold=fold_of(stats, 0),
        row_scores=GlmScores(stats.glm, stats.design.embed(coordinates, coefficients)),
        n_levels=stats.design.n_levels,
        coordinates=coordinates,
        bread=bread,
        dispersion=fit.rss / df,
        n=stats.n,
        df_residual=df,
        df_tests=df,
    )


def _with_intercept(solution: CrudeAndAdjusted, fit: LeastSquaresFit, first: int) -> Vector:
    means = solution.products.means
    return np.append(means[-1] - means[first:-1] @ fit.coefficients, fit.coefficients)
