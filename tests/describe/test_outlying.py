import numpy as np
import pytest
from hypothesis import assume, given
from hypothesis import strategies as st
from numpy.testing import assert_allclose, assert_array_equal
from scipy import stats

import covary as cv


def plain_bounds(x, method, center):
    if method == "iqr":
        q1, q3 = np.quantile(x, [0.25, 0.75])
        return q1 - 1.5 * (q3 - q1), q3 + 1.5 * (q3 - q1)
    middle = getattr(np, center)(x)
    reach = (
        3 * x.std(ddof=1) if method == "sd" else 3.5 * np.median(np.abs(x - middle)) / stats.norm.ppf(0.75)
    )
    return middle - reach, middle + reach


@pytest.mark.parametrize(
    ("method", "center"),
    [("iqr", None), ("sd", "mean"), ("sd", "median"), ("mad", "median"), ("mad", "mean")],
)
@given(values=st.lists(st.integers(-20, 20).map(lambda k: k**3 / 2), min_size=3, max_size=40))
def test_limits_match_their_definitions(method, center, values):
    x = np.array(values)
    low, high = plain_bounds(x, method, center)
    assume(low < high)
    result = cv.outliers({"x": [*x, None]}, columns="x", method=method, center=center)
    assert_allclose(result.bounds[0], [low, high], atol=1e-9)
    assert_array_equal(result.mask[:, 0], [*((x < result.bounds[0, 0]) | (x > result.bounds[0, 1])), False])


@pytest.mark.parametrize("method", ["iqr", "mad"])
def test_a_mass_of_zeros_does_not_flood(method):
    values = [0] * 90 + [*range(1, 11)]
    assert not cv.outliers({"x": values}, method=method).mask.any()
    assert cv.outliers({"x": [*values, 500]}, method=method).to_frame()["row"].to_list() == [100]
    assert cv.outliers({"x": [5] * 99 + [1000]}, method=method).counts.tolist() == [1]


def test_flags_and_text_are_skipped():
    result = cv.outliers({"x": [1, 2, 4], "flag": [0, 0, 1], "site": list("abc")})
    assert (result.columns, set(result.skipped)) == (["x"], {"flag", "site"})


def test_an_option_past_the_range_of_a_float_is_refused():
    with pytest.raises(cv.CovaryError, match="threshold is too large"):
        cv.outliers({"x": [1, 2, 4]}, threshold=10**400)
    with pytest.raises(cv.CovaryError, match="ddof is too large"):
        cv.covariance({"x": [1, 2, 4]}, ddof=10**400)


@pytest.mark.parametrize("method", ["iqr", "sd", "mad"])
@pytest.mark.parametrize("unit", [1e-200, 1e200])
def test_limits_follow_a_change_of_units(method, unit):
    x = np.array([3, 4, 5, 6, 9, 40, np.nan])
    plain, scaled = (cv.outliers({"x": values}, method=method) for values in (x, x * unit))
    assert_allclose(scaled.bounds / unit, plain.bounds)


@pytest.mark.parametrize("order", ["C", "F"])
def test_each_of_many_columns_gets_its_own_mean_and_sd(order):
    units = np.array([1, 1e-200, 1e200, 7])
    table = np.random.default_rng(0).normal(5, size=(6000, 4))
    table[::7, 3] = np.nan
    expected = [plain_bounds(x[x == x], "sd", "mean") for x in table.T]
    result = cv.outliers(np.array(table * units, order=order), method="sd")
    assert_allclose(result.bounds / units[:, None], expected, rtol=1e-12)
    assert result.n.tolist() == [6000, 6000, 6000, 5142]


def test_a_few_values_beside_a_common_one_are_judged_by_the_sd():
    x = np.array([5.0] * 20 + [6, 90])
    result = cv.outliers({"x": [*x, None]})
    assert_allclose(result.bounds[0], plain_bounds(x, "sd", "median"))
    assert "most rows share one value" in result.notes[0]


def test_excluded_columns_are_not_checked():
    table = {"x": [1, 2, 4], "y": [3, 9, 4], "z": [5, 1, 2]}
    assert cv.outliers(table, exclude="y").columns == ["x", "z"]
    assert cv.outliers(table, columns=["y", "z"], exclude=["z"]).columns == ["y"]
