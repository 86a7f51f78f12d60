"""The density of each row's target at the fitted plane, which is its part in the information.

This is Powell's estimate, which counts the residuals in a window, with three changes. The window follows
each row's fitted spread. A target that comes in steps, such as whole weeks, is spread evenly over its step.
And where a term has few rows in the window, the count gives way to what the fitted spread implies.
"""

from __future__ import annotations

import math
from dataclasses import dataclass

import numpy as np

from covary._encode.design.rows import DesignRows
from covary._numeric.arrays import Vector
from covary._numeric.inference import critical_value, normal_quantile
from covary.regression.fit.basis import CoefficientBasis
from covary.regression.fit.first_pass import SufficientStats
from covary.regression.quantile.fitting import Plane, weighted_quantiles
from covary.regression.quantile.program import Program

_LEAST_SPREAD = 0.1
"""Residuals are padded by this share of their median size, so that those near 0 have no vast logarithm."""
_NEAREST = 0.1
"""The share of the rows that shows the target's step near the plane."""
_PRIOR_ROWS = 6.0
"""The fitted spread is worth this many rows in the window, for each term."""
_NARROWING = 0.7
"""Hall and Sheather's full window overstates the errors by a tenth or more in a tail."""
_MOST_OF_TAIL = 0.9
"""The window covers at most this share of the rows on the thinner side."""


@dataclass(frozen=True, eq=False, kw_only=True)
class Spread:
    """The typical size of each row's residual, up to a factor: log-linear in the terms."""

    coefficients: Vector
    """Over all the coordinates."""
    least: float
    most: float

    @classmethod
    def of(cls, program: Program, residuals: Vector, weights: Vector) -> Spread:
        """By least squares on the log sizes, with the slopes shrunk as James and Stein's are."""
        sizes = np.abs(residuals)
        logs = np.log(sizes + _LEAST_SPREAD * np.median(sizes[weights > 0]))
        logs -= np.average(logs, weights=weights)
        cholesky = program.factor(weights)
        coefficients = cholesky.solve(program.transposed(weights * logs))

        fitted = program.fitted(coefficients)
        rank = cholesky.independent.sum()
        noise = weights @ (logs - fitted) ** 2 * rank / max(np.count_nonzero(weights) - 2 * rank, 1)
        kept = max(1 - noise / max(weights @ fitted**2, np.finfo(float).tiny), 0)
        return cls(
            coefficients=kept * program.basis.embed(coefficients),
            least=kept * fitted.min(),
            most=kept * fitted.max(),
        )

    def at(self, rows: DesignRows) -> Vector:
        return np.exp(rows.combine(self.coefficients).clip(self.least, self.most))


@dataclass(frozen=True, eq=False, kw_only=True)
class Density:
    plane: Vector
    """Over all the coordinates."""
    spread: Spread
    low: float
    high: float
    """The ends of the window, in spreads."""
    share: float
    """Of the rows that the window should hold."""
    step: float
    """Between neighbouring values of the target."""
    tolerance: float
    forced: float
    """The share of the rows on the plane that are there only because a fit passes through rows."""
    rows_per_term: float
    level_sizes: Vector

    @classmethod
    def of(cls, stats: SufficientStats, basis: CoefficientBasis, plane: Plane, quantile: float) -> Density:
        sample = plane.sample
        program = Program.of(basis, quantile, sample)
        residuals = program.target - program.fitted(plane.coefficients)
        n_terms = len(plane.coefficients)
        n_on = plane.weight_on if stats.roles.weights.are_counts else plane.n_on
        forced = min(n_terms / max(n_on, 1), 1)
        weights = program.weights * (1 - forced * (np.abs(residuals) <= plane.tolerance))

        step = max(_step(sample.target, residuals), plane.tolerance)
        spread_out = residuals + step * np.random.default_rng(0).uniform(-0.5, 0.5, sample.count)
        spread = Spread.of(program, spread_out, weights)
        reach = min(
            _NARROWING * _hall_sheather(stats.n, quantile), _MOST_OF_TAIL * min(quantile, 1 - quantile)
        )
        shares = np.array([quantile - reach, quantile + reach])
        low, high = weighted_quantiles(spread_out / spread.at(sample), weights, shares)
        return cls(
            plane=basis.embed(plane.coefficients),
            spread=spread,
            low=low,
            high=max(high, low + reach * step),
            share=2 * reach,
            step=step,
            tolerance=plane.tolerance,
            forced=forced,
            rows_per_term=stats.n / n_terms,
            level_sizes=stats.level_sizes,
        )

    @property
    def typical(self) -> float:
        """At a row of the usual spread."""
        return self.share / (self.high - self.low)

    def at(self, rows: DesignRows) -> Vector:
        residuals = rows.target - rows.combine(self.plane)
        spread = self.spread.at(rows)
        inside = self.share_below(residuals - self.high * spread) - self.share_below(
            residuals - self.low * spread
        )

        in_window = self.share * self.level_sizes[rows.codes].min(axis=0, initial=self.rows_per_term)
        trust = (
            in_window / (in_window + _PRIOR_ROWS) * (1 - self.forced * (np.abs(residuals) <= self.tolerance))
        )
        return (trust * inside + (1 - trust) * self.share) / ((self.high - self.low) * spread)

    def share_below(self, residuals: Vector) -> Vector:
        """How much of each row's step lies below the plane."""
        return np.clip(0.5 - residuals / self.step, 0, 1)


def _hall_sheather(n: float, quantile: float) -> float:
    """The share of the rows on each side of the quantile that gives a 95% interval its best coverage."""
    z = float(normal_quantile(quantile))
    squared_density = math.exp(-z * z) / (2 * math.pi)
    return (1.5 * squared_density * critical_value(0.95) ** 2 / ((2 * z * z + 1) * n)) ** (1 / 3)


def _step(target: Vector, residuals: Vector) -> float:
    """The usual distance to the next value of the target, among the rows nearest to the plane."""
    values = np.unique(target)
    if len(values) == 1:
        return 0.0
    sizes = np.abs(residuals)
    near = values.searchsorted(target[sizes <= np.quantile(sizes, _NEAREST)])
    gaps = np.diff(values, prepend=-np.inf, append=np.inf)
    return float(np.median(np.minimum(gaps[near], gaps[near + 1])))
