"""Partial Spearman correlation in memory, where each set of columns is ranked exactly on its own rows."""

from collections.abc import Sequence
from dataclasses import replace

import numpy as np

from covary._data.column import Column
from covary._data.frames import as_table
from covary._engine.memory import MemorySource
from covary._numeric import threads
from covary._numeric.arrays import Array, Integers, Vector
from covary.association.correlation.partial.covariates import Covariates
from covary.association.correlation.partial.residuals import ResidualScatter, residualise
from covary.association.correlation.rank_bins import centred_mid_ranks
from covary.association.correlation.rank_table import RankTable


class ExactRanks:
    """Sorts the columns once. Each set's ranks then become a small table, which is treated as for Pearson."""

    def __init__(self, source: MemorySource, covariates: Covariates) -> None:
        self.covariates = covariates
        self.rows = source.rows
        self.weights = covariates.weights.of(source.whole())
        self.level_codes = [source.whole().codes(category) for category in covariates.categories]
        self.rank_codes = RankTable.of(source, covariates.columns).codes

    def residualise(self, index_sets: Sequence[Integers]) -> tuple[list[ResidualScatter], Integers]:
        """The residuals of each set of columns, and the missing values of every column and category."""
        n_missing = np.array([np.count_nonzero(codes < 0) for codes in (*self.rank_codes, *self.level_codes)])
        work = self.rows * len(index_sets)
        return threads.in_threads(self._residuals, index_sets, work=work, label="Ranking pairs"), n_missing

    def _residuals(self, indices: Integers) -> ResidualScatter:
        n_controls = self.covariates.n_controls
        rank_codes = [self.rank_codes[index] for index in (*range(n_controls), *indices)]
        is_complete = np.logical_and.reduce([codes >= 0 for codes in (*rank_codes, *self.level_codes)])
        if not is_complete.any():
            width = len(indices)
            return ResidualScatter(np.zeros((width, width)), n=0, df_used=0, noise=np.zeros(width))

        rows = slice(None) if is_complete.all() else np.flatnonzero(is_complete)
        source, covariates = self._ranked_table(rank_codes, rows)
        (residuals,), _ = residualise(source, covariates, [np.arange(n_controls, len(rank_codes))])
        return residuals

    def _ranked_table(
        self, rank_codes: Sequence[Integers], rows: Integers | slice
    ) -> tuple[MemorySource, Covariates]:
        """These rows' ranks, levels and weights as a table, and how to read it."""
        weights = None if self.weights is None else self.weights[rows]
        ranks = threads.in_threads(lambda codes: _rerank(codes[rows], weights), rank_codes, work=self.rows)
        table: dict[str, Array] = {f"x{index}": values for index, values in enumerate(ranks)}
        columns = [Column(name, "continuous", "float") for name in table]

        categories = []
        for index, n_levels in enumerate(self.covariates.level_counts):
            category = Column(f"c{index}", "nominal", "integer", tuple(range(n_levels)), labelled=True)
            categories.append(category)
            table[category.name] = self.level_codes[index][rows]

        weighting = self.covariates.weights
        if weights is not None:
            table["w"] = weights
            weighting = replace(weighting, column=Column("w", "continuous", "float"))

        origin = np.zeros(len(columns))
        covariates = Covariates(columns, self.covariates.n_controls, categories, weighting, origin)
        return MemorySource(as_table(table)), covariates


def _rerank(codes: Integers, weights: Vector | None) -> Vector:
    return centred_mid_ranks(np.bincount(codes, weights)).take(codes)
