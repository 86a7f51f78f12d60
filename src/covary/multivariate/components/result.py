"""What `pca` returns."""

from __future__ import annotations

from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass
from functools import partial
from typing import Any, ClassVar, overload

import numpy as np

from covary._data.column import UNSEEN, Columns
from covary._data.outputs import OutputColumn
from covary._data.table import Batch
from covary._data.table_types import AnyTable, PolarsTable, SameTable
from covary._data.transformation import Transformation
from covary._display.blocks import Block, Formula, Grid, Heading, fixed, number, percent, shortened
from covary._display.result import Result, Spec, Working
from covary._engine.new_data import (
    check_types,
    open_new,
    refuse_unseen_levels,
    require_columns,
    with_fitted_layout,
)
from covary._engine.opening import Data
from covary._numeric.arrays import Integers, Matrix, Vector
from covary.association.complete_products import Centres
from covary.errors import CovaryError, check_choice, public
from covary.messages import Cell, Message, Option, counted
from covary.multivariate.charts import loading_bars, scree_plot

_MOST_VARIANCES = 12
_MOST_COMPONENTS = 8
_MOST_COLUMNS = 40
_MOST_PANELS = 4
_MOST_SCREE_BARS = 40


@dataclass(frozen=True, repr=False, eq=False, kw_only=True)
class Components(Result):
    """The principal components of some columns, largest first.

    Attributes:
        columns: the columns that were used.
        n: the complete rows.
        scale: whether each column was divided by its standard deviation.
        components: the components' names: "PC1", "PC2" and so on.
        variances: each component's variance, which is its eigenvalue, with divisor n − 1.
        explained: each component's share of the variance of all the columns.
        cumulative: the running total of those shares.
        loadings: columns × components. Each component has length 1, and its largest entry is positive.
        mean: each column's mean on the complete rows.
        sd: each column's standard deviation on them.
    """

    columns: list[str]
    n: int
    scale: bool
    variances: Vector
    explained: Vector
    loadings: Matrix
    mean: Vector
    sd: Vector
    _layout: list[str]
    _columns: Columns
    _centres: Centres
    _multiplier: Vector
    """Turns each column's deviations, in its unit, into the values that the loadings weigh."""

    _derived: ClassVar[tuple[str, ...]] = ("components", "cumulative")

    @property
    def components(self) -> list[str]:
        return [f"PC{index + 1}" for index in range(len(self.variances))]

    @property
    def cumulative(self) -> Vector:
        return self.explained.cumsum().clip(max=1)

    @overload
    def transform(self, data: SameTable, *, keep: bool = False) -> SameTable: ...
    @overload
    def transform(self, data: Data, *, keep: bool = False) -> PolarsTable: ...
    @public
    def transform(self, data: Data, *, keep: bool = False) -> AnyTable:
        """Score each row, by the fitted means and scales. A row with a missing value has no scores.

        Args:
            data: a table with the columns that were fitted.
            keep: put the table's other columns before the scores.

        Returns:
            A table of the same library, with a column for each component.
        """
        check_choice("keep", keep, (True, False))
        source = with_fitted_layout(open_new(data, self._columns), self._layout)
        require_columns(source, self.columns, "PCA")
        check_types(source, self._columns, "PCA")

        others = [name for name in source.names if name not in self.columns] if keep else []
        if clashing := [name for name in self.components if name in others]:
            raise CovaryError(
                "The table already has {columns:listed}. Rename it, or use {remedy}.",
                code="name_taken",
                columns=clashing,
                remedy=Option("keep", False),
            )

        fill = partial(_fill_scores, self._columns, self._centres, self.loadings.T * self._multiplier)
        outputs = [OutputColumn(name) for name in self.components]
        return source.transform(Transformation(self._columns, fill, outputs, [*others, *self.components]))

    def explain(self) -> Working:
        """The working for the first component, and how to read it."""
        rows = [
            [self.columns[index], self.mean[index], self.sd[index], self.loadings[index, 0]]
            for index in self._shown_columns()
        ]
        matrix = "correlation" if self.scale else "covariance"
        deviation = "(x − mean) ÷ sd" if self.scale else "(x − mean)"
        return Working(
            [
                Heading(f"The first principal component, on {counted(self.n, 'row')}"),
                f"A component's loadings v are an eigenvector of the {matrix} matrix C, "
                "and its variance λ is the eigenvalue.",
                Formula("C v = λ v", r"C v = \lambda v"),
                Grid(["column", "mean", "sd", "loading"], rows, digits=7),
                f"A row's score is the sum of loading × {deviation}. The scores have variance "
                f"λ = {number(self.variances[0], 7)}, which is {percent(self.explained[0]).text} "
                f"of the total, {number(self.variances[0] / self.explained[0], 7)}.",
                "No other mix of length 1 varies more. Each later component varies most among those that are "
                "uncorrelated with the earlier ones. Signs are arbitrary, and no target is consulted.",
            ]
        )

    def _shown_columns(self) -> Integers:
        """All, or those that count most in the first components."""
        contribution = np.square(self.loadings[:, :_MOST_COMPONENTS]) @ self.explained[:_MOST_COMPONENTS]
        return np.sort(np.argsort(-contribution, kind="stable")[:_MOST_COLUMNS])

    def _blocks(self) -> Sequence[Block]:
        columns = counted(len(self.columns), "standardised column" if self.scale else "column")
        shown = self._shown_columns()
        blocks: list[Block] = [
            Heading(f"Principal components of {columns}, on {counted(self.n, 'row')}"),
            self._variance_grid(),
            self._loading_grid(shown),
        ]
        if len(shown) < len(self.columns):
            blocks.append(f"These are the {len(shown)} columns that count most. All are in .loadings.")
        return blocks

    def _variance_grid(self) -> Grid:
        # Rounded, so that a total which falls short by rounding alone is shown as 100%.
        cumulative = self.cumulative.round(12)
        rows = [
            [name, self.variances[index], percent(self.explained[index]), percent(cumulative[index])]
            for index, name in enumerate(self.components)
        ]
        return Grid(["component", "variance", "explained", "cumulative"], shortened(rows, _MOST_VARIANCES))

    def _loading_grid(self, shown: Integers) -> Grid:
        leading = self.loadings[:, :_MOST_COMPONENTS]
        rows = [
            [self.columns[index], *(fixed(loading, 3, signed=True) for loading in leading[index])]
            for index in shown
        ]
        return Grid(["loading", *self.components[:_MOST_COMPONENTS]], rows)

    def _tidy(self) -> Mapping[str, Any]:
        width = len(self.columns)
        return {
            "component": [name for name in self.components for _ in range(width)],
            "column": self.columns * len(self.variances),
            "loading": self.loadings.T.ravel(),
            "variance": self.variances.repeat(width),
            "explained": self.explained.repeat(width),
        }

    def _charts(self) -> Mapping[str, Callable[[], Spec]]:
        return {"scree": self._scree_chart, "loadings": self._loadings_chart}

    def _scree_chart(self) -> Spec:
        return scree_plot(self.components[:_MOST_SCREE_BARS], self.explained, self.cumulative)

    def _loadings_chart(self) -> Spec:
        shares = zip(self.components[:_MOST_PANELS], self.explained, strict=False)
        panels = [f"{name} ({percent(share).text})" for name, share in shares]
        shown = self._shown_columns()
        return loading_bars([self.columns[index] for index in shown], panels, self.loadings[shown])


@np.errstate(over="ignore")
def _fill_scores(columns: Columns, centres: Centres, weights: Matrix, batch: Batch, out: Matrix) -> None:
    for column in columns:
        if not column.labelled:
            continue
        is_unseen = batch.codes(column) == UNSEEN
        if is_unseen.any():
            remedy = Message(
                "Replace it with a missing value or with one of {levels:listed}.",
                code="replace_level",
                levels=[Cell(level) for level in column.levels],
            )
            refuse_unseen_levels(batch, column, is_unseen, "PCA", remedy)
    np.matmul(weights, centres.deviations(batch, columns), out=out)
