"""How alike the rows of a group, or neighbours in time, are."""

import numpy as np

from covary._numeric.arrays import Integers, Vector


def intraclass_correlation(groups: Integers, values: Vector) -> float:
    """The one-way analysis of variance's estimate, from 0 to 1. A negative group or a NaN is left out."""
    is_present = (groups >= 0) & ~np.isnan(values)
    groups = groups[is_present]
    values = values[is_present]
    sizes = np.bincount(groups)
    n = len(values)
    count = np.count_nonzero(sizes)
    if not 1 < count < n or not np.ptp(values):
        return 0.0

    centred = values - values.mean()
    between = float(np.sum(np.bincount(groups, centred) ** 2 / np.maximum(sizes, 1)))
    mean_between = between / (count - 1)
    mean_within = max(float(centred @ centred) - between, 0) / (n - count)
    size = (n - float(sizes @ sizes) / n) / (count - 1)
    return max((mean_between - mean_within) / (mean_between + (size - 1) * mean_within), 0.0)


def size_met_by_a_row(sizes: Vector) -> float:
    """The size of the average row's group, which is what Kish's design effect needs."""
    return float(sizes @ sizes / sizes.sum())
