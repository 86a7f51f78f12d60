"""Where to cut a column: at the roundest value between each two of its quantiles."""

from __future__ import annotations

import math
import re
from itertools import pairwise
from typing import NamedTuple

import numpy as np

from covary._data.column import Column
from covary._numeric.arrays import Vector
from covary._summaries.distribution import Distribution

FEW_VALUES = 40
"""A column of no more values than this can be cut between any two."""
_TAILS = np.array([0.005, 0.01, 0.0175])
_SHARES = np.concatenate([np.linspace(0, 1, FEW_VALUES + 1), _TAILS, 1 - _TAILS])
_ULPS_OF_A_TIME = 2


class Cut(NamedTuple):
    value: float
    text: str

    @property
    def digits(self) -> float:
        """How much there is to remember. A last 5 counts as half, and the first of a month as nothing."""
        significant = re.sub(r"(-01)+$|e.*|\D", "", self.text).strip("0")
        return len(significant) - significant.endswith("5") / 2


def holds_times(column: Column) -> bool:
    return column.storage == "datetime" or column.span is not None


def round_cuts(column: Column, distribution: Distribution) -> list[Cut]:
    notation = column.notation
    values = [notation.roundest(low, high) for low, high in pairwise(_landmarks(distribution).tolist())]
    if distribution.low == 0:
        values.insert(0, 0.0)

    # Each cut is moved to where the column would hold the value that is written.
    if holds_times(column):
        held = [value - _ULPS_OF_A_TIME * math.ulp(value) if value else value for value in values]
    elif _is_single_precision(distribution):
        held = np.array(values, np.float32).tolist()
    else:
        held = values
    return [Cut(cut, notation.exact(value)) for cut, value in zip(held, values, strict=True)]


def _landmarks(distribution: Distribution) -> Vector:
    if distribution.distinct <= FEW_VALUES:
        return distribution.values
    indices = distribution.cumulative[1:].searchsorted(_SHARES * distribution.cumulative[-1])
    return distribution.values[np.unique(indices)]


def _is_single_precision(distribution: Distribution) -> bool:
    """There 0.7 is held as 0.699999988, and must still meet "≥ 0.7"."""
    with np.errstate(over="ignore"):
        narrowed = distribution.values.astype(np.float32)
    return not distribution.whole and bool((narrowed == distribution.values).all())
