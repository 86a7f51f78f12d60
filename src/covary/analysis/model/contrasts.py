"""A column's effect in the target's own units: the mean response at two of its values."""

from __future__ import annotations

from dataclasses import dataclass

import numpy as np

from covary._data.column import Column
from covary._display.blocks import cell_text
from covary._numeric.arrays import Vector
from covary.analysis.model.adjusting import Adjustment, demeaned
from covary.analysis.model.rows import ModelRows
from covary.analysis.thresholds.study import BINS, CURVES, FEWEST_QUOTED
from covary.analysis.wording import ALL_DIGITS, value_text


@dataclass(frozen=True, eq=False)
class Contrast:
    """Two values of a column that many rows have or lie around."""

    column: Column
    points: Vector

    @classmethod
    def widest(cls, fit: Adjustment, column: Column) -> Contrast | None:
        """The two between which the fit differs most. None if it has no two that may be quoted."""
        points = _quotable(fit, column)
        if len(points) < 2:
            return None
        means = fit.means(column, points) / 2  # So that their differences cannot overflow.
        ends = [int(means.argmin()), int(means.argmax())]
        if not column.has_numbers:
            return cls(column, points[ends])
        halves = means / 2  # Their differences cannot overflow.
        is_steady = abs(halves[-1] - halves[0]) >= CURVES.steady_share * np.ptp(halves)
        return cls(column, points[[0, -1] if is_steady else sorted(ends)])

    def means(self, fit: Adjustment) -> Vector:
        return fit.means(self.column, self.points)

    def labels(self) -> list[str]:
        column = self.column
        if column.labelled:
            return [cell_text(column.levels[int(code)], ALL_DIGITS) for code in self.points]
        return [value_text(column, point * column.unit) for point in self.points.tolist()]

    def text(self, fit: Adjustment) -> str:
        """Such as 'the mean price is 500 where size is 1, and 900 where it is 3'."""
        response = fit.response
        first, second = map(response.text, self.means(fit))
        low, high = self.labels()
        name = self.column.name
        return f"the {response.name} is {first} where {name} is {low}, and {second} where it is {high}"


def _quotable(fit: Adjustment, column: Column) -> Vector:
    """The well-filled levels of a category, or some percentiles of a number."""
    values, counts = _counted_values(fit.rows, column, fit.response.weights)
    n = counts.sum()
    if n < 2 * FEWEST_QUOTED:
        return values[:0]
    if column.is_measure and len(values) > BINS.most_unbinned:
        ranks = np.clip(_quoted_shares(fit, column) * n, FEWEST_QUOTED, n - FEWEST_QUOTED)
        quoted = values[np.searchsorted(counts.cumsum(), ranks)]
        rest = np.where(counts < counts.max(), counts, 0)
        if FEWEST_QUOTED <= rest.sum() < CURVES.few_others * n:  # Percentiles would hardly reach these rows.
            rank = min(CURVES.quoted_share_of_others * rest.sum(), rest.sum() - FEWEST_QUOTED + 1)
            quoted = np.append(quoted, values[np.searchsorted(rest.cumsum(), rank)])
        return np.unique(quoted)

    second_fullest = np.sort(counts)[-2:][0]
    enough = max(min(CURVES.quoted_level_share * n, second_fullest), FEWEST_QUOTED)
    has_term = column.has_numbers | np.isin(values, fit.bases[column].knots)
    return values[(counts >= enough) & has_term]


def _quoted_shares(fit: Adjustment, column: Column) -> Vector:
    """Where groups are held fixed, only as far apart as one group's own values are."""
    if not fit.absorbed.any():
        return np.array(CURVES.quoted_shares)
    values = fit.rows.values(column)
    is_present = ~np.isnan(values)
    values = values[is_present]
    shares = np.searchsorted(np.sort(values), values) / len(values)
    (within,) = demeaned(shares[None], fit.absorbed[is_present], np.ones(len(values)))
    return 0.5 + np.quantile(within, CURVES.quoted_shares)


def _counted_values(rows: ModelRows, column: Column, weights: Vector) -> tuple[Vector, Vector]:
    values = rows.values(column)
    distinct, counts = np.unique(values[~np.isnan(values) & (weights > 0)], return_counts=True)
    return distinct, counts.astype(np.float64)
