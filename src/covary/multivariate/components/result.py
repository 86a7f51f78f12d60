"""What `pca` returns."""

from __future__ import annotations

from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass
from functools import partial
from typing import Any, ClassVar

import numpy as np

from covary._data.column import UNSEEN, Columns
from covary._data.table import Batch
from covary._display.blocks import Block, Formula, Grid, Heading, fixed, number, percent, shortened
from covary._display.charts import BLUE, ORANGE
from covary._display.result import Result, Spec, Working
from covary._engine.new_data import check_types, refuse_unseen_levels, require_columns, with_fitted_layout
from covary._engine.opening import Data, open_source
from covary._engine.transforming import OutputColumn, Transformation, transform
from covary._numeric.arrays import Integers, Matrix, Vector
from covary.association.complete_products import Centres
from covary.errors import CovaryError, check_choice, public
from covary.messages import counted, listed

_MOST_COMPONENTS = 8
_MOST_COLUMNS = 40


@dataclass(frozen=True, repr=False, eq=False, kw_only=True)
class Components(Result):
    """`.loadings` is columns × components. Each component has length 1, and its largest entry is positive."""

    columns: list[str]
    n: int
    scale: bool
    variances: Vector
    explained: Vector
    """Each component's share of the variance of all the columns."""
    loadings: Matrix
    mean: Vector
    sd: Vector
    _layout: list[str]
    _columns: Columns
    _centres: Centres
    _multiplier: Vector

    _derived: ClassVar[tuple[str, ...]] = ("components", "cumulative")

    @property
    def components(self) -> list[str]:
        return [f"PC{place}" for place in range(1, len(self.variances) + 1)]

    @property
    def cumulative(self) -> Vector:
        return self.explained.cumsum().clip(max=1)

    @public
    def transform(self, data: Data, *, keep: bool = False) -> Any:
        """Each row's scores, as a table of the same library. A row with a gap has gaps.

        Args:
            keep: put the table's other columns before the scores.
        """
        check_choice("keep", keep, (True, False))
        source = with_fitted_layout(open_source(data), self._layout)
        require_columns(source, self.columns, "PCA")
        check_types(source, self._columns, "PCA")
        others = [name for name in source.names if name not in self.columns] if keep else []
        if taken := [name for name in self.components if name in others]:
            raise CovaryError(f"The table already has {listed(taken)}. Rename it, or use keep=False.")
        fill = partial(_scores, self._columns, self._centres, self.loadings.T * self._multiplier)
        outputs = [OutputColumn(name) for name in self.components]
        return transform(source, Transformation(self._columns, fill, outputs, [*others, *self.components]))

    def explain(self) -> Working:
        """The working for the first component, and how to read it."""
        rows = [
            [self.columns[k], self.mean[k], self.sd[k], self.loadings[k, 0]] for k in self._shown_columns()
        ]
        matrix, value = ("correlation", "(x − mean) ÷ sd") if self.scale else ("covariance", "(x − mean)")
        return Working(
            [
                Heading(f"The first principal component, on {counted(self.n, 'row')}"),
                f"A component's loadings v are an eigenvector of the {matrix} matrix C, "
                "and its variance λ is the eigenvalue.",
                Formula("C v = λ v", r"C v = \lambda v"),
                Grid(["column", "mean", "sd", "loading"], rows, digits=7),
                f"A row's score is the sum of loading × {value}. The scores have variance "
                f"λ = {number(self.variances[0], 7)}, which is {percent(self.explained[0]).text} "
                f"of the total, {number(self.variances[0] / self.explained[0], 7)}.",
                "No other mix of length 1 varies more. Each later component varies most among those that are "
                "uncorrelated with the earlier ones. Signs are arbitrary, and no target is consulted.",
            ]
        )

    def _shown_columns(self) -> Integers:
        """All, or those that count most in the first components."""
        weight = np.square(self.loadings[:, :_MOST_COMPONENTS]) @ self.explained[:_MOST_COMPONENTS]
        return np.sort(np.argsort(-weight, kind="stable")[:_MOST_COLUMNS])

    def _blocks(self) -> Sequence[Block]:
        shares = zip(self.components, self.variances, self.explained, self.cumulative, strict=True)
        rows = [
            [name, variance, percent(own), percent(round(total, 12))] for name, variance, own, total in shares
        ]
        shown = self._shown_columns()
        loadings = [
            [
                self.columns[place],
                *(fixed(value, 3, signed=True) for value in self.loadings[place, :_MOST_COMPONENTS]),
            ]
            for place in shown
        ]
        columns = counted(len(self.columns), "standardised column" if self.scale else "column")
        blocks: list[Block] = [
            Heading(f"Principal components of {columns}, on {counted(self.n, 'row')}"),
            Grid(["component", "variance", "explained", "cumulative"], shortened(rows, 12)),
            Grid(["loading", *self.components[:_MOST_COMPONENTS]], loadings),
        ]
        if len(shown) < len(self.columns):
            blocks.append(f"These are the {len(shown)} columns that count most. All are in .loadings.")
        return blocks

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
        return {"scree": self._scree, "loadings": self._loading_bars}

    def _scree(self) -> Spec:
        shares = list(zip(self.components, self.explained, self.cumulative, strict=True))[:_MOST_COLUMNS]
        height = {
            "type": "quantitative",
            "title": "share of variance: own and cumulative",
            "axis": {"format": "%"},
        }
        line = {"type": "line", "color": ORANGE, "point": {"color": ORANGE}, "tooltip": True}
        return {
            "data": {
                "values": [
                    {"component": name, "explained": own, "cumulative": total} for name, own, total in shares
                ]
            },
            "width": 440,
            "encoding": {"x": {"field": "component", "type": "ordinal", "sort": None, "title": None}},
            "layer": [
                {
                    "mark": {"type": "bar", "color": BLUE, "tooltip": True},
                    "encoding": {"y": {"field": "explained", **height}},
                },
                {"mark": line, "encoding": {"y": {"field": "cumulative", **height}}},
            ],
        }

    def _loading_bars(self) -> Spec:
        panels = [
            f"{name} ({percent(share).text})"
            for name, share in zip(self.components[:4], self.explained, strict=False)
        ]
        shown = self._shown_columns()
        return signed_bars([self.columns[place] for place in shown], panels, self.loadings[shown], "loading")


def signed_bars(names: Sequence[str], panels: Sequence[str], values: Matrix, measure: str) -> Spec:
    """A panel of bars for each of the first columns of `values`, which lie from −1 to 1."""
    bars = [
        {"column": name, "panel": panel, "value": values[row, place]}
        for place, panel in enumerate(panels)
        for row, name in enumerate(names)
    ]
    return {
        "data": {"values": bars},
        "mark": {"type": "bar", "tooltip": True},
        "width": 130,
        "encoding": {
            "y": {"field": "column", "type": "nominal", "sort": list(names), "title": None},
            "x": {"field": "value", "type": "quantitative", "title": measure, "scale": {"domain": [-1, 1]}},
            "column": {"field": "panel", "type": "nominal", "title": None},
            "color": {"condition": {"test": "datum.value > 0", "value": ORANGE}, "value": BLUE},
        },
    }


@np.errstate(over="ignore")
def _scores(columns: Columns, centres: Centres, weights: Matrix, batch: Batch, out: Matrix) -> None:
    for column in columns:
        if column.labelled:
            remedy = f"Replace it with a gap or with one of {listed(column.levels)}."
            refuse_unseen_levels(batch, column, batch.codes(column) == UNSEEN, "PCA", remedy)
    np.matmul(weights, centres.deviations(batch, columns), out=out)
