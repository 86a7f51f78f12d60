"""covary against MLlib, on one cached DataFrame in a local Spark session with every core."""

import numpy as np
from numpy.testing import assert_allclose

import covary as cv
from benchmarks.harness import Race, case


def _table(rows, columns=50):
    """The session, the table with a target y, and a function that gathers the features as MLlib needs."""
    from pyspark.ml.feature import VectorAssembler

    from benchmarks.local_spark import start

    session = start("local[*]", {"spark.driver.memory": "6g"})
    names = [f"x{place}" for place in range(columns)]
    table = session.range(0, rows, 1, 4).selectExpr("randn(0) as shared", "randn(100) as noise")
    # Seeds are far apart, because each partition adds its number to them.
    values = [f"shared + randn({1000 * (place + 1)}) as {name}" for place, name in enumerate(names)]
    table = table.selectExpr(*values, "shared + noise as y").cache()
    table.count()
    return session, table, VectorAssembler(inputCols=names, outputCol="features").transform


@case("Spark, Pearson", 2, "2M × 50")
def pearson(rows=2_000_000):
    from pyspark.ml.stat import Correlation

    session, table, assembled = _table(rows)
    table = table.drop("y")

    def agree(ours, theirs):
        assert_allclose(ours.matrix, theirs, rtol=0, atol=1e-9)

    return Race(
        lambda: cv.correlate(table),
        {"MLlib": lambda: Correlation.corr(assembled(table), "features").first()[0].toArray()},
        agree,
        cleanup=[session.stop],
    )


@case("Spark, regression", 2, "2M × 50")
def regression(rows=2_000_000):
    from pyspark.ml.regression import LinearRegression

    session, table, assembled = _table(rows)

    def mllib():
        model = LinearRegression(labelCol="y", solver="normal").fit(assembled(table))
        errors = np.roll(model.summary.coefficientStandardErrors, 1)
        return [model.intercept, *model.coefficients], errors, model.summary.pValues, model.summary.r2

    def agree(ours, theirs):
        assert_allclose(ours.estimate, theirs[0], atol=1e-9)
        assert_allclose(ours.se, theirs[1], rtol=1e-7)
        assert_allclose(ours.r2, theirs[3], rtol=1e-7)

    return Race(lambda: cv.regress(table, "y"), {"MLlib": mllib}, agree, cleanup=[session.stop])
