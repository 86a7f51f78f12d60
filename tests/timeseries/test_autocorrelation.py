import json

import numpy as np
import pandas as pd
import polars as pl
import pytest
from hypothesis import given
from hypothesis import strategies as st
from numpy.testing import assert_allclose
from scipy.signal import lfilter
from statsmodels.tsa import stattools

import covary as cv
from tests import reference


def noise(rows, seed=0):
    return np.random.default_rng(seed).normal(size=rows)


def wave(rows, period):
    return np.sin(2 * np.pi * np.arange(rows) / period + 1)


def naive_acf(values, max_lag):
    centred = values - np.nanmean(values)
    products = [centred[: len(values) - lag] * centred[lag:] for lag in range(max_lag + 1)]
    shared = [product[~np.isnan(product)] for product in products]
    covariances = np.array(
        [own.sum() / (len(own) + lag) if len(own) else np.nan for lag, own in enumerate(shared)]
    )
    return np.clip(covariances / covariances[0], -1, 1)


@pytest.mark.parametrize("case", reference.r_cases("acf"))
def test_matches_r(case):
    result = cv.autocorrelate(reference.r_table(case["table"]), case["columns"][0], **case["options"])
    assert_allclose(result.acf, case["values"]["acf"], rtol=1e-10)
    assert_allclose(result.pacf, case["values"]["pacf"], rtol=1e-10)


@pytest.mark.parametrize("max_lag", [None, 25])
def test_the_lynx_cycle_is_ten_years(max_lag):
    assert cv.autocorrelate(reference.r_table("lynx"), "lynx", max_lag=max_lag).periods == [10]


@pytest.mark.parametrize(("rows", "max_lag"), [(30, 29), (1024, 512), (3000, 40), (140_000, 1500)])
def test_values_bands_and_tests_match_statsmodels(rows, max_lag):
    values = lfilter([1], [1, -0.3], noise(rows))
    result = cv.autocorrelate(values, max_lag=max_lag)
    acf, limits, _, p = stattools.acf(values, nlags=max_lag, alpha=0.05, qstat=True)
    assert_allclose(result.acf, acf, atol=1e-12)
    assert_allclose(result.bartlett, (limits[:, 1] - acf)[1:])
    assert_allclose(result.p, p, atol=1e-200)
    assert result.band == pytest.approx(1.959964 / rows**0.5)


@given(st.integers(5, 80), st.integers(0, 999), st.sampled_from([0.1, 0.6]))
def test_missing_values_keep_their_positions(rows, seed, share):
    values = noise(rows, seed)
    values[1:-1][np.random.default_rng(seed).random(rows - 2) < share] = np.nan
    assert_allclose(cv.autocorrelate(values, max_lag=rows - 1).acf, naive_acf(values, rows - 1), atol=1e-12)


def test_missing_values_do_not_pull_toward_zero():
    values = lfilter([1], [1, -0.8], noise(20_000))
    values[np.random.default_rng(1).random(20_000) < 0.4] = np.nan
    assert_allclose(cv.autocorrelate(values).pacf[:2], [0.8, 0], atol=0.05)


@pytest.mark.parametrize(
    ("times", "step"),
    [
        (pd.date_range("2020-01-01", periods=200), "1 day"),
        (pd.date_range("2020-03-25", periods=200, freq="h", tz="Europe/London"), "1 hour"),
        (pd.date_range("2020-01-01", periods=200, tz="Europe/Berlin"), "1 day"),
        (pd.date_range("2000-01-01", periods=200, freq="MS"), "1 month"),
        (pd.date_range("2000-01-01", periods=200, freq="MS", tz="Asia/Tokyo"), "1 month"),
        (pd.date_range("2000-01-01", periods=200, freq="BME"), "1 month"),
        (pd.date_range("1960-01-01", periods=200, freq="QE"), "1 quarter"),
        (pd.date_range("1850-01-01", periods=200, freq="YS"), "1 year"),
        (pd.date_range("2020-01-01", periods=200, freq="28D"), "4 weeks"),
        (pd.date_range("2020-01-01", periods=200, freq="250ms"), "0.25 seconds"),
        (1_700_000_000 + 60 * np.arange(200) + np.random.default_rng(0).integers(-1, 2, 200), "60"),
        (np.round(1990 + np.arange(200) / 12, 3), "0.083"),
        (np.arange(200) * 1e-90, "1e-90"),
    ],
)
def test_time_sorts_rows_and_finds_skipped_steps(times, step):
    values = noise(200).cumsum()
    kept = np.random.default_rng(2).permutation(np.delete(np.arange(200), [5, 6, 50, *range(100, 130)]))
    result = cv.autocorrelate(pd.DataFrame({"t": times[kept], "x": values[kept]}), "x", time="t", max_lag=12)
    assert_allclose(result.acf, naive_acf(np.where(np.isin(np.arange(200), kept), values, np.nan), 12))
    assert (result.step, result.n) == (step, 167)


def test_rows_that_share_a_step_are_averaged_and_a_stream_agrees(monkeypatch):
    monkeypatch.setattr("covary._engine.chunked.MOST_CHUNK_ROWS", 300)
    seconds = np.random.default_rng(3).integers(0, 86400 * 400, 2000)
    table = pd.DataFrame({"t": pd.to_datetime(seconds, unit="s"), "x": noise(2000)})
    weekly = table.set_index("t")["x"].resample("W").mean().to_numpy()
    for data in (table, pl.from_pandas(table).lazy()):
        result = cv.autocorrelate(data, "x", time="t", step="week", max_lag=5)
        assert_allclose(result.acf, naive_acf(weekly, 5))
        assert "averaged" in result.notes[0]
    with pytest.raises(cv.CovaryError, match="not evenly spaced"):
        cv.autocorrelate(table, "x", time="t")


@pytest.mark.parametrize(
    ("values", "periods"),
    [
        (wave(100, 12), [12]),
        (wave(365, 7) + 0.1 * np.arange(365) + 0.5 * noise(365), [7]),
        (2 * wave(700, 7) + noise(700).cumsum(), [7]),
        (wave(900, 7) + 2 * wave(900, 30) + 0.5 * noise(900), [30, 7]),
        (2 * wave(3360, 24) + wave(3360, 168) + 0.5 * noise(3360), [24, 168]),
        (np.tile([0, 1, 0, 1, 0, 6, 5.0], 20) + 0.3 * noise(140), [7]),
        (5 * (np.arange(1000) % 50 == 0) + noise(1000), [50]),
        (lfilter([1], [1, -1.8 * np.cos(np.pi / 5), 0.81], noise(2000)), [10]),
        (np.where(np.arange(700) % 7 > 4, np.nan, wave(700, 10) + 0.1 * noise(700)), [10]),
        (wave(2920, 7) + 3 * wave(2920, 365) + 0.3 * noise(2920), [365, 7]),
        (wave(1200, 12) + 2 * wave(1200, 60) + 0.3 * noise(1200), [60, 12]),
        (np.arange(40) % 2, [2]),
        (0.1 * np.arange(300), []),
        (np.exp(np.arange(200) / 40), []),
        (np.arange(400) ** 2 / 1000 + noise(400), []),
    ],
)
def test_periods_are_the_cycles_and_not_their_harmonics_or_a_trend(values, periods):
    assert cv.autocorrelate(values).periods == periods


@pytest.mark.parametrize("memory", [0, 0.8, 1])
def test_noise_and_random_walks_rarely_show_a_period(memory):
    found = [cv.autocorrelate(lfilter([1], [1, -memory], noise(400, seed))).periods for seed in range(200)]
    assert sum(map(bool, found)) <= 6


@pytest.mark.parametrize(("unit", "offset"), [(1e300, 0), (1e-300, 0), (1, 1e15)])
def test_units_and_offsets_change_nothing(unit, offset):
    values = np.tile([0, 1, 1, 3, 2, 6.0], 10)
    result = cv.autocorrelate(values * unit + offset, max_lag=8)
    assert_allclose(result.acf, naive_acf(values, 8))
    assert result.periods == [6]


def test_a_constant_is_nan_with_a_reason():
    result = cv.autocorrelate({"x": [0.1] * 7}, "x")
    assert np.isnan(result.acf).all()
    assert (result.notes, result.periods) == (["NaN for 'x': constant."], [])
    assert "undefined" in str(result.explain())


def test_the_result_shows_itself(make_frame):
    result = cv.autocorrelate(make_frame({"x": [1, 3, 2, 4]}), "x", max_lag=50)
    assert len(result.to_frame()) == 4
    assert "the lags stop at 3" in str(result)
    assert "-0.4375 ÷ 1.25 = -0.35" in str(result.explain())
    assert json.dumps(result.to_dict(), allow_nan=False)
    assert result.plot().to_dict()


@pytest.mark.parametrize(
    ("options", "message"),
    [
        ({"column": "x", "max_lag": 0}, "max_lag must be"),
        ({}, "Name the column"),
        ({"column": "word"}, "no order"),
        ({"column": "one"}, "has 1 value"),
        ({"column": "x", "time": "one"}, "1 distinct time"),
        ({"column": "x", "step": 2}, "needs time="),
        ({"column": "x", "time": "x", "step": "day"}, "needs dates"),
        ({"column": "x", "time": "x", "step": 1e-15}, "longer step"),
    ],
)
def test_bad_input_is_refused(options, message):
    with pytest.raises(cv.CovaryError, match=message):
        cv.autocorrelate({"x": [1, 3, 2], "word": ["a", "b", "c"], "one": [1, None, None]}, **options)
