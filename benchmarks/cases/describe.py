"""Profiles and outliers. On long tables, Polars is the fastest peer by far."""

import numpy as np
import polars as pl
from numpy.testing import assert_allclose

import covary as cv
from benchmarks.harness import Race, case
from benchmarks.inputs import as_polars, normal, real_table


def profile(table):
    def by_polars():
        q1 = table.describe(interpolation="linear").filter(statistic="25%").row(0, named=True)
        distinct = table.select(pl.all().n_unique() - pl.all().has_nulls()).row(0, named=True)
        skewness = table.select(pl.selectors.numeric().skew(bias=False)).row(0, named=True)
        return distinct, q1, skewness

    def agree(ours, theirs):
        distinct, q1, skewness = theirs
        for name in ours:
            assert ours[name].distinct == distinct[name]
            if ours[name].kind in ("discrete", "continuous"):
                found = [ours[name].q1, ours[name].skewness]
                assert_allclose(found, [q1[name], skewness[name]], rtol=1e-5, atol=1e-5)

    return Race(lambda: cv.profile(table), {"Polars": by_polars}, agree)


case("profile", 2, "1M × 20, Polars")(lambda: profile(as_polars(normal(1_000_000, 20))))
case("profile, a real table", 2, "flights, 336,776 × 28")(lambda: profile(real_table("flights")))


@case("outliers", 2, "1M × 20, Polars")
def outliers():
    table = as_polars(normal(1_000_000, 20))
    q1 = pl.all().quantile(0.25, "linear")
    q3 = pl.all().quantile(0.75, "linear")
    is_outside = ~pl.all().is_between(q1 - 1.5 * (q3 - q1), q3 + 1.5 * (q3 - q1))

    def agree(ours, theirs):
        assert np.array_equal(ours, np.asarray(theirs))

    return Race(lambda: cv.outliers(table).mask, {"Polars": lambda: table.select(is_outside)}, agree)
