"""Facts from a table's first rows, which are bounds on those of all its rows."""

from collections.abc import Iterator

import numpy as np

from covary._data.column import Columns
from covary._data.kinds.facts import Bounds
from covary._data.kinds.numbers import MOST_COUNTS, MOST_STEPS
from covary._data.stores.base import Store
from covary._data.table import Batch
from covary._numeric.arrays import Matrix
from covary._numeric.jit import kernel

_N_FACTS = 5


def number_bounds(head: Batch, columns: Columns) -> Iterator[Bounds]:
    """For each column, from one call of a kernel, as a table may have thousands."""
    facts = np.empty((_N_FACTS, len(columns)))
    _fill_bounds(head.block(columns), MOST_STEPS, MOST_COUNTS, facts)
    return map(Bounds, *facts.tolist())


def first_labels(head: Batch, name: str) -> Store:
    return head.table.store(name).take(slice(head.start, head.stop))


@kernel
def _fill_bounds(block: Matrix, most_steps: int, most_counts: int, facts: Matrix) -> None:
    """The first fields of Bounds. Counting stops past what any rule asks. The block is overwritten."""
    for column in range(block.shape[0]):
        has_fraction = False
        low, high = np.inf, -np.inf
        for row in range(block.shape[1]):
            value = block[column, row]
            has_fraction |= np.floor(value) < value
            low = value if value < low else low
            high = value if value > high else high

        distinct = 0
        for row in range(block.shape[1]):
            value = block[column, row]
            is_repeat = False
            for earlier in range(distinct):
                is_repeat |= block[column, earlier] == value
            block[column, distinct] = value
            distinct += value == value and not is_repeat
            if distinct > (most_steps if has_fraction else most_counts):
                break

        facts[0, column] = distinct
        facts[1, column] = has_fraction
        facts[2, column] = low
        facts[3, column] = high
        facts[4, column] = max(-low, high, 0.0)
