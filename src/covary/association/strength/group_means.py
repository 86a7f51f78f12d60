"""Sums of numeric columns within the levels or bins of others, in one pass."""

from collections.abc import Sequence
from functools import partial

import numpy as np

from covary._data.column import Columns
from covary._data.table import Batch
from covary._encode.codings import Coding
from covary._engine.source import Source
from covary._numeric.arrays import Vector
from covary._summaries.cross_product import units_of
from covary._summaries.group_sums import GroupSums
from covary._summaries.summary import SummaryTuple


def group_sums(
    source: Source, groups: Sequence[Coding], measures: Columns, centres: Vector
) -> list[GroupSums]:
    """For each grouping, the sums of (measure − centre) ÷ the measure's unit."""
    read = list({column.name: column for column in (*(group.column for group in groups), *measures)}.values())
    # With many levels a summary is large, so batches are made long and few.
    width = 1 if max(group.size for group in groups) > 2048 and len(measures) < 64 else len(measures)
    summarise = partial(_sums_of, groups, measures, centres)
    return list(source.fold(summarise, read, label="Comparing groups", width=width).parts)


def _sums_of(groups: Sequence[Coding], measures: Columns, centres: Vector, batch: Batch) -> SummaryTuple:
    block, unit = batch.block(measures), units_of(measures)
    if (unit != 1).any():
        block /= unit[:, None]
    block -= (centres / unit)[:, None]
    centred = np.ascontiguousarray(block.T)
    return SummaryTuple(tuple(GroupSums.of(group.codes(batch), group.size, centred) for group in groups))
