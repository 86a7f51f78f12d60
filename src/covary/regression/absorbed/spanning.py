"""Directions in the space of the levels' effects that errors must treat as parameters.

A direction is a vector of effects. Its value on a row is the sum over the row's levels, which is orthogonal
to every demeaned term, so it can join them in a sandwich without changing their estimates.
"""

from dataclasses import replace

import numpy as np

from covary._numeric.arrays import Mask, Matrix
from covary._numeric.linalg.cholesky import pivoted_cholesky
from covary._summaries.level_totals import subtract_effects
from covary.regression.absorbed.levels.cells import Cells
from covary.regression.absorbed.levels.peeling import Fate
from covary.regression.absorbed.levels.solver import LevelSolver
from covary.regression.absorbed.solution import WithinFit

_MOST_FREE_LEVELS = 400
_MOST_OPERATIONS = 2e10
_MOST_MATRIX_CELLS = 1 << 23
_MOST_EFFECTS = 1 << 25
_TOLERANCE = 1e-20
_NOTHING_LEFT = 1e-9


def orthonormal(directions: Matrix, sums: Matrix) -> Matrix:
    """A basis of these directions (× levels), given the weighted sums by level of their values."""
    products = directions @ sums.T
    cholesky = pivoted_cholesky((products + products.T) / 2, _NOTHING_LEFT)
    return cholesky.inverse_root() @ directions[cholesky.independent]


def directions_beyond(fit: WithinFit, is_held: Mask, n_matrices: int = 1) -> Matrix | None:
    """The levels of the other columns, less what the held columns' levels explain of them on the kept rows.

    If none is held, the first is the constant. None if they are too many to be parameters in `n_matrices`.
    """
    census = fit.census
    spans = census.levels.spans
    in_held = np.repeat(is_held, [len(span) for span in spans])
    n_free = int(np.count_nonzero(~in_held))
    if not n_free:
        return np.empty((0, census.levels.count))

    width = n_free + len(fit.slopes)
    if (
        n_free > _MOST_FREE_LEVELS
        or fit.stats.n_used * width**2 > _MOST_OPERATIONS
        or n_matrices * width**2 > _MOST_MATRIX_CELLS
        or n_free * census.levels.count > _MOST_EFFECTS
    ):
        return None

    cells = fit.solver.cells
    cells = cells.where(census.peeling.fates(cells.codes) == Fate.KEPT)
    directions = np.zeros((n_free, census.levels.count))
    directions[np.arange(n_free), np.flatnonzero(~in_held)] = 1
    if not is_held.any():
        directions[0, spans[0].start : spans[0].stop] = 1
    sums = _level_sums(cells, directions)
    squares = np.vecdot(directions, sums)

    if is_held.any():
        held = _renumbered(cells.select(np.flatnonzero(is_held).tolist())).grouped()
        directions[:, in_held] = -LevelSolver(held).fit(sums[:, in_held], _TOLERANCE * squares).effects
        sums = _level_sums(cells, directions)
    varies = np.vecdot(directions, sums) > _NOTHING_LEFT * squares
    return orthonormal(directions[varies], sums[varies]) if varies.any() else directions[varies]


def values_on(cells: Cells, directions: Matrix) -> Matrix:
    """Directions × cells."""
    values = np.zeros((len(directions), cells.count))
    subtract_effects(cells.codes, -directions, values)
    return values


def _level_sums(cells: Cells, directions: Matrix) -> Matrix:
    """One direction at a time, so that only one value for each cell is held."""
    return np.array(
        [cells.level_sums(values_on(cells, each[None])[0] * cells.weights) for each in directions]
    )


def _renumbered(cells: Cells) -> Cells:
    """With these columns' levels numbered from 0."""
    ends = np.cumsum([len(span) for span in cells.spans]).tolist()
    spans = tuple(range(end - len(span), end) for span, end in zip(cells.spans, ends, strict=True))
    shifts = np.array(
        [[old.start - new.start] for old, new in zip(cells.spans, spans, strict=True)], np.int32
    )
    return replace(cells, spans=spans, codes=cells.codes - shifts)
