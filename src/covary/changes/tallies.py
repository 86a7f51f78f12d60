"""Count both tables in the same cells, and test whether a cell's share differs between them."""

from __future__ import annotations

from collections.abc import Sequence
from dataclasses import dataclass
from functools import partial
from typing import Any

import numpy as np
from scipy.special import xlogy

from covary._data.table import Batch
from covary._encode.codings import Coding
from covary._engine.weights import Weights
from covary._numeric import inference
from covary._numeric.arrays import Array, Integers, Mask, Matrix, Vector
from covary._summaries.summary import SummaryTuple, Total
from covary.changes.change import LEAST_SIZE, Evidence
from covary.changes.pairing import ColumnPair, Side, Sides
from covary.report.privacy import FEWEST_IN_GROUP

_FEWEST_EXPECTED = 5
"""Cochran's rule: a cell with fewer expected rows stays out of Pearson's χ²."""


@dataclass(frozen=True, eq=False)
class CellTally:
    """A column's rows in each cell, in the old table and in the new."""

    sums: Array
    """3 × 2 × cells: the rows, their weights and their squared weights. Frequencies count as rows."""

    @classmethod
    def of_rows(cls, rows: Matrix) -> CellTally:
        return cls(np.array([rows, rows, rows], dtype=np.float64))

    @property
    def rows(self) -> Matrix:
        return self.sums[0]

    @property
    def shares(self) -> Matrix:
        weights = self.sums[1]
        return weights / weights.sum(axis=1, keepdims=True)

    @property
    def effective_rows(self) -> Vector:
        """Kish's, for each table."""
        _, weights, squares = self.sums.sum(axis=2)
        return weights**2 / squares

    @property
    def pooled_shares(self) -> Vector:
        return np.average(self.shares, axis=0, weights=self.effective_rows)

    @property
    def present(self) -> CellTally:
        """Without the first cell, which holds the missing values."""
        return self.select(slice(1, None))

    @property
    def has_values(self) -> bool:
        return bool(self.present.rows.sum(axis=1).all())

    def nameable(self, pair: ColumnPair) -> Mask:
        """The levels that a sentence or a picture may name. Findings go into the page as they are."""
        return (self.rows.max(axis=0) >= FEWEST_IN_GROUP) & (not pair.is_personal)

    def commonest(self, is_chosen: Mask) -> Integers:
        """The chosen cells, from the most rows down."""
        cells = np.flatnonzero(is_chosen)
        return cells[np.argsort(-self.shares.sum(axis=0)[cells], kind="stable")]

    def select(self, cells: Any) -> CellTally:
        return CellTally(self.sums[:, :, cells])

    def split(self, is_inside: Mask) -> CellTally:
        """Two cells: the chosen ones together, and the rest."""
        inside = self.sums[:, :, is_inside].sum(axis=2)
        outside = self.sums[:, :, ~is_inside].sum(axis=2)
        return CellTally(np.stack([inside, outside], axis=2))

    def sizes(self) -> Vector:
        """Each cell's change in share, as Cohen's h. A rise is positive."""
        old, new = 2 * np.arcsin(np.sqrt(self.shares))
        return new - old

    def p_values(self) -> Vector:
        """For each cell against the rest: the G test with a continuity correction, which suits rare cells."""
        n = self._rows_for_each_cell()
        observed = self.shares * n
        expected = observed.sum(axis=0) / n.sum(axis=0) * n
        excess = observed - expected
        corrected = expected + np.sign(excess) * np.maximum(np.abs(excess) - 0.5, 0)
        with np.errstate(divide="ignore", invalid="ignore"):
            inside = xlogy(corrected, corrected / expected)
            outside = xlogy(n - corrected, (n - corrected) / (n - expected))
        return inference.chi2_p(2 * np.nansum(inside + outside, axis=0), 1)

    def test_each_cell(self, measure: str, alpha: float) -> tuple[Evidence, Mask]:
        """The evidence of the cell that changed most surely, and all the cells that changed."""
        p = np.minimum(self.p_values() * np.count_nonzero(self.rows.sum(axis=0)), 1)
        sizes = np.abs(self.sizes())
        is_changed = (p < alpha) & (sizes >= LEAST_SIZE)
        best = np.argmax(sizes * is_changed) if is_changed.any() else np.argmin(p)
        return Evidence(measure, float(sizes[best]), float(p[best])), is_changed

    def test_all_cells(self, measure: str) -> Evidence:
        """Pearson's χ² test of homogeneity. The size is the Hellinger distance, less what chance gives."""
        n = self._rows_for_each_cell()
        pooled = self.pooled_shares
        is_common = pooled * n.min(axis=0) >= _FEWEST_EXPECTED
        if not is_common.any():
            return Evidence(measure, 0.0, 1.0)

        old, new = self.shares[:, is_common]
        variance = (1 / n[:, is_common]).sum(axis=0)
        chi2 = np.sum((new - old) ** 2 / pooled[is_common] / variance)
        df = max(is_common.sum() - is_common.all(), 1)
        squared_size = np.sum(4 * (np.sqrt(new) - np.sqrt(old)) ** 2 - variance)
        return Evidence(measure, float(np.sqrt(max(squared_size, 0))), float(inference.chi2_p(chi2, df)))

    def most_changed_run(self) -> tuple[int, int]:
        """The first and last of the neighbouring cells whose joint share changed most, by Cohen's h."""
        cumulative = np.column_stack([np.zeros(2), np.cumsum(self.shares, axis=1)])
        shares = np.clip(cumulative[:, None, 1:] - cumulative[:, :-1, None], 0, 1)
        old, new = np.arcsin(np.sqrt(shares))
        first, last = np.unravel_index(np.abs(new - old).argmax(), old.shape)
        return int(first), int(last)

    def score_p(self, scores: Vector) -> float:
        """The test that the cells' scores have one mean in both tables.

        The variance is the larger of the pooled and the sandwich: each alone is too bold on one side of a
        skewed score.
        """
        _, weights, squares = self.sums
        means = self.shares @ scores
        pooled = self.pooled_shares
        pooled_variance = pooled @ (scores - pooled @ scores) ** 2 * np.sum(1 / self.effective_rows)
        sandwich = np.sum(squares * (scores - means[:, None]) ** 2 / weights.sum(axis=1, keepdims=True) ** 2)
        variance = max(pooled_variance, sandwich)
        return float(inference.normal_p((means[1] - means[0]) / np.sqrt(variance))) if variance else 1.0

    def _rows_for_each_cell(self) -> Matrix:
        """Kish's effective rows, lowered for a cell where it or the rest has the heavier weights."""
        _, weights, squares = self.sums
        _, total, total_squares = self.sums.sum(axis=2, keepdims=True)
        with np.errstate(divide="ignore", invalid="ignore"):
            typical = np.fmax(squares / weights, (total_squares - squares) / (total - weights))
        design_effect = np.fmax.reduce(typical / (total_squares / total), axis=0, initial=1.0)
        return self.effective_rows[:, None] / design_effect


def tally_columns(sides: Sides, codings: Sequence[Coding]) -> list[CellTally]:
    """One pass over each table. The first cell of each tally holds the missing values."""
    old, new = (_tally_table(side, codings) for side in sides)
    return [CellTally(np.stack([a.value, b.value], axis=1)) for a, b in zip(old, new, strict=True)]


def _tally_table(side: Side, codings: Sequence[Coding]) -> Sequence[Total]:
    if not codings:
        return []
    read = [*(coding.column for coding in codings), *side.weights.columns]
    summarise = partial(_tally_batch, codings, side.weights)
    return side.source.fold(summarise, read, label="Counting", width=1).parts


def _tally_batch(codings: Sequence[Coding], weights: Weights, batch: Batch) -> SummaryTuple:
    row_weights = weights.of(batch)

    def tally(coding: Coding) -> Total:
        count = partial(np.bincount, coding.codes(batch) + 1, minlength=coding.size + 1)
        if row_weights is None or weights.are_counts:
            return Total(np.array([count(row_weights)] * 3, dtype=np.float64))
        return Total(np.array([count(row_weights > 0), count(row_weights), count(row_weights**2)]))

    return SummaryTuple(tuple(map(tally, codings)))
