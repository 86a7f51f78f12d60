"""The Frisch-Newton interior point method (Portnoy and Koenker 1997), with Mehrotra's correction.

A residual is split as `above` − `below`, both positive. Each row's weight is split too, as `up` + `down`,
such that Xᵀup = (1 − quantile) Xᵀweight. At the optimum a row above the plane has no weight `down`, and one
below it none `up`. Newton's steps draw those products toward 0 together.
"""

from typing import NamedTuple

import numpy as np

from covary._numeric.arrays import Vector
from covary._numeric.linalg.cholesky import CholeskyFactor
from covary.errors import CovaryError
from covary.regression.quantile.program import Program

_MOST_STEPS = 200
_TO_BOUNDARY = 0.9995
"""The share of the way to the nearest bound that a step may go."""


class _Point(NamedTuple):
    """Or a step from one."""

    coefficients: Vector
    above: Vector
    below: Vector
    up: Vector
    down: Vector

    @property
    def gap(self) -> float:
        """No plane's loss is less than this one's by more."""
        return float(self.above @ self.down + self.below @ self.up)


class _NewtonSystem(NamedTuple):
    program: Program
    point: _Point
    residuals: Vector
    weights: Vector
    cholesky: CholeskyFactor

    @classmethod
    def at(cls, program: Program, point: _Point) -> "_NewtonSystem":
        weights = 1 / (point.above / point.down + point.below / point.up)
        residuals = program.target - program.fitted(point.coefficients)
        return cls(program, point, residuals, weights, program.factor(weights))

    def step(self, above_goal: Vector | float, below_goal: Vector | float) -> _Point:
        """Newton's, toward these values of the two parts of each residual."""
        program, point, residuals, weights, cholesky = self
        response = residuals - above_goal + below_goal
        imbalance = point.up - (1 - program.quantile) * program.weights
        change = cholesky.solve(program.transposed(weights * response + imbalance))

        up = weights * (response - program.fitted(change))
        above = above_goal + point.above * (up / point.down - 1)
        below = below_goal - point.below * (up / point.up + 1)
        return _Point(change, above, below, up, -up)


def minimise(program: Program, start: Vector, *, scale: float, precision: float) -> Vector:
    """Coefficients whose mean loss is above the least by under `precision` × `scale`, a usual residual."""
    residuals = program.target - program.fitted(start)
    weights = program.weights
    up = (1 - program.quantile) * weights
    down = weights - up
    # Every row starts equally far from its bounds, whatever its weight.
    margin = scale * program.quantile * (1 - program.quantile) * weights[: program.rows.count].mean()
    point = _Point(
        coefficients=start,
        above=np.maximum(residuals, 0) + margin / weights,
        below=np.maximum(-residuals, 0) + margin / weights,
        up=up,
        down=down,
    )

    enough = precision * scale * weights[: program.rows.count].sum()
    for _ in range(_MOST_STEPS):
        gap = point.gap
        if gap < enough:
            return point.coefficients
        system = _NewtonSystem.at(program, point)
        affine = system.step(0.0, 0.0)

        product = (_moved(point, affine).gap / gap) ** 3 * gap / (2 * len(weights))
        above_goal = (product - affine.above * affine.down) / point.down
        below_goal = (product - affine.below * affine.up) / point.up
        point = _moved(point, system.step(above_goal, below_goal))

    raise CovaryError(
        "The quantile fit did not converge, so it has no estimates. Look for extreme values or weights.",
        code="not_converged",
    )


def _moved(point: _Point, step: _Point) -> _Point:
    """The plane and the weights each go as far as their own bounds allow."""
    primal = min(_length(point.above, step.above), _length(point.below, step.below))
    dual = min(_length(point.up, step.up), _length(point.down, step.down))
    return _Point(
        coefficients=point.coefficients + primal * step.coefficients,
        above=point.above + primal * step.above,
        below=point.below + primal * step.below,
        up=point.up + dual * step.up,
        down=point.down + dual * step.down,
    )


def _length(values: Vector, changes: Vector) -> float:
    """Of the longest step, up to 1, that keeps the values positive."""
    return _TO_BOUNDARY / max(-float((changes / values).min()), _TO_BOUNDARY)
