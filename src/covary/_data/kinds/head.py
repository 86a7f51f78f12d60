"""Settle kinds from a table's first rows, where the other rows could not change the answer."""

from collections.abc import Iterator, Mapping

import numpy as np

from covary._data.column import Column, Columns, Level
from covary._data.kinds import identifiers
from covary._data.kinds.rules import EXACT_INTEGERS, MOST_COUNTS, MOST_STEPS, Declared, unit_for
from covary._data.table import Batch
from covary._numeric.arrays import Matrix
from covary._numeric.jit import kernel

SETTLED, MAY_BE_DISCRETE, MAY_IDENTIFY = range(3)
"""What the other rows could still show about a column that varies."""


def read_head(
    head: Batch, columns: Columns, declared: Mapping[str, Declared | None], may_identify: bool
) -> Iterator[tuple[Column, int]]:
    """The columns that are plainly dates or more than flags, as continuous, each with what is left open."""
    if not columns:
        return
    facts = np.empty((4, len(columns)))
    _glance(head.block(columns), MOST_STEPS, MOST_COUNTS, facts)
    for column, distinct, has_fraction, is_signed, size in zip(columns, *facts.tolist(), strict=True):
        kind = declared[column.name]
        if kind not in (None, "continuous", "numeric") or (
            size >= EXACT_INTEGERS and column.storage == "integer"
        ):
            continue
        if column.storage == "datetime" and kind is None:
            if distinct > 1:
                yield Column(column.name, "datetime", "datetime"), SETTLED
            continue
        if distinct <= (1 if kind == "continuous" else 2):
            continue
        if (unit := unit_for(size)) != 1:
            column = Column(column.name, "continuous", column.storage, unit=unit)
        if may_identify and not (
            has_fraction or is_signed or kind or identifiers.is_named_as_measure(column.name)
        ):
            yield column, MAY_IDENTIFY
        elif kind == "continuous" or distinct > (MOST_STEPS if has_fraction else MOST_COUNTS):
            yield column, SETTLED
        else:
            yield column, MAY_BE_DISCRETE


def first_labels(head: Batch, name: str) -> list[Level]:
    return head.table.store(name).take(slice(head.start, head.stop)).levels()


@kernel
def _glance(block: Matrix, steps: int, counts: int, facts: Matrix) -> None:
    """Count distinct values until they are too many for a discrete column. The block is overwritten."""
    for column in range(block.shape[0]):
        has_fraction, is_signed, size, distinct = False, False, 0.0, 0
        for row in range(block.shape[1]):
            value = block[column, row]
            has_fraction |= np.floor(value) < value
            is_signed |= value < 0
            size = abs(value) if abs(value) > size else size
        for row in range(block.shape[1]):
            value, is_known = block[column, row], False
            for earlier in range(distinct):
                is_known |= block[column, earlier] == value
            block[column, distinct] = value
            distinct += value == value and not is_known
            if distinct > (steps if has_fraction else counts):
                break
        facts[0, column], facts[1, column] = distinct, has_fraction
        facts[2, column], facts[3, column] = is_signed, size
