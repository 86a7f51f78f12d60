"""New columns join a table's own, in the library that the table came from."""

import datetime
import pickle

import numpy as np
import pandas as pd
import polars as pl
import pyarrow as pa
import pytest
from numpy.testing import assert_array_equal

from covary._data.column import Column
from covary._data.outputs import OutputColumn
from covary._data.transformation import Transformation
from covary._engine.opening import open_source

X = Column("x", "continuous", "float")
DATA = {"word": ["a", None, "c"], "x": [0.0, None, 1.0], "big": [2**60 + 1, 2, 3]}
OUTPUTS = [
    OutputColumn("x"),
    OutputColumn("code", "code"),
    OutputColumn("label", "label", ("lo", "hi")),
    OutputColumn("day", "datetime"),
]


def repeat(batch, out):
    out[:] = batch.block([X])


def double_first(batch, out):
    out[0] = 2 * batch.numbers(Column("x0", "continuous", "integer"))


@pytest.mark.parametrize(
    ("make", "expected"),
    [(dict, pl.DataFrame), (pl.DataFrame, pl.DataFrame), (pd.DataFrame, pd.DataFrame), (pa.table, pa.Table)],
)
def test_every_type_of_output_keeps_its_missing_values(make, expected):
    names = ["word", "x", "big", "code", "label", "day"]
    transformation = pickle.loads(pickle.dumps(Transformation([X], repeat, OUTPUTS, names)))
    result = open_source(make(DATA)).transform(transformation)
    assert isinstance(result, expected)
    assert pl.DataFrame(result).to_dict(as_series=False) == DATA | {
        "code": [0, None, 1],
        "label": ["lo", None, "hi"],
        "day": [datetime.datetime(1970, 1, 1), None, datetime.datetime(1970, 1, 2)],
    }


def test_polars_types_are_the_declared_ones_over_many_batches():
    frame = pl.DataFrame({"x": [1.0] * 150_000 + [None]})
    result = open_source(frame).transform(Transformation([X], repeat, OUTPUTS, [o.name for o in OUTPUTS]))
    assert result.dtypes == [output.polars_type() for output in OUTPUTS]
    assert result.null_count().row(0) == (1, 1, 1, 1)


def test_pandas_keeps_its_index_and_labels_and_shares_no_writes():
    frame = pd.DataFrame({7: [1, 2, 3], "x": [1.0, 2.0, 3.0]}, index=["r", "r", "s"])
    result = open_source(frame).transform(Transformation([X], repeat, [OutputColumn("x")], ["7", "x"]))
    pd.testing.assert_frame_equal(result, frame)
    result.iloc[0, 0] = 99
    assert frame.iloc[0, 0] == 1


def test_an_array_does_not_round_the_columns_that_pass_through():
    array = np.array([[1, 2**60 + 1], [2, 5]])
    result = open_source(array).transform(
        Transformation([], double_first, [OutputColumn("x0")], ["x0", "x1"])
    )
    assert result.tolist() == [[2, 2**60 + 1], [4, 5]]


def test_a_dicts_columns_pass_through_with_their_types():
    day, wait = datetime.date(2024, 1, 2), datetime.timedelta(hours=5)
    data = {
        "x": [1.0, 2.0],
        "": ["a", np.nan],
        "day": [day, None],
        "wait": [None, wait],
        "hours": np.array([5, 5], "m8[h]"),
    }
    result = open_source(data).transform(Transformation([X], repeat, [OutputColumn("x")], list(data)))
    assert result.to_dict(as_series=False) == data | {"": ["a", None], "hours": [wait, wait]}


def test_a_flat_array_comes_back_flat():
    result = open_source(np.arange(3)).transform(
        Transformation([], double_first, [OutputColumn("x0")], ["x0"])
    )
    assert_array_equal(result, [0.0, 2.0, 4.0], strict=True)
