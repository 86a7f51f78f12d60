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
from covary._summaries.summary import Total
from covary.errors import CovaryError
from covary.messages import Message
from covary.regression.families.log_mean import LOG_MEAN
from covary.regression.families.registry import FAMILIES
from covary.regression.fit.state import FitState
from covary.regression.fit.unpenalised import UnpenalisedSolution
from covary.regression.model import Model
from covary.regression.specification import Specification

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


def with_true_means(model: Model, source: Source, fit: Callable[[Specification, Source], Model]) -> Model:
    specification = model._specification
    assert specification is not None
    model = replace(model, notes=[*model.notes, _GEOMETRIC])
    if specification.estimator == "absorbed":
        from covary.regression.absorbed.spread import even_spread_p

        # With many levels its fit is the surer, and it gives back each level's mean.
        family = FAMILIES["poisson"]
    elif specification.estimator == "glm":
        even_spread_p = _even_spread_p
        family = LOG_MEAN
    else:
        return model
    if model._fit_state is None or even_spread_p(model._fit_state) >= _UNEVEN:
        return model

    options = replace(
        specification.options, se=None if specification.se_kind == "classical" else specification.se_kind
    )
    try:
        means = fit(replace(specification, family=family, log_target=False, options=options), source)
    except CovaryError:  # Targets too far apart for their ratios to be held. One factor is all that is left.
        return model
    predictor = replace(model._predictor, means=means._predictor)
    return replace(model, notes=[*model.notes, _OWN_MODEL], _predictor=predictor, _means=means)


def _even_spread_p(state: FitState) -> float:
    """Koenker's form of Breusch and Pagan's test: n R² of the squared residuals on the terms."""
    solution = state.solution
    assert isinstance(solution, UnpenalisedSolution)
    basis = solution.basis
    size = state.stats.design.size
    coefficients = basis.embed(solution.coefficients)
    variance = solution.deviance / state.stats.weight
    if not variance:
        return 1.0

    def summarise(rows: DesignRows) -> Total:
        excess = (rows.target - rows.linear_predictor(coefficients)) ** 2 / variance - 1
        weighted = rows.weighted(excess)
        return Total(np.append(rows.weighted_sum(weighted, size), weighted @ excess))

    sums = basis.fold(state.stats.source, summarise, "Summing residuals").value
    products = sums[basis.coordinates]
    n_slopes = len(products) - basis.has_intercept
    if not (n_slopes and sums[-1]):
        return 1.0
    return float(chi2_p(state.stats.n * (products @ solution.bread @ products) / sums[-1], n_slopes))
