"""Chan's pairwise update: the mean and centred sums of two sets of rows, from those of each set.

A mean is held in two parts, `origin + offset`, because near 1e15 one float cannot hold it well enough.
"""

from typing import Any, NamedTuple, TypeAlias

import numpy as np

Numbers: TypeAlias = Any
"""A float, or an array with a value for each column or pair of columns. Arrays broadcast."""

TwoPartMean: TypeAlias = tuple[Numbers, Numbers]
"""An origin, and the mean's offset from it, in the same unit."""


class PooledMean(NamedTuple):
    origin: Numbers
    offset: Numbers
    shift: Numbers
    """The second set's mean less the first's."""


class Pooling:
    """The update for two sets of rows with these total weights. Either weight may be 0."""

    def __init__(self, first_n: Numbers, second_n: Numbers) -> None:
        self.n = first_n + second_n
        self.second_share = second_n / (self.n + (self.n == 0))  # Two empty sets give 0, not NaN.
        self.between_weight = first_n * self.second_share
        self._first_is_empty = first_n == 0

    def mean(self, first: TwoPartMean, second: TwoPartMean) -> PooledMean:
        """The pooled mean. It keeps the first set's origin, unless that set is empty."""
        origin, offset = first
        second_origin, second_offset = second
        if np.count_nonzero(self._first_is_empty):
            origin = np.where(self._first_is_empty, second_origin, origin)
            offset = np.where(self._first_is_empty, second_offset, offset)

        shift = (second_origin - origin) + (second_offset - offset)
        return PooledMean(origin, offset + shift * self.second_share, shift)

    def products(self, first: Numbers, second: Numbers, x_shift: Numbers, y_shift: Numbers) -> Numbers:
        """The pooled sum of (x − x̄)(y − ȳ), from each set's sum and the shifts of the two means."""
        total = x_shift * y_shift
        total *= self.between_weight
        total += first
        total += second
        return total

    def squares(self, first: Numbers, second: Numbers, shift: Numbers) -> Numbers:
        """The pooled sum of (x − x̄)²."""
        return self.products(first, second, shift, shift)
