"""Choose each column's scale, and give the reason."""

from __future__ import annotations

import numbers
import sys
from collections.abc import Mapping, Sequence
from itertools import compress
from typing import Any, NamedTuple, TypeAlias

import numpy as np

from covary._data.column import Column, Columns
from covary._encode.scales.fitting import fit_scales
from covary._encode.scales.linear import LinearScales, minmax, robust, zscore
from covary._encode.scales.statistics import ranges, select_columns, shapes
from covary._encode.scales.transforms import FittedScale
from covary._engine.source import Source
from covary._summaries.moments import Moments
from covary._summaries.spreads import Ranges
from covary.errors import CovaryError
from covary.messages import Cell, Option
from covary.recipes.steps import exact_text

Bounds: TypeAlias = Mapping[str, Sequence[float]]

_NORMAL_IQR = 1.349
"""The IQR of a normal distribution, in standard deviations."""
_SQUASHING_SD_RATIO = 1.5
"""Outliers squash the rest when the sd is this many times what the IQR implies."""
_FAR_OUT_IQRS = 3
"""Tukey's outer fences."""
_HIGH_SKEWNESS = 1.0


class ChosenScale(NamedTuple):
    method: str
    reason: str
    fitted: FittedScale


def choose_scales(source: Source, columns: Columns, ddof: int) -> dict[str, ChosenScale]:
    """Fit min-max to bounded columns, robust scaling to those with far outliers, and z-scores to the rest."""
    if not columns:
        return {}
    extremes, spreads, quartiles = shapes(source, columns)
    with np.errstate(over="ignore"):
        sds = spreads.sd(1) * spreads.unit
    rows = np.array([extremes.low, extremes.high, quartiles.q1, quartiles.q3, sds]).T.tolist()
    decisions = [
        _choose_method(column, low=low, high=high, q1=q1, q3=q3, sd=sd)
        for column, (low, high, q1, q3, sd) in zip(columns, rows, strict=True)
    ]
    methods = [method for method, _ in decisions]

    def fit_columns_of(method: str) -> LinearScales:
        mask = np.array([chosen == method for chosen in methods])
        if method == "robust":
            return robust(source, list(compress(columns, mask)), select_columns(quartiles, mask))
        if method == "minmax":
            return minmax(select_columns(extremes, mask))
        return zscore(select_columns(spreads, mask), ddof)

    scales = {method: iter(fit_columns_of(method)) for method in set(methods)}
    return {
        column.name: ChosenScale(method, reason, next(scales[method]))
        for column, (method, reason) in zip(columns, decisions, strict=True)
    }


def _choose_method(
    column: Column, *, low: float, high: float, q1: float, q3: float, sd: float
) -> tuple[str, str]:
    """The method and its reason. That of a constant or empty column is left to its scale's remark."""
    if not low < high:
        return "zscore", ""
    if low >= 0 and high <= 1:
        return "minmax", "bounded: it lies within [0, 1]"
    if len(column.levels) == 2:
        return "minmax", "bounded: it takes only two values"
    if not q3 > q1:
        return "zscore", "not bounded, and its IQR is 0"

    iqr = q3 - q1
    ratio = sd / iqr * _NORMAL_IQR
    longer_tail = max(q1 - low, high - q3)
    if ratio > _SQUASHING_SD_RATIO and longer_tail > _FAR_OUT_IQRS * iqr:
        return "robust", f"outliers would squash the rest: the sd is {ratio:.3g} times what the IQR implies"
    return "zscore", "not bounded, and no outliers squash the rest"


def choose_target_scale(source: Source, target: Column) -> ChosenScale | str:
    """The log if it makes a skewed target more symmetric, and otherwise the reason to leave the target."""
    if target.kind not in ("discrete", "continuous"):
        return "the target"
    (distribution,) = source.distributions([target])
    before = distribution.moments.skewness()
    if not before > _HIGH_SKEWNESS:
        return "the target, which is not skewed to the right"
    if distribution.low < 0:
        return "the target, which is skewed but has negative values, so it has no log"

    (fitted,) = fit_scales(source, [target], "log")
    after = Moments.of(fitted.scale.apply(distribution.values), distribution.counts, 1.0).skewness()
    if not abs(after) < before:
        return "the target, which the log would make no less skewed"
    reason = f"a skewed target: the log takes its skewness from {before:.2f} to {after:z.2f}"
    return ChosenScale("log", reason, fitted)


def fit_declared_bounds(source: Source, columns: Columns, bounds: Bounds) -> dict[str, ChosenScale]:
    """Min-max scaling between the declared bounds, which the values must respect."""
    declared = _parse_bounds(source, bounds)
    if not declared:
        return {}
    by_name = {column.name: column for column in columns}
    if unused := [name for name in declared if name not in by_name]:
        raise CovaryError(
            "{option} names {column!r}, which is not being normalised. Name it in {remedy}.",
            code="unused_column",
            option=Option("bounds", bare=True),
            column=unused[0],
            remedy=Option("columns"),
        )

    observed = ranges(source, [by_name[name] for name in declared])
    lows, highs = np.array(list(declared.values())).T
    chosen = {}
    for index, (name, fitted) in enumerate(zip(declared, minmax(Ranges(lows, highs)), strict=True)):
        low, high = declared[name]
        interval = f"[{exact_text(low)}, {exact_text(high)}]"
        if observed.low[index] < low:
            raise _outside_bounds(name, observed.low[index], interval)
        if observed.high[index] > high:
            raise _outside_bounds(name, observed.high[index], interval)
        chosen[name] = ChosenScale("minmax", f"bounded: declared to lie in {interval}", fitted)
    return chosen


def _parse_bounds(source: Source, bounds: Bounds) -> dict[str, tuple[float, float]]:
    if not isinstance(bounds, Mapping):
        raise CovaryError(
            "{option} must be a dict from column to (low, high), such as {{'score': (0, 100)}}.",
            code="bad_bounds",
            option=Option("bounds", bare=True),
        )
    return {source.name(name): _parse_interval(name, ends) for name, ends in bounds.items()}


def _parse_interval(name: str, ends: Any) -> tuple[float, float]:
    pair = list(ends) if np.iterable(ends) else []
    are_numbers = len(pair) == 2 and all(isinstance(end, numbers.Real) for end in pair)
    if not are_numbers or not -sys.float_info.max <= pair[0] < pair[1] <= sys.float_info.max:
        raise CovaryError(
            "The bounds of {column!r} must be two rising numbers, such as (0, 100), not {value!r}.",
            code="bad_bounds",
            column=name,
            value=ends,
        )
    return float(pair[0]), float(pair[1])


def _outside_bounds(name: str, value: float, interval: str) -> CovaryError:
    text = exact_text(float(value))
    is_whole = text.removeprefix("-").isdigit()
    return CovaryError(
        "Column {column!r} holds {value}, outside its bounds {bounds}. "
        "Correct the value or widen the bounds.",
        code="outside_bounds",
        column=name,
        value=Cell(int(text) if is_whole else float(value)),
        bounds=interval,
    )
