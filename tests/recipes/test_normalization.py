"""normalize against SciPy and NumPy, by column and by row."""

import datetime

import numpy as np
import pandas as pd
import polars as pl
import pytest
from hypothesis import given
from hypothesis import strategies as st
from numpy.testing import assert_allclose, assert_array_equal
from scipy import stats

import covary as cv

METHODS = ["zscore", "minmax", "robust", "percentile", "normal", "log", "unit", "share"]
RNG = np.random.default_rng(0)


def naive(method, values):
    present = ~np.isnan(values)
    x, result = values[present], np.full(len(values), np.nan)
    percentiles = (stats.rankdata(x) - 0.5) / len(x)
    result[present] = {
        "zscore": lambda: stats.zscore(x, ddof=1),
        "minmax": lambda: (x - x.min()) / np.ptp(x),
        "robust": lambda: (x - np.median(x)) / stats.iqr(x),
        "percentile": lambda: percentiles,
        "normal": lambda: stats.norm.ppf(percentiles),
        "log": lambda: np.log(x + (x[x > 0].min() if x.min() == 0 else 0)),
        "unit": lambda: x / np.linalg.norm(x),
        "share": lambda: x / x.sum(),
    }[method]()
    return result


def with_missing(rows, columns):
    rng = np.random.default_rng(rows)
    array = rng.gamma(2, 10, (rows, columns)).round(1)
    array[rng.random(array.shape) < 0.05] = np.nan
    return array


@pytest.mark.parametrize("method", METHODS)
@pytest.mark.filterwarnings("ignore:Zeros have no log")
@pytest.mark.parametrize("rows", [30, 70_000])
@pytest.mark.parametrize("layout", [np.asarray, np.asfortranarray, pl.DataFrame])
def test_each_method_matches_its_definition(method, rows, layout):
    array = with_missing(rows, 3)
    before, data = array.copy(), layout(array)
    expected = np.column_stack([naive(method, column) for column in array.T])
    assert_allclose(np.asarray(cv.normalize(data, method)), expected, rtol=1e-11, atol=1e-12)
    assert_allclose(np.asarray(cv.normalize(data, method, recipe=True).apply(data)), expected, 1e-11, 1e-12)
    assert_array_equal(array, before)


@pytest.mark.parametrize("method", METHODS)
def test_each_method_by_row_matches_its_definition(method):
    array = with_missing(300, 12)
    array[5, 3] = 0
    expected = [naive(method, row) for row in array]
    assert_allclose(cv.normalize(array, method, axis="rows"), expected, rtol=1e-11, atol=1e-12)


@pytest.mark.parametrize("method", METHODS)
@pytest.mark.filterwarnings("ignore::covary.CovaryWarning")
def test_a_stream_gives_the_same_table(method, monkeypatch):
    monkeypatch.setattr("covary._engine.chunked.MOST_CHUNK_ROWS", 64)
    frame = pl.DataFrame(with_missing(400, 2), nan_to_null=True).with_columns(word=pl.lit("a"))
    streamed = cv.normalize(frame.lazy(), method).collect()
    assert_allclose(streamed.drop("word"), cv.normalize(frame, method).drop("word"), rtol=1e-11, atol=1e-12)
    assert streamed["word"].equals(frame["word"])


@pytest.mark.parametrize(
    "values",
    [
        RNG.lognormal(size=40_960),
        np.arange(40_960.0),
        np.arange(40_960.0) % 11,
        np.where(np.arange(40_960) % 11, RNG.random(40_960), np.nan),
    ],
    ids=["skewed", "sorted", "in step with the probes", "missing at the probes"],
)
def test_long_columns_get_exact_quartiles(values):
    assert_allclose(cv.normalize(values, "robust"), naive("robust", values), rtol=1e-12, atol=1e-14)


def test_sketched_percentiles_keep_their_bound_beside_a_common_value(tmp_path):
    values = np.concatenate([np.full(150_000, 5.0), np.random.default_rng(1).normal(5, 1, 150_000)])
    recipe = cv.normalize(pl.LazyFrame({"x": values}), "percentile", recipe=True)
    recipe.save(tmp_path / "ranks.json")
    error = cv.Recipe.load(tmp_path / "ranks.json").apply({"x": values})["x"] - naive("percentile", values)
    assert 0 < error.abs().max() <= recipe.exactness.bound


def test_rows_can_keep_their_statistics_and_be_restored():
    ratings = {"user": ["a", "b", "c"], "f": [1, 5, 4], "g": [3, 4, 4], "h": [2, None, 4]}
    recipe = cv.normalize(ratings, "zscore", axis="rows", keep_stats=True, recipe=True)
    result = recipe.apply(ratings)
    assert result.columns == ["user", "f", "g", "h", "row_mean", "row_variance", "row_min", "row_max"]
    assert result.rows()[0] == ("a", -1, 1, 0, 2, 1, 1, 3)
    assert result.rows()[1][3:] == (None, 4.5, 0.5, 4, 5)
    assert result.rows()[2] == ("c", 0, 0, 0, 4, 0, 4, 4)
    assert recipe.invert(result).to_dict(as_series=False) == ratings


@pytest.mark.parametrize("method", METHODS)
def test_rows_of_missing_values_zeros_or_one_value_are_defined(method):
    result = cv.normalize(np.array([[np.nan, np.nan], [0, 0], [np.nan, 3]]), method, axis="rows")
    assert_array_equal(np.isnan(result), [[True, True], [False, False], [True, False]])
    assert not np.isinf(result).any()


def test_other_columns_pass_through(make_frame):
    data = {
        "id": list(range(1000, 1060)),
        "x": [*RNG.normal(size=59).tolist(), None],
        "word": ["a", "b"] * 30,
        "flag": [0, 1] * 30,
        "yes": [True, False] * 30,
        "day": [datetime.datetime(2024, 1, 1 + row // 2) for row in range(60)],
        "y": RNG.normal(size=60).tolist(),
    }
    result = pl.DataFrame(cv.normalize(make_frame(data), target="y")).to_dict(as_series=False)
    assert list(result) == list(data)
    assert result | {"x": data["x"]} == data
    assert result["x"][-1] is None
    assert np.std(result["x"][:-1], ddof=1) == pytest.approx(1)


def test_pandas_keeps_its_index():
    frame = pd.DataFrame({"x": [1.0, 2.0, 3.0]}, index=[9, 4, 9])
    pd.testing.assert_frame_equal(cv.normalize(frame), frame - 2)


@pytest.mark.parametrize("method", ["auto", "zscore", "minmax", "robust"])
@pytest.mark.parametrize("rows", [7, 70_000])
def test_a_constant_becomes_zero(method, rows):
    assert_array_equal(cv.normalize(np.full((rows, 2), 0.1), method), 0)
    assert_array_equal(cv.normalize(np.full((2, 7), 0.1), method.replace("auto", "zscore"), axis="rows"), 0)


def test_tiny_units_keep_their_spread():
    assert_allclose(cv.normalize(np.array([1e-16, 2e-16, 5e-16]), "minmax"), [0, 0.25, 1], rtol=1e-15)


@pytest.mark.parametrize("repeats", [1, 30_000])
def test_a_large_offset_loses_nothing(repeats):
    small = np.tile([0, 1, 1, 3, 2, 6.0], repeats)
    assert_allclose(cv.normalize(1e15 + small, "zscore"), stats.zscore(small, ddof=1), rtol=1e-12)
    assert_allclose(
        cv.normalize(1e15 + small[None, :6], "zscore", axis="rows")[0], stats.zscore(small[:6], ddof=1)
    )


def test_a_wild_first_row_loses_nothing():
    values = RNG.normal(size=60_000)
    values[0] = 1e9
    assert_allclose(cv.normalize(values, "zscore"), stats.zscore(values, ddof=1), rtol=1e-12)


@given(
    st.sampled_from([m for m in METHODS if m != "log"]),
    st.integers(-1000, 1000),
    st.sampled_from(["columns", "rows"]),
)
def test_units_never_change_a_result(method, power, axis):
    array = with_missing(9, 6)
    assert_allclose(
        cv.normalize(array * 2.0**power, method, axis=axis),
        cv.normalize(array, method, axis=axis),
        1e-12,
        1e-13,
    )


@pytest.mark.parametrize("method", ["zscore", "minmax", "robust", "percentile"])
def test_the_widest_range_does_not_overflow(method):
    values = np.array([-1.7, -1, 0.5, 1, 1.7])
    recipe = cv.normalize(values * 1e308, method, recipe=True)
    assert_allclose(recipe.apply(values * 1e308), naive(method, values), atol=1e-15)


def test_auto_chooses_and_gives_reasons():
    data = {
        "share": RNG.uniform(0.2, 0.7, 200),
        "score": RNG.uniform(20, 90, 200),
        "wild": np.append(RNG.normal(size=199), 500),
        "plain": RNG.normal(50, 5, 200),
    }
    recipe = cv.normalize(data, bounds={"score": (0, 100)}, recipe=True)
    assert [step.method for step in recipe.steps] == ["minmax", "minmax", "robust", "zscore"]
    assert "outliers" in recipe.reasons["wild"]
    assert_allclose(recipe.apply(data)["score"], data["score"] / 100)


def test_the_log_of_zeros_is_shifted_and_says_so():
    recipe = cv.normalize({"x": [0, 0.3, 5]}, "log", recipe=True)
    assert "smallest positive value, 0.3" in recipe.reasons["x"]
    assert_allclose(recipe.apply({"x": [0, 0.3, 5]})["x"], np.log([0.3, 0.6, 5.3]))
    assert recipe.invert(recipe.apply({"x": [0.0]}))["x"][0] == 0


def test_a_shifted_log_is_not_silent():
    with pytest.warns(cv.CovaryWarning, match="added first to 'x'"):
        cv.normalize({"x": [0, 1, 2]}, "log")


def test_an_iqr_of_zero_falls_back_to_the_sd():
    values = np.append(np.zeros(90), np.arange(1.0, 11))
    assert_allclose(cv.normalize(values, "robust"), values / values.std(ddof=1))


@pytest.mark.parametrize("method", ["auto", *METHODS])
@pytest.mark.parametrize("layout", [np.asarray, np.asfortranarray])
def test_an_infinity_is_refused_by_name(method, layout):
    array = np.abs(RNG.normal(size=(5000, 2)))
    recipe = cv.normalize(array, method, recipe=True)
    array[4000, 1] = np.inf
    for call in (lambda data: cv.normalize(data, method), recipe.apply):
        with pytest.raises(cv.CovaryError, match=r"'x1' holds an infinity.*4,000"):
            call(layout(array))


@pytest.mark.parametrize(
    ("options", "message"),
    [
        ({"method": "log"}, r"log of 'x': 1 value is negative \(first at row 1.*method='normal'"),
        ({"method": "log", "axis": "rows"}, "row 1.*negative"),
        ({"method": "share"}, "'x'.*sum to 0"),
        ({"method": "zscor"}, "Did you mean 'zscore'"),
        ({"axis": "rows"}, "named method"),
        ({"keep_stats": True}, "needs axis"),
        ({"columns": ["word"]}, "no order"),
        ({"exclude": ["x", "row_min"]}, "no numeric column"),
        ({"method": "zscore", "axis": "rows", "keep_stats": True}, "would add 'row_min'"),
        ({"bounds": {"x": (0, 10)}}, "holds -3, outside its bounds"),
        ({"bounds": {"x": (5, 1)}}, "two rising numbers"),
        ({"method": "zscore", "ddof": 3}, "ddof=3"),
    ],
)
def test_bad_requests_are_refused(options, message):
    with pytest.raises(cv.CovaryError, match=message):
        cv.normalize({"x": [1, -3, 2], "row_min": [4, 5, 7], "word": ["a", "b", "c"]}, **options)


def test_the_working_shows_the_real_numbers():
    steps = [1000, 2500, 3000, 5000, 6000, 9000, 11000, 14000, 18000, 19000, 19500, 22000]
    text = str(cv.normalize({"steps": steps}, "zscore", recipe=True).explain())
    assert "130,000 ÷ 12 = 10,833.33" in text
    assert "√(616,166,667 ÷ 11) = 7484.327" in text
    assert f"= {stats.zscore(steps, ddof=1)[0]:.6f}" in text


@pytest.mark.parametrize("method", ["zscore", "minmax", "robust", "log"])
@pytest.mark.parametrize("shape", [(40, 700), (2100, 600), (70_000, 16)])
@pytest.mark.parametrize("dtype", [np.float64, np.float32, np.int64])
@pytest.mark.parametrize("order", ["C", "F"])
def test_every_layout_and_type_is_read_alike(method, shape, dtype, order):
    array = np.asarray(
        np.random.default_rng(0).uniform(1, 999, shape) * np.arange(1, shape[1] + 1), dtype, order
    )
    for first, result in enumerate([cv.normalize(array, method), cv.normalize(array, method, exclude="x0")]):
        for index in (first, shape[1] // 2, shape[1] - 1):
            assert_allclose(result[:, index], naive(method, array[:, index].astype(float)), atol=1e-12)


@pytest.mark.parametrize("method", ["auto", *METHODS])
@pytest.mark.parametrize("door", [pl.DataFrame, pl.LazyFrame])
def test_an_ordered_category_counts_by_its_position(method, door):
    positions = [1, 2, 2, 3, 3, 3, 3, 4, 4, 5]
    table = door({"x": pl.Series(["abcde"[at - 1] for at in positions], dtype=pl.Enum([*"abcde"]))})
    result = cv.normalize(table, method, columns="x", recipe=True).apply(table).lazy().collect()
    assert_allclose(
        result["x"], naive(method.replace("auto", "zscore"), np.array(positions, float)), atol=1e-15
    )


@pytest.mark.parametrize("options", [{}, {"method": "robust"}, {"method": "robust", "axis": "rows"}])
def test_a_result_too_large_for_a_float_is_refused(options):
    values = np.array([[1e-20, 2e-20, 3e-20, 4e-20, 5e-20, 1e300]])
    with pytest.raises(cv.CovaryError, match="for a float"):
        cv.normalize(values if "axis" in options else values.T, **options)


@pytest.mark.parametrize("method", ["zscore", "minmax"])
def test_very_long_columns_give_one_answer_on_any_threads(method, monkeypatch):
    table = pl.DataFrame(with_missing(1_100_000, 2), nan_to_null=True)
    result = cv.normalize(table, method)
    assert_allclose(result[:, 1], naive(method, table[:, 1].to_numpy()), atol=1e-12)
    monkeypatch.setenv("COVARY_THREADS", "1")
    assert result.equals(cv.normalize(table, method, recipe=True).apply(table))
