"""What a Cox model predicts from a row's curve: its mean time up to a horizon, or its height at one time.

Either is a smooth function of the linear predictor alone. So it is worked out on a fine grid, and rows are
interpolated, where summing each row's curve would cost rows × steps.
"""

from __future__ import annotations

import math
from dataclasses import dataclass, replace
from functools import cached_property
from typing import NamedTuple

import numpy as np

from covary._encode.design.rows import DesignRows
from covary._numeric.arrays import Array, Integers, Matrix, Vector
from covary._numeric.inference import critical_value
from covary.regression.cox.baseline import Baseline
from covary.regression.estimates import Estimates
from covary.regression.families.links import Link
from covary.regression.results.predictor import PredictOptions, Predictor
from covary.regression.variance import SamplingVariance, quadratic_forms

_SPACING = 0.04
"""Cubic interpolation on this grid is right to about seven digits of the whole."""
_LOG_HAZARD_RANGE = (-25.0, 4.0)
"""Outside these cumulative hazards, a curve is at 1 or at 0."""
_MOST_NODES = 4000
_STENCIL = np.arange(-1, 3)


@dataclass(frozen=True)
class _LogLog(Link):
    """Keeps an interval between 0 and `whole`."""

    whole: float
    name = "log-log"

    def linear(self, mean: Array) -> Array:
        return np.log(-np.log(self._inside(mean)))

    def mean(self, linear: Array) -> Array:
        return self.whole * np.exp(-np.exp(linear))

    def slope(self, mean: Array) -> Array:
        share = self._inside(mean)
        return self.whole * share * np.log(share)

    def _inside(self, mean: Array) -> Array:
        return np.clip(mean / self.whole, np.finfo(float).tiny, 1 - np.finfo(float).eps)


class _Grid(NamedTuple):
    """The prediction at evenly spaced linear predictors, with its derivatives, as nodes × the rest."""

    nodes: Vector
    value: Vector
    slope: Vector
    """In the linear predictor."""
    through_baseline: Matrix
    """In each coefficient, through what that does to the baseline."""
    noise: Matrix
    """In each step of the baseline, times that step's standard error."""

    def stencil(self, linear: Vector) -> tuple[Integers, Matrix]:
        """The four nodes around each row, and their weights in Lagrange's formula."""
        position = (np.nan_to_num(linear) - self.nodes[0]) / (self.nodes[1] - self.nodes[0])
        position = position.clip(1, len(self.nodes) - 3)
        below = position.astype(np.intp)
        t = position - below
        weights = [
            t * (t - 1) * (2 - t),
            3 * (t + 1) * (t - 1) * (t - 2),
            3 * (t + 1) * t * (2 - t),
            (t + 1) * t * (t - 1),
        ]
        return below + _STENCIL[:, None], np.array(weights) / 6


@dataclass(frozen=True, eq=False, kw_only=True)
class CoxPredictor(Predictor):
    curve: Baseline
    horizon: float
    gives_share: bool
    """Whether it is the share that lasts beyond the horizon, and not the restricted mean time."""

    @property
    def mean_link(self) -> Link:
        return _LogLog(1.0 if self.gives_share else self.horizon)

    def respond(self, rows: DesignRows, options: PredictOptions, out: Matrix) -> None:
        grid = self._grid
        nodes, shares = grid.stencil(rows.combine(self._all_coefficients))

        def interpolated(values: Array) -> Array:
            return (values[..., nodes] * shares).sum(axis=-2)

        out[0] = interpolated(grid.value).clip(0, grid.value[0])
        if not options.interval:
            return

        assert self.vcov is not None
        terms = rows.dense(self.design.size)[self.coordinates]
        gradients = terms * interpolated(grid.slope) + interpolated(grid.through_baseline.T)
        variance = quadratic_forms(gradients.T, self.vcov)
        variance += interpolated(np.vecdot(grid.noise, grid.noise))

        link = self.mean_link
        se = np.sqrt(np.maximum(variance, 0)) / -link.slope(out[0])
        half_width = critical_value(options.confidence, self.df) * se
        with np.errstate(over="ignore"):
            out[1:] = link.mean(link.linear(out[0]) + np.outer([1, -1], half_width))

    def weighted_sums(self, rows: DesignRows, weights: Vector) -> Matrix:
        """The gradient is in the coefficients, and then in the baseline's steps."""
        grid = self._grid
        nodes, shares = grid.stencil(rows.combine(self._all_coefficients))
        on_nodes = np.bincount(nodes.ravel(), (shares * weights).ravel(), len(grid.nodes))

        slopes = (grid.slope[nodes] * shares).sum(axis=0)
        gradient = rows.weighted_sum(weights * slopes, self.design.size)[self.coordinates]
        gradient += on_nodes @ grid.through_baseline
        return np.hstack([on_nodes @ grid.value, gradient, on_nodes @ grid.noise])[None]

    def delta_method(self, values: Vector, gradients: Matrix, variance: SamplingVariance) -> Estimates:
        of_coefficients, noise = np.hsplit(gradients, [len(self.coefficients)])
        estimates = super().delta_method(values, of_coefficients, variance)
        return replace(estimates, vcov=estimates.vcov + noise @ noise.T)

    @cached_property
    def _grid(self) -> _Grid:
        curve = self.curve
        n_steps = int(curve.times.searchsorted(self.horizon, side="right"))
        # The prediction is a weighted sum of the curve's heights, from the one before its first step.
        widths = np.diff([0, *curve.times[:n_steps], self.horizon])
        if self.gives_share:
            widths = 1.0 * (np.arange(n_steps + 1) == n_steps)

        lowest = _LOG_HAZARD_RANGE[0] - math.log(curve.hazard.sum())
        highest = _LOG_HAZARD_RANGE[1] - math.log(curve.hazard[0])
        nodes = np.linspace(lowest, highest, min(math.ceil((highest - lowest) / _SPACING), _MOST_NODES))
        risks = np.exp(nodes)[:, None]
        areas = widths[1:] * np.exp(-risks * np.cumsum(curve.hazard[:n_steps]))
        by_step = -risks * np.cumsum(areas[:, ::-1], axis=1)[:, ::-1]
        return _Grid(
            nodes=nodes,
            value=widths[0] + areas.sum(axis=1),
            slope=by_step @ curve.hazard[:n_steps],
            through_baseline=-by_step @ curve.moments[:, :n_steps].T,
            noise=by_step * curve.se[:n_steps],
        )
