"""Choose each column's scale, and give the reason."""

from __future__ import annotations

import numbers
import sys
from collections.abc import Mapping, Sequence
from itertools import compress
from typing import Any, TypeAlias

import numpy as np

from covary._data.column import Column, Columns, names_of
from covary._display.blocks import number
from covary._encode.scales.fitting import learn
from covary._encode.scales.linear import Lines, minmax, robust, zscore
from covary._encode.scales.statistics import of_some, ranges, shapes
from covary._encode.scales.transforms import FittedScale
from covary._engine.source import Source
from covary._summaries.moments import Moments
from covary._summaries.spreads import Ranges
from covary.errors import CovaryError

Bounds: TypeAlias = Mapping[str, Sequence[float]]
Chosen: TypeAlias = tuple[str, str, FittedScale]
"""A method, the reason for it, and what it learnt."""

_NORMAL_IQR = 1.349
_SQUASHED = 1.5
"""Outliers squash the rest when the sd is this many times what the IQR implies."""
_FAR_OUT = 3
_SKEWED = 1.0


def is_flag(column: Column) -> bool:
    return column.kind == "binary" and set(column.levels) == {0, 1}


def within_bounds(source: Source, columns: Columns, bounds: Bounds) -> dict[str, Chosen]:
    """Min-max between the declared bounds, which the values must respect."""
    if not isinstance(bounds, Mapping):
        raise CovaryError("bounds must be a dict from column to (low, high), such as {'score': (0, 100)}.")
    if not (declared := {source.name(name): _checked(name, ends) for name, ends in bounds.items()}):
        return {}
    by_name = dict(zip(names_of(columns), columns, strict=True))
    if unused := [name for name in declared if name not in by_name]:
        raise CovaryError(f"bounds names {unused[0]!r}, which is not being normalised. Name it in columns=.")
    seen, chosen = ranges(source, [by_name[name] for name in declared]), {}
    scales = minmax(Ranges(*np.array(list(declared.values())).T))
    for (name, (low, high)), least, most, learnt in zip(
        declared.items(), seen.low, seen.high, scales, strict=True
    ):
        span = f"[{number(low, 17)}, {number(high, 17)}]"
        if least < low or most > high:
            raise CovaryError(
                f"Column {name!r} holds {number(float(least if least < low else most), 17)}, "
                f"outside its bounds {span}. Correct the value or widen the bounds."
            )
        chosen[name] = ("minmax", f"bounded: declared to lie in {span}", learnt)
    return chosen


def _checked(name: str, ends: Any) -> tuple[float, float]:
    pair = list(ends) if np.iterable(ends) else []
    are_numbers = len(pair) == 2 and all(isinstance(end, numbers.Real) for end in pair)
    if not are_numbers or not -sys.float_info.max <= pair[0] < pair[1] <= sys.float_info.max:
        raise CovaryError(
            f"The bounds of {name!r} must be two rising numbers, such as (0, 100), not {ends!r}."
        )
    return float(pair[0]), float(pair[1])


def choices(source: Source, columns: Columns, ddof: int) -> dict[str, Chosen]:
    if not columns:
        return {}
    ends, sums, middle = shapes(source, columns)
    with np.errstate(over="ignore"):
        rows = np.array([ends.low, ends.high, middle.q1, middle.q3, sums.sd(1) * sums.unit]).T.tolist()
    decided = [_choice(column, *row) for column, row in zip(columns, rows, strict=True)]

    def lines(method: str) -> Lines:
        own = np.array([each == method for each, _ in decided])
        if method == "robust":
            return robust(source, list(compress(columns, own)), of_some(middle, own))
        return minmax(of_some(ends, own)) if method == "minmax" else zscore(of_some(sums, own), ddof)

    learnt = {method: iter(lines(method)) for method in {method for method, _ in decided}}
    return {
        column.name: (method, reason, next(learnt[method]))
        for column, (method, reason) in zip(columns, decided, strict=True)
    }


def _choice(column: Column, low: float, high: float, q1: float, q3: float, sd: float) -> tuple[str, str]:
    if not low < high:
        return "zscore", ""
    if low >= 0 and high <= 1:
        return "minmax", "bounded: it lies within [0, 1]"
    if len(column.levels) == 2:
        return "minmax", "bounded: it takes only two values"
    if not q3 > q1:
        return "zscore", "not bounded, and its IQR is 0"
    excess = sd / (q3 - q1) * _NORMAL_IQR
    if excess > _SQUASHED and max(q1 - low, high - q3) > _FAR_OUT * (q3 - q1):
        return "robust", f"outliers would squash the rest: the sd is {excess:.3g} times what the IQR implies"
    return "zscore", "not bounded, and no outliers squash the rest"


def for_target(source: Source, target: Column) -> Chosen | str:
    """The log if it makes a skewed target more even, and otherwise the reason to leave the target."""
    if target.kind not in ("discrete", "continuous"):
        return "the target"
    (seen,) = source.distributions([target])
    if not (skewness := seen.moments.skewness()) > _SKEWED:
        return "the target, which is not skewed to the right"
    if seen.low < 0:
        return "the target, which is skewed but has negative values, so it has no log"
    (learnt,) = learn(source, [target], "log")
    after = Moments.of(learnt.scale.apply(seen.values), seen.counts, 1.0).skewness()
    if not abs(after) < skewness:
        return "the target, which the log would make no less skewed"
    return "log", f"a skewed target: the log takes its skewness from {skewness:.2f} to {after:z.2f}", learnt
