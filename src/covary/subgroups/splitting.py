"""Which observations the search may see. Nothing here depends on the order of the rows or the columns."""

from __future__ import annotations

import zlib
from collections.abc import Iterable

import numpy as np

from covary._data.column import MILLISECONDS_A_DAY, Column, Columns
from covary._data.table import Batch
from covary._numeric.arrays import Array, Integers, Mask, Vector
from covary._summaries.summary import Total
from covary.subgroups.conditions import has_codes, values_of
from covary.subgroups.rows import TargetReader, TargetRows

MOST_SEARCH_ROWS = 40_000
_SEARCH_SHARE = 0.5
_MULTIPLIERS = (np.uint64(0xBF58476D1CE4E5B9), np.uint64(0x94D049BB133111EB))  # SplitMix64's.
_HALF_A_WORD = np.uint64(32)


def search_clusters(cluster: Column) -> Mask:
    """For each cluster, whether it is in the half that the search may see."""
    return np.random.default_rng(0).permutation(len(cluster.levels)) % 2 == 1


def hashed_columns(reader: TargetReader, features: Columns) -> list[Column]:
    """All that tells two observations apart. A frequency does not."""
    frequencies = reader.weights.columns if reader.weights.are_counts else ()
    return [column for column in (*features, *reader.columns) if column not in frequencies]


def row_keys(columns: Iterable[Column], batch: Batch) -> Total:
    """A 64-bit hash of each row's values, in a list that grows over batches."""
    keys = np.zeros(batch.rows, np.uint64)
    for column in columns:
        keys += _scrambled(_bits(batch, column) + np.uint64(zlib.crc32(column.name.encode(errors="replace"))))
    return Total([keys])


def draw_search_rows(reader: TargetReader, rows: TargetRows, keys: Array) -> tuple[Integers, Vector]:
    """Some rows, and how many of each one's observations the search gets.

    Identical rows are counted together and split by binomial thinning. Kept together, they would put all of
    a group's successes on one side; dealt evenly, they would make one side a copy of the other.
    """
    count = rows.count
    share = _SEARCH_SHARE
    if reader.cluster:
        count = count * search_clusters(reader.cluster)[rows.cluster]
        share = 1.0

    usable = np.flatnonzero(count)
    if not len(usable):
        return usable, count[usable]
    order = usable[np.argsort(keys[usable])]
    starts = np.flatnonzero(np.append(True, np.diff(keys[order]) != 0))
    copies = np.add.reduceat(count[order], starts)

    # Copies cost the search nothing, so the limit is on the distinct rows that it can expect.
    share = min(share, MOST_SEARCH_ROWS / len(copies))
    rng = np.random.default_rng(0)
    whole, fraction = np.divmod(copies, 1)
    drawn = rng.binomial(whole.astype(np.int64), share) + fraction * (rng.random(len(copies)) < share)
    return order[starts[drawn > 0]], drawn[drawn > 0]


def _bits(batch: Batch, column: Column) -> Array:
    """Equal values get equal bits, whichever library held them."""
    if has_codes(column):
        return batch.codes(column).astype(np.uint64) << _HALF_A_WORD
    values = values_of(batch, column)
    if column.storage == "datetime":
        values = np.rint(values * MILLISECONDS_A_DAY)
    return np.fmin(values + 0.0, np.inf).view(np.uint64)  # No negative zero, and one kind of NaN.


def _scrambled(keys: Array) -> Array:
    for multiplier in _MULTIPLIERS:
        keys ^= keys >> _HALF_A_WORD
        keys *= multiplier
    return keys ^ (keys >> _HALF_A_WORD)
