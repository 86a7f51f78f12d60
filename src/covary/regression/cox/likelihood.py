"""Efron's partial likelihood, with its gradient and information."""

from __future__ import annotations

from collections.abc import Sequence
from dataclasses import dataclass
from functools import partial
from typing import NamedTuple

import numpy as np

from covary._numeric.arrays import Matrix, Vector
from covary._numeric.linalg.products import weighted_products
from covary._summaries.gram import Gram
from covary._summaries.summary import SummaryTuple, Total
from covary.regression.cox.cohort import Cohort
from covary.regression.cox.risk_sets import RiskSets, Subjects
from covary.regression.fit.newton import Evaluation


class Hazards(NamedTuple):
    """At each of the cohort's times. `RiskSets` describes the last two."""

    emphasis: Vector
    """What that time's part of the likelihood is multiplied by. It is 1 in a fit."""
    cumulative: Vector
    relief: Vector

    @classmethod
    def of(cls, emphasis: Vector, hazard: Vector, relief: Vector) -> Hazards:
        return cls(emphasis, np.cumsum(emphasis * hazard), emphasis * relief)

    def borne_by(self, rows: Subjects) -> Vector:
        """The hazard that each row went through, before its own risk."""
        return self.cumulative[rows.slots] - rows.ended * self.relief[rows.slots]


class _TimeSums(NamedTuple):
    steps: Matrix
    """At each time: the hazard, the relief and the log of the risk."""
    mean_products: list[Matrix]
    """For each emphasis, the lower triangle of the products of the risk sets' means, over the events."""


def derivatives(cohort: Cohort, coefficients: Vector, emphases: Sequence[Vector]) -> list[Evaluation]:
    """The likelihood under each weighting of the times. `coefficients` is over all the coordinates.

    The information is the sum over events of the covariance of the risk set. Its mean squares are a Gram
    matrix, in which a row weighs its expected events, so only the means need a sweep through time.
    """
    events = cohort.times.events
    steps = []
    mean_products = np.zeros((len(emphases), len(coefficients), len(coefficients)))
    for span in cohort.sweep(coefficients, partial(_time_sums, [events * emphasis for emphasis in emphases])):
        steps.append(span.steps)
        mean_products += span.mean_products
    hazard, relief, log_risk = np.hstack(steps)

    design = cohort.basis.reader.design
    hazards = [Hazards.of(emphasis, hazard, relief) for emphasis in emphases]
    row_sums = cohort.fold(partial(_row_sums, coefficients, design.n_levels, hazards), "Fitting")

    slopes = cohort.basis.coordinates[1:]
    evaluations = []
    for index, emphasis in enumerate(emphases):
        gram, own_log_risk = row_sums.parts[index].parts
        products = gram.matrix(np.append(slopes, design.target))
        evaluation = Evaluation(
            deviance=2 * ((events * emphasis) @ log_risk - own_log_risk.value),
            gradient=products[-1, :-1],
            information=products[:-1, :-1] - Gram(mean_products[index]).matrix(slopes),
        )
        evaluations.append(evaluation)
    return evaluations


def _time_sums(event_weights: Sequence[Vector], sets: RiskSets) -> _TimeSums:
    mean_products = []
    for all_weights in event_weights:
        weights = all_weights[sets.span]
        among_ties = weighted_products(sets.pulls, weights[sets.ties] * sets.pull_variance)
        mean_products.append(weighted_products(sets.means, weights) + among_ties)
    return _TimeSums(np.array([sets.hazard, sets.relief, sets.log_risk]), mean_products)


def _row_sums(
    coefficients: Vector, n_levels: Sequence[int], weightings: Sequence[Hazards], rows: Subjects
) -> SummaryTuple:
    """The Gram matrix, with the gradient in the target's row, and the events' summed linear predictors."""
    linear = rows.log_risk(coefficients)
    risk = rows.weighted(np.exp(linear))

    parts = []
    for hazards in weightings:
        observed = rows.weighted(rows.ended * hazards.emphasis[rows.slots])
        expected = risk * hazards.borne_by(rows)
        with np.errstate(over="ignore", invalid="ignore"):  # In the target's own square, which is not used.
            gram = Gram.of(rows.values, rows.codes, n_levels, expected, observed - expected)
        parts.append(SummaryTuple((gram, Total(observed @ linear))))
    return SummaryTuple(tuple(parts))


@dataclass(eq=False)
class PartialLikelihood:
    """A `newton.Likelihood` over the slopes. An intercept cancels from it."""

    cohort: Cohort
    step_scale: Vector
    typical_row: Vector
    """Its risk is held at 1, and not the mean row's, which one outlier can drag out of range."""
    best: tuple[Vector, Evaluation] | None = None
    """The coefficients with the least deviance so far, and their evaluation."""

    name = "Cox"
    has_exact_hessian = True

    def with_intercept(self, slopes: Vector) -> Vector:
        return np.append(-self.typical_row @ slopes, slopes)

    def evaluate(self, coefficients: Vector) -> Evaluation:
        if self.best is not None and np.array_equal(coefficients, self.best[0]):
            return self.best[1]

        embedded = self.cohort.basis.embed(self.with_intercept(coefficients))
        (evaluation,) = derivatives(self.cohort, embedded, [np.ones(len(self.cohort.times.times))])
        if self.best is None or evaluation.deviance < self.best[1].deviance:
            self.best = (coefficients, evaluation)
        return evaluation
