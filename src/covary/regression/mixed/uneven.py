"""The means of a logged target whose spread within the groups changes with the terms.

One smearing factor gives way to exp(xᵀc), where c is a gamma fit, with a log link, of exp(residual).
"""

from __future__ import annotations

from dataclasses import dataclass, replace
from functools import partial

import numpy as np

from covary._encode.design.rows import DesignRows
from covary._numeric.arrays import Matrix, Vector
from covary._summaries.gram import Gram
from covary._summaries.summary import SummaryTuple, Total
from covary.regression.fit.first_pass import SufficientStats
from covary.regression.fit.newton import Evaluation, maximise
from covary.regression.mixed.solution import MixedSolution
from covary.regression.model import Model

_TOLERANCE = 1e-7
_ROUNDING = 1e-13


def model_of_means(model: Model) -> Model:
    """The mixed model with c added to its coefficients, and c's error to theirs."""
    state = model._fit_state
    predictor = model._predictor
    assert state is not None
    assert state.variance is not None
    assert isinstance(state.solution, MixedSolution)
    assert predictor.smearing is not None

    factors = _Factors(state.stats, state.solution)
    zeros = np.zeros(len(predictor.coefficients))
    at_zero = factors.evaluate(zeros)
    shift = maximise(
        factors,
        zeros,
        fallback=zeros,
        fallback_deviance=at_zero.deviance,
        noise=_ROUNDING * at_zero.deviance,
        tolerance=_TOLERANCE,
    ).coefficients

    vcov = state.variance.vcov + factors.added_vcov(shift)
    plain_factor = at_zero.deviance / 2 / state.stats.weight
    means = replace(
        predictor,
        coefficients=predictor.coefficients + shift,
        vcov=vcov,
        smearing=predictor.smearing / plain_factor,  # What is left allows for the effects' shrinkage.
        smearing_variance=0.0,
    )
    state = replace(state, variance=replace(state.variance, vcov=vcov))
    return replace(model, _predictor=means, _fit_state=state)


@dataclass(frozen=True, eq=False)
class _Factors:
    """The `Likelihood` of c."""

    stats: SufficientStats
    solution: MixedSolution
    name = "log mean"
    has_exact_hessian = True

    @property
    def step_scale(self) -> Vector:
        return 1 / np.sqrt(self.stats.weight * self.solution.plain.bread.diagonal())

    def evaluate(self, coefficients: Vector) -> Evaluation:
        basis = self.solution.basis
        summarise = partial(self._summarise, basis.embed(coefficients))
        with np.errstate(over="ignore", invalid="ignore"):
            deviance, gradient, gram = basis.fold(self.stats.source, summarise, "Fitting means").parts
        return Evaluation(deviance.value, gradient.value[basis.coordinates], gram.matrix(basis.coordinates))

    def added_vcov(self, coefficients: Vector) -> Matrix:
        """A sandwich of each row's pull on c, beyond its pull on the fit of the log."""
        basis = self.solution.basis
        shift = basis.embed(coefficients)

        def summarise(rows: DesignRows) -> Gram:
            residuals = self._residuals(rows)
            pulls = np.expm1(residuals - rows.combine(shift)) - residuals
            if self.stats.roles.weights.are_counts:
                return self._gram(rows, rows.weighted(pulls**2))
            return self._gram(rows, rows.weighted(pulls) ** 2)

        meat = basis.fold(self.stats.source, summarise, "Summing residuals").matrix(basis.coordinates)
        return self.solution.plain.bread @ meat @ self.solution.plain.bread

    def _summarise(self, shift: Vector, rows: DesignRows) -> SummaryTuple:
        log_factors = rows.combine(shift)
        ratios = np.exp(self._residuals(rows) - log_factors)
        deviance = 2 * float(rows.weighted(ratios + log_factors).sum())
        gradient = rows.weighted_sum(rows.weighted(ratios - 1), len(shift))
        return SummaryTuple((Total(deviance), Total(gradient), self._gram(rows, rows.weighted(ratios))))

    def _residuals(self, rows: DesignRows) -> Vector:
        return rows.target - rows.linear_predictor(self.solution.basis.embed(self.solution.coefficients))

    def _gram(self, rows: DesignRows, weights: Vector) -> Gram:
        return Gram.of(rows.values, rows.codes, self.stats.design.n_levels, weights)
