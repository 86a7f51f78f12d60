"""Grambsch and Therneau's score test that each hazard ratio is the same at all times.

It asks whether the likelihood would rise if a coefficient could change in step with the share of rows that
have ended. That scale of time, one less Kaplan and Meier's curve, is not swayed by a few long times.
"""

from __future__ import annotations

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, replace

import numpy as np

from covary._encode.design.rows import DesignRows
from covary._numeric.arrays import Integers, Matrix, Vector
from covary.regression.cox.cohort import Cohort, EventTimes
from covary.regression.cox.fitting import CoxSolution
from covary.regression.cox.likelihood import derivatives
from covary.regression.cox.residuals import ScoreResiduals, plain_rows, robust_covariance
from covary.regression.estimates import Estimates, JointTest
from covary.regression.fit.first_pass import SufficientStats
from covary.regression.inference.equations import ScaledRows

_NO_INFORMATION = 1e-9
"""A trend with under this share of its information to itself cannot be told from the term, as in one tie."""


def share_ended(times: EventTimes) -> Vector:
    """Just before each time."""
    return 1 - np.append(1, times.survival[:-1])


@dataclass(frozen=True, eq=False)
class _TrendScores:
    """`RowScores` for the trends in time, less what the fitted slopes account for."""

    trends: ScoreResiduals
    slopes: ScoreResiduals
    projection: Matrix

    def scores(self, rows: DesignRows) -> ScaledRows:
        trends, ones = self.trends.scores(rows)
        return ScaledRows(
            plain_rows(trends.values - self.projection @ self.slopes.scores(rows).rows.values), ones
        )

    def information(self, rows: DesignRows) -> Sequence[ScaledRows]:
        return []


def proportionality_tests(
    stats: SufficientStats,
    cohort: Cohort,
    solution: CoxSolution,
    *,
    features: Mapping[str, Integers],
    scores: ScoreResiduals | None,
) -> dict[str, JointTest]:
    """A test for each feature, which has these slopes. With the fit's `scores`, it is robust."""
    time = share_ended(cohort.times)
    linear, squared = derivatives(cohort, solution.embedded, [time, time * time])
    projection = linear.information @ solution.bread[1:, 1:]
    vcov = squared.information - projection @ linear.information

    # A score turns from the fit's basis to the terms by the inverse transpose of what a coefficient does.
    basis = solution.basis
    to_terms = np.linalg.inv(basis.to_terms(np.eye(len(basis.coordinates)))[1:, 1:]).T
    own_variance = np.vecdot(to_terms @ vcov, to_terms)
    is_testable = own_variance > _NO_INFORMATION * np.vecdot(to_terms @ solution.information, to_terms)

    max_rank = df = np.inf
    if scores is not None:
        trends = ScoreResiduals.of(cohort, solution.embedded, time)
        variance = robust_covariance(stats, cohort, _TrendScores(trends, scores, projection), len(vcov))
        vcov = variance.vcov
        df = variance.df
        max_rank = variance.max_rank

    gradient = Estimates([], linear.gradient, vcov, df).mapped(lambda values: to_terms @ values, [])
    known = np.where(is_testable & ~solution.is_separated[1:], gradient.values, np.nan)
    return replace(gradient, values=known).joint_tests(features, max_rank)
