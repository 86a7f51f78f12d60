"""Predict the mean of a logged target, which is not the exponential of the mean of its log.

The factor between them grows with the spread of the residuals. While that is even, one factor serves
(Duan's smearing). Where it is not, the mean gets a model of its own.
"""

from __future__ import annotations

from collections.abc import Callable
from dataclasses import replace

import numpy as np

from covary._encode.design.rows import DesignRows
from covary._engine.source import Source
from covary._numeric.inference import chi2_p
from covary._summaries.summary import SummaryTuple, Total
from covary.errors import CovaryError
from covary.messages import Message
from covary.regression.families.log_mean import LOG_MEAN
from covary.regression.families.registry import FAMILIES
from covary.regression.fit.basis import choose_basis
from covary.regression.fit.state import FitState
from covary.regression.fit.unpenalised import UnpenalisedSolution
from covary.regression.model import Model
from covary.regression.specification import Specification

Fit = Callable[[Specification, Source], Model]

_ROUNDING = 1e-12
_UNEVEN = 0.01
"""The p-value below which the spread counts as uneven."""

_GEOMETRIC = Message(
    "A factor is a ratio of geometric means. Predictions and adjusted means are ordinary means.",
    code="geometric",
)
_OWN_MODEL = Message(
    "The spread of the log is uneven, so those come from a second fit, of the log of the mean.",
    code="uneven_spread",
)


def with_true_means(model: Model, source: Source, fit: Fit) -> Model:
    specification = model._specification
    assert specification is not None
    model = replace(model, notes=[*model.notes, _GEOMETRIC])
    if model._fit_state is None or _even_spread_p(specification.estimator, model._fit_state) >= _UNEVEN:
        return model
    try:
        means = _model_of_means(model, specification, source, fit)
    except CovaryError:  # Targets too far apart for their ratios to be held. One factor is all that is left.
        return model
    predictor = replace(model._predictor, means=means._predictor)
    return replace(model, notes=[*model.notes, _OWN_MODEL], _predictor=predictor, _means=means)


def _model_of_means(model: Model, specification: Specification, source: Source, fit: Fit) -> Model:
    if specification.estimator == "mixed":
        from covary.regression.mixed.uneven import model_of_means

        return model_of_means(model)

    # With many levels Poisson's fit is the surer, and it gives back each level's mean.
    family = FAMILIES["poisson"] if specification.estimator == "absorbed" else LOG_MEAN
    options = specification.options
    options = replace(
        options,
        se=None if specification.se_kind == "classical" else specification.se_kind,
        penalty=options.penalty and replace(options.penalty, resamples=0),
    )
    return fit(replace(specification, family=family, log_target=False, options=options), source)


def _even_spread_p(estimator: str, state: FitState) -> float:
    """Koenker's form of Breusch and Pagan's test: n R² of the squared residuals on the terms."""
    if estimator == "absorbed":
        from covary.regression.absorbed.spread import even_spread_p

        return even_spread_p(state)

    stats = state.stats
    basis = state.solution.basis
    coefficients = basis.embed(state.solution.coefficients)

    def summarise(rows: DesignRows) -> SummaryTuple:
        squares = (rows.target - rows.linear_predictor(coefficients)) ** 2
        weighted = rows.weighted(squares)
        sums = [
            rows.weighted_sum(each, len(coefficients))
            for each in (weighted, rows.weighted(np.ones(rows.count)))
        ]
        return SummaryTuple((Total(np.array(sums)), Total(weighted @ squares)))

    sums, fourths = (total.value for total in basis.fold(stats.source, summarise, "Summing residuals").parts)
    variance = sums[0, 0] / stats.weight
    products = (sums[0] - variance * sums[1])[basis.coordinates]
    total = fourths - variance * sums[0, 0]
    n_slopes = len(products) - basis.has_intercept
    if not (n_slopes and total > _ROUNDING * fourths and state.solution.deviance):
        return 1.0

    if isinstance(state.solution, UnpenalisedSolution):
        inverse = choose_basis(state.solution.least_squares).inverse
        return float(chi2_p(stats.n * (products @ inverse @ products) / total, n_slopes))

    # A penalised fit may have more terms than rows, so each is tested alone, with Bonferroni's bound.
    squares = stats.centred_squares[basis.coordinates]
    explained = np.divide(products**2, squares, out=np.zeros_like(squares), where=squares > 0)
    return n_slopes * float(chi2_p(stats.n * explained.max() / total, 1))
