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
from covary._numeric.jit import inlined, kernel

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
    is_tied: Mask
    pulls: Matrix
    """Coordinates × tied times."""
    pull_variance: Vector
    """At the tied times, the variance of c."""
    tied_share: Vector
    """At the tied times, s."""
    rate: Vector
    """The events over the total risk, which is Breslow's step in the hazard."""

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
        steps = steps[span]
        is_tied = steps > 1
        moments = np.zeros((5, len(steps)))
        means = np.empty((len(later), len(steps)))
        pulls = np.empty((len(later), np.count_nonzero(is_tied)))
        sums = np.array([later, np.zeros_like(later)])
        _sweep(rows.values, rows.codes, rows.slots, rows.ended, risk, steps, sums, moments, means, pulls)

        total, share, mean_move, move_variance, mean_log_left = moments
        rate = events[span] / total
        return cls(
            span=span,
            hazard=rate * (1 + share * mean_move),
            relief=rate * mean_move,
            log_risk=np.log(total) + mean_log_left,
            means=means,
            is_tied=is_tied,
            pulls=pulls,
            pull_variance=move_variance[is_tied],
            tied_share=share[is_tied],
            rate=rate,
        )

    def hazard_moments(self) -> Matrix:
        """Coordinates × times: the sum over Efron's steps of the hazard times the mean."""
        return self._moments(self.hazard, self.tied_share)

    def relief_moments(self) -> Matrix:
        """The part of that which the tied events escape."""
        return self._moments(self.relief, 1.0)

    def _moments(self, total: Vector, share: Vector | float) -> Matrix:
        moments = self.means * total
        moments[:, self.is_tied] += self.pulls * (self.rate[self.is_tied] * share * self.pull_variance)
        return moments


@inlined
def _add_row(values: Matrix, codes: Integers, row: int, risk: float, sums: Vector) -> None:
    sums[0] += risk
    for term in range(len(values)):
        sums[term + 1] += risk * values[term, row]
    for category in range(len(codes)):
        sums[codes[category, row]] += risk


@inlined
def _efron_moments(share: float, steps: int, moments: Matrix, time: int) -> None:
    """Store s, the mean and the variance of c, and the mean of log(1 − f s)."""
    total = squares = logs = 0.0
    for step in range(1, steps):
        gone = step / steps
        move = gone / (1 - gone * share)
        total += move
        squares += move * move
        logs += math.log1p(-gone * share)
    moments[1, time] = share
    moments[2, time] = total / steps
    moments[3, time] = squares / steps - (total / steps) ** 2
    moments[4, time] = logs / steps


@kernel
def _sweep(
    values: Matrix,
    codes: Integers,
    slots: Integers,
    ended: Mask,
    risk: Vector,
    steps: Integers,
    sums: Matrix,
    moments: Matrix,
    means: Matrix,
    pulls: Matrix,
) -> None:
    """Add rows to the risk set from the last back. `sums` holds its sum, and that of the tied events."""
    at_risk = sums[0]
    tied = sums[1]
    tie = pulls.shape[1]
    for row in range(len(slots) - 1, -1, -1):
        time = slots[row] - slots[0]
        _add_row(values, codes, row, risk[row], at_risk)
        if steps[time] > 1 and ended[row]:
            _add_row(values, codes, row, risk[row], tied)
        if row and slots[row - 1] == slots[row]:
            continue

        moments[0, time] = at_risk[0]
        scale = 1 / at_risk[0]
        for term in range(len(at_risk)):
            means[term, time] = at_risk[term] * scale
        if steps[time] > 1:
            tie -= 1
            share = tied[0] * scale
            _efron_moments(share, steps[time], moments, time)
            for term in range(len(at_risk)):
                pulls[term, tie] = (share * at_risk[term] - tied[term]) * scale
                means[term, time] += moments[2, time] * pulls[term, tie]
                tied[term] = 0
