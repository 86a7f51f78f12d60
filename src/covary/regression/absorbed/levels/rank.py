"""The degrees of freedom that absorbed columns take: the rank of all their dummies together.

Effects that add up to 0 in every cell cannot be seen. If two cells differ in one column alone, such effects
must be equal at its two levels, so those levels are merged (Weeks and Williams 1964). With two columns the
classes that remain are the connected components. With more, a few equations may be left, which are factored.
"""

from __future__ import annotations

from dataclasses import dataclass, replace
from itertools import permutations

import numpy as np

from covary._numeric.arrays import Integers, Matrix, Vector
from covary._numeric.jit import inlined, kernel
from covary._numeric.linalg.cholesky import pivoted_cholesky
from covary.regression.absorbed.levels.cells import Cells

MOST_FACTORED = 2000
"""The most classes of levels whose equations are factored."""
_MOST_SWEEPS = 12
_DEPENDENT = 1e-9


@dataclass(frozen=True, eq=False)
class Rank:
    value: int
    is_exact: bool
    """If not, the value may be a little too high, which errs toward wider intervals."""
    n_present: int
    """The levels that have cells."""
    null_effects: Vector
    """Random effects that add up to 0 in every cell. So they do in any combination that can be estimated."""


def rank_of(cells: Cells) -> Rank:
    """The cells must have weight, and be grouped by their first column, which is best the largest."""
    n_present = int(np.count_nonzero(cells.level_sums(cells.weights)))
    n_first = int(np.count_nonzero(np.diff(cells.starts)))

    others = cells.codes[1:]
    classes = np.arange(cells.n_levels)
    n_merged, is_settled = _merge(cells.starts, others, classes, n_present - n_first - len(others))
    values = np.random.default_rng(0).normal(size=cells.n_levels)
    is_exact = True

    if not is_settled:
        equations = _unsettled_equations(cells, classes)
        involved, indices = np.unique(equations, return_inverse=True)
        if len(involved) <= MOST_FACTORED:
            null_basis = _null_basis(indices.reshape(equations.shape), len(involved))
            values[involved] = values[involved[: len(null_basis)]] @ null_basis
            n_merged += len(involved) - len(null_basis)
        elif simpler := _without_coarser_column(cells):
            return replace(simpler, n_present=n_present)
        else:
            # Each column's classes are at least free to move together within a component of their own.
            for column in range(len(others)):
                n_merged += _merge(cells.starts, others[column : column + 1], classes, n_present)[0]
            is_exact = False

    return Rank(n_first + n_merged, is_exact, n_present, _balanced(cells, values[classes]))


def _merge(starts: Integers, codes: Integers, classes: Integers, most: int) -> tuple[int, bool]:
    """Merge classes in place, at most `most` times. Gives how often, and whether no equation is left."""
    n_merged = 0
    for _ in range(_MOST_SWEEPS):
        n_new, n_unsettled = _merge_neighbours(starts, codes, classes, most - n_merged)
        n_merged += n_new
        if n_merged == most or not n_unsettled:
            return n_merged, True
        if not n_new:
            break
    return n_merged, False


def _unsettled_equations(cells: Cells, classes: Integers) -> Integers:
    """2 × columns × equations: the classes of neighbouring cells, whose effects must have equal sums."""
    by_cell = classes[cells.codes[1:]]
    before = by_cell[:, :-1]
    after = by_cell[:, 1:]
    is_unsettled = (cells.codes[0, :-1] == cells.codes[0, 1:]) & (before != after).any(axis=0)
    return np.array([before[:, is_unsettled], after[:, is_unsettled]])


def _null_basis(equations: Integers, size: int) -> Matrix:
    """Solutions × classes."""
    if not size:
        return np.empty((0, 0))
    signed = [(sign, classes) for sign, side in zip((1, -1), equations, strict=True) for classes in side]
    products = np.zeros(size * size)
    for sign, classes in signed:
        for other_sign, other_classes in signed:
            np.add.at(products, classes * size + other_classes, float(sign * other_sign))

    cholesky = pivoted_cholesky(products.reshape(size, size), _DEPENDENT)
    return cholesky.residuals[~cholesky.independent]


def _without_coarser_column(cells: Cells) -> Rank | None:
    """A column that only groups another's levels, as the year does the firm and year, adds nothing."""
    columns = range(len(cells.spans))
    for fine, coarse in permutations(columns[1:], 2):
        parents = cells.coarsening(fine, coarse)
        if parents is None:
            continue
        rank = rank_of(cells.select([column for column in columns if column != coarse]))

        values = np.random.default_rng(len(columns)).normal(size=cells.n_levels)
        null_effects = np.zeros(cells.n_levels)
        null_effects[: len(rank.null_effects)] = rank.null_effects
        null_effects[cells.spans[coarse]] = values[cells.spans[coarse]]
        null_effects[cells.spans[fine]] -= values[parents]
        return replace(rank, null_effects=null_effects)
    return None


def _balanced(cells: Cells, effects: Vector) -> Vector:
    """With the first column's effects set to cancel those of the others."""
    firsts = cells.starts[:-1][np.diff(cells.starts) > 0]
    effects[cells.codes[0, firsts]] = -effects[cells.codes[1:, firsts]].sum(axis=0)
    return effects


@inlined
def _root(classes: Integers, level: int) -> int:
    while classes[level] != level:
        classes[level] = classes[classes[level]]
        level = classes[level]
    return level


@kernel
def _merge_neighbours(starts: Integers, codes: Integers, classes: Integers, most: int) -> tuple[int, int]:
    """One sweep of union-find. Counts the merges, and the neighbours that differ in several columns."""
    n_merged = 0
    n_unsettled = 0
    for group in range(len(starts) - 1):
        if n_merged == most:
            break
        for cell in range(starts[group] + 1, starts[group + 1]):
            n_differing = 0
            low = high = 0
            for column in range(len(codes)):
                before = _root(classes, int(codes[column, cell - 1]))
                after = _root(classes, int(codes[column, cell]))
                if before != after:
                    n_differing += 1
                    low = min(before, after)
                    high = max(before, after)
            if n_differing == 1:
                classes[high] = low
                n_merged += 1
            n_unsettled += n_differing > 1

    for level in range(len(classes)):
        classes[level] = classes[classes[level]]
    return n_merged, n_unsettled
