import numpy as np
import pytest
from numpy.testing import assert_array_equal

import covary as cv
from covary._data.column import Column
from covary._data.frames import as_table
from covary._data.slabs import slabs
from covary._data.table import ArrayTable

COLUMNS = [Column(f"x{index}", "continuous", "float") for index in range(4)]
VALUES = np.random.default_rng(0).normal(size=(10_000, 4))


def test_a_batch_names_an_infinity_among_its_own_rows_and_columns():
    values = VALUES.copy()
    values[7000, 2] = np.inf
    table = as_table(values)
    table.batch(0, 7000).refuse_infinities(COLUMNS)
    table.batch().refuse_infinities(COLUMNS[:2])
    with pytest.raises(cv.CovaryError, match=r"'x2' holds an infinity \(first at row 7,000") as raised:
        table.batch(5000).refuse_infinities(COLUMNS)
    assert (raised.value.code, raised.value.fields["column"]) == ("infinite_value", "x2")


def test_a_block_is_right_when_the_columns_change_from_call_to_call():
    batch = as_table(VALUES).batch()
    columns = []
    for indices in ([0, 1], [2, 3], [3, 1], [0, 1]):
        columns[:] = [COLUMNS[index] for index in indices]
        assert_array_equal(batch.block(columns), VALUES[:, indices].T)


@pytest.mark.parametrize("layout", [np.ascontiguousarray, np.asfortranarray])
def test_slabs_work_out_the_layout_once_for_all_the_batches(layout, monkeypatch):
    calls = []
    find_slice = ArrayTable._slice
    monkeypatch.setattr(ArrayTable, "_slice", lambda *arguments: calls.append(1) or find_slice(*arguments))

    table = as_table(layout(VALUES))
    batches = [table.batch(start, start + 2500) for start in range(0, len(VALUES), 2500)]
    total = sum(slab.values.sum() for batch in batches for slab in slabs(batch, COLUMNS))
    assert (total, len(calls)) == (pytest.approx(VALUES.sum()), 1)
