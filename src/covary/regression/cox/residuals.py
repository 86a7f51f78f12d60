"""Each row's part in the gradient of the partial likelihood (Lin and Wei), from which robust errors come."""

from __future__ import annotations

from collections.abc import Callable, Sequence
from dataclasses import dataclass, replace

import numpy as np

from covary._encode.design.rows import DesignRows
from covary._numeric.arrays import Integers, Matrix, Vector
from covary.regression.cox.cohort import Cohort
from covary.regression.cox.likelihood import Hazards
from covary.regression.cox.risk_sets import RiskSets, Subjects
from covary.regression.fit.first_pass import SufficientStats
from covary.regression.inference.equations import EstimatingEquations, RowScores, ScaledRows
from covary.regression.inference.sandwich import sampling_variance
from covary.regression.variance import SamplingVariance


@dataclass(frozen=True, eq=False, kw_only=True)
class ScoreResiduals:
    """`RowScores` for the partial likelihood, or for one that gives each time an emphasis.

    The risk sets are found again for each batch, as a table of slopes × times would be as large as the data.
    """

    coefficients: Vector
    slopes: Integers
    hazards: Hazards
    find_span: Callable[[Subjects], RiskSets]
    earlier_moments: dict[int, Vector]
    """By the start of each span of times: the hazard's moments, summed over all the times before."""

    @classmethod
    def of(cls, cohort: Cohort, coefficients: Vector, emphasis: Vector) -> ScoreResiduals:
        def summarise(sets: RiskSets) -> tuple[int, Vector, Matrix]:
            moments = sets.hazard_moments() @ emphasis[sets.span]
            return sets.span.start, moments, np.array([sets.hazard, sets.relief])

        starts, moments, steps = zip(*cohort.sweep(coefficients, summarise), strict=True)
        earlier = np.cumsum([np.zeros_like(coefficients), *moments[:-1]], axis=0)
        return cls(
            coefficients=coefficients,
            slopes=cohort.basis.coordinates[1:],
            hazards=Hazards.of(emphasis, *np.hstack(steps)),
            find_span=cohort.span_finder(coefficients),
            earlier_moments=dict(zip(starts, earlier, strict=True)),
        )

    def scores(self, rows: DesignRows) -> ScaledRows:
        """The row's distance from the mean at its own event, less that at each time times its hazard then."""
        assert isinstance(rows, Subjects)
        sets = self.find_span(rows)
        terms = rows.dense(len(self.coefficients))
        observed = rows.ended * self.hazards.emphasis[rows.slots]
        at_event = (terms - sets.means.take(rows.slots - sets.span.start, axis=1)) * observed
        while_waiting = terms * self.hazards.borne_by(rows) - self._moments_borne_by(rows, sets)
        scores = at_event - while_waiting * np.exp(rows.log_risk(self.coefficients))
        return ScaledRows(plain_rows(scores[self.slopes]), np.ones(rows.count))

    def information(self, rows: DesignRows) -> Sequence[ScaledRows]:
        """As if the risk sets that a row was in all had their average mean."""
        assert isinstance(rows, Subjects)
        borne = self.hazards.borne_by(rows)
        centres = self._moments_borne_by(rows, self.find_span(rows)) / np.where(borne > 0, borne, 1.0)
        distances = (rows.dense(len(self.coefficients)) - centres)[self.slopes]
        return [ScaledRows(plain_rows(distances), borne * np.exp(rows.log_risk(self.coefficients)))]

    def _moments_borne_by(self, rows: Subjects, sets: RiskSets) -> Matrix:
        emphasis = self.hazards.emphasis[sets.span]
        slots = rows.slots - sets.span.start
        within_span = np.cumsum(sets.hazard_moments() * emphasis, axis=1).take(slots, axis=1)
        relief = sets.relief_moments().take(slots, axis=1) * (rows.ended * emphasis[slots])
        return self.earlier_moments[sets.span.start][:, None] + within_span - relief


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
