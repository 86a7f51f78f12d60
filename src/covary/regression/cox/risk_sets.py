"""The means of those still at risk at each time, under Efron's rule for ties.

Efron takes d tied events to happen in turn. At step k, the share f = k ÷ d of each one's risk has left. If
they hold the share s of all the risk, the mean of the rest has then moved by c = f ÷ (1 − f s) times one
vector, their `pull`. So the mean and the variance of c over the steps are all that a tie adds.
"""

from __future__ import annotations

import math
from dataclasses import dataclass

import numpy as np

from covary._encode.design.rows import DesignRows
from covary._numeric.arrays import Integers, Mask, Matrix, Vector
from covary._numeric.jit import kernel, summing_kernel

LINEAR_LIMIT = 300.0
"""Linear predictors are clipped to this, so that risks and their ratios stay finite."""


@dataclass(frozen=True, eq=False, kw_only=True)
class Subjects(DesignRows):
    """Rows with their place in time."""

    slots: Integers
    """The index of the last of the cohort's times at which each was at risk."""
    ended: Mask

    def log_risk(self, coefficients: Vector) -> Vector:
        linear = self.combine(coefficients)
        return linear.clip(-LINEAR_LIMIT, LINEAR_LIMIT, out=linear)


@dataclass(frozen=True, eq=False, kw_only=True)
class RiskSets:
    """At each of some consecutive times."""

    span: slice
    """Of the cohort's times."""
    hazard: Vector
    """The step in the cumulative hazard of a row whose risk is 1."""
    relief: Vector
    """The part of that step which the tied events themselves escape."""
    log_risk: Vector
    """The log of the total risk, averaged over Efron's steps."""
    means: Matrix
    """Coordinates × times: the risk-weighted mean, averaged over the steps."""
    ties: Integers
    """The indices of the times that have several events."""
    pulls: Matrix
    """Coordinates × tied times."""
    pull_variance: Vector
    """At the tied times, the variance of c."""
    tied_share: Vector
    """At the tied times, s."""
    tied_rate: Vector
    """At the tied times, the events over the total risk, which is Breslow's step in the hazard."""

    @classmethod
    def of(cls, rows: Subjects, risk: Vector, *, later: Vector, events: Vector, steps: Integers) -> RiskSets:
        """From the rows that leave at these times, in order.

        Args:
            risk: of each row, with its weight.
            later: by coordinate, the risk-weighted sum of all the rows that leave later.
            events: the weight of the events at each of the cohort's times.
            steps: how many are tied there.
        """
        span = slice(int(rows.slots[0]), int(rows.slots[-1]) + 1)
        edges = np.flatnonzero(np.diff(rows.slots, prepend=-1, append=-1))
        ties = np.flatnonzero(steps[span] > 1)

        means = np.empty((len(later), len(edges) - 1))
        _sum_spans(rows.values, rows.codes, risk, edges[:-1], edges[1:], means)
        total = later[0] + np.cumsum(means[0, ::-1])[::-1]
        _to_means_onward(means, later, 1 / total)

        tied_sums = np.empty((len(later), len(ties)))
        _sum_spans(rows.values, rows.codes, risk * rows.ended, edges[ties], edges[ties + 1], tied_sums)
        share = tied_sums[0] / total[ties]
        pulls = share * means.take(ties, axis=1) - tied_sums / total[ties]

        moments = np.zeros((3, len(ties)))
        _efron_moments(share, steps[span][ties], moments)
        mean_move, move_variance, mean_log_left = moments
        means[:, ties] += mean_move * pulls

        rate = events[span] / total
        relief = np.zeros(len(rate))
        relief[ties] = rate[ties] * mean_move
        hazard = rate.copy()
        hazard[ties] += share * relief[ties]
        log_risk = np.log(total)
        log_risk[ties] += mean_log_left
        return cls(
            span=span,
            hazard=hazard,
            relief=relief,
            log_risk=log_risk,
            means=means,
            ties=ties,
            pulls=pulls,
            pull_variance=move_variance,
            tied_share=share,
            tied_rate=rate[ties],
        )

    def hazard_moments(self) -> Matrix:
        """Coordinates × times: the sum over Efron's steps of the hazard times the mean."""
        return self._moments(self.hazard, self.tied_share)

    def relief_moments(self) -> Matrix:
        """The part of that which the tied events escape."""
        return self._moments(self.relief, 1.0)

    def _moments(self, total: Vector, share: Vector | float) -> Matrix:
        moments = self.means * total
        moments[:, self.ties] += self.pulls * (self.tied_rate * share * self.pull_variance)
        return moments


@summing_kernel
def _sum_spans(
    values: Matrix, codes: Integers, risk: Vector, starts: Integers, stops: Integers, sums: Matrix
) -> None:
    """Coordinates × spans: the risk-weighted sums of the rows in each span."""
    sums[len(values) + 1 :] = 0
    for span in range(len(starts)):
        rows = range(np.uint64(starts[span]), np.uint64(stops[span]))
        total = 0.0
        for row in rows:
            total += risk[row]
        sums[0, span] = total

        for term in range(len(values)):
            total = 0.0
            for row in rows:
                total += risk[row] * values[term, row]
            sums[term + 1, span] = total
        for category in range(len(codes)):
            for row in rows:
                sums[codes[category, row], span] += risk[row]


@kernel
def _to_means_onward(sums: Matrix, later: Vector, scales: Vector) -> None:
    """In place: each time's sum, with all those after it and `later`, times its scale."""
    for coordinate in range(len(later)):
        total = later[coordinate]
        for index in range(len(scales) - 1, -1, -1):
            time = np.uint64(index)
            total += sums[coordinate, time]
            sums[coordinate, time] = total * scales[time]


@kernel
def _efron_moments(shares: Vector, steps: Integers, moments: Matrix) -> None:
    """For each tie: the mean and the variance of c, and the mean of log(1 − f s)."""
    for tie in range(len(steps)):
        total = squares = logs = 0.0
        for step in range(1, steps[tie]):
            gone = step / steps[tie]
            left = 1 - gone * shares[tie]
            total += gone / left
            squares += (gone / left) ** 2
            logs += math.log(left)
        moments[0, tie] = total / steps[tie]
        moments[1, tie] = squares / steps[tie] - moments[0, tie] ** 2
        moments[2, tie] = logs / steps[tie]
