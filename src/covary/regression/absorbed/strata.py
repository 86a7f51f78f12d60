"""The conditional logistic likelihood: of which rows had the events, given how many each level had.

A level's effect cancels from it. Its sum over all the ways to place the events comes from Howard's recursion,
here on the means and covariances of the sufficient statistic, which cannot overflow.
"""

from __future__ import annotations

import math
from dataclasses import dataclass
from functools import cached_property, partial
from itertools import pairwise

import numpy as np

from covary._numeric import threads
from covary._numeric.arrays import Integers, Matrix, Vector
from covary._numeric.jit import summing_kernel
from covary.regression.fit.newton import Evaluation

_ROWS_A_TASK = 1 << 15
_STEPS_A_LOG = 60
_MOST_STEPS = 1e10
_MOST_STATES = 1e7


@dataclass(frozen=True, eq=False)
class Strata:
    """Rows in the order of their levels, each of which has both outcomes."""

    starts: Integers
    target: Vector

    @cached_property
    def sizes(self) -> Integers:
        return np.diff(self.starts)

    @cached_property
    def events(self) -> Integers:
        return self.sums(self.target).astype(np.int64)

    @cached_property
    def rarer(self) -> Integers:
        """The count of each level's rarer outcome, which the recursion follows."""
        return np.minimum(self.events, self.sizes - self.events)

    def sums(self, values: Matrix) -> Matrix:
        return np.add.reduceat(values, self.starts[:-1], axis=-1)

    def is_affordable(self, n_parameters: int) -> bool:
        states = self.sizes * self.rarer
        steps = states.sum(dtype=float) * (n_parameters**2 + _STEPS_A_LOG)
        return bool(states.max() <= _MOST_STATES and steps <= _MOST_STEPS)


@dataclass(frozen=True, eq=False)
class ConditionalLikelihood:
    """A `newton.Likelihood`."""

    strata: Strata
    design: Matrix
    """Rows × parameters."""
    offset: Vector
    name = "conditional logistic"
    has_exact_hessian = True

    @property
    def step_scale(self) -> Vector:
        return self.design.std(axis=0)

    def evaluate(self, coefficients: Vector) -> Evaluation:
        return self.evaluate_rows(coefficients)[0]

    def evaluate_rows(self, coefficients: Vector) -> tuple[Evaluation, Vector]:
        """Also gives each row's chance of an event, given its level's count."""
        starts = self.strata.starts
        linear = self.offset + self.design @ coefficients
        chances = np.empty(len(linear))
        cuts = np.unique(np.searchsorted(starts, [*range(0, len(linear), _ROWS_A_TASK), len(linear)]))

        parts = threads.in_threads(partial(self._sum, linear, chances), list(pairwise(cuts.tolist())))
        information = np.sum([information for _, information in parts], axis=0)
        evaluation = Evaluation(
            deviance=2 * float(sum(log_total for log_total, _ in parts) - linear @ self.strata.target),
            gradient=(self.strata.target - chances) @ self.design,
            information=information,
        )
        return evaluation, chances

    def _sum(self, linear: Vector, chances: Vector, span: tuple[int, int]) -> tuple[float, Matrix]:
        strata = self.strata
        levels = slice(*span)
        width = self.design.shape[1]
        n_states = int(strata.rarer[levels].max()) + 1
        information = np.zeros((width, width))
        log_total = _recur(
            starts=strata.starts[span[0] : span[1] + 1],
            events=strata.events[levels],
            linear=linear,
            design=self.design,
            logs=np.empty(n_states),
            means=np.empty((n_states, width)),
            covariances=np.empty((n_states, width, width)),
            shift=np.empty(width),
            shares=np.empty((strata.sizes[levels] * (strata.rarer[levels] + 1)).max()),
            chances=chances,
            information=information,
        )
        return log_total, information


@summing_kernel
def _recur(
    starts: Integers,
    events: Integers,
    linear: Vector,
    design: Matrix,
    logs: Vector,
    means: Matrix,
    covariances: Matrix,
    shift: Vector,
    shares: Vector,
    chances: Vector,
    information: Matrix,
) -> float:
    """State j is "j of the rows so far are chosen". `shares` has the chance that the last one is."""
    width = len(shift)
    log_total = 0.0
    for level in range(len(events)):
        first = starts[level]
        size = starts[level + 1] - first
        chosen = min(events[level], size - events[level])
        sign = 1.0 if chosen == events[level] else -1.0
        for state in range(chosen + 1):
            logs[state] = 0.0
            for i in range(width):
                means[state, i] = 0.0
                for j in range(width):
                    covariances[state, i, j] = 0.0

        for row in range(size):
            for state in range(min(row + 1, chosen), max(0, chosen - size + row), -1):
                with_row = logs[state - 1] + sign * linear[first + row]
                if state > row:
                    logs[state] = with_row
                else:
                    odds = math.exp(-abs(with_row - logs[state]))
                    logs[state] = max(with_row, logs[state]) + math.log1p(odds)
                share = math.exp(with_row - logs[state])
                shares[row * (chosen + 1) + state] = share

                for i in range(width):
                    shift[i] = means[state - 1, i] + design[first + row, i] - means[state, i]
                    means[state, i] += share * shift[i]
                for i in range(width):
                    for j in range(width):
                        change = covariances[state - 1, i, j] - covariances[state, i, j]
                        covariances[state, i, j] += share * (change + (1 - share) * shift[i] * shift[j])

        log_total += logs[chosen]
        for i in range(width):
            for j in range(width):
                information[i, j] += covariances[chosen, i, j]

        # Backward, `logs` is reused for the chance of each state.
        for state in range(chosen + 1):
            logs[state] = state == chosen
        for row in range(size - 1, -1, -1):
            chance = 0.0
            for state in range(max(0, chosen - size + row) + 1, min(row + 1, chosen) + 1):
                moved = logs[state] * shares[row * (chosen + 1) + state]
                logs[state] -= moved
                logs[state - 1] += moved
                chance += moved
            chances[first + row] = chance if sign > 0 else 1 - chance
            if sign < 0:
                log_total += linear[first + row]
    return log_total
