"""Absorbed columns on Spark."""

import pytest
from numpy.testing import assert_allclose

import covary as cv
from tests.regression.absorbed.panels import panel

pytestmark = pytest.mark.spark


def test_spark_fits_the_model_that_memory_does(spark):
    table = panel(rows=2000, units=300)
    frame = spark.createDataFrame(table.to_arrow()).coalesce(2)
    options = {"features": ["x", "arm"], "absorb": ["year", "unit"], "cluster": "unit", "se": "hc1"}
    model = cv.regress(frame, "y", **options)
    expected = cv.regress(table, "y", **options)

    assert (model.n, model.df_residual) == (expected.n, expected.df_residual)
    assert_allclose([model.estimate, model.se], [expected.estimate, expected.se], rtol=1e-6)
    assert_allclose(model.means("arm").se, expected.means("arm").se, rtol=1e-5)
    assert_allclose(model.predict(frame).toPandas()["prediction"], expected.predict(table), atol=1e-7)
