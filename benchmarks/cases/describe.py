"""Profiles and outliers."""

from functools import partial

import numpy as np
import polars as pl
from numpy.testing import assert_allclose

import covary as cv
from benchmarks import inputs
from benchmarks.harness import Race, case
from benchmarks.inputs import DOORS, SHAPES, as_numpy, as_pandas, as_polars


def profile(door, make):
    data = DOORS[door](make()) if door else make()

    def by_polars():
        table = as_polars(data)
        numbers = table.select(pl.selectors.numeric())
        described = table.describe(interpolation="linear").filter(statistic="25%").select(numbers.columns)
        table.select(pl.all().n_unique())
        return numbers.columns, described.row(0), numbers.select(pl.all().skew(bias=False)).row(0)

    def by_pandas():
        frame = as_pandas(data)
        described = frame.describe(include="number")
        frame.nunique()
        return described.columns, described.loc["25%"], frame.skew(numeric_only=True)

    def agree(ours, theirs):
        for name, q1, skewness in zip(*theirs, strict=True):
            if ours[name].kind in ("discrete", "continuous"):
                # The peers work in single precision on float32.
                assert_allclose([ours[name].q1, ours[name].skewness], [q1, skewness], rtol=1e-5, atol=1e-5)

    peers = (
        {"Polars": by_polars}
        if len(as_polars(data)) > 500_000
        else {"Polars": by_polars, "pandas": by_pandas}
    )
    return Race(lambda: cv.profile(data), peers, agree)


def outliers(door, make):
    data = DOORS[door](make())

    def by_polars():
        every = pl.all().cast(pl.Float64)
        q1, q3 = every.quantile(0.25, "linear"), every.quantile(0.75, "linear")
        is_far = (every < q1 - 1.5 * (q3 - q1)) | (every > q3 + 1.5 * (q3 - q1))
        return as_polars(data).select(is_far.fill_null(False))

    def by_numpy():
        array = as_numpy(data).astype(float, copy=False)
        q1, q3 = np.nanquantile(array, [0.25, 0.75], axis=0)
        return (array < q1 - 1.5 * (q3 - q1)) | (array > q3 + 1.5 * (q3 - q1))

    def agree(ours, theirs):
        assert np.array_equal(ours, np.asarray(theirs))

    peers = (
        {"Polars": by_polars} if len(as_polars(data)) > 500_000 else {"Polars": by_polars, "NumPy": by_numpy}
    )
    return Race(lambda: cv.outliers(data).mask, peers, agree)


case("Profile", 2, "1,000,000 × 20, Polars")(
    partial(profile, "Polars", partial(inputs.normal, 1_000_000, 20))
)
for shape, (size, door, make) in SHAPES.items():
    for job in (profile, outliers):
        case(f"{job.__name__}: {shape}", 1 if shape == "tiny" else 2, f"{size}, {door}")(
            partial(job, door, make)
        )
for name, title in {"ames": "house sales", "flights": "flights"}.items():
    case(f"profile: {title}", 2, "Polars")(partial(profile, None, partial(inputs.real_table, name)))
