"""Profiles and outliers."""

from functools import partial

import numpy as np
import pandas as pd
import polars as pl
from numpy.testing import assert_allclose

import covary as cv
from benchmarks import inputs
from benchmarks.grid import is_tiny, on_shapes
from benchmarks.harness import Race, case
from benchmarks.inputs import as_numpy, as_pandas, as_polars


def profile(data):
    def by_polars():
        table = as_polars(data)
        q1 = table.describe(interpolation="linear").filter(statistic="25%").row(0, named=True)
        distinct = table.select(pl.all().n_unique() - pl.all().has_nulls()).row(0, named=True)
        skewness = table.select(pl.selectors.numeric().skew(bias=False))
        return distinct, q1, {column.name: column.item() for column in skewness}

    def by_pandas():
        frame = as_pandas(data)
        return frame.nunique(), frame.describe(include="all").T.get("25%"), frame.skew(numeric_only=True)

    def agree(ours, theirs):
        distinct, q1, skewness = theirs
        for name in ours:
            assert ours[name].distinct == distinct[name]
            if ours[name].kind in ("discrete", "continuous"):
                # The peers work in single precision on float32.
                found = [ours[name].q1, ours[name].skewness]
                assert_allclose(found, [q1[name], skewness[name]], rtol=1e-5, atol=1e-5)

    peers = {"Polars": by_polars} | ({} if is_long(data) else {"pandas": by_pandas})
    return Race(lambda: cv.profile(data), peers, agree)


def outliers(method, data):
    def limits(values, quantile, mean, sd):
        if method == "iqr":
            q1, q3 = quantile(values, 0.25), quantile(values, 0.75)
            return q1 - 1.5 * (q3 - q1), q3 + 1.5 * (q3 - q1)
        middle = mean(values) if method == "sd" else quantile(values, 0.5)
        reach = (
            3 * sd(values)
            if method == "sd"
            else 3.5 * 1.482602218505602 * quantile(abs(values - middle), 0.5)
        )
        return middle - reach, middle + reach

    def flags(values, *statistics):
        low, high = limits(values, *statistics)
        return (values < low) | (values > high)

    def by_polars():
        quantile = partial(pl.Expr.quantile, interpolation="linear")
        is_far = flags(pl.all().cast(pl.Float64), quantile, pl.Expr.mean, pl.Expr.std)
        return as_polars(data).select(is_far.fill_null(False))

    def by_numpy():
        statistics = (np.nanquantile, np.nanmean, partial(np.nanstd, ddof=1))
        return flags(as_numpy(data).astype(float, copy=False), *(partial(f, axis=0) for f in statistics))

    def by_pandas():
        return flags(data, pd.DataFrame.quantile, pd.DataFrame.mean, pd.DataFrame.std)

    def agree(ours, theirs):
        assert np.array_equal(ours, np.asarray(theirs))

    def ours():
        return cv.outliers(data, method=method).mask

    if is_tiny(data):
        return Race(ours, {"pandas": by_pandas}, agree, by_numpy)
    return Race(ours, {"Polars": by_polars} | ({} if is_long(data) else {"NumPy": by_numpy}), agree)


def is_long(data):
    """On these, Polars is the fastest peer by far."""
    return len(as_polars(data)) > 500_000


case("Profile", 2, "1,000,000 × 20, Polars")(lambda: profile(as_polars(inputs.normal(1_000_000, 20))))
on_shapes("profile", profile)
on_shapes("outliers", partial(outliers, "iqr"))
case("profile, many-level text", 2, "300k × 6, 50,000 levels, Polars")(lambda: profile(inputs.many_levels()))
for name, title in {"ames": "house sales", "flights": "flights"}.items():
    case(f"profile, {title}", 2, "Polars")(lambda name=name: profile(inputs.real_table(name)))
for method in ("sd", "mad"):
    case(f"outliers by {method}", 2, "300k × 16, Polars")(
        lambda method=method: outliers(method, as_polars(inputs.normal(300_000, 16)))
    )
