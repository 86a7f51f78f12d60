"""A logistic model at each of an ordinal target's cuts, with the covariance of them all.

Each is one Newton step from the ordinal fit, so together they cost a pass and cannot fail to converge.
"""

from collections.abc import Sequence
from dataclasses import dataclass, replace
from itertools import combinations_with_replacement

import numpy as np

from covary._encode.design.rows import DesignRows
from covary._numeric.arrays import Integers, Matrix, Vector
from covary._numeric.linalg.cholesky import CholeskyFactor
from covary._summaries.summary import SummaryTuple, Total
from covary.regression.categorical.likelihood import gram_matrices, pair_tables
from covary.regression.categorical.logits import BaselineLogits, Logits, classes_of, expit
from covary.regression.categorical.ordinal import OrdinalLikelihood
from covary.regression.categorical.scores import as_parameter_rows, estimating_equations
from covary.regression.fit.search import Maximum, inverse_among
from covary.regression.inference.equations import ScaledRows
from covary.regression.inference.sandwich import sampling_variance
from covary.regression.variance import SamplingVariance


@dataclass(frozen=True, eq=False)
class _CutScores:
    """The `RowScores` of a logistic model at each of some cuts."""

    logits: Logits
    """With a set of terms for each cut."""
    cuts: Integers
    coefficients: Matrix
    """Cuts × coordinates."""

    def residuals(self, rows: DesignRows) -> Matrix:
        return (classes_of(rows) > self.cuts[:, None]) - expit(rows.combine(self.coefficients))

    def scores(self, rows: DesignRows) -> ScaledRows:
        return ScaledRows(as_parameter_rows(self.logits, rows, self.residuals(rows)), np.ones(rows.count))

    def information(self, rows: DesignRows) -> Sequence[ScaledRows]:
        """Only a level of one row would need it, and that is too rough to be compared."""
        return []


def fit_each_cut(
    maximum: Maximum[OrdinalLikelihood], cuts: Integers, se_kind: str
) -> tuple[Vector, SamplingVariance]:
    """Each cut's coefficients in turn, and their covariance."""
    likelihood = maximum.likelihood
    stats = likelihood.stats
    basis = likelihood.basis
    design = stats.design
    n_terms = len(basis.coordinates)
    logits = BaselineLogits(len(cuts) + 1, basis.coordinates, design.size, reference=0)
    scores = _CutScores(logits, cuts, likelihood.logits.coefficients(maximum.coefficients)[cuts])
    pairs = list(combinations_with_replacement(range(len(cuts)), 2))

    def summarise(rows: DesignRows) -> SummaryTuple:
        linear = rows.combine(scores.coefficients)
        covariances = pair_tables(design, rows, rows.weighted(expit(-linear)), expit(linear), pairs)
        gradient = logits.total_gradient(rows, rows.weighted(scores.residuals(rows)))
        return SummaryTuple((Total(gradient), covariances))

    gradient, tables = basis.fold(stats.source, summarise, "Checking proportional odds").parts
    blocks = np.zeros((len(cuts), n_terms, len(cuts), n_terms))
    for (lower, upper), matrix in zip(pairs, gram_matrices(tables, basis), strict=True):
        blocks[lower, :, upper] = blocks[upper, :, lower] = matrix
    meat = blocks.reshape(len(gradient.value), -1)

    is_identified = np.tile(maximum.separation.is_identified[:n_terms], len(cuts))
    information = meat * (logits.membership.T @ logits.membership)
    is_identified &= CholeskyFactor.of(information).independent
    bread = inverse_among(information, is_identified, likelihood.name)
    by_cut = scores.coefficients[:, basis.coordinates].ravel() + bread @ gradient.value

    if stats.roles.clusters:
        # Scores at the ordinal fit hold the departure itself, which a few clusters would take for noise.
        scores = replace(scores, coefficients=logits.coefficients(by_cut))
    equations = estimating_equations(likelihood, logits, scores, bread)
    if se_kind != "classical":
        return by_cut, sampling_variance(equations, "hc1")
    vcov = equations.dispersion * equations.sandwich(meat)
    return by_cut, SamplingVariance(kind=se_kind, vcov=vcov, df=equations.df_tests)
