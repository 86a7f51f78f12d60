"""The likelihood of a logistic or Poisson model with a random intercept, by adaptive quadrature.

A group's effect is b = σu, with u standard normal. Its nodes are centred on the mode of u, and scaled by
the curvature there. Every sum that this needs adds up over a group's rows, wherever they lie.
"""

from __future__ import annotations

import math
from collections.abc import Callable
from dataclasses import dataclass
from functools import cached_property
from typing import NamedTuple

import numpy as np

from covary._encode.design.rows import DesignRows
from covary._engine.source import S, Source
from covary._numeric.arrays import Matrix, Vector
from covary._summaries.gram import Gram
from covary._summaries.summary import SummaryTuple, Total
from covary.regression.families.links import EXP_LIMIT
from covary.regression.families.records import RowFit
from covary.regression.mixed.design import MixedDesign
from covary.regression.mixed.sums import SumsByGroup
from covary.regression.mixed.tilts import Tilt

_MOST_HERMITE_NODES = 15
_WIDEST_T = 7.4
"""It reaches 40 sds."""
_MOST_MODE_STEPS = 100
_LONGEST_MODE_STEP = 1.5
"""In log odds or log rate. With longer ones Newton's method can circle."""
_NEAR_MODE = 0.02
"""In sds. The step that is then taken leaves about the square of this."""


class Modes(NamedTuple):
    effects: Vector
    """Each group's likeliest b."""
    shrunken_sd: Vector
    """The sd of its u, from the curvature."""


class Derivatives(NamedTuple):
    """With respect to the coefficients and, last, σ."""

    scores: Matrix
    """Groups × parameters: the gradient of each group's log-likelihood."""
    information: Matrix


@dataclass(frozen=True, eq=False)
class ConditionalModel:
    """The rows' likelihood, given the groups' effects."""

    source: Source
    design: MixedDesign
    tilt: Tilt
    parameters: Vector
    """The coefficients, and then σ. Its sign does not matter."""

    @property
    def sd(self) -> float:
        return float(self.parameters[-1])

    def fold(self, effects: Vector, summarise: Callable[[DesignRows, RowFit], S], width: int = 0) -> S:
        """Summarise the rows with their fit at these effects. `width` is the numbers made for each row."""
        design = self.design
        coefficients = design.embed(self.parameters[:-1])

        def with_fit(plain: DesignRows) -> S:
            rows = plain.mixed(design.basis.mix)
            linear = rows.linear_predictor(coefficients) + effects[design.group_codes(rows)]
            return summarise(rows, design.family.evaluate(rows.target, linear))

        return design.fold(self.source, with_fit, "Fitting", width)

    def modes(self, start: Vector) -> Modes | None:
        """By Newton's method for all groups at once, a pass a step. None if they are out of reach."""
        design = self.design
        variance = self.sd**2

        def summarise(rows: DesignRows, fit: RowFit) -> SumsByGroup:
            parts = rows.weighted(np.array([fit.score, fit.weight]))
            return SumsByGroup.of_values(design.group_codes(rows), design.n_groups, parts)

        effects = start
        for _ in range(_MOST_MODE_STEPS):
            scores, weights = self.fold(effects, summarise).total()[:, :, 0].T
            curvature = 1 + variance * weights
            step = (variance * scores - effects) / curvature
            effects = effects + step.clip(-_LONGEST_MODE_STEP, _LONGEST_MODE_STEP)
            if (step**2 * curvature <= _NEAR_MODE**2 * variance).all():
                return Modes(effects, 1 / np.sqrt(curvature))
        return None


class _Posterior(NamedTuple):
    deviance: float
    probabilities: Matrix


@dataclass(frozen=True, eq=False)
class Quadrature:
    """The marginal likelihood. Its value costs a pass, and its derivatives one more.

    Matrices are nodes × groups, or nodes × rows.
    """

    model: ConditionalModel
    modes: Modes
    n_nodes: int

    @property
    def deviance(self) -> float:
        return self._posterior.deviance

    @cached_property
    def _offsets(self) -> Matrix:
        """How far u is from its mode."""
        return np.outer(_rule(self.n_nodes)[0], self.modes.shrunken_sd)

    @property
    def _shifts(self) -> Matrix:
        """How far b is."""
        return np.minimum(self.model.sd * self._offsets, EXP_LIMIT)

    @cached_property
    def _nodes(self) -> Matrix:
        """The values of u."""
        return self._offsets + self.modes.effects / self.model.sd

    @cached_property
    def _posterior(self) -> _Posterior:
        design = self.model.design
        tilt = self.model.tilt
        shifts = self._shifts
        growth = np.expm1(shifts)

        def summarise(rows: DesignRows, fit: RowFit) -> SummaryTuple:
            groups = design.group_codes(rows)
            changes = shifts.take(groups, axis=1) * rows.target
            changes -= tilt.cumulant_change(rows.target - fit.residual, growth.take(groups, axis=1))
            sums = SumsByGroup.of_values(groups, design.n_groups, rows.weighted(changes))
            return SummaryTuple((sums, Total(rows.weighted(fit.deviance).sum())))

        changes, at_modes = self.model.fold(self.modes.effects, summarise, 2 * self.n_nodes).parts
        _, log_weights = _rule(self.n_nodes)
        logs = (changes.total()[:, :, 0] + log_weights).T - self._nodes**2 / 2
        largest = logs.max(axis=0)
        terms = np.exp(logs - largest)
        totals = terms.sum(axis=0)

        log_likelihood = (largest + np.log(totals)).sum() + np.log(self.modes.shrunken_sd).sum()
        return _Posterior(float(at_modes.value - 2 * log_likelihood), terms / totals)

    @cached_property
    def derivatives(self) -> Derivatives:
        """By Louis's identity: the expected information given u, less the variance of the score over u."""
        design = self.model.design
        probabilities = self._posterior.probabilities
        gram, node_scores, sd_information = self._sum_derivatives().parts

        information = gram.matrix(design.columns)
        information[-1, -1] = sd_information.value

        by_node = node_scores.total()
        by_node[:, :, design.columns[-1]] = by_node[:, :, 0] * self._nodes.T  # σ is the coefficient of u.
        by_node = by_node[:, :, design.columns]
        scores = np.einsum("kg,gkj->gj", probabilities, by_node)
        by_node -= scores[:, None]
        by_node *= np.sqrt(probabilities.T)[:, :, None]
        spread = by_node.reshape(-1, len(information))
        return Derivatives(scores, information - spread.T @ spread)

    def _sum_derivatives(self) -> SummaryTuple:
        design = self.model.design
        fixed = design.fixed
        tilt = self.model.tilt
        nodes = self._nodes
        probabilities = self._posterior.probabilities
        growth = np.expm1(self._shifts)

        def summarise(rows: DesignRows, fit: RowFit) -> SummaryTuple:
            groups = design.group_codes(rows)
            mean_changes, variances = tilt.moments(rows.target - fit.residual, growth.take(groups, axis=1))
            scores = rows.weighted(fit.score - mean_changes)

            u = nodes.take(groups, axis=1)
            weights = rows.weighted(variances * probabilities.take(groups, axis=1))
            u_weights = weights * u
            return SummaryTuple(
                (
                    Gram.of(rows.values, rows.codes, fixed.n_levels, weights.sum(0), u_weights.sum(0)),
                    SumsByGroup.of_design(groups, design.n_groups, scores, rows, fixed.size),
                    Total(np.vdot(u_weights, u)),
                )
            )

        return self.model.fold(self.modes.effects, summarise, 2 * self.n_nodes)


def _rule(n_nodes: int) -> tuple[Vector, Vector]:
    """Points, and the logs of their weights, to integrate a peak of unit curvature and divide by √(2π).

    Gauss and Hermite's suit a peak that is nearly normal. A group with one outcome only has a cliff on one
    side and a long tail on the other, so the finer rules are trapezoidal in t, with x = 2 sinh(t ÷ 2).
    """
    if n_nodes <= _MOST_HERMITE_NODES:
        points, weights = np.polynomial.hermite_e.hermegauss(n_nodes)
        weights *= np.exp(points**2 / 2)
    else:
        t, spacing = np.linspace(-_WIDEST_T, _WIDEST_T, n_nodes, retstep=True)
        points = 2 * np.sinh(t / 2)
        weights = spacing * np.cosh(t / 2)
    return points, np.log(weights / math.sqrt(2 * math.pi))
