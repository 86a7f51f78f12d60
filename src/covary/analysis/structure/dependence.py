"""Small statistics for the rules: chiefly how alike the rows of a group, or neighbours in time, are."""

from __future__ import annotations

from typing import NamedTuple

import numpy as np

from covary._encode.ranks import Ranked
from covary._numeric.arrays import Integers, Vector
from covary._numeric.inference import f_p
from covary.analysis.thresholds.structure import CODED, GROUPS, TIME

_ROUNDING = 1e-9


class OneWay(NamedTuple):
    """A one-way analysis of variance. The arrays are of the groups that have rows, in their codes' order."""

    codes: Integers
    sizes: Vector
    means: Vector
    between: float
    within: float
    """The two sums of squares."""

    @classmethod
    def of(cls, groups: Integers, values: Vector) -> OneWay:
        """A row whose group is negative, or whose value is NaN, is left out."""
        is_present = (groups >= 0) & ~np.isnan(values)
        if not is_present.all():
            groups = groups[is_present]
            values = values[is_present]
        mean = values.sum() / max(len(values), 1)
        centred = values - mean

        all_sizes = np.bincount(groups)
        codes = np.flatnonzero(all_sizes)
        sizes = all_sizes[codes].astype(np.float64)
        offsets = np.bincount(groups, centred)[codes] / sizes
        between = float(sizes @ offsets**2)
        return cls(codes, sizes, offsets + mean, between, within=max(float(centred @ centred) - between, 0))

    @property
    def df_within(self) -> float:
        return float(self.sizes.sum()) - len(self.sizes)

    @property
    def is_defined(self) -> bool:
        return len(self.sizes) > 1 and self.df_within > 0 and bool(np.ptp(self.means) > 0)

    @property
    def mean_between(self) -> float:
        return self.between / (len(self.sizes) - 1)

    @property
    def mean_within(self) -> float:
        return max(self.within, _ROUNDING * self.between) / self.df_within

    @property
    def icc(self) -> float:
        """The intraclass correlation, from 0 to 1."""
        if not self.is_defined:
            return 0.0
        size = (self.sizes.sum() - size_met_by_a_row(self.sizes)) / (len(self.sizes) - 1)
        excess = self.mean_between - self.mean_within
        return max(float(excess / (excess + size * self.mean_within)), 0.0)

    @property
    def p(self) -> float:
        if not self.is_defined:
            return 1.0
        return float(f_p(self.mean_between / self.mean_within, len(self.sizes) - 1, self.df_within))

    @property
    def errors(self) -> Vector:
        """The standard error of each mean."""
        return np.sqrt(self.mean_within / self.sizes)

    @property
    def mean_of_neighbours(self) -> float:
        """The mean square between the groups of neighbouring codes."""
        return float(np.mean(np.diff(self.means) ** 2 / (1 / self.sizes[1:] + 1 / self.sizes[:-1])))

    @property
    def p_of_neighbours(self) -> float:
        """Successive differences overlap, and so are worth two thirds of their number."""
        df = 2 / 3 * (len(self.sizes) - 1)
        return float(f_p(self.mean_of_neighbours / self.mean_within, df, self.df_within))

    @property
    def roughness(self) -> float:
        """Beyond noise, about 1 if neighbouring codes' means differ as much as any two, and 0 on a curve."""
        if not self.icc:
            return 1.0
        return (self.mean_of_neighbours - self.mean_within) / (self.mean_between - self.mean_within)


def is_constant_within(groups: Integers, values: Vector) -> bool:
    """Whether the rows of each group agree, and some group has more than one row to show it."""
    is_present = (groups >= 0) & ~np.isnan(values)
    groups = groups[is_present]
    values = values[is_present]
    of_group = np.full(groups.max(initial=0) + 1, np.nan)
    of_group[groups] = values
    has_repeats = bool(len(values) > np.count_nonzero(~np.isnan(of_group)))
    return has_repeats and np.array_equal(of_group[groups], values)


def size_met_by_a_row(sizes: Vector) -> float:
    """The size of the average row's group, which is what Kish's design effect needs."""
    return float(sizes @ sizes / sizes.sum())


def mid_ranks(values: Vector) -> Vector:
    """As shares of the rows, with NaN where missing."""
    ranked = Ranked.of(values)
    shares = (ranked.counts.cumsum() - ranked.counts / 2) / max(ranked.counts.sum(), 1)
    return np.append(shares, np.nan)[ranked.codes]


def serial_correlation(series: Vector) -> float:
    """One less half of von Neumann's ratio. Unlike the usual estimate, it is near 1 for a short trend."""
    series = series[~np.isnan(series)]
    if len(series) < 3 or not np.ptp(series):
        return 0.0
    return float(1 - np.mean(np.diff(series) ** 2) / (2 * series.var(ddof=1)))


def is_walk(series: Vector) -> bool:
    """A walk's steps go both ways and add up. Those of noise about a sorted column undo one another."""
    series = series[~np.isnan(series)]
    if len(series) < TIME.fewest_undated:
        return False
    if serial_correlation(series) < np.clip(1 - TIME.walk_rows / len(series), TIME.drifting, TIME.long_walk):
        return False

    steps = np.diff(series)
    near = np.median(np.abs(steps))
    far = np.median(np.abs(series[TIME.far_lag :] - series[: -TIME.far_lag]))
    go_both_ways = min(np.sum(steps > 0), np.sum(steps < 0)) >= TIME.least_each_way * len(steps)
    most_rebound = max(TIME.least_rebound, TIME.serial_ses / np.sqrt(len(steps)))
    rebound = serial_correlation(mid_ranks(steps)) < -most_rebound
    return bool(go_both_ways and not rebound and far > TIME.least_growth * near > 0)


def is_bell_shaped(frequencies: Vector) -> bool:
    """Whether neighbouring values are about as common as each other, as a measurement's are."""
    if len(frequencies) < CODED.fewest_for_peak or are_equal(frequencies):
        return False
    return serial_correlation(np.log(frequencies)) > GROUPS.smooth_sizes


def are_equal(sizes: Vector) -> bool:
    """Whether groups are of one size, as a design makes them."""
    return bool(np.mean(sizes == np.median(sizes)) >= GROUPS.equal_share)


def skewness(values: Vector) -> float:
    values = values[~np.isnan(values)]
    if not len(values) or not np.ptp(values):
        return 0.0
    return float(np.mean(((values - values.mean()) / values.std()) ** 3))


def correlation(x: Vector, y: Vector) -> float:
    """Pearson's, on the rows that have both. It is 0 where it is undefined."""
    is_present = ~np.isnan(x + y)
    x = x[is_present]
    y = y[is_present]
    if len(x) < 3 or not (np.ptp(x) and np.ptp(y)):
        return 0.0
    return float(np.mean((x - x.mean()) / x.std() * (y - y.mean()) / y.std()))
