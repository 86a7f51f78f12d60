"""The cumulative hazard of a row whose risk is 1 (Breslow's, with Efron's rule), and what its error needs."""

from __future__ import annotations

from dataclasses import dataclass
from functools import partial

import numpy as np

from covary._numeric.arrays import Integers, Matrix, Vector
from covary.lifetimes.life_table import evenly_falling_steps
from covary.regression.cox.cohort import Cohort
from covary.regression.cox.risk_sets import RiskSets

MOST_STEPS = 2000


@dataclass(frozen=True, eq=False, kw_only=True)
class Baseline:
    """Each step of the curve. Of more than MOST_STEPS, neighbours are joined at the later one's time."""

    times: Vector
    hazard: Vector
    """The rise at each."""
    se: Vector
    """Of each rise, if the coefficients were known. Rises are independent."""
    moments: Matrix
    """Coefficients × steps: minus the gradient of each rise."""
    last_time: float
    """That any row was followed to."""

    @classmethod
    def of(cls, cohort: Cohort, coefficients: Vector, design_effect: float) -> Baseline:
        """`design_effect` is the factor by which clusters raise the variance."""
        times = cohort.times
        with_event = np.flatnonzero(times.events)
        kept = with_event[evenly_falling_steps(times.survival[with_event], MOST_STEPS)]
        steps = np.repeat(np.arange(len(kept) + 1), np.diff([-1, *kept, len(times.times) - 1]))
        relative_variance = times.squared_weights / np.where(times.events > 0, times.events, 1.0) ** 2

        sums = np.zeros((1 + len(coefficients), len(kept) + 1))
        for indices, part in cohort.sweep(coefficients, partial(_sums_by_step, steps, relative_variance)):
            sums[:, indices] += part
        variance, hazard, *_ = sums[:, :-1]
        moments = sums[1 + cohort.basis.coordinates, :-1]
        moments[0] = 0  # The intercept is no parameter.
        return cls(
            times=times.times[kept],
            hazard=hazard,
            se=np.sqrt(design_effect * variance),
            moments=moments,
            last_time=times.last_time,
        )


def _sums_by_step(steps: Integers, relative_variance: Vector, sets: RiskSets) -> tuple[Integers, Matrix]:
    """The steps that these times fall in, and for each the variance and then the moments."""
    indices, starts = np.unique(steps[sets.span], return_index=True)
    variance = np.add.reduceat(sets.hazard**2 * relative_variance[sets.span], starts)
    return indices, np.vstack([variance, np.add.reduceat(sets.hazard_moments(), starts, axis=1)])
