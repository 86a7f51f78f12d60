"""The cross-products of columns once others are held fixed, for several sets of columns in each pass."""

from __future__ import annotations

from collections.abc import Callable, Sequence
from dataclasses import dataclass, replace
from functools import partial
from typing import Any

import numpy as np

from covary._data.column import Columns
from covary._data.table import Batch
from covary._engine.source import Source
from covary._engine.weights import Weights
from covary._numeric.arrays import Integers, Matrix, Vector
from covary._numeric.linalg.spectra import OrthonormalBasis
from covary._summaries.cross_product import CrossProduct, units_of
from covary._summaries.row_factor import RowFactor
from covary._summaries.summary import SummaryTuple, Total
from covary.association.complete_products import complete_products, rounding_of
from covary.association.correlation.level_effects import Effects, LevelSums
from covary.association.correlation.rank_bins import BinRanks, RankBins
from covary.association.products import check_squares

_SAFE = 1e-7
"""While elimination leaves this share of the squares, the cross-products still hold nine digits."""


@dataclass(frozen=True, eq=False)
class Covariates:
    """How a batch is read. The first `held` columns are numbers to hold fixed, as are the categories."""

    columns: Columns
    held: int
    categories: Columns
    """The one with most levels comes first."""
    weights: Weights
    origin: Vector
    """What is taken from each column, in its unit, so that sums by level keep their digits."""
    bins: RankBins | None = None
    """Set to use each set's ranks in place of the values."""

    @property
    def levels(self) -> int:
        return sum(len(category.levels) for category in self.categories)

    def summarise(self, tasks: Sequence[_Task], make: Callable[..., Any], batch: Batch) -> SummaryTuple:
        """A summary for each task, and last the count of gaps in each column and category."""
        block, weights = self._block(batch), self.weights.of(batch)
        codes = np.empty((len(self.categories), batch.rows), np.int32)
        is_gap = np.empty((len(block) + len(codes), batch.rows), bool)
        np.isnan(block, out=is_gap[: len(block)])
        start = 0
        for place, category in enumerate(self.categories):
            levels = batch.codes(category)
            codes[place], is_gap[len(block) + place] = np.maximum(levels, 0) + start, levels < 0
            start += len(category.levels)
        gaps = np.count_nonzero(is_gap, axis=1) if is_gap.any() else np.zeros(len(is_gap), np.int64)
        parts = []
        for task in tasks:
            needed = np.append(task.places, np.arange(len(block), len(is_gap)))
            kept = ~is_gap[needed[gaps[needed] > 0]].any(axis=0)
            is_all = len(tasks) == 1 and len(task.places) == len(block)
            with np.errstate(over="ignore", invalid="ignore"):
                own = task.adjusted(codes, block if is_all else block[task.places])
                parts.append(make(self, codes, own, kept * (1.0 if weights is None else weights)))
        return SummaryTuple((*parts, Total(gaps)))

    def _block(self, batch: Batch) -> Matrix:
        block = batch.block(self.columns)
        if self.bins:
            return self.bins.coded(block)
        if ((unit := units_of(self.columns)) != 1).any():
            block /= unit[:, None]
        if self.origin.any():
            block -= self.origin[:, None]
        return block


@dataclass(frozen=True, eq=False)
class _Task:
    """A set of columns, with what the earlier passes learnt about it."""

    places: Integers
    ranks: BinRanks | None = None
    effects: Effects | None = None
    centre: Vector | None = None

    def adjusted(self, codes: Integers, block: Matrix) -> Matrix:
        if self.ranks:
            block = self.ranks.of(block)
        if self.effects:
            self.effects.subtract(codes, block)
        return block if self.centre is None else block - self.centre[:, None]


@dataclass(frozen=True, eq=False)
class Residuals:
    """Of a set's own columns, on the rows that they and the held columns share."""

    products: Matrix
    n: float
    spent: int
    """The degrees of freedom that the held columns took, beyond the mean."""
    noise: Vector
    """The length below which a column's residual is only rounding."""

    def correlation(self) -> Matrix:
        """NaN for a column of which nothing is left."""
        sizes = np.sqrt(self.products.diagonal().clip(0))
        sizes = np.where(sizes > self.noise, sizes, np.nan)
        matrix = np.clip(self.products / (sizes * sizes[:, None]), -1, 1)
        np.fill_diagonal(matrix, sizes / sizes)
        return matrix


def residual_products(
    source: Source, holding: Covariates, sets: Sequence[Integers]
) -> tuple[list[Residuals], Integers]:
    """The residuals of each set of places among the columns, and the gaps of every column and category.

    It takes one pass, and one more for each of: ranks, categories, and columns that are nearly dependent.
    """
    read = (*holding.columns, *holding.categories, *holding.weights.columns)

    def fold(tasks: Sequence[_Task], make: Callable[..., Any]) -> Any:
        summarise = partial(holding.summarise, tasks, make)
        # Each set is a call from Python, so many sets want long batches.
        width = len(read) // (4 if len(tasks) > 4 else 1)
        with np.errstate(over="ignore", invalid="ignore"):
            return source.fold(summarise, read, label="Holding columns fixed", width=width).parts

    tasks = [_Task(np.append(np.arange(holding.held), places)) for places in sets]
    if bins := holding.bins:
        tallies = zip(tasks, fold(tasks, _bin_tally), strict=False)
        tasks = [replace(task, ranks=bins.ranks(task.places, tally.value)) for task, tally in tallies]
    if holding.categories:
        first_levels = len(holding.categories[0].levels)
        with np.errstate(over="ignore", invalid="ignore"):
            effects = [sums.fit(first_levels) for sums in fold(tasks, _level_sums)[:-1]]
        tasks = [replace(task, effects=own) for task, own in zip(tasks, effects, strict=True)]
    if len(tasks[0].places) == len(holding.columns) and len(tasks) == 1 and not (bins or holding.categories):
        summaries = [complete_products(source, holding.columns, least=0, weights=holding.weights)]
        gaps = Total(summaries[0].n_missing)
    else:
        *summaries, gaps = fold(tasks, _cross_product)
    plain = [_before_numbers(holding, task, summary) for task, summary in zip(tasks, summaries, strict=True)]
    found = [_by_elimination(residuals, holding.held) for residuals in plain]
    fragile = [replace(tasks[k], centre=summaries[k].origin) for k, done in enumerate(found) if done is None]
    factors = iter(fold(fragile, _row_factor) if fragile else ())
    return [
        residuals or _by_projection(before, holding.held, next(factors).centred())
        for residuals, before in zip(found, plain, strict=True)
    ], gaps.value


def _bin_tally(holding: Covariates, codes: Integers, block: Matrix, weights: Vector) -> Total:
    return Total(RankBins.tally(block, weights))


def _level_sums(holding: Covariates, codes: Integers, block: Matrix, weights: Vector) -> LevelSums:
    return LevelSums.of(codes, holding.levels, block, weights)


def _cross_product(holding: Covariates, codes: Integers, block: Matrix, weights: Vector) -> CrossProduct:
    if not weights.all():
        block, weights = block.take(kept := np.flatnonzero(weights), axis=1), weights[kept]
    return CrossProduct.of(block, np.ones(len(block)), weights if holding.weights.column else None)


def _row_factor(holding: Covariates, codes: Integers, block: Matrix, weights: Vector) -> RowFactor:
    return RowFactor.to_centre(block.take(kept := np.flatnonzero(weights), axis=1), weights[kept])


def _before_numbers(holding: Covariates, task: _Task, summary: CrossProduct) -> Residuals:
    """With only the categories held fixed so far."""
    squares = summary.scatter.diagonal() + (task.effects.squares if task.effects else 0)
    check_squares(squares, [holding.columns[place] for place in task.places])
    noise = rounding_of(squares, holding.origin[task.places] + summary.origin + summary.offset, summary.n)
    noise += task.ranks.errors if task.ranks else 0
    return Residuals(summary.scatter, summary.n, task.effects.spent if task.effects else 0, noise)


def _by_elimination(before: Residuals, held: int) -> Residuals | None:
    """None where the cross-products have lost too many digits."""
    products, sizes = before.products, np.sqrt(before.products.diagonal())
    varies = sizes > before.noise
    given = np.flatnonzero(varies[:held])
    scaled = products[given] / sizes[given, None]
    try:
        factor = np.linalg.cholesky(scaled[:, given] / sizes[given])
    except np.linalg.LinAlgError:
        return None
    inverse = np.linalg.inv(factor)
    along = inverse @ scaled[:, held:]
    left, inflation = products[held:, held:] - along.T @ along, max(np.square(inverse).sum(), 1)
    if (left.diagonal() <= _SAFE * inflation * sizes[held:] ** 2)[varies[held:]].any():
        return None
    noise = before.noise[held:] + (before.noise[given] / sizes[given]) @ np.abs(inverse.T @ along)
    return Residuals(left, before.n, before.spent + len(given), noise)


def _by_projection(before: Residuals, held: int, root: Matrix) -> Residuals:
    basis = OrthonormalBasis.of(root[:, :held], before.noise[:held])
    along = basis.vectors.T @ root[:, held:]
    left = root[:, held:] - basis.vectors @ along
    noise = before.noise[held:] + before.noise[:held] @ np.abs(basis.combinations @ along)
    return Residuals(left.T @ left, before.n, before.spent + len(along), noise)
