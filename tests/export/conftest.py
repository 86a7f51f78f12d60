import polars as pl
import pytest

import covary as cv
from tests.reference import PROJECT


@pytest.fixture(scope="session")
def waits():
    table = cv.read(PROJECT / "examples/waiting_list.csv").head(600)
    return table.with_columns(
        long=(pl.col("wait_weeks") > 18).cast(int),
        ended=pl.col("age") % 5 > 0,
        grade=(pl.col("wait_weeks") // 12).clip(0, 2),
    )


@pytest.fixture(scope="session")
def models(waits):
    return {
        "Crude": cv.regress(waits, "wait_weeks", ["priority"]),
        "Adjusted": cv.regress(waits, "wait_weeks", ["age", "priority"]),
        "Long": cv.regress(waits, "long", ["age", "priority"]),
    }
