import polars as pl
import pytest
from numpy.testing import assert_allclose

import covary as cv
from tests.comparison.tables import clinic, figures

TABLE = pl.from_pandas(clinic(2000)).with_columns(pl.when(pl.col("day") != "f").then("age"))
OPTIONS = [{}, {"absorb": "site", "cluster": "ward", "weights": "w"}]


def check_same(data, options):
    found, expected = (cv.compare(each, "y", "arm", ["age", "sex"], **options) for each in (data, TABLE))
    assert_allclose(figures(found), figures(expected), rtol=1e-7)
    assert (found.text, found.notes, found.candidates) == (expected.text, expected.notes, expected.candidates)


@pytest.mark.parametrize("options", OPTIONS, ids=str)
def test_a_stream_gives_what_memory_does(options, tmp_path):
    for index, part in enumerate(TABLE.iter_slices(700)):
        part.write_parquet(tmp_path / f"{index}.parquet")
    check_same(cv.scan(tmp_path), options)


@pytest.mark.spark
@pytest.mark.parametrize("options", OPTIONS, ids=str)
def test_spark_gives_what_memory_does(options, spark):
    check_same(spark.createDataFrame(TABLE.to_arrow()).coalesce(2), options)
