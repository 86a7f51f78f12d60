"""The same rows are the same table, in any order and however they are held."""

import datetime as dt
from decimal import Decimal

import duckdb
import numpy as np
import pandas as pd
import polars as pl
import pyarrow as pa
import pyarrow.compute as pc
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from numpy.testing import assert_allclose

import covary as cv
from covary._engine.opening import open_source

COLUMNS = {
    "size": st.integers(-9999, 9999).map(lambda eighths: eighths / 8 + 1 / 16) | st.none(),
    "visits": st.integers(0, 6),
    "site": st.sampled_from(["North", "South", "West", "", "  ", None]),
    "smoker": st.sampled_from(["yes", "no", None]),
    "flag": st.booleans(),
    "day": st.dates(dt.date(1990, 1, 1), dt.date(2030, 1, 1)),
    "reading": st.sampled_from(["1.5", "2", "-3.25", "40", "?"]),
}
FIRST_ROWS = [
    (0.5, 1, "North", "yes", True, dt.date(2020, 1, 31), "?"),
    (1.5, 2, "South", "no", False, dt.date(2020, 2, 27), "7.5"),
]
ROWS = st.lists(st.tuples(*COLUMNS.values()), min_size=3, max_size=60).map(lambda rows: FIRST_ROWS + rows)


def as_seen(data):
    """Each column's kind, levels, count of values and mean."""
    source = open_source(data)
    columns = source.describe(source.names)
    return {
        column.name: (column.kind, column.levels, values.n, round(values.moments.mean, 6))
        for column, values in zip(columns, source.distributions(columns), strict=True)
    }


@settings(max_examples=12)
@given(ROWS, st.randoms())
def test_every_library_format_and_order_gives_one_table(tmp_path_factory, rows, random):
    folder = tmp_path_factory.mktemp("same")
    expected = as_seen(dict(zip(COLUMNS, zip(*rows, strict=True), strict=True)))
    assert expected["reading"][2] == sum(row[-1] != "?" for row in rows)
    assert expected["site"][2] == sum(bool((row[2] or "").strip()) for row in rows)

    order = random.sample(range(len(rows)), len(rows))
    frame = pd.DataFrame(rows, columns=list(COLUMNS)).iloc[order]
    polars = pl.DataFrame([rows[index] for index in order], list(COLUMNS), orient="row")
    frame.to_csv(folder / "t.csv", index=False)
    frame.to_parquet(folder / "t.parquet")
    frame.to_feather(folder / "t.feather")

    files = [folder / f"t.{suffix}" for suffix in ("csv", "parquet", "feather")]
    for data in (frame, pa.table(frame), polars, polars.lazy(), *files, cv.scan(files[0]), cv.scan(files[1])):
        assert as_seen(data) == expected


@pytest.mark.parametrize("ordered", [False, True])
def test_a_saved_index_and_a_categorical_of_integers_are_as_in_pandas(tmp_path, ordered):
    frame = pd.DataFrame({"ward": pd.Categorical([10, 2, 1, 2] * 3, ordered=ordered), "y": np.arange(12) / 7})
    frame = frame.iloc[[3, 1, 0, 2, 7, 9]]
    dated = frame.set_index(pd.date_range("2020", periods=6, name="day"))
    for name, saved in {"plain": frame, "dated": dated}.items():
        saved.to_parquet(tmp_path / f"{name}.parquet")
        saved.to_feather(tmp_path / f"{name}.feather")
        for data in (pa.table(saved), *tmp_path.glob(f"{name}.*"), cv.scan(tmp_path / f"{name}.parquet")):
            seen = as_seen(data)
            assert seen.pop("day", ["identifier"])[0] == "identifier"
            assert seen == as_seen(frame)
    assert cv.correlate(pa.table(dated), columns=["day", "y"]).columns == ["day", "y"]


def test_series_are_paired_by_their_indexes():
    x = pd.Series([1.0, 2, 4, 8], index=list("abcd"))
    assert cv.correlate({"x": x, "y": x[::-1]})["x", "y"].r == pytest.approx(1)
    for table in ({"x": x, "y": x.reset_index(drop=True)}, {"x": x, "y": x[::-1], "z": [1, 2, 3, 5]}):
        with pytest.raises(cv.CovaryError, match="different indexes"):
            cv.correlate(table)


def test_numbers_with_a_marker_keep_their_link_and_deliberate_text_stays_text():
    y = np.arange(30) / 3
    table = pd.DataFrame({"x": [*(2 * y[:-1]), "?"], "y": y, "zip": ["10", "20", "30"] * 10})
    table["grade"] = pd.Categorical(["1", "2", "?"] * 10)
    result = cv.correlate(table)
    assert (result["x", "y"].r, result["x", "y"].n) == (pytest.approx(1), 29)
    assert set(result.skipped) == {"zip", "grade"}
    assert cv.profile(table, kinds={"zip": "continuous"})["zip"].mean == 20


KEYS = [2**60 + row % 100 for row in range(400)]


@pytest.mark.parametrize(
    "table",
    [
        pl.DataFrame({"key": KEYS}).cast(pl.Decimal(38, 0)),
        pl.LazyFrame({"key": KEYS}).cast(pl.Decimal(38, 0)),
        pl.DataFrame({"key": KEYS}).cast(pl.Int128),
        pa.table({"key": pa.array(KEYS, pa.decimal256(50, 0))}),
        {"key": list(map(Decimal, KEYS))},
        {"key": [2**70 + key for key in KEYS]},
    ],
)
def test_wide_keys_stay_apart(table):
    assert len(open_source(table).category("key").levels) == 100


DAYS = pd.date_range("2020-01-01", periods=60)
INTERVALS = "select to_days(i::int) as v from range(60) t(i)"


@pytest.mark.parametrize(
    ("values", "kind", "greatest"),
    [
        (pa.table(duckdb.sql(INTERVALS))["v"], "discrete", 59),
        (pd.to_timedelta(np.arange(200), "D"), "continuous", 199),
        (pc.run_end_encode(pa.array([1.5, 1.5, 2.5, 4.5])), "continuous", 4.5),
        (pa.array([0, 86400], pa.timestamp("s", "+05:30")), "datetime", dt.datetime(1970, 1, 2)),
        (pa.array(pd.Series(DAYS.to_period())), "datetime", dt.datetime(2020, 2, 29)),
        (pd.Series(pd.arrays.SparseArray(DAYS.to_numpy())), "datetime", dt.datetime(2020, 2, 29)),
        ([dt.time(6), dt.time(12), None, dt.time(18)], "continuous", 0.75),
        ([dt.datetime(2020, 1, 1), dt.datetime.max], "datetime", dt.datetime.max),
        ([dt.timedelta(0.5), dt.timedelta(1), dt.timedelta.max], "continuous", 1e9),
    ],
)
def test_rarer_types_are_used(values, kind, greatest):
    column = cv.profile({"v": values})["v"]
    assert (column.kind, column.max) == (kind, greatest)


def test_a_type_that_cannot_be_used_is_skipped_with_a_reason():
    union = pa.UnionArray.from_sparse(pa.array([0, 0], pa.int8()), [pa.array([1, 2])])
    assert "cannot be compared" in cv.profile(pa.table({"u": union, "y": [1, 2]})).skipped["u"]


@pytest.mark.parametrize("zone", ["Asia/Tokyo", dt.timezone(dt.timedelta(hours=5, minutes=30))])
@pytest.mark.parametrize("library", [pd.DataFrame, pa.table])
def test_inverting_gives_a_time_its_zone_back(tmp_path, zone, library):
    table = library(pd.DataFrame({"at": DAYS.tz_localize(zone)}))
    cv.normalize(table, "zscore", columns="at", recipe=True).save(tmp_path / "recipe.json")
    recipe = cv.Recipe.load(tmp_path / "recipe.json")
    restored = pa.table(recipe.invert(recipe.apply(table)))["at"].to_pylist()
    assert [time.isoformat() for time in restored] == [time.isoformat() for time in DAYS.tz_localize(zone)]


@pytest.mark.parametrize("term", ["log(dose_µg)", "log(`dose_µg`)"])
def test_a_formula_finds_a_name_that_python_would_respell(term):
    dose = np.arange(1.0, 9)
    model = cv.regress({"dose_µg": dose, "y": 3 * np.log(dose) + dose % 2 / 1e6}, formula=f"y ~ {term}")
    assert model["log(dose_µg)"].estimate == pytest.approx(3, rel=1e-4)


@pytest.mark.parametrize("library", [pd.DataFrame, dict, lambda table: np.stack(list(table.values()), 1)])
def test_a_small_table_may_be_edited_before_a_result_is_explained(library):
    table = library({"x0": np.array([1.0, 2, 4, 7]), "x1": np.array([2.0, 1, 5, 6])})
    result = cv.correlate(table)
    before = repr(result.explain())
    if isinstance(table, dict):
        table["x0"][0] = 99
    else:
        getattr(table, "iloc", table)[0, 0] = 99
    assert repr(result.explain()) == before


@settings(max_examples=10)
@given(exponent=st.integers(31, 300), huge_target=st.booleans())
def test_huge_values_after_ordinary_ones_give_the_statistics_of_shuffled_rows(exponent, huge_target):
    random = np.random.default_rng(exponent)
    scale = np.repeat([1, 10.0**exponent], 300)
    x = random.normal(size=600)
    table = pl.DataFrame({"x": x * scale, "y": (x + random.normal(size=600)) * (scale if huge_target else 1)})
    shuffled = table.sample(fraction=1, shuffle=True, seed=0)
    for statistic in (
        lambda data: cv.correlate(data).matrix,
        lambda data: cv.pca(data).variances,
        lambda data: cv.regress(data, "y", se="hc1")["x"].p,
    ):
        for data in (table, table.lazy(), open_source(table)):
            assert_allclose(statistic(data), statistic(shuffled), rtol=1e-8)
