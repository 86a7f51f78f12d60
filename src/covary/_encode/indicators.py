"""Turn a category, or a number with missing values, into complete columns of numbers.

Each takes a column's numbers, with NaN where missing and `NEW_LEVEL` for a level that was not fitted, and
gives a matrix with one row for each column of the result.
"""

from __future__ import annotations

import math
from dataclasses import dataclass

import numpy as np

from covary._encode.design.features import MISSING_LEVEL
from covary._numeric.arrays import Matrix, Vector

NEW_LEVEL = math.inf
OTHER_LEVEL = "(other)"


@dataclass(frozen=True, eq=False, kw_only=True)
class Fill:
    """Single imputation by one value, with a missing-value indicator if the fitted rows needed one."""

    value: float
    flags_missing: bool

    @property
    def indicators(self) -> tuple[str, ...]:
        return (MISSING_LEVEL,) if self.flags_missing else ()

    def encode(self, values: Vector) -> Matrix:
        """The filled column, and then its indicator."""
        filled = np.where(np.isfinite(values), values, self.value)
        return np.array([filled, np.isnan(values)] if self.flags_missing else [filled])


@dataclass(frozen=True, eq=False, kw_only=True)
class OneHot:
    """An indicator for each level. A value that has none gets the levels' shares: the average effect."""

    codes: Vector
    """The numbers of the levels that have an indicator of their own."""
    labels: tuple[str, ...]
    shares: Vector
    """The mean of each of `indicators` in the fitted rows."""
    pools_rest: bool
    flags_missing: bool

    @property
    def indicators(self) -> tuple[str, ...]:
        other = (OTHER_LEVEL,) if self.pools_rest else ()
        missing = (MISSING_LEVEL,) if self.flags_missing else ()
        return (*self.labels, *other, *missing)

    def encode(self, values: Vector) -> Matrix:
        is_missing = np.isnan(values)
        is_level = list(values == self.codes[:, None])
        if self.pools_rest:
            is_level.append(~is_missing & ~np.isin(values, self.codes))
        if self.flags_missing:
            is_level.append(is_missing)

        indicators = np.array(is_level, np.float64)
        indicators[:, ~indicators.any(axis=0)] = self.shares[:, None]
        return indicators
