"""Scales that put a column on a common footing. Each is a small value that can be applied and inverted."""

from __future__ import annotations

import math
from collections.abc import Sequence
from dataclasses import dataclass
from functools import cached_property
from typing import Literal, TypeAlias, get_args

import numpy as np

from covary._data.kinds import unit_for
from covary._encode.ranks import Ranked
from covary._numeric.arrays import Array, Matrix, Vector, read_only
from covary._numeric.jit import kernel

Method: TypeAlias = Literal["zscore", "minmax", "robust", "percentile", "normal", "log", "unit", "share"]
METHODS: tuple[Method, ...] = get_args(Method)
CANCELLED = 1e-13
"""A total smaller than this share of the values' size is rounding, and counts as 0."""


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
        out = np.empty(len(values)) if out is None else out
        rescale(read_only(values), lanes_of([self]), out)
        return out

    def invert(self, values: Vector) -> Vector:
        return (values * self.spread + self.correction + self.center) * self.unit


def lanes_of(scales: Sequence[Linear]) -> Matrix:
    """What `rescale` needs for values that take the scales in turn, as the rows of an array do."""
    numbers = [[1 / scale.unit, scale.center, scale.correction, scale.spread] for scale in scales]
    lanes = np.array(numbers).T
    return lanes if len(scales) == 1 else np.ascontiguousarray(np.tile(lanes, 1 + 127 // len(scales)))


@kernel
def rescale(values: Vector, lanes: Matrix, out: Vector) -> bool:
    """Returns whether any result is a gap or infinite."""
    scale, center, correction, spread = lanes[0], lanes[1], lanes[2], lanes[3]
    odd = False
    if len(scale) == 1:
        one_scale, one_center, one_correction, one_spread = scale[0], center[0], correction[0], spread[0]
        for row in range(len(values)):
            out[row] = result = (values[row] * one_scale - one_center - one_correction) / one_spread
            odd |= not abs(result) < np.inf
        return odd
    for start in range(0, len(values), len(scale)):
        dealt, target = values[start : start + len(scale)], out[start : start + len(scale)]
        for lane in range(len(dealt)):
            target[lane] = result = (dealt[lane] * scale[lane] - center[lane] - correction[lane]) / spread[
                lane
            ]
            odd |= not abs(result) < np.inf
    return odd


@dataclass(frozen=True)
class Log:
    """ln(x + shift). The shift is 0 unless the column held zeros."""

    shift: float

    def refuses(self, values: Vector) -> Array:
        return values < 0 if self.shift else values <= 0

    def apply(self, values: Vector, out: Vector | None = None) -> Vector:
        return np.log(np.add(values, self.shift, out=out) if self.shift else values, out=out)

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
