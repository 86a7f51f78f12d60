"""What `outliers` returns."""

from __future__ import annotations

import math
from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass
from typing import Any

import numpy as np

from covary._display import charts
from covary._display.blocks import Block, Grid, Heading, percent
from covary._display.result import Result, Spec
from covary._numeric.arrays import Integers, Mask, Matrix, Vector

_SPREAD_NAMES = {"iqr": "IQR", "sd": "sd", "mad": "MAD"}


@dataclass(frozen=True, repr=False, eq=False)
class Outliers(Result):
    """The values that lie beyond each column's limits. `to_frame()` has one row for each.

    Attributes:
        columns: the columns that were checked.
        mask: rows × columns, True at an outlier and False at a missing value.
        bounds: columns × (low, high). Dates are in days since 1970.
        counts: how many outliers each column has.
        n: how many values each column has.
        method: "iqr", "sd" or "mad".
        threshold: how many of the method's spreads away a limit lies.
    """

    columns: list[str]
    mask: Mask
    bounds: Matrix
    counts: Integers
    n: Integers
    method: str
    threshold: float
    _rows: Sequence[Integers]
    _values: Sequence[Vector]

    def _blocks(self) -> Sequence[Block]:
        rows = []
        for name, (low, high), count, n in zip(self.columns, self.bounds, self.counts, self.n, strict=True):
            share = count / n if n else math.nan
            rows.append([name, low, high, count, percent(share)])
        return [
            Heading(f"Outliers beyond {self.threshold:g} × {_SPREAD_NAMES[self.method]}"),
            Grid(["column", "below", "above", "outliers", "share"], rows),
        ]

    def _tidy(self) -> Mapping[str, Any]:
        low, high = np.repeat(self.bounds, self.counts, axis=0).T
        return {
            "column": np.repeat(self.columns, self.counts).tolist(),
            "row": np.concatenate(self._rows),
            "value": np.concatenate(self._values),
            "low": low,
            "high": high,
        }

    def _charts(self) -> Mapping[str, Callable[[], Spec]]:
        return {"counts": lambda: charts.ranked_bars(self.columns, self.counts.astype(float), "outliers")}
