"""The scatter of columns once the controls are held fixed, for several sets of columns at once."""

from __future__ import annotations

from collections.abc import Sequence
from dataclasses import dataclass, replace
from functools import partial
from typing import Any

import numpy as np

from covary._engine.source import Source
from covary._numeric.arrays import Array, Integers, Matrix, Vector
from covary._numeric.linalg.partialling import ControlFit, residual_correlation
from covary._numeric.linalg.spectra import OrthonormalBasis
from covary._summaries.cross_product import CrossProduct
from covary._summaries.level_effects import LevelEffects
from covary._summaries.level_sums import LevelSums
from covary._summaries.row_factor import RowFactor
from covary._summaries.summary import Total
from covary.association.complete_products import complete_products, rounding_of
from covary.association.correlation.partial.covariates import ColumnSet, Covariates, Summariser
from covary.association.correlation.rank_bins import RankBins
from covary.association.products import check_squares

_LEAST_SAFE_SHARE = 1e-7
"""While the controls leave this share of the squares, the cross-products still hold nine digits."""
_MANY_SETS = 4
"""Each set is a call from Python, so more sets than this get batches this many times as long."""


@dataclass(frozen=True, eq=False)
class ResidualScatter:
    """Of a set's columns, on the rows that they and the controls share."""

    scatter: Matrix
    n: float
    df_used: int
    """The degrees of freedom that the controls took, beyond the mean."""
    noise: Vector
    """The length below which a column's residual is only rounding."""

    def correlation(self) -> Matrix:
        return residual_correlation(self.scatter, self.noise)


def residualise(
    source: Source, covariates: Covariates, index_sets: Sequence[Integers]
) -> tuple[list[ResidualScatter], Integers]:
    """The residuals of each set of columns, and the missing values of every column and category.

    It takes one pass, and one more for each of: ranks, categories, and columns that are nearly dependent.
    """
    n_controls = covariates.n_controls
    sets = [ColumnSet(np.append(np.arange(n_controls), indices)) for indices in index_sets]
    if covariates.bins:
        sets = _fit_ranks(source, covariates, covariates.bins, sets)
    if covariates.categories:
        sets = _fit_effects(source, covariates, sets)
    products, n_missing = _cross_products(source, covariates, sets)

    withins = [_within_levels(covariates, *pair) for pair in zip(sets, products, strict=True)]
    solved = [_by_cholesky(within, n_controls) for within in withins]

    fragile = [
        replace(column_set, centre=product.origin)
        for column_set, product, residuals in zip(sets, products, solved, strict=True)
        if residuals is None
    ]
    factors = iter(_fold(source, covariates, fragile, _row_factor)[0] if fragile else ())
    all_residuals = [
        residuals or _by_projection(within, n_controls, next(factors).centred())
        for residuals, within in zip(solved, withins, strict=True)
    ]
    return all_residuals, n_missing


def _fold(
    source: Source, covariates: Covariates, sets: Sequence[ColumnSet], summariser: Summariser
) -> tuple[list[Any], Integers]:
    """One pass: each set's summary, and the counts of missing values."""
    read = (*covariates.columns, *covariates.categories, *covariates.weights.columns)
    width = len(read) // _MANY_SETS if len(sets) > _MANY_SETS else len(read)
    summarise = partial(covariates.summarise, sets, summariser)
    with np.errstate(over="ignore", invalid="ignore"):
        *summaries, n_missing = source.fold(summarise, read, label="Holding columns fixed", width=width).parts
    return summaries, n_missing.value


def _fit_ranks(
    source: Source, covariates: Covariates, bins: RankBins, sets: Sequence[ColumnSet]
) -> list[ColumnSet]:
    tallies, _ = _fold(source, covariates, sets, _bin_tally)
    return [
        replace(column_set, ranks=bins.ranks(tally.value, column_set.indices))
        for column_set, tally in zip(sets, tallies, strict=True)
    ]


def _fit_effects(source: Source, covariates: Covariates, sets: Sequence[ColumnSet]) -> list[ColumnSet]:
    all_sums, _ = _fold(source, covariates, sets, _level_sums)
    with np.errstate(over="ignore", invalid="ignore"):
        return [
            replace(column_set, effects=LevelEffects.fit(sums))
            for column_set, sums in zip(sets, all_sums, strict=True)
        ]


def _cross_products(
    source: Source, covariates: Covariates, sets: Sequence[ColumnSet]
) -> tuple[list[CrossProduct], Integers]:
    is_whole_table = len(sets) == 1 and len(sets[0].indices) == len(covariates.columns)
    if is_whole_table and not covariates.bins and not covariates.categories:
        products = complete_products(source, covariates.columns, least=0, weights=covariates.weights)
        return [products], products.n_missing
    return _fold(source, covariates, sets, _cross_product)


def _bin_tally(covariates: Covariates, codes: Integers, block: Array, weights: Vector) -> Total:
    bins = covariates.bins
    assert bins is not None
    return Total(bins.tally(bins.slots(block), weights))


def _level_sums(covariates: Covariates, codes: Integers, block: Matrix, weights: Vector) -> LevelSums:
    return LevelSums.of(codes, covariates.level_counts, block, weights)


def _cross_product(covariates: Covariates, codes: Integers, block: Matrix, weights: Vector) -> CrossProduct:
    if not weights.all():
        kept = np.flatnonzero(weights)
        block = block.take(kept, axis=1)
        weights = weights[kept]
    return CrossProduct.of(block, np.ones(len(block)), weights if covariates.weights.column else None)


def _row_factor(covariates: Covariates, codes: Integers, block: Matrix, weights: Vector) -> RowFactor:
    kept = np.flatnonzero(weights)
    return RowFactor.to_centre(block.take(kept, axis=1), weights[kept])


def _within_levels(covariates: Covariates, column_set: ColumnSet, products: CrossProduct) -> ResidualScatter:
    """The residuals with only the categories held fixed. The numeric controls are still among them."""
    squares = products.scatter.diagonal()
    df_used = 0
    if column_set.effects:
        squares = squares + column_set.effects.explained_squares
        df_used = column_set.effects.df_used
    check_squares(squares, [covariates.columns[index] for index in column_set.indices])

    means = covariates.origin[column_set.indices] + products.origin + products.offset
    noise = rounding_of(squares, means, products.n)
    if column_set.ranks:
        noise += column_set.ranks.errors
    return ResidualScatter(products.scatter, products.n, df_used, noise)


def _by_cholesky(within: ResidualScatter, n_controls: int) -> ResidualScatter | None:
    """Partial out the numeric controls from the cross-products. None if those have lost too many digits."""
    scatter = within.scatter
    lengths = np.sqrt(scatter.diagonal())
    varies = lengths > within.noise
    controls = np.flatnonzero(varies[:n_controls])
    rest = slice(n_controls, None)

    control_rows = scatter[controls]
    try:
        fit = ControlFit.of(control_rows[:, controls], control_rows[:, rest])
    except np.linalg.LinAlgError:
        return None
    residual = fit.residual_scatter(scatter[rest, rest])

    least_squares = _LEAST_SAFE_SHARE * max(fit.total_inflation(), 1) * lengths[rest] ** 2
    if (residual.diagonal() <= least_squares)[varies[rest]].any():
        return None
    noise = within.noise[rest] + within.noise[controls] @ np.abs(fit.coefficients())
    return ResidualScatter(residual, within.n, within.df_used + len(controls), noise)


def _by_projection(within: ResidualScatter, n_controls: int, root: Matrix) -> ResidualScatter:
    """Partial out the numeric controls by Gram-Schmidt on R of the rows' QR, which keeps every digit."""
    controls = slice(n_controls)
    rest = slice(n_controls, None)
    basis = OrthonormalBasis.of(root[:, controls], within.noise[controls])
    coordinates = basis.vectors.T @ root[:, rest]
    residual = root[:, rest] - basis.vectors @ coordinates
    noise = within.noise[rest] + within.noise[controls] @ np.abs(basis.combinations @ coordinates)
    return ResidualScatter(residual.T @ residual, within.n, within.df_used + len(coordinates), noise)
