"""The within transformation: take all the absorbed levels out of several columns at once."""

from __future__ import annotations

from collections.abc import Callable
from dataclasses import dataclass
from functools import partial
from typing import NamedTuple, TypeAlias

import numpy as np

from covary._encode.design.rows import DesignRows
from covary._numeric.arrays import Integers, Mask, Matrix, Vector
from covary._numeric.linalg.products import weighted_products
from covary._numeric.memory import check_fits
from covary._summaries.level_totals import LevelTotals, subtract_effects
from covary._summaries.summary import SummaryTuple, Total
from covary.regression.absorbed.census import LevelCensus
from covary.regression.absorbed.layout import Layout, fold_of
from covary.regression.absorbed.levels.cells import CellTable
from covary.regression.absorbed.levels.solver import LevelSolver
from covary.regression.fit.first_pass import SufficientStats

_TOLERANCE = 1e-15
_TIGHT_TOLERANCE = 1e-22
"""The share of a column's sum of squares that the solver may leave. Slopes are off by about that share."""
_FEW_CELLS = 50_000
_LITTLE_LEFT = 1e-3
"""If the levels leave less than this share of a column, digits have cancelled, and the pass is repeated."""
_TRUSTED_SHARE = 1e-8
_ROUNDING = 1e-26
"""Under this share of its squares about 0, what is left of a column is the rounding of its values."""
_MOST_PASSES = 4
_TABLES_HELD = 6

Reweighting: TypeAlias = Callable[[DesignRows, Integers], tuple[Vector, Vector]]
"""From rows and their levels' codes to a working response and its weights."""


@dataclass(frozen=True, eq=False)
class Projection:
    """What the levels explain of each term and of the target. It can be sent to another process."""

    layout: Layout
    effects: Matrix
    """Columns × levels."""

    def residuals(self, rows: DesignRows, codes: Integers | None = None) -> Matrix:
        """The demeaned terms, and then the target, × rows."""
        values = self.layout.values(rows)
        subtract_effects(self.layout.levels.codes(rows) if codes is None else codes, self.effects, values)
        return values

    def with_predictor(self, slopes: Vector, rows: DesignRows, codes: Integers) -> Matrix:
        """The demeaned terms, and then the linear predictor. For a fit's projection, as in `WithinFit`."""
        values = self.layout.values(rows)
        values[-1] = 0 if rows.offset is None else rows.offset
        subtract_effects(codes, self.effects, values)
        values[-1] += np.dot(slopes, values[:-1])
        return values


class Within(NamedTuple):
    """Everything is in the reader's units, and the target comes last."""

    projection: Projection
    products: Matrix
    """The weighted cross-products of the demeaned columns."""
    is_absorbed: Mask
    """The columns that the levels determine. Their products are exactly 0."""
    solver: LevelSolver


def demean(
    stats: SufficientStats, census: LevelCensus, coordinates: Integers, reweighting: Reweighting | None = None
) -> Within:
    """Demean these coordinates of the design, and the target, under the rows' weights or `reweighting`.

    It takes one pass, and more (iterative refinement) only if the levels explain nearly all of a column.
    """
    layout = Layout(census.levels, coordinates)
    width = len(coordinates) + 1
    _check_fits(width, census.levels.count)
    fold = fold_of(stats, width)

    squares_about_zero = stats.centred_squares + stats.weight * stats.means**2
    rounding = _ROUNDING * squares_about_zero[np.append(coordinates, stats.design.target)]
    share = _TIGHT_TOLERANCE if census.cells.count < _FEW_CELLS else _TOLERANCE
    solver = None if reweighting else LevelSolver(census.cells)
    effects = None

    for _ in range(_MOST_PASSES):
        summarise = partial(_summarise, layout, effects, reweighting, solver is None)
        gram, totals, *cells = fold(summarise, "Absorbing").parts
        if solver is None:
            sorting = cells[0].sorting(census.sorting)
            solver = LevelSolver(sorting.cells, sorting)
            rounding *= solver.cells.weights.sum() / stats.weight
            rounding[-1] = 0

        before = gram.value.diagonal()
        fitted = solver.fit(totals.sums(), share * np.maximum(before, rounding))
        effects = fitted.effects if effects is None else effects + fitted.effects
        products = symmetric(gram.value) - fitted.explained
        is_absorbed = np.maximum(products.diagonal(), _TRUSTED_SHARE * before) <= rounding
        if (is_absorbed | (products.diagonal() > _LITTLE_LEFT * before)).all():
            break

    assert effects is not None
    assert solver is not None
    products[is_absorbed | is_absorbed[:, None]] = 0
    return Within(Projection(layout, effects), products, is_absorbed, solver)


def symmetric(lower: Matrix) -> Matrix:
    return np.tril(lower) + np.tril(lower, -1).T


def _summarise(
    layout: Layout,
    effects: Matrix | None,
    reweighting: Reweighting | None,
    with_cells: bool,
    rows: DesignRows,
) -> SummaryTuple:
    levels = layout.levels
    codes = levels.codes(rows)
    values = layout.values(rows)
    weights = rows.weights
    if reweighting:
        values[-1], weights = reweighting(rows, codes)
    if effects is not None:
        subtract_effects(codes, effects, values)

    gram = Total(weighted_products(values, weights))
    if weights is None:
        return SummaryTuple((gram, LevelTotals.of(levels.count, codes, values)))
    values *= weights
    cells = [CellTable.of(levels.spans, codes, weights[None])] if with_cells else []
    return SummaryTuple((gram, LevelTotals.of(levels.count, codes, values), *cells))


def _check_fits(width: int, n_levels: int) -> None:
    check_fits(
        _TABLES_HELD * 8 * width * n_levels,
        f"Absorbing {n_levels:,} levels from {width - 1:,} terms",
        "Name fewer features, or absorb those that are categories.",
    )
