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
from covary._numeric.jit import allocating_kernel
from covary.messages import Option

Method: TypeAlias = Literal["zscore", "minmax", "robust", "percentile", "normal", "log", "unit", "share"]
METHODS: tuple[Method, ...] = get_args(Method)
CANCELLED = 1e-13
"""A total smaller than this share of the values' size is rounding, and counts as 0."""
USE_NORMAL = Option("method", "normal", of="normalize")
USE_UNIT = Option("method", "unit", of="normalize")
"""The remedies for values that have no log, and for those that have no shares."""
_LANES = 127


@dataclass(frozen=True)
class Affine:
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


def coefficients(scales: Sequence[Affine]) -> Matrix:
    """What `rescale` needs: for each scale its center, spread, correction and 1 ÷ unit."""
    return np.array([(scale.center, scale.spread, scale.correction, 1 / scale.unit) for scale in scales])


def inverted(forwards: Matrix) -> Matrix:
    """The coefficients of (y × spread + correction + center) × unit, in the same form.

    The centre and its correction swap and change sign, and the spread swaps with 1 ÷ unit.
    """
    return np.ascontiguousarray(forwards[:, [2, 3, 0, 1]] * [-1, 1, -1, 1])


def _rescaled(values: Vector, lines: Matrix, out: Vector | None) -> Vector:
    if out is None:
        out = np.empty(len(values))
    run = read_only(values)[None]
    rescale(run, width=1, first=0, lines=lines, out=out[None], has_missing=np.empty(1, bool))
    return out


@allocating_kernel
def rescale(runs: Matrix, width: int, first: int, lines: Matrix, out: Matrix, has_missing: Mask) -> bool:
    """Apply the `coefficients` in `lines` to a slab, which is dealt out to lanes as Spreads reads it.

    Marks the columns that may have missing values, and returns whether a result is infinite.
    """
    lanes = width * (1 + _LANES // width)
    center = np.empty(lanes)
    spread = np.empty(lanes)
    correction = np.empty(lanes)
    factor = np.empty(lanes)
    any_infinite = False
    for run in range(len(runs)):
        for column in range(width):
            line = lines[first + run + column]
            for lane in range(column, lanes, width):
                center[lane] = line[0]
                spread[lane] = line[1]
                correction[lane] = line[2]
                factor[lane] = line[3]

        any_missing = False
        for start in range(0, runs.shape[1], lanes):
            values = runs[run][start : start + lanes]
            results = out[run][start : start + lanes]
            for lane in range(len(values)):
                result = (values[lane] * factor[lane] - center[lane] - correction[lane]) / spread[lane]
                results[lane] = result
                any_missing |= result != result
                any_infinite |= abs(result) == np.inf
        for column in range(width):
            has_missing[first + run + column] = any_missing
    return any_infinite


@dataclass(frozen=True)
class ShiftedLog:
    """ln(x + shift). The shift is 0 unless the column held zeros."""

    shift: float

    def refuses(self, values: Vector) -> Mask:
        """Where a value has no log. A zero has one only if the scale was fitted to zeros."""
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


class _Knots(NamedTuple):
    values: Vector
    """In units, so that the slope between two neither overflows nor vanishes."""
    scores: Vector
    unit: float


@dataclass(frozen=True, eq=False)
class Ranks:
    """Percentiles or normal scores. They run straight between fitted values, and level beyond the ends."""

    values: Vector
    counts: Vector
    normal: bool = False

    @cached_property
    def _knots(self) -> _Knots:
        unit = unit_for(max(-self.values[0], self.values[-1]))
        return _Knots(_in_unit(self.values, unit), rank_scores(self.counts, self.normal), unit)

    def apply(self, values: Vector, out: Vector | None = None) -> Vector:
        knots = self._knots
        return _interpolate(_in_unit(values, knots.unit), knots.values, knots.scores, out)

    def invert(self, values: Vector) -> Vector:
        knots = self._knots
        return _interpolate(values, knots.scores, knots.values) * knots.unit


def _in_unit(values: Vector, unit: float) -> Vector:
    return values if unit == 1 else values / unit


def _interpolate(values: Vector, inputs: Vector, outputs: Vector, out: Vector | None = None) -> Vector:
    if out is None:
        out = np.empty(len(values))
    if len(inputs) == 1:
        out[:] = np.where(np.isnan(values), np.nan, outputs[0])
        return out

    # In rising order, each search starts where the last one ended. The last entry is for MISSING.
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
    """Overwrite each share with its standard normal quantile."""
    from scipy.special import ndtri

    return ndtri(shares, out=shares)


Scale: TypeAlias = Affine | ShiftedLog | Ranks


class FittedScale(NamedTuple):
    scale: Scale
    facts: Mapping[str, float] = {}
    """The statistics that the scale came from, by name."""
    remark: str = ""
    """What was done where the method's own rule could not apply."""
    rank_error: float = 0.0
    """Above 0 if the statistics came from a sketch."""


UNCHANGED = FittedScale(Affine(0.0, 1.0), {}, "it has no values, so it is left as it is")
