"""Scales that put a column on a common footing. Each is a small value that can be applied and inverted."""

from __future__ import annotations

import math
from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from functools import cached_property
from typing import Literal, NamedTuple, TypeAlias, get_args

import numpy as np

from covary._data.kinds.rules import unit_for
from covary._encode.ranks import Ranked
from covary._numeric.arrays import Array, Mask, Matrix, Vector, read_only
from covary._numeric.jit import kernel

Method: TypeAlias = Literal["zscore", "minmax", "robust", "percentile", "normal", "log", "unit", "share"]
METHODS: tuple[Method, ...] = get_args(Method)
CANCELLED = 1e-13
"""A total smaller than this share of the values' size is rounding, and counts as 0."""
_LANES = 127


@dataclass(frozen=True)
class Linear:
    """(x − center) ÷ spread, with every number measured in `unit`s."""

    center: float
    spread: float
    correction: float = 0.0
    """The part of the centre that one float cannot hold, which matters near 1e15."""
    unit: float = 1.0
    """A power of two. It is 1 unless the values are extreme."""

    def apply(self, values: Vector, out: Vector | None = None) -> Vector:
        return _rescaled(values, coefficients([self]), out)

    def invert(self, values: Vector) -> Vector:
        return _rescaled(values, inverted(coefficients([self])), None)


def coefficients(scales: Sequence[Linear]) -> Matrix:
    """What `rescale` needs: for each scale its center, spread, correction and 1 ÷ unit."""
    return np.array([(scale.center, scale.spread, scale.correction, 1 / scale.unit) for scale in scales])


def inverted(forwards: Matrix) -> Matrix:
    """The coefficients of (y × spread + correction + center) × unit, in the same form."""
    return np.ascontiguousarray(forwards[:, [2, 3, 0, 1]] * [-1, 1, -1, 1])


def _rescaled(values: Vector, numbers: Matrix, out: Vector | None) -> Vector:
    out = np.empty(len(values)) if out is None else out
    rescale(read_only(values)[None], 1, 0, numbers, out[None], np.empty(1, bool))
    return out


@kernel
def rescale(runs: Matrix, width: int, first: int, numbers: Matrix, out: Matrix, has_missing: Mask) -> bool:
    """Of a slab, in lanes as Spreads reads it. Marks what may have gaps; says if a result is infinite."""
    lanes, infinite = width * (1 + _LANES // width), False
    center, spread, correction, factor = np.empty(lanes), np.empty(lanes), np.empty(lanes), np.empty(lanes)
    for run in range(len(runs)):
        for column in range(width):
            own = numbers[first + run + column]
            for lane in range(column, lanes, width):
                center[lane], spread[lane], correction[lane], factor[lane] = own[0], own[1], own[2], own[3]
        gap = False
        for start in range(0, runs.shape[1], lanes):
            dealt, target = runs[run][start : start + lanes], out[run][start : start + lanes]
            for lane in range(len(dealt)):
                result = (dealt[lane] * factor[lane] - center[lane] - correction[lane]) / spread[lane]
                target[lane] = result
                gap |= result != result
                infinite |= abs(result) == np.inf
        for column in range(width):
            has_missing[first + run + column] = gap
    return infinite


@dataclass(frozen=True)
class Log:
    """ln(x + shift). The shift is 0 unless the column held zeros."""

    shift: float

    def refuses(self, values: Vector) -> Array:
        return values < 0 if self.shift else values <= 0

    def apply(self, values: Vector, out: Vector | None = None) -> Vector:
        if self.shift:
            with np.errstate(over="ignore"):
                values = np.add(values, self.shift, out=out)
        return np.log(values, out=out)

    def invert(self, values: Vector) -> Vector:
        if not self.shift:
            return np.exp(values)
        # Rounding must not turn a zero into a small negative number.
        return np.where(values == np.log(self.shift), 0.0, np.exp(values) - self.shift)


@dataclass(frozen=True, eq=False)
class Ranks:
    """Percentiles or normal scores. They run straight between learnt values, and level beyond the ends."""

    values: Vector
    counts: Vector
    normal: bool = False

    @cached_property
    def _knots(self) -> tuple[Vector, Vector, float]:
        unit = unit_for(max(-self.values[0], self.values[-1]))
        return self.values / unit if unit != 1 else self.values, rank_scores(self.counts, self.normal), unit

    def apply(self, values: Vector, out: Vector | None = None) -> Vector:
        knots, scores, unit = self._knots
        return _interpolated(values / unit if unit != 1 else values, knots, scores, out)

    def invert(self, values: Vector) -> Vector:
        knots, scores, unit = self._knots
        return _interpolated(values, scores, knots, None) * unit


def _interpolated(values: Vector, inputs: Vector, outputs: Vector, out: Vector | None) -> Vector:
    out = np.empty(len(values)) if out is None else out
    if len(inputs) == 1:
        out[:] = np.where(np.isnan(values), np.nan, outputs[0])
    else:
        # In rising order, each search starts where the last one ended.
        ranked = Ranked.of(values)
        distinct = np.full(len(ranked.counts) + 1, np.nan)
        distinct[ranked.codes] = values
        out[:] = np.interp(distinct, inputs, outputs)[ranked.codes]
    return out


def rank_scores(counts: Array, normal: bool) -> Vector:
    """For each distinct value in order, (mid-rank − ½) ÷ n, or that share's normal quantile."""
    shares = np.cumsum(counts, dtype=np.float64)
    total = shares[-1] if len(shares) else math.nan
    shares -= counts / 2
    shares /= total
    return normal_quantiles(shares) if normal else shares


def normal_quantiles(shares: Vector) -> Vector:
    from scipy.special import ndtri

    return ndtri(shares, out=shares)


Scale: TypeAlias = Linear | Log | Ranks


class FittedScale(NamedTuple):
    scale: Scale
    facts: Mapping[str, float] = {}
    """The statistics that the scale came from, by name."""
    remark: str = ""
    """What was done where the method's own rule could not apply."""
    rank_error: float = 0.0


UNCHANGED = FittedScale(Linear(0.0, 1.0), {}, "it has no values, so it is left as it is")
