"""A fit as estimating equations: each row's score and information. Every kind of error is made from these."""

from __future__ import annotations

from collections.abc import Callable, Sequence
from dataclasses import dataclass, replace
from functools import partial
from typing import Any, NamedTuple, Protocol

import numpy as np

from covary._encode.design.rows import DesignRows
from covary._engine.source import S
from covary._numeric.arrays import Integers, Matrix, Vector
from covary.regression.families.glm import Glm
from covary.regression.fit.first_pass import SufficientStats
from covary.regression.fit.unpenalised import UnpenalisedSolution

LEAST_RESIDUAL_SHARE = 1e-8
"""With 1 − leverage below this, a term fits the row by itself."""


class ScaledRows(NamedTuple):
    """A vector for each row, held as a design's row x and a factor c. Rows' own weights are not in it."""

    rows: DesignRows
    factor: Vector


class RowScores(Protocol):
    """It may be sent to another process, so it must not hold a source.

    A model whose scores are no multiples of its design's rows gives rows of its own, with a value for each
    parameter and no codes. Their coordinates count from 1, as 0 is always a column of ones.
    """

    def scores(self, rows: DesignRows) -> ScaledRows:
        """Each row's gradient of the log-likelihood, as c x."""

    def information(self, rows: DesignRows) -> Sequence[ScaledRows]:
        """Each row's information, as the sum of c x xᵀ over these parts. An approximation will do."""


@dataclass(frozen=True, eq=False, kw_only=True)
class EstimatingEquations:
    stats: SufficientStats
    """For the roles and the table."""
    fold: Callable[[Callable[[DesignRows], Any], str], Any]
    """Summarises the rows that were fitted, in the form that `row_scores` takes."""
    row_scores: RowScores
    n_levels: Sequence[int]
    """Of each category in the scores' rows."""
    coordinates: Integers
    """Of the parameters, in those rows."""
    bread: Matrix
    """The inverse of the information, at a dispersion of 1."""
    dispersion: float
    n: float
    df_residual: float
    """The small-sample corrections divide by it."""
    df_tests: float
    """Where rows are independent. Infinite for z tests."""

    def summarise(self, summarise: Callable[[DesignRows], S], label: str) -> S:
        return self.fold(summarise, label)

    def with_robust_t(self, se_kind: str) -> EstimatingEquations:
        """With t tests if the errors are robust, and so estimated from the residuals."""
        if se_kind == "classical" or not self.df_residual:
            return self
        return replace(self, df_tests=self.df_residual)

    def sandwich(self, meat: Matrix) -> Matrix:
        product = self.bread @ meat @ self.bread
        return (product + product.T) / 2


@dataclass(frozen=True, eq=False)
class GlmScores:
    family: Glm
    coefficients: Vector
    """Over all the coordinates."""

    def scores(self, rows: DesignRows) -> ScaledRows:
        return ScaledRows(rows, self.family.score(rows.target, rows.linear_predictor(self.coefficients)))

    def information(self, rows: DesignRows) -> Sequence[ScaledRows]:
        fit = self.family.evaluate(rows.target, rows.linear_predictor(self.coefficients))
        return [ScaledRows(rows, fit.weight)]


def glm_equations(stats: SufficientStats, solution: UnpenalisedSolution) -> EstimatingEquations:
    basis = solution.basis
    dispersion = solution.dispersion if stats.glm.estimates_dispersion else stats.weight_scale

    return EstimatingEquations(
        stats=stats,
        fold=partial(basis.fold, stats.source),
        row_scores=GlmScores(stats.glm, basis.embed(solution.coefficients)),
        n_levels=stats.design.n_levels,
        coordinates=basis.coordinates,
        bread=solution.bread,
        dispersion=dispersion,
        n=stats.n,
        df_residual=solution.df_residual,
        df_tests=stats.glm.df_tests(solution.df_residual),
    )


def precision_weights(rows: DesignRows, weights_are_counts: bool) -> Vector | float:
    """The weight of one observation in each row. A row that counts several times has several of weight 1."""
    precisions = rows.trials if weights_are_counts else rows.weights
    return 1.0 if precisions is None else precisions


def n_coordinates(rows: DesignRows, n_levels: Sequence[int]) -> int:
    return 1 + len(rows.values) + sum(n_levels)


def embedded(matrix: Matrix, coordinates: Integers, size: int) -> Matrix:
    """A matrix over the parameters, as one over all the coordinates."""
    full = np.zeros((size, size))
    full[np.ix_(coordinates, coordinates)] = matrix
    return full
