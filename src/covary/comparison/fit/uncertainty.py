"""The errors of a comparison's figures.

By default they are Welch's: each group's residuals give its own variance, with Satterthwaite's degrees of
freedom, so that a small group's interval still covers. Clusters and the other kinds are left to `regress`.
The parts and the means take the small-sample correction of their difference.
"""

from __future__ import annotations

from collections.abc import Sequence
from dataclasses import dataclass
from typing import NamedTuple

import numpy as np

from covary._numeric.arrays import Array, Matrix, Vector
from covary.comparison.fit.equations import adjusted_variance, crude_variance
from covary.comparison.fit.groups import ComparedGroups, ComparedSums
from covary.comparison.fit.influence import Squares
from covary.comparison.fit.solution import CrudeAndAdjusted
from covary.comparison.question import Question
from covary.messages import Message
from covary.regression.variance import SamplingVariance

_ADDED_OF_EACH_CLASS = 2
"""Agresti and Coull's, so that a group in which a class never occurs does not look certain."""


class Variances(NamedTuple):
    values: Array
    df: Array


@dataclass(frozen=True, eq=False, kw_only=True)
class Uncertainty:
    """In the reader's units. NaN where the rows cannot show a variance."""

    kind: str
    crude: Variances
    adjusted: Variances
    crude_means: Variances
    adjusted_means: Variances
    parts: Variances
    n_clusters: int | None = None
    failure: str = ""
    """Why some clustered errors are NaN."""
    notes: Sequence[Message] = ()


def find_uncertainty(
    question: Question,
    solution: CrudeAndAdjusted,
    squares: Squares,
    groups: ComparedGroups,
    sums: ComparedSums,
) -> Uncertainty:
    if question.se in (None, "hc1") and not question.roles.clusters:
        return _of_independent_rows(question, solution, squares, groups, sums)

    crude = crude_variance(solution, question.se or "")
    adjusted = adjusted_variance(solution, question.se or "") if question.held else crude
    products = solution.products
    crude_variances = _last_variances(crude, np.ones(products.n_contrasts, bool))
    adjusted_variances = _last_variances(adjusted, solution.adjusted.aliasing.independent[products.by])
    return Uncertainty(
        kind=adjusted.kind,
        crude=crude_variances,
        adjusted=adjusted_variances,
        crude_means=_corrected_means(squares.crude_means, squares.crude, crude_variances),
        adjusted_means=_corrected_means(squares.adjusted_means, squares.adjusted, adjusted_variances),
        parts=_corrected_parts(squares, crude_variances, adjusted_variances),
        n_clusters=crude.n_clusters,
        failure=adjusted.failure or crude.failure,
        notes=list(dict.fromkeys([*crude.notes, *adjusted.notes])),
    )


def _of_independent_rows(
    question: Question,
    solution: CrudeAndAdjusted,
    squares: Squares,
    groups: ComparedGroups,
    sums: ComparedSums,
) -> Uncertainty:
    stats = solution.products.stats
    sizes = sums.effective_sizes(stats.roles.weights.are_counts)
    is_welch = question.se is None and not question.is_slope
    is_alone = (sums.sizes(stats.roles.weights.are_counts) <= 1) & (not question.is_slope)
    added = _added_variances(solution, groups, sizes) if is_welch and question.is_share else 0 * sizes

    def variances(by_group: Matrix, involves: Matrix, n: float, df: float) -> Variances:
        if is_welch:
            freedom = np.where(sizes > 1, sizes - 1, np.inf)
            by_group = by_group * (1 + 1 / freedom) * max((n - len(sizes)) / df, 1) + involves * added
            values = by_group.sum(axis=1)
            shares = np.divide(by_group, values[:, None], out=0 * by_group, where=values[:, None] > 0)
            term_df = 1 / np.maximum(shares**2 @ (1 / freedom), 1 / df)
        else:
            values = by_group.sum(axis=1) * n / df
            term_df = np.full(len(values), df)
        return Variances(np.where(involves @ is_alone, np.nan, values), term_df)

    in_mean = np.eye(len(squares.crude_means), len(sizes))
    in_difference = np.eye(len(sizes))[1:] + np.eye(len(sizes))[0]
    crude = variances(squares.crude, in_difference, stats.n, solution.df_crude)
    adjusted = variances(squares.adjusted, in_difference, solution.products.n_within, solution.df)
    return Uncertainty(
        kind="welch" if is_welch else "hc1",
        crude=crude,
        adjusted=adjusted,
        crude_means=variances(squares.crude_means, in_mean, stats.n, solution.df_crude),
        adjusted_means=variances(squares.adjusted_means, in_mean, solution.products.n_within, solution.df),
        parts=_corrected_parts(squares, crude, adjusted),
    )


def _added_variances(solution: CrudeAndAdjusted, groups: ComparedGroups, sizes: Vector) -> Vector:
    """What each group's share gains in variance when a few rows of each class are added."""
    stats = solution.products.stats
    target = stats.design.target
    shares = stats.products[groups.coordinates, target] / stats.sums[groups.coordinates]
    shares += stats.reader.origin[-1]
    shrunk = (shares * sizes + _ADDED_OF_EACH_CLASS) / (sizes + 2 * _ADDED_OF_EACH_CLASS)
    return np.maximum(shrunk * (1 - shrunk) - shares * (1 - shares), 0) / sizes


def _correction(by_group: Matrix, variances: Variances) -> Vector:
    """Each difference's variance over its plain sandwich, if that is above 1."""
    plain = by_group.sum(axis=1)
    return np.maximum(variances.values / np.where(plain > 0, plain, np.inf), 1)


def _corrected_parts(squares: Squares, crude: Variances, adjusted: Variances) -> Variances:
    factor = np.maximum(_correction(squares.crude, crude), _correction(squares.adjusted, adjusted))
    df = np.broadcast_to(np.minimum(crude.df, adjusted.df), squares.parts.shape)
    return Variances(squares.parts * factor, df)


def _corrected_means(of_means: Matrix, of_differences: Matrix, differences: Variances) -> Variances:
    """The reference is part of every difference, so it needs no more than the least of their corrections."""
    factor = _correction(of_differences, differences)
    factor = np.append(np.fmin.reduce(factor), factor)[: len(of_means)]
    df = np.append(np.fmax.reduce(differences.df), differences.df)[: len(of_means)]
    return Variances(of_means.sum(axis=1) * factor, df)


def _last_variances(variance: SamplingVariance, is_fitted: Array) -> Variances:
    """Of the group's terms, which are the last parameters."""
    size = len(variance.vcov)
    selection = np.eye(size)[size - is_fitted.sum() :]
    result = Variances(*np.full((2, len(is_fitted)), np.nan))
    if len(selection):
        estimates = variance.of([], np.zeros(len(selection)), lambda array: selection @ array)
        result.values[is_fitted] = estimates.vcov.diagonal()
        result.df[is_fitted] = estimates.df
    return result
