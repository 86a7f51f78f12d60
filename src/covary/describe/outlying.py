"""outliers: the values that lie far from the rest of their column."""

from __future__ import annotations

import math
from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass
from typing import Any

import numpy as np

from covary._data.column import Column, names_of
from covary._data.kinds.rules import Kinds
from covary._display import charts
from covary._display.blocks import Block, Grid, Heading, percent
from covary._display.result import Result, Spec
from covary._engine.choosing import Names, choose
from covary._engine.opening import Data, need_memory, open_source
from covary._numeric.arrays import Integers, Mask, Matrix, Vector
from covary.describe.fences import THRESHOLDS, Fences, fences
from covary.errors import CovaryError, check_between, check_choice, public
from covary.messages import listed


@public
def outliers(
    data: Data,
    *,
    columns: Names | None = None,
    method: str = "iqr",
    threshold: float | None = None,
    center: str | None = None,
    kinds: Kinds | None = None,
) -> Outliers:
    """Flag the values that lie beyond each numeric column's limits. Nothing is removed.

    Args:
        columns: the columns to check. By default, all numbers and dates, but not flags.
        method: "iqr" (from the quartiles), "sd", or "mad" (scaled to match the sd of a normal).
        threshold: how many of those spreads away a limit lies: by default 1.5, 3 and 3.5.
        center: "mean" or "median". By default the mean for "sd", and the median for "mad".
        kinds: kinds that override the inferred ones.

    Example:
        >>> import covary as cv
        >>> cv.outliers({"wait": [3, 4, 5, 6, 40]}).mask[:, 0].tolist()
        [False, False, False, False, True]
    """
    check_choice("method", method, THRESHOLDS)
    check_choice("center", center, ("mean", "median", None))
    if method == "iqr" and center is not None:
        raise CovaryError(
            "center= does not apply to method='iqr', which uses the quartiles. Use 'sd' or 'mad'."
        )
    reach = THRESHOLDS[method] if threshold is None else threshold
    check_between("threshold", reach, 0, math.inf, ends=False)
    middle = center or ("mean" if method == "sd" else "median")
    source = need_memory(
        open_source(data, kinds), "outliers", "Use profile, whose whiskers are the IQR limits."
    )
    choice = choose(source, columns, numeric=True)
    flags = (
        {} if columns is not None else {c.name: "a flag or a category" for c in choice.columns if _is_flag(c)}
    )
    used = [column for column in choice.columns if column.name not in flags]
    if not used:
        raise CovaryError("There is no column of numbers or dates to check. Name one in columns=.")
    mask = np.empty((source.rows, len(used)), dtype=bool, order="F")

    def flag(place: int, values: Vector) -> tuple[Fences, Integers, Vector]:
        found = fences(values, method, reach, middle)
        rows = np.logical_or(values < found.low, values > found.high, out=mask[:, place]).nonzero()[0]
        return found, rows, values[rows]

    limits, rows, values = zip(*source.each_column(used, flag, label="Checking columns"), strict=True)
    names = names_of(used)
    causes = {
        "most rows share one value, so the limits come from the other values": [f.are_apart for f in limits],
        "there are no values, so the limits are NaN": [not f.n for f in limits],
    }
    notes = [
        f"In {listed(np.compress(at, names).tolist())}, {cause}." for cause, at in causes.items() if any(at)
    ]
    return Outliers(
        names,
        mask,
        np.array([(f.low, f.high) for f in limits]),
        np.array(list(map(len, rows))),
        np.array([f.n for f in limits]),
        method,
        reach,
        rows,
        values,
        skipped=choice.skipped | flags,
        notes=notes,
        _library=source.library,
    )


def _is_flag(column: Column) -> bool:
    return column.labelled or (column.kind == "binary" and set(column.levels) == {0, 1})


@dataclass(frozen=True, repr=False, eq=False)
class Outliers(Result):
    """`mask` is rows × columns, and False at gaps. `bounds` is columns × (low, high); dates are in days."""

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
        rows = [
            [name, low, high, count, percent(count / n if n else math.nan)]
            for name, (low, high), count, n in zip(
                self.columns, self.bounds, self.counts, self.n, strict=True
            )
        ]
        title = f"Outliers beyond {self.threshold:g} × {'sd' if self.method == 'sd' else self.method.upper()}"
        return [Heading(title), Grid(["column", "below", "above", "outliers", "share"], rows)]

    def _tidy(self) -> Mapping[str, Any]:
        """One row for each outlier."""
        low, high = np.repeat(self.bounds, self.counts, axis=0).T
        names = np.repeat(self.columns, self.counts).tolist()
        rows, values = np.concatenate(self._rows), np.concatenate(self._values)
        return {"column": names, "row": rows, "value": values, "low": low, "high": high}

    def _charts(self) -> Mapping[str, Callable[[], Spec]]:
        return {"counts": lambda: charts.ranked_bars(self.columns, self.counts.astype(float), "outliers")}
