"""Settle kinds from a table's first rows, where the other rows could not change the answer."""

from collections.abc import Mapping

import numpy as np

from covary._data import identifiers
from covary._data.column import Column, Columns, Level
from covary._data.kinds import EXACT_INTEGERS, MOST_COUNTS, MOST_STEPS, Declared, unit_for
from covary._data.table import Batch


def settle_from_head(
    head: Batch, columns: Columns, declared: Mapping[str, Declared | None], may_identify: bool
) -> dict[str, Column]:
    """The numeric columns that are plainly continuous or dates. The rest need their whole distribution."""
    if not columns or head.rows < 2:
        return {}
    block = head.block(columns)
    block.sort(axis=1)
    distinct = 1 + (block[:, 1:] > block[:, :-1]).sum(axis=1)
    fractional = (np.floor(block) < block).sum(axis=1)
    magnitude = np.fmax.reduce(np.abs(block), axis=1)
    settled = {}
    for column, count, has_fraction, least, size in zip(
        columns, distinct.tolist(), fractional.tolist(), block[:, 0].tolist(), magnitude.tolist(), strict=True
    ):
        name, kind = column.name, declared[column.name]
        if kind not in (None, "continuous", "numeric") or (
            column.storage == "integer" and size >= EXACT_INTEGERS
        ):
            continue
        if column.storage == "datetime" and kind is None:
            if count > 1:
                settled[name] = Column(name, "datetime", "datetime")
        elif count > (1 if kind == "continuous" else MOST_STEPS if has_fraction else MOST_COUNTS) and (
            has_fraction or kind or not may_identify or identifiers.is_named_as_measure(name) or least < 0
        ):
            unit = unit_for(size)
            settled[name] = column if unit == 1 else Column(name, "continuous", column.storage, unit=unit)
    return settled


def first_labels(head: Batch, name: str) -> list[Level]:
    return head.table.store(name).take(slice(head.start, head.stop)).labels[1]
