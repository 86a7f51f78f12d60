"""Linear algebra on one tiny matrix for each group.

The groups are the last axis, so every operation runs along them. NumPy's own stacks put them first, and
then spend most of their time between matrices.
"""

import numpy as np

from covary._numeric.arrays import Array, Vector


def product(left: Array, right: Array) -> Array:
    return np.einsum("ijg,jkg->ikg", left, right)


def times(left: Array, vectors: Array) -> Array:
    """Each group's matrix times its vector."""
    return np.einsum("ijg,jg->ig", left, vectors)


def transposed(stack: Array) -> Array:
    return stack.swapaxes(0, 1)


def squared(stack: Array) -> Array:
    """AᵀA for each group's A."""
    return product(transposed(stack), stack)


def summed_squares(stack: Array) -> Array:
    """Σ AᵀA over the groups."""
    return np.sum([row @ row.T for row in stack], axis=0)


def plus_identity(stack: Array) -> Array:
    return stack + np.eye(len(stack))[:, :, None]


def cholesky(stack: Array, least_pivot: Vector | float = 0.0) -> Array:
    """The lower Cholesky factors. A column whose pivot is no more than `least_pivot` is left at 0."""
    lower = np.zeros(stack.shape)
    for column in range(len(stack)):
        remainder = stack[column:, column] - times(lower[column:, :column], lower[column, :column])
        pivot = np.where(remainder[0] > least_pivot, remainder[0], np.inf)
        lower[column:, column] = remainder / np.sqrt(pivot)
    return lower


def solve_lower(lower: Array, right: Array) -> Array:
    """L⁻¹B by forward substitution, with a row of 0 where L has a pivot of 0."""
    solution = np.array(right, order="C")
    for row in range(len(lower)):
        for earlier in range(row):
            solution[row] -= lower[row, earlier] * solution[earlier]
        solution[row] *= 1 / np.where(lower[row, row] > 0, lower[row, row], np.inf)
    return solution
