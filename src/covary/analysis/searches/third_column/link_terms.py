"""Columns of any kind as numeric terms, and the size of a link read from the terms' scatter matrix."""

from __future__ import annotations

import math
from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from itertools import accumulate, pairwise, starmap
from typing import TypeAlias

import numpy as np

from covary._data.column import Column
from covary._engine.memory import MemorySource
from covary._numeric.arrays import Matrix
from covary._numeric.linalg.partialling import ControlFit, residual_correlation
from covary.analysis.study import Study
from covary.analysis.thresholds.target import THIRD_COLUMN

Link: TypeAlias = tuple[Column, Column]

_RIDGE = 1e-10


def column_terms(study: Study, column: Column, rows: MemorySource) -> Matrix:
    """Terms × rows: a standardised number, or a dummy for each common level but one. NaN where missing."""
    distribution = study.distribution(column)
    batch = rows.whole()
    if column.has_numbers:
        return ((batch.numbers(column) - study.mean(column)) / distribution.moments.sd(0))[None]

    common = study.commonest(column, min(len(distribution.values) - 1, THIRD_COLUMN.most_levels))
    codes = batch.codes(column)
    dummies = (codes == common.astype(np.int32)[:, None]).astype(np.float64)
    dummies[:, codes < 0] = np.nan
    return dummies


@dataclass(frozen=True, eq=False)
class Terms:
    """Several columns' terms. Taking a scatter may centre them in place."""

    values: Matrix
    spans: dict[Column, slice]
    """Which rows of `values` belong to each column."""

    @classmethod
    def stack(cls, blocks: Mapping[Column, Matrix]) -> Terms:
        ends = [0, *accumulate(map(len, blocks.values()))]
        spans = dict(zip(blocks, starmap(slice, pairwise(ends)), strict=True))
        return cls(np.concatenate(list(blocks.values())), spans)

    def scatter(self) -> TermScatter:
        """Of terms with no missing values."""
        values = self.values
        values -= values.sum(axis=1, keepdims=True) / max(values.shape[1], 1)
        return TermScatter(values @ values.T, self.spans, values.shape[1])

    def complete_scatter(self) -> TermScatter:
        """On the rows that have every column."""
        first_terms = self.values[[span.start for span in self.spans.values()]]
        is_complete = ~np.isnan(first_terms).any(axis=0)
        return Terms(self.values.compress(is_complete, axis=1), self.spans).scatter()

    def mean_imputed_scatter(self) -> TermScatter:
        """On every row, with each term's mean for its missing values."""
        values = self.values
        is_missing = np.isnan(values)
        values[is_missing] = 0
        values -= (values.sum(axis=1) / np.maximum((~is_missing).sum(axis=1), 1))[:, None]
        values[is_missing] = 0
        return TermScatter(values @ values.T, self.spans, values.shape[1])


@dataclass(frozen=True, eq=False)
class TermScatter:
    products: Matrix
    spans: dict[Column, slice]
    n: int

    def width(self, column: Column) -> int:
        span = self.spans[column]
        return span.stop - span.start

    def leading(self, ends: Sequence[Column]) -> Matrix:
        """The scatter of `ends`, which are the first columns."""
        stop = self.spans[ends[-1]].stop
        return self.products[:stop, :stop]

    def given(self, control: Column, ends: Sequence[Column]) -> Matrix:
        """The same, with one column partialled out."""
        scatter = self.leading(ends)
        span = self.spans[control]
        fit = fit_controls(self.products[span, span], self.products[span, : len(scatter)])
        return fit.residual_scatter(scatter)

    def measure(self, links: Sequence[Link], residual: Matrix, df_used: int = 0) -> list[float]:
        """The size of each link in `residual`, which is the leading columns' scatter or what is left of it.

        Two numbers give their correlation. With a category it is the root of the share of y that x
        explains, less what chance gives. It is NaN if little is left of either end.
        """
        squares = self.products.diagonal()[: len(residual)]
        correlation = residual_correlation(residual, np.sqrt(THIRD_COLUMN.least_number_left * squares))
        sizes = []
        for x, y in links:
            x_span = self.spans[x]
            y_span = self.spans[y]
            if x.has_numbers and y.has_numbers:
                sizes.append(correlation.item(x_span.start, y_span.start))
            else:
                sizes.append(self._explained_root(residual, x_span, y_span, max(self.n - df_used, 1)))
        return sizes

    def _explained_root(self, residual: Matrix, x: slice, y: slice, n: int) -> float:
        for span in (x, y):
            least_left = THIRD_COLUMN.least_category_left * self.products[span, span].trace()
            if not residual[span, span].trace() > least_left:
                return math.nan
        coefficients = np.linalg.solve(_with_ridge(residual[x, x]), residual[x, y])
        share = (residual[x, y] * coefficients).sum() / residual[y, y].trace()
        chance = (x.stop - x.start) / n
        return math.sqrt(max(share - chance, 0))


def fit_controls(control_scatter: Matrix, cross_products: Matrix) -> ControlFit:
    """Least squares on controls that may be dependent."""
    return ControlFit.of(_with_ridge(control_scatter), cross_products)


def _with_ridge(scatter: Matrix) -> Matrix:
    """A slight ridge lets levels that are absent or nested fall away."""
    ridge = _RIDGE * scatter.trace() or 1
    return scatter + ridge * np.eye(len(scatter))
