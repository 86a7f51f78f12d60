"""From just inside the optimum to a vertex: a plane that passes through as many rows as it has terms."""

from typing import NamedTuple

import numpy as np

from covary._numeric.arrays import Matrix, Vector
from covary._numeric.linalg.cholesky import CholeskyFactor, pivoted_cholesky
from covary.regression.quantile.program import Program

_STILL = 1e-9
"""A row or a loss that moves by under this share of the greatest movement stays where it is."""


def nearest_vertex(program: Program, coefficients: Vector, tolerance: float) -> tuple[Vector, bool]:
    """The vertex, and whether other planes have the same loss. A row within `tolerance` is on a plane.

    The rows on the plane may leave it free to turn. It then turns, without raising the loss, until it meets
    one more row for each freedom. Where either way would do it sinks, so that of the two middle values of an
    even count the median is the lower.
    """
    vertex, products, is_fixed = _through_near_rows(program, coefficients, tolerance)
    if is_fixed:
        return vertex, False

    cholesky = pivoted_cholesky(products)
    freedoms = cholesky.residuals[~cholesky.independent]
    residuals = program.target - program.fitted(vertex)
    has_rivals = False

    while len(freedoms):
        direction = freedoms[0]
        rises = program.fitted(direction)
        gain = (program.weights * (program.quantile - (residuals < 0))) @ rises
        is_flat = abs(gain) <= _STILL * (program.weights @ np.abs(rises))
        has_rivals |= bool(is_flat)
        sign = np.copysign(1, -(program.weights @ rises) if is_flat else gain)

        moves = np.abs(rises) > _STILL * np.abs(rises).max()
        blocking = np.flatnonzero(moves & ((sign * rises * residuals > 0) | (np.abs(residuals) <= tolerance)))
        if not len(blocking):
            break
        distances = residuals[blocking] / rises[blocking]
        nearest = np.abs(distances).argmin()
        vertex = vertex + distances[nearest] * direction
        residuals -= distances[nearest] * rises

        terms = program.terms_of(int(blocking[nearest]))
        freedoms = _keeping_still(terms, freedoms)

    return _through_near_rows(program, vertex, tolerance).coefficients, has_rivals


def _keeping_still(terms: Vector, freedoms: Matrix) -> Matrix:
    """The later freedoms, mixed in place with the first so that none moves a row. Among dummies, few do."""
    used = np.flatnonzero(terms)
    rises = freedoms[:, used] @ terms[used]
    moving = 1 + np.flatnonzero(rises[1:])
    freedoms[moving] -= np.outer(rises[moving] / rises[0], freedoms[0])
    return freedoms[1:]


class _SnappedPlane(NamedTuple):
    coefficients: Vector
    products: Matrix
    """Of the rows on it."""
    is_fixed: bool
    """Whether those rows leave it no freedom."""


def _through_near_rows(program: Program, coefficients: Vector, tolerance: float) -> _SnappedPlane:
    """The plane moved onto the rows that are all but on it."""
    residuals = program.target - program.fitted(coefficients)
    is_near = np.abs(residuals) <= tolerance
    products = program.products(is_near.astype(float))
    factor = CholeskyFactor.of(products)
    change = factor.solve(program.transposed(residuals * is_near))
    return _SnappedPlane(coefficients + change, products, is_fixed=bool(factor.independent.all()))
