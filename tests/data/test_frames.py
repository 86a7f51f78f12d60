import datetime
import decimal
import pickle

import numpy as np
import pandas as pd
import polars as pl
import pyarrow as pa
import pytest
from numpy.testing import assert_allclose, assert_array_equal

import covary as cv
from covary._data.column import Column
from covary._engine.opening import open_source

VALUES = [3, 1, None, 8, 4]


@pytest.mark.parametrize(
    "column",
    [
        *(
            pd.Series(VALUES, dtype=dtype)
            for dtype in ("Int64", "UInt8", "Float32", "object", "int16[pyarrow]")
        ),
        pd.Series([3, 1.0, pd.NA, decimal.Decimal(8), np.int8(4)]),
        pd.to_timedelta(pd.Series(VALUES), unit="D"),
        pd.Series(pd.arrays.SparseArray([3, 1, np.nan, 8, 4])),
        *(pl.Series(VALUES).cast(dtype) for dtype in (pl.UInt16, pl.Float32, pl.Decimal(10, 2), pl.Int128)),
        pa.chunked_array([VALUES[:2], VALUES[2:]]),
        np.ma.masked_equal([3, 1, -9, 8, 4], -9),
        np.array([4, 8, np.nan, 1, 3], dtype=">f4")[::-1],
    ],
    ids=lambda column: str(getattr(column, "dtype", "arrow")),
)
def test_every_numeric_type_gives_the_same_numbers(column):
    table = {"x": column, "y": [1, 2, 3, 4, 6]}
    assert (cv.profile(table)["x"].mean, cv.profile(table)["x"].missing) == (4, 1)
    assert cv.correlate(table)["x", "y"].r == pytest.approx(np.corrcoef([3, 1, 8, 4], [1, 2, 4, 6])[0, 1])


@pytest.mark.parametrize("dtype", ["f8", "f4", "f2", "i8", "i4", "i2", "u1", "u8"])
@pytest.mark.parametrize("layout", [np.ascontiguousarray, np.asfortranarray, lambda array: array[::2, ::-1]])
def test_any_layout_is_read_in_place_and_left_unchanged(dtype, layout):
    array = layout(np.random.default_rng(0).integers(0, 200, (20_000, 6)).astype(dtype))
    original = array.copy()
    assert_allclose(cv.correlate(array).matrix, np.corrcoef(array.astype(float), rowvar=False), atol=1e-12)
    assert_allclose(cv.profile(array).to_frame()["median"], np.median(array.astype(float), axis=0))
    assert_array_equal(array, original)


def test_time_zones_count_as_instants():
    moments = pd.Series(pd.to_datetime(["2024-03-30 12:00", "2024-04-01 12:00", None])).dt.tz_localize(
        "Europe/Paris"
    )
    for column in (moments, pl.from_pandas(moments), moments.tolist()):
        assert cv.profile({"t": column})["t"].max == datetime.datetime(2024, 4, 1, 10)


def test_long_integers_stay_distinct_as_labels():
    table = {"key": [2**62, 2**62 + 1, 2**62, 2**62 + 1], "x": [1, 5, 3, 7]}
    assert [group["x"].mean for group in cv.profile(table, by="key").groups.values()] == [2, 6]


def test_nested_columns_are_skipped_with_a_reason(make_frame):
    result = cv.associate(make_frame({"tags": [[1], [2, 3], []], "x": [1, 2, 4], "y": [2, 1, 5]}))
    assert "lists" in result.skipped["tags"]


def test_a_tidy_frame_comes_back_in_the_callers_library(make_frame):
    table = make_frame({"x": [1, 2, 4], "y": [2, 1, 5]})
    assert type(cv.correlate(table).to_frame()) is (pl.DataFrame if isinstance(table, dict) else type(table))


@pytest.mark.parametrize("function", [cv.profile, cv.correlate, cv.associate])
def test_an_infinity_is_refused_by_column_and_row(function):
    array = np.random.default_rng(1).normal(size=(100_000, 5))
    array[70_000, 3] = -np.inf
    with pytest.raises(cv.CovaryError, match=r"'x3' holds an infinity \(first at row 70,000"):
        function(array)


@pytest.mark.parametrize(
    ("data", "message"),
    [
        ({"x": []}, "no rows"),
        ({}, "no columns"),
        ({"x": [1, 2], "y": [1]}, "same length"),
        (pd.DataFrame([[1, 2]], columns=["a", "a"]), "More than one column is named 'a'"),
        (pa.table([[1], [2]], names=["a", "a"]), "More than one column is named 'a'"),
        (np.zeros((2, 2, 2)), "3 dimensions"),
        (42, "type int"),
        ("absent.csv", "absent.csv"),
    ],
)
def test_what_is_not_a_table_is_refused(data, message):
    with pytest.raises(cv.CovaryError, match=message):
        cv.profile(data)


def test_editing_a_frame_afterwards_leaves_a_result_as_it_was():
    frame = pd.DataFrame({"a": [0.0, 0.0, 1.0, 1.0], "b": [0.0, 1.0, 0.0, 1.0]})
    result, expected = cv.information(frame), repr(cv.information(frame.copy()).explain())
    frame.iloc[0, 0] = 1.0
    assert repr(result.explain()) == expected


def test_an_infinity_is_refused_where_whole_numbers_were_fitted():
    model = cv.regress({"x": [1, 2, 4, 7], "y": [1.5, 2.0, 4.5, 6.0]}, "y")
    with pytest.raises(cv.CovaryError, match="'x' holds an infinity"):
        model.predict({"x": [1.0, np.inf]})


@pytest.mark.parametrize("columns", [1, 32, 33, 70])
@pytest.mark.parametrize("rows", [600, 12_000])
def test_many_columns_of_mixed_types_and_layouts_are_copied_exactly(columns, rows):
    values = np.random.default_rng(0).integers(0, 100, (columns, rows))
    dtypes = ["f8", "f8", "f8", "f4", "i8", "i4", "u1", "f2", ">f8"] if columns == 70 else ["f8"]
    arrays = [row.astype(dtypes[index % len(dtypes)]) for index, row in enumerate(values)]
    arrays[-1] = arrays[-1][::-1].copy()[::-1]
    source = open_source({f"x{index}": array for index, array in enumerate(arrays)})
    block = source.table.batch(17, 590).block(source.describe(source.names))
    assert_array_equal(block, values[:, 17:590])


@pytest.mark.parametrize("make", [np.asarray, pd.DataFrame])
def test_reading_a_table_does_not_grow_its_pickle(make):
    source = open_source(make(np.random.default_rng(0).normal(size=(12_000, 4))))
    columns = [Column(name, "continuous", source.table.store(name).storage) for name in source.names]
    unread = len(pickle.dumps(source.table))
    block = source.whole().block(columns)
    pickled = pickle.dumps(source.table)
    assert len(pickled) == unread
    assert_array_equal(pickle.loads(pickled).batch().block(columns), block)
