"""Choose each column's scale, and give the reason."""

from __future__ import annotations

import math
import numbers
from collections.abc import Mapping, Sequence
from functools import partial
from typing import Any, TypeAlias

from covary._data.column import Column, Columns, names_of
from covary._display.blocks import number
from covary._encode.scales_learning import Learnt, Shape, learn, minmax, ranges, robust, shapes, zscore
from covary._engine.source import Source
from covary._summaries.moments import Moments
from covary.errors import CovaryError

Bounds: TypeAlias = Mapping[str, Sequence[float]]
Chosen: TypeAlias = tuple[str, str, Learnt]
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
    declared = {source.name(name): _checked(name, ends) for name, ends in bounds.items()}
    if unused := set(declared).difference(names_of(columns)):
        raise CovaryError(
            f"bounds names {min(unused)!r}, which is not being normalised. Name it in columns=."
        )
    bounded, chosen = [column for column in columns if column.name in declared], {}
    for column, (least, most) in zip(bounded, ranges(source, bounded) if bounded else (), strict=True):
        low, high = declared[column.name]
        span = f"[{number(low, 17)}, {number(high, 17)}]"
        if least < low or most > high:
            raise CovaryError(
                f"Column {column.name!r} holds {number(least if least < low else most, 17)}, "
                f"outside its bounds {span}. Correct the value or widen the bounds."
            )
        chosen[column.name] = ("minmax", f"bounded: declared to lie in {span}", minmax(low, high))
    return chosen


def _checked(name: str, ends: Any) -> tuple[float, float]:
    pair = list(ends) if hasattr(ends, "__iter__") else []
    are_numbers = len(pair) == 2 and all(isinstance(end, numbers.Real) and math.isfinite(end) for end in pair)
    if not are_numbers or not pair[0] < pair[1]:
        raise CovaryError(
            f"The bounds of {name!r} must be two rising numbers, such as (0, 100), not {ends!r}."
        )
    return float(pair[0]), float(pair[1])


def choices(source: Source, columns: Columns, ddof: int) -> dict[str, Chosen]:
    chosen = map(partial(_choice, ddof), columns, shapes(source, columns)) if columns else []
    return dict(zip(names_of(columns), chosen, strict=True))


def _choice(ddof: int, column: Column, seen: Shape) -> Chosen:
    if not seen.low < seen.high:
        return "zscore", "", zscore(seen.moments, ddof)
    if seen.low >= 0 and seen.high <= 1:
        return "minmax", "bounded: it lies within [0, 1]", minmax(seen.low, seen.high)
    if len(column.levels) == 2:
        return "minmax", "bounded: it takes only two values", minmax(seen.low, seen.high)
    q1, q3 = seen.quartiles.q1, seen.quartiles.q3
    if q3 > q1:
        excess = seen.moments.sd() / (q3 - q1) * _NORMAL_IQR
        if excess > _SQUASHED and max(q1 - seen.low, seen.high - q3) > _FAR_OUT * (q3 - q1):
            reason = f"outliers would squash the rest: the sd is {excess:.3g} times what the IQR implies"
            return "robust", reason, robust(seen)
    reason = "not bounded, and no outliers squash the rest" if q3 > q1 else "not bounded, and its IQR is 0"
    return "zscore", reason, zscore(seen.moments, ddof)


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
