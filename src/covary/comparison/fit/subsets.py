"""The difference under every subset of the given columns, by sweeping the cross-product.

Each column in turn doubles a stack of matrices, by being left out or partialled out. They shrink as it grows.
"""

from typing import NamedTuple

import numpy as np

from covary._numeric.arrays import Array, Vector
from covary._numeric.linalg.cholesky import DEPENDENCE_TOLERANCE
from covary.comparison.fit.solution import CrudeAndAdjusted

_MOST_CELLS = 1 << 19
"""Past this, only the subsets with the most extreme differences so far are followed (a beam search)."""
_RIDGE = 1e-14
"""Lets the other differences be solved for where one is aliased."""


class SubsetRange(NamedTuple):
    low: Vector
    high: Vector
    is_exhaustive: bool


def subset_range(solution: CrudeAndAdjusted) -> SubsetRange:
    """Absorbed columns are held fixed throughout."""
    products = solution.products
    n_contrasts = products.n_contrasts
    lengths = np.sqrt(products.within.diagonal())
    lengths[lengths == 0] = 1
    stack = (products.within / lengths / lengths[:, None])[None]
    with_none = _differences(stack, n_contrasts)

    is_exhaustive = True
    for span in products.given.values():
        if stack.size > _MOST_CELLS and len(stack) > 2:
            stack = _most_extreme(stack, n_contrasts)
            is_exhaustive = False
        width = span.stop - span.start
        stack = np.concatenate([stack[:, width:, width:], _partialled(stack, width)])

    scaled = np.vstack([with_none, _differences(stack, n_contrasts)])
    differences = np.vstack([scaled * lengths[-1] / lengths[products.by], solution.differences])
    return SubsetRange(differences.min(axis=0), differences.max(axis=0), is_exhaustive)


def _partialled(stack: Array, n_terms: int) -> Array:
    """The Schur complements of the first terms, passing over each that is aliased."""
    for _ in range(n_terms):
        pivots = stack[:, :1, :1]
        pivots = np.where(pivots > DEPENDENCE_TOLERANCE, pivots, np.inf)
        stack = stack[:, 1:, 1:] - stack[:, 1:, :1] / pivots * stack[:, :1, 1:]
    return stack


def _differences(stack: Array, n_contrasts: int) -> Array:
    """Subsets × contrasts."""
    by = slice(-1 - n_contrasts, -1)
    return np.linalg.solve(stack[:, by, by] + _RIDGE * np.eye(n_contrasts), stack[:, by, -1:])[:, :, 0]


def _most_extreme(stack: Array, n_contrasts: int) -> Array:
    ranks = _differences(stack, n_contrasts).argsort(axis=0).argsort(axis=0)
    from_an_end = np.minimum(ranks, len(stack) - 1 - ranks).min(axis=1)
    n_kept = max(_MOST_CELLS // stack[0].size, 2)
    return stack[np.argsort(from_an_end, kind="stable")[:n_kept]]
