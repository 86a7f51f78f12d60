"""Which combinations of levels the complete rows have, which rows count, and what the levels cost in df."""

from __future__ import annotations

from dataclasses import dataclass, replace
from functools import cached_property, partial

import numpy as np

from covary._encode.design.rows import DesignRows
from covary._numeric.arrays import Integers, Mask, Vector
from covary.errors import CovaryError
from covary.messages import Option
from covary.regression.absorbed.layout import Levels, fold_of
from covary.regression.absorbed.levels.cells import Cells, CellTable, Sorting
from covary.regression.absorbed.levels.peeling import Fate, Peeling, peel, tallies
from covary.regression.absorbed.levels.rank import Rank, rank_of
from covary.regression.fit.first_pass import SufficientStats


@dataclass(frozen=True, eq=False, kw_only=True)
class LevelCensus:
    """Singletons stay in the fit, which gives them an effect and changes no slope. They are not *kept*:
    they count neither as rows nor as clusters. The rows of a level with one outcome are not fitted at all.
    """

    levels: Levels
    crossed: Cells
    """By the absorbed columns, and then by any other cluster column."""
    sorting: Sorting | None
    """For a fit that will weight the cells anew."""
    row_counts: Vector
    """Of each cell."""
    cluster_indices: list[int]
    """Of the cluster columns, in `crossed`."""
    peeling: Peeling
    weights_are_counts: bool

    @cached_property
    def cells(self) -> Cells:
        return self.crossed.select(range(len(self.levels.columns)))

    @cached_property
    def fates(self) -> Integers:
        """Of each cell."""
        return self.peeling.fates(self.cells.codes)

    @cached_property
    def is_kept(self) -> Mask:
        return self.fates == Fate.KEPT

    @cached_property
    def level_rows(self) -> Vector:
        """The complete rows of each level."""
        return self.cells.level_sums(self.row_counts)

    @cached_property
    def n_kept_rows(self) -> int:
        return int(self.row_counts.sum() - self.row_counts[~self.is_kept].sum())

    @cached_property
    def n(self) -> float:
        """The sample size: the kept rows, or their total weight if weights are counts."""
        if not self.weights_are_counts:
            return self.n_kept_rows
        weight = float(self.cells.weights.sum(where=self.is_kept))
        return int(weight) if weight.is_integer() else weight

    @cached_property
    def rank(self) -> Rank:
        """Of the levels' dummies, on the rows that are fitted."""
        return rank_of(self.cells.where(self.fates <= Fate.ALONE))

    @cached_property
    def df_used(self) -> int:
        """The rank on the kept rows. Each singleton has added exactly 1."""
        return self.rank.value - int(np.count_nonzero(self.fates == Fate.ALONE))

    @property
    def n_parameters(self) -> int:
        """The rank on all the complete rows, as a fit with dummies would count it."""
        return self.rank.value if (self.fates <= Fate.ALONE).all() else rank_of(self.cells).value

    @cached_property
    def nesting(self) -> Mask:
        """Absorbed columns × cluster columns: whether each level's kept rows lie in one cluster."""
        is_nested = np.zeros((len(self.levels.columns), len(self.cluster_indices)), bool)
        for column, way in np.ndindex(is_nested.shape):
            cluster = self.cluster_indices[way]
            is_nested[column, way] = (
                column == cluster or self.crossed.coarsening(column, cluster, self.is_kept) is not None
            )
        return is_nested

    @cached_property
    def df_counted(self) -> int:
        """What a small-sample correction counts. Levels within clusters count as one intercept."""
        nested = np.flatnonzero(self.nesting.any(axis=1)).tolist()
        if not nested:
            return self.df_used
        if len(nested) == 1:
            return self.df_used - self.n_kept_levels(nested[0]) + 1
        return self.df_used - rank_of(self.cells.select(nested).where(self.is_kept).grouped()).value + 1

    def n_kept_levels(self, column: int) -> int:
        removed = self.cells.where(~self.is_kept)
        kept_rows = self.level_rows - removed.level_sums(self.row_counts[~self.is_kept])
        span = self.levels.spans[column]
        return int(np.count_nonzero(kept_rows[span.start : span.stop]))


def take_census(stats: SufficientStats) -> LevelCensus:
    """One pass. It refuses an absorbed column of one level, and a table whose every row would go."""
    roles = stats.roles
    levels = Levels.of(roles.absorbed)
    crossed = Levels((*levels.columns, *(way for way in roles.clusters if way.name not in levels.names)))
    boundaries = stats.family.boundaries
    are_counts = roles.weights.are_counts

    summarise = partial(_count_cells, crossed, boundaries, are_counts)
    sorting = fold_of(stats, 0)(summarise, "Counting levels").sorting()
    cells = sorting.cells
    counts = cells.totals[-1 - len(boundaries) :]
    census = LevelCensus(
        levels=levels,
        crossed=replace(cells, totals=cells.totals[:1]),
        sorting=None if stats.family.is_least_squares else sorting,
        row_counts=cells.totals[1] if are_counts else counts[0],
        cluster_indices=[crossed.names.index(way.name) for way in roles.clusters],
        peeling=peel(cells.select(range(len(levels.columns))), counts, boundaries),
        weights_are_counts=are_counts,
    )
    _check(census, stats)
    return census


def _count_cells(
    levels: Levels, boundaries: tuple[int, ...], are_counts: bool, rows: DesignRows
) -> CellTable:
    """The totals start with the weight, and end with the tallies. Counted rows have their number between."""
    totals = tallies(rows.target, rows.weights if are_counts else None, boundaries)
    if are_counts:
        totals = np.vstack([np.ones(rows.count), totals])
    if rows.weights is not None:
        totals = np.vstack([rows.weights, totals])
    return CellTable.of(levels.spans, levels.codes(rows), totals)


def _check(census: LevelCensus, stats: SufficientStats) -> None:
    for name, span in zip(census.levels.names, census.levels.spans, strict=True):
        if np.count_nonzero(census.level_rows[span.start : span.stop]) == 1:
            raise CovaryError(
                "Column {column!r} has one level on the complete rows, so there is nothing to absorb. "
                "Take it out of {option}.",
                code="one_level",
                column=name,
                option=Option("absorb", bare=True),
            )
    if not census.is_kept.any():
        raise CovaryError(
            "No row is left to compare: each is alone in its level of {columns:listed}{or_constant}. "
            "Absorb a column of wider groups.",
            code="too_few_rows",
            columns=census.levels.names,
            or_constant=", or in one whose target never varies" if stats.family.boundaries else "",
        )
