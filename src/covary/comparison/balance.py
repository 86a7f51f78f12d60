"""The given columns by group, with standardised differences: a paper's Table 1."""

from __future__ import annotations

import os
from collections.abc import Callable, Iterator, Mapping, Sequence
from dataclasses import dataclass, replace
from itertools import groupby
from typing import Any

import numpy as np

from covary._data.column import Column, Level, shown_value
from covary._data.stores.base import whole_if_possible
from covary._display.blocks import Block, Formula, Heading
from covary._display.charts import ranked_bars
from covary._display.notation import level_text
from covary._display.result import Result, Spec, Working
from covary._encode.design.features import Category, Feature
from covary._numeric.arrays import Matrix, Vector
from covary.comparison.fit.estimation import Estimation
from covary.comparison.fit.groups import HALVES
from covary.export.exhibit import ColumnHead, Compound, Entry, Exhibit, ExhibitRow
from covary.export.formats.terminal import as_blocks
from covary.export.numbers import Number, decimals_for
from covary.export.saving import save_exhibits

_STANDARDISED = Formula("d = (m − m₀) / √((s² + s₀²) / 2)", r"d = \frac{m - m_0}{\sqrt{(s^2 + s_0^2) / 2}}")


@dataclass(frozen=True, kw_only=True)
class BalanceRow:
    """A number, or one level of a category. Each dict goes by group.

    Attributes:
        column: its column.
        level: the level, or None for a number.
        mean: the mean, or the level's share.
        sd: the standard deviation.
        standardized: the difference from the reference, over the two groups' pooled sd.
    """

    column: str
    level: Level | None
    mean: dict[Level, float]
    sd: dict[Level, float]
    standardized: dict[Level, float]
    _column: Column


@dataclass(frozen=True, repr=False, eq=False, kw_only=True)
class Balance(Result):
    """How the groups differ in the given columns. `balance[column]` gives that column's rows.

    Attributes:
        by: the column of groups. A number's groups are its lower and upper halves.
        reference: the group that the standardised differences are from.
        n: each group's rows.
        rows: one for each number, and for each level of a category.
    """

    by: str
    reference: Level
    n: dict[Level, float]
    rows: list[BalanceRow]

    def __getitem__(self, column: str) -> list[BalanceRow]:
        return {name: list(rows) for name, rows in groupby(self.rows, lambda row: row.column)}[column]

    def __iter__(self) -> Iterator[str]:
        return iter(dict.fromkeys(row.column for row in self.rows))

    def save(self, path: str | os.PathLike[str]) -> None:
        """Write the table as .docx, .xlsx, .html, .md or .tex."""
        save_exhibits([self._exhibit()], path)

    def explain(self) -> Working:
        """How the standardised differences were reached."""
        method = "m and s are a group's mean and sd; m₀ and s₀ the reference's. A share has s² = m(1 − m)."
        return Working([Heading("Standardised differences"), method, _STANDARDISED, *self._blocks()])

    def _without(self, hides: Callable[[str, Level], bool]) -> Balance:
        """Less the groups and levels that a page must not name."""
        is_named = list(self.n) != HALVES
        groups = {group: n for group, n in self.n.items() if not (is_named and hides(self.by, group))}
        rows = [row for row in self.rows if row.level is None or not hides(row.column, row.level)]
        return replace(self, n=groups, rows=rows)

    def _blocks(self) -> Sequence[Block]:
        return as_blocks(self._exhibit())

    def _exhibit(self) -> Exhibit:
        others = [group for group in self.n if group != self.reference]
        rows = []
        for name in self:
            members = self[name]
            if members[0].level is not None:
                rows.append(ExhibitRow(name, [None] * (len(self.n) + len(others))))
            for row in members:
                entries = [_entry(row, group) for group in self.n]
                entries += [Number(row.standardized[group], 2) for group in others]
                is_level = row.level is not None
                rows.append(
                    ExhibitRow(level_text(row.level) if is_level else name, entries, is_indented=is_level)
                )

        sizes = ExhibitRow("Rows", [*map(Number, self.n.values()), *[None] * len(others)])
        return Exhibit(
            title=f"Balance by {self.by}",
            headers=[
                *(ColumnHead([level_text(group)], ["mean", "sd"]) for group in self.n),
                *(ColumnHead([level_text(group), "std. diff."]) for group in others),
            ],
            sections=[[sizes], rows] if rows else [[sizes]],
            footnotes=[
                f"Mean (sd), or share. A standardised difference is from {level_text(self.reference)}, "
                "in pooled sds; beyond ±0.1 is commonly read as an imbalance."
            ],
        )

    def _tidy(self) -> Mapping[str, Any]:
        cells = [(row, group) for row in self.rows for group in self.n]
        return {
            "column": [row.column for row, _ in cells],
            "level": [None if row.level is None else level_text(row.level) for row, _ in cells],
            "group": [group for _, group in cells],
            "mean": [row.mean[group] for row, group in cells],
            "sd": [row.sd[group] for row, group in cells],
            "standardized": [row.standardized[group] for row, group in cells],
        }

    def _charts(self) -> Mapping[str, Callable[[], Spec]]:
        names = [row.column if row.level is None else f"{row.column}={row.level}" for row in self.rows]
        largest = np.array([max(row.standardized.values(), key=abs) for row in self.rows])
        return {"bars": lambda: ranked_bars(names, largest, "largest standardised difference")}


def _entry(row: BalanceRow, group: Level) -> Entry:
    if row.level is not None:
        return Number(row.mean[group], 1, "percent")
    if row._column.storage == "datetime":
        return str(shown_value(row._column, row.mean[group]))[: len("2000-01-01")]
    decimals = decimals_for(max(row.sd.values()))
    return Compound("{} ({})", [Number(row.mean[group], decimals), Number(row.sd[group], decimals)])


def find_balance(estimation: Estimation, library: str) -> Balance:
    groups = estimation.groups
    sizes = estimation.sums.sizes(estimation.question.roles.weights.are_counts)
    order = list(estimation.means or groups.levels)

    def by_group(values: Vector) -> dict[Level, float]:
        return {group: float(values[groups.levels.index(group)]) for group in order}

    rows = []
    for feature in estimation.question.given:
        for level, mean, sd in _moments(estimation, feature):
            pooled = np.hypot(sd, sd[0]) / np.sqrt(2)
            with np.errstate(divide="ignore", invalid="ignore"):
                standardized = np.where(mean == mean[0], 0.0, (mean - mean[0]) / pooled)
            row = BalanceRow(
                column=feature.name,
                level=level,
                mean=by_group(mean),
                sd=by_group(sd),
                standardized=by_group(standardized),
                _column=feature.columns[0],
            )
            rows.append(row)
    return Balance(
        by=estimation.question.by.name,
        reference=groups.levels[0],
        n={group: whole_if_possible(float(size)) for group, size in by_group(sizes).items()},
        rows=rows,
        _library=library,
    )


def _moments(estimation: Estimation, feature: Feature) -> Iterator[tuple[Level | None, Vector, Vector]]:
    """For a number or each level: the level, and its mean and sd in each group."""
    stats = estimation.solution.products.stats
    sums = estimation.sums
    weights = np.where(sums.weights > 0, sums.weights, np.nan)
    span = stats.design.spans[feature]

    if isinstance(feature, Category):
        shares = np.clip(_level_weights(estimation)[span] / weights, 0, 1)
        for level, n_rows, share in zip(feature.levels, stats.level_counts[span], shares, strict=True):
            if n_rows:
                yield level, share, np.sqrt(share * (1 - share))
        return

    row = span.start - 1
    index = estimation.groups.numbers.tolist().index(row)
    mean = sums.sums[index] / weights
    sizes = sums.effective_sizes(stats.roles.weights.are_counts)
    variance = np.maximum(sums.squares[index] / weights - mean**2, 0)
    variance *= sizes / np.where(sizes > 1, sizes - 1, np.nan)
    unit = stats.reader.unit[row]
    yield None, (mean + stats.reader.origin[row]) * unit, np.sqrt(variance) * unit


def _level_weights(estimation: Estimation) -> Matrix:
    """The design's coordinates × groups."""
    stats = estimation.solution.products.stats
    if not estimation.question.is_slope:
        return stats.products[:, estimation.groups.coordinates]
    upper = estimation.sums.upper_half
    return np.column_stack([stats.sums - upper, upper])
