"""Newton's step for a deviance that need not be convex, as it is not near a standard deviation of 0."""

from typing import NamedTuple

import numpy as np

from covary._numeric.arrays import Matrix, Vector

SUFFICIENT_FALL = 0.1
"""The share of the fall that its slope promises which a step must give (Armijo). A deviance is even in an sd,
so a step that need only not rise can swing from one sign to the other for ever."""
_FLAT = 1e-10
"""On a Hessian with a unit diagonal, a curvature below this is none."""
_CONCAVE = -1e-6


class NewtonStep(NamedTuple):
    step: Vector
    decrement: float
    """gᵀ|H|⁻¹g, which near a minimum is twice the deviance that is left to lose."""
    is_convex: bool


class _Curvatures(NamedTuple):
    values: Vector
    directions: Matrix
    """One in each column."""


def newton_step(gradient: Vector, hessian: Matrix) -> NewtonStep:
    """The saddle-free step, which divides by the size of each curvature.

    Along a concave direction it moves by at least a standard error, and so leaves a stationary point that
    is no minimum. A variance of 0 is always stationary in its root.
    """
    curvatures, directions = _curvatures(hessian)
    sizes = np.maximum(np.abs(curvatures), _FLAT)
    slopes = gradient @ directions
    is_concave = curvatures < _CONCAVE

    lengths = np.maximum(np.abs(slopes) / sizes, is_concave / np.sqrt(sizes))
    step = -directions @ np.copysign(lengths, slopes)
    return NewtonStep(step, float(slopes @ (slopes / sizes)), not is_concave.any())


def error_directions(hessian: Matrix) -> Matrix:
    """Rows whose outer products sum to 2H⁻¹, the covariance at a deviance's minimum, less any flat ones."""
    curvatures, directions = _curvatures(hessian)
    is_curved = curvatures > _FLAT
    return (directions[:, is_curved] * np.sqrt(2 / curvatures[is_curved])).T


def _curvatures(hessian: Matrix) -> _Curvatures:
    """Of the Hessian scaled to a unit diagonal, so that no parameter's units matter."""
    scale = np.sqrt(np.abs(hessian.diagonal()))
    scale[scale == 0] = 1
    values, vectors = np.linalg.eigh(hessian / scale / scale[:, None])
    return _Curvatures(values, vectors / scale[:, None])
