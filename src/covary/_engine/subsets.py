"""Which rows a sample or a group holds, by one rule on every engine."""

import numpy as np

from covary._data.column import Column, Level
from covary._data.table import Batch
from covary._numeric.arrays import Integers


def sampled_rows(total: int, rows: int) -> Integers:
    """The sorted indices of a seeded simple random sample."""
    return np.sort(np.random.default_rng(0).choice(total, rows, replace=False))


def group_rows(batch: Batch, by: Column) -> dict[Level, Integers]:
    """The rows of each level that has any. Missing values form the group None."""
    levels = [*by.levels, None]
    # MISSING wraps round to the last level, and narrow codes get NumPy's radix sort.
    codes = (batch.codes(by) % len(levels)).astype(np.min_scalar_type(len(levels)))
    ends = np.cumsum(np.bincount(codes, minlength=len(levels)))
    members = np.split(np.argsort(codes, kind="stable"), ends[:-1])
    return {level: rows for level, rows in zip(levels, members, strict=True) if len(rows)}
