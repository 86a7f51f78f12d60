"""Check proportional odds, by Brant's (1990) comparison of a logistic model at each cut.

Each of those is one Newton step from the ordinal fit, so the check costs a pass and cannot fail to converge.
"""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from itertools import combinations_with_replacement, pairwise
from typing import NamedTuple

import numpy as np

from covary._display.blocks import number
from covary._encode.design.rows import DesignRows
from covary._numeric.arrays import Integers, Mask, Matrix, Vector
from covary._numeric.linalg.cholesky import pivoted_cholesky
from covary._summaries.summary import SummaryTuple, Total
from covary.messages import Cell, Message, Option
from covary.regression.categorical.likelihood import gram_matrices, pair_tables
from covary.regression.categorical.logits import BaselineLogits, Logits, classes_of, expit
from covary.regression.categorical.ordinal import OrdinalLikelihood
from covary.regression.categorical.scores import as_parameter_rows, estimating_equations
from covary.regression.estimates import Estimates, JointTest
from covary.regression.fit.search import Maximum, inverse_among
from covary.regression.inference.equations import ScaledRows
from covary.regression.inference.sandwich import sampling_variance
from covary.regression.terms import Terms
from covary.regression.variance import SamplingVariance

_MOST_CUTS = 4
_FEWEST_ROWS = 20
"""On each side of a cut that is compared."""
_ROUGH_SE = 0.7
"""In log odds. A larger error rests on a handful of rows, too few for a normal test."""
_PLAIN_P = 0.01
"""Over all the columns."""
_PLAIN_FACTOR = 1.5
"""Between two cuts' odds ratios for a level or two sds. A large table shows smaller departures too."""


class OddsCheck(NamedTuple):
    tests: dict[str, JointTest]
    """For each feature, that its terms are the same at every cut."""
    notes: list[Message]


@dataclass(frozen=True, eq=False)
class _CutScores:
    """The `RowScores` of a logistic model at each of some cuts, at the ordinal fit."""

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


def check_proportional_odds(
    maximum: Maximum[OrdinalLikelihood], terms: Terms, estimable: Integers, se_kind: str
) -> OddsCheck:
    """`estimable` has the indices of the terms that were fitted."""
    likelihood = maximum.likelihood
    stats = likelihood.stats
    basis = likelihood.basis
    n_terms = len(estimable)
    cuts = _choose_cuts(likelihood.class_weights * (stats.n / stats.weight))
    if len(cuts) < 2 or stats.n <= len(cuts) * n_terms:
        return OddsCheck({}, [])

    by_cut, variance = _fit_each_cut(maximum, cuts, se_kind)
    to_terms = np.kron(np.eye(len(cuts)), basis.to_terms(np.eye(n_terms)))
    slopes = Estimates([], by_cut, variance.vcov, variance.df).mapped(to_terms.__matmul__, [])

    # A level's step is 1, and two sds of a number are as wide a contrast (Gelman 2008).
    steps = np.where(
        basis.is_numeric, 2 * np.sqrt(stats.centred_squares[basis.coordinates] / stats.weight), 1
    )
    values = slopes.values.reshape(len(cuts), n_terms)
    is_usable = (slopes.se.reshape(values.shape) * steps < _ROUGH_SE) & ~maximum.separation.is_separated[
        :n_terms
    ]

    features = {name: np.flatnonzero(np.isin(estimable, span)) for name, span in terms.spans.items()}
    tests = _test_differences(slopes, is_usable, features, variance.max_rank)
    usable = np.ma.array(values, mask=~is_usable)
    departures = np.ma.ptp(usable * steps, axis=0).filled(0)

    failed = [
        name
        for name, test in tests.items()
        if test.p < _PLAIN_P / len(tests) and departures[features[name]].max() > np.log(_PLAIN_FACTOR)
    ]
    if not failed:
        return OddsCheck(tests, [])

    worst = max(np.concatenate([features[name] for name in failed]), key=lambda index: departures[index])
    ends = sorted([usable[:, worst].argmin(), usable[:, worst].argmax()])
    with np.errstate(over="ignore"):
        ratios = np.exp(values[ends, worst] / stats.reader.coordinate_units[basis.coordinates[worst]])
    levels = [Cell(stats.roles.target.levels[cut]) for cut in cuts[ends]]
    note = Message(
        "Proportional odds fail for {columns:listed}, so one odds ratio hides real differences: that of "
        "{term!r} is about {first_ratio} for being above {first_level}, but {second_ratio} for being above "
        "{second_level}. {remedy} fits each class apart.",
        code="odds_not_proportional",
        columns=failed,
        term=terms.names[estimable[worst]],
        first_ratio=_ratio_text(ratios[0]),
        first_level=levels[0],
        second_ratio=_ratio_text(ratios[1]),
        second_level=levels[1],
        remedy=Option("family", "multinomial"),
    )
    return OddsCheck(tests, [note])


def _ratio_text(ratio: float) -> str:
    """With two digits of its distance from 1."""
    distance = np.clip(abs(ratio - 1), np.finfo(float).eps, 1)
    return number(ratio, 2 - int(np.floor(np.log10(distance))))


def _choose_cuts(class_sizes: Vector) -> Integers:
    """Those with enough rows on both sides; of many, a few that are evenly spread."""
    below = np.cumsum(class_sizes)[:-1]
    cuts = np.flatnonzero(np.minimum(below, class_sizes.sum() - below) >= _FEWEST_ROWS)
    if len(cuts) <= _MOST_CUTS:
        return cuts
    wanted = class_sizes.sum() * (np.arange(_MOST_CUTS) + 0.5) / _MOST_CUTS
    nearest = np.unique(np.abs(below[cuts] - wanted[:, None]).argmin(axis=1))
    return cuts[nearest] if len(nearest) > 1 else cuts[[0, -1]]


def _fit_each_cut(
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
    is_identified &= pivoted_cholesky(information).independent
    bread = inverse_among(information, is_identified, likelihood.name)
    by_cut = scores.coefficients[:, basis.coordinates].ravel() + bread @ gradient.value

    equations = estimating_equations(likelihood, logits, scores, bread)
    if se_kind != "classical":
        return by_cut, sampling_variance(equations, "hc1")
    vcov = equations.dispersion * equations.sandwich(meat)
    return by_cut, SamplingVariance(kind=se_kind, vcov=vcov, df=equations.df_tests)


def _test_differences(
    slopes: Estimates, is_usable: Mask, features: Mapping[str, Integers], max_rank: float
) -> dict[str, JointTest]:
    """Wald's test, for each feature, of the differences between its terms' usable cuts."""
    indices = np.arange(is_usable.size).reshape(is_usable.shape)
    pairs: list[tuple[int, int]] = []
    groups = {}
    for name, terms in features.items():
        start = len(pairs)
        for term in terms:
            pairs += pairwise(indices[is_usable[:, term], term])
        if len(pairs) > start:
            groups[name] = range(start, len(pairs))

    lower, upper = np.array(pairs, np.intp).reshape(-1, 2).T
    return slopes.mapped(lambda values: values[upper] - values[lower], []).joint_tests(groups, max_rank)
