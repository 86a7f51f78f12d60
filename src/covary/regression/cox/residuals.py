"""Each row's part in the gradient of the partial likelihood (Lin and Wei), from which robust errors come."""

from __future__ import annotations

from collections.abc import Sequence
from dataclasses import dataclass, replace
from typing import NamedTuple

import numpy as np

from covary._encode.design.rows import DesignRows
from covary._numeric.arrays import Integers, Matrix, Vector
from covary._numeric.memory import check_fits
from covary.regression.cox.cohort import Cohort
from covary.regression.cox.fitting import CoxSolution
from covary.regression.cox.likelihood import Hazards
from covary.regression.cox.risk_sets import RiskSets, Subjects
from covary.regression.fit.first_pass import SufficientStats
from covary.regression.inference.equations import EstimatingEquations, RowScores, ScaledRows
from covary.regression.inference.sandwich import sampling_variance
from covary.regression.variance import SamplingVariance

_BYTES_PER_CELL = 80
"""For the tables of times × slopes, and their copies."""


class History(NamedTuple):
    """The risk sets at all the cohort's times, as `RiskSets` describes them. Matrices are slopes × times."""

    hazard: Vector
    relief: Vector
    means: Matrix
    hazard_moments: Matrix
    relief_moments: Matrix

    @classmethod
    def of(cls, cohort: Cohort, coefficients: Vector) -> History:
        slopes = cohort.basis.coordinates[1:]
        n_times = len(cohort.times.times)
        check_fits(
            _BYTES_PER_CELL * n_times * len(slopes),
            f"Robust errors for {len(slopes):,} terms at {n_times:,} distinct times",
            "Round the times, as to whole days, or name fewer features.",
        )

        def record(sets: RiskSets) -> History:
            matrices = (sets.means, sets.hazard_moments(), sets.relief_moments())
            return cls(sets.hazard, sets.relief, *(matrix[slopes] for matrix in matrices))

        spans = cohort.sweep(coefficients, record)
        return cls._make(np.concatenate(parts, axis=-1) for parts in zip(*spans, strict=True))


@dataclass(frozen=True, eq=False, kw_only=True)
class ScoreResiduals:
    """`RowScores` for the partial likelihood, or for one that gives each time an emphasis."""

    coefficients: Vector
    slopes: Integers
    hazards: Hazards
    means: Matrix
    cumulative_moments: Matrix
    relief_moments: Matrix

    @classmethod
    def of(cls, solution: CoxSolution, history: History, emphasis: Vector) -> ScoreResiduals:
        return cls(
            coefficients=solution.embedded,
            slopes=solution.basis.coordinates[1:],
            hazards=Hazards.of(emphasis, history.hazard, history.relief),
            means=history.means,
            cumulative_moments=np.cumsum(history.hazard_moments * emphasis, axis=1),
            relief_moments=history.relief_moments * emphasis,
        )

    def scores(self, rows: DesignRows) -> ScaledRows:
        """The row's distance from the mean at its own event, less that at each time times its hazard then."""
        assert isinstance(rows, Subjects)
        terms = rows.dense(len(self.coefficients))[self.slopes]
        observed = rows.ended * self.hazards.emphasis[rows.slots]
        at_event = (terms - self.means.take(rows.slots, axis=1)) * observed
        while_waiting = terms * self.hazards.borne_by(rows) - self._moments_borne_by(rows)
        scores = at_event - while_waiting * np.exp(rows.log_risk(self.coefficients))
        return ScaledRows(plain_rows(scores), np.ones(rows.count))

    def information(self, rows: DesignRows) -> Sequence[ScaledRows]:
        """As if the risk sets that a row was in all had their average mean."""
        assert isinstance(rows, Subjects)
        borne = self.hazards.borne_by(rows)
        centres = self._moments_borne_by(rows) / np.where(borne > 0, borne, 1.0)
        distances = rows.dense(len(self.coefficients))[self.slopes] - centres
        return [ScaledRows(plain_rows(distances), borne * np.exp(rows.log_risk(self.coefficients)))]

    def _moments_borne_by(self, rows: Subjects) -> Matrix:
        relief = rows.ended * self.relief_moments.take(rows.slots, axis=1)
        return self.cumulative_moments.take(rows.slots, axis=1) - relief


@dataclass(frozen=True, eq=False)
class Martingales:
    """`RowScores` for the level of the baseline hazard."""

    coefficients: Vector
    hazards: Hazards

    def expected(self, rows: Subjects) -> Vector:
        """The events that the model expects of each row, over the time that it was followed."""
        return np.exp(rows.log_risk(self.coefficients)) * self.hazards.borne_by(rows)

    def scores(self, rows: DesignRows) -> ScaledRows:
        assert isinstance(rows, Subjects)
        return ScaledRows(plain_rows(np.ones((1, rows.count))), rows.ended - self.expected(rows))

    def information(self, rows: DesignRows) -> Sequence[ScaledRows]:
        return []


def robust_covariance(
    stats: SufficientStats, cohort: Cohort, scores: RowScores, count: int
) -> SamplingVariance:
    """Of the sums of this many scores, under the model's clusters, strata and weights."""
    variance = sampling_variance(cox_equations(stats, cohort, scores, np.pad(np.eye(count), (1, 0))), "hc1")
    return replace(variance, vcov=variance.vcov[1:, 1:])


def plain_rows(values: Matrix) -> DesignRows:
    return DesignRows(np.ascontiguousarray(values), np.empty((0, values.shape[1]), np.int32), len(values))


def cox_equations(
    stats: SufficientStats, cohort: Cohort, row_scores: RowScores, bread: Matrix
) -> EstimatingEquations:
    """The first row and column of `bread` are for the scores' column of ones, and are 0."""
    return EstimatingEquations(
        stats=stats,
        fold=cohort.fold,
        row_scores=row_scores,
        n_levels=[],
        coordinates=np.arange(len(bread)),
        bread=bread,
        dispersion=stats.weight / stats.n if stats.roles.weights.kind.needs_robust_errors else 1.0,
        n=stats.n,
        df_residual=stats.n - (len(bread) - 1),
        df_tests=np.inf,
    )
