import json

import numpy as np
import pandas as pd
import polars as pl
import pytest
from hypothesis import given
from hypothesis import strategies as st
from numpy.testing import assert_allclose, assert_array_equal
from sklearn.covariance import ledoit_wolf, shrunk_covariance
from statsmodels.stats.correlation_tools import corr_nearest

import covary as cv

STEPS = [1000, 2500, 3000, 5000, 6000, 9000, 11000, 14000, 18000, 19000, 19500, 22000]
HEART = [100, 105, 80, 77, 74, 70, 65, 63, 62, 61, 60.5, 55]
BLANK = [np.nan] * 3
CLASHING = {
    "a": [1, 2, 3, *BLANK, 1, 2, 3],
    "b": [1, 2, 3, 1, 2, 3, *BLANK],
    "c": [*BLANK, 1, 2, 3, 3, 2, 1],
}


def mixed(rows, width, seed=0, missing_share=0.0):
    random = np.random.default_rng(seed)
    values = random.normal(size=(rows, width)) @ random.normal(size=(width, width))
    return np.where(random.random(values.shape) < missing_share, np.nan, values)


@given(
    st.integers(1, 30), st.integers(2, 5), st.integers(0, 99), st.sampled_from([0, 0.3]), st.integers(0, 2)
)
def test_each_pair_matches_numpy_on_its_own_rows(rows, width, seed, missing_share, ddof):
    values = mixed(rows, width, seed, missing_share)
    result = cv.covariance(values, ddof=ddof)
    for i, j in np.ndindex(width, width):
        shared = values[~np.isnan(values[:, [i, j]]).any(axis=1)][:, [i, j]]
        expected = np.cov(shared.T, ddof=ddof)[0, 1] if len(shared) > ddof else np.nan
        assert_allclose([result.matrix[i, j], result.n[i, j]], [expected, len(shared)], atol=1e-12)
    assert any(note.startswith("NaN") for note in result.notes) == np.isnan(result.matrix).any()
    assert_allclose(cv.covariance(values, ddof=ddof, against="x0").matrix, result.matrix[0, 1:], atol=1e-12)


def test_means_come_from_the_shared_rows(make_frame):
    table = make_frame({"x": [1, 2, 3, 100], "y": [1, 2, 3, None]})
    assert (cv.covariance(table)["x", "y"].covariance, cv.covariance(table)["x", "y"].n) == (1, 3)
    assert_allclose(cv.covariance(table, missing="complete").matrix, 1)
    with pytest.raises(cv.CovaryError, match="'y' has 1 missing value"):
        cv.covariance(table, missing="raise")


def test_offsets_units_and_constants():
    x, y = np.array([0, 1, 1, 3, 2, 6]), np.array([2, 1, 4, 3, 7, 8])
    result = cv.covariance({"x": x + 1e15, "big": y * 1e150, "small": y * 1e-150, "flat": [0.1] * 6})
    assert result["x", "big"].covariance == pytest.approx(np.cov(x, y)[0, 1] * 1e150, rel=1e-14)
    assert result["small", "big"].covariance == pytest.approx(y.var(ddof=1), rel=1e-14)
    assert not result.matrix[3].any()
    assert "beyond the range" in cv.covariance({"x": x * 1e200, "y": y}).notes[0]


def test_the_working_shows_the_users_numbers():
    result = cv.covariance({"steps": STEPS, "heart": HEART})
    assert "-1,128,833.3333 ÷ 11 = -102621.2121" in str(result["steps", "heart"].explain())
    assert str(result.explain()) == str(result["steps", "heart"].explain())
    assert result.to_frame()["b"].to_list() == ["steps", "heart", "heart"]
    assert json.loads(json.dumps(result.to_dict(), allow_nan=False))["definiteness"] == "positive definite"
    assert result.plot().to_dict()


def test_counts_repeat_rows_and_probabilities_describe_a_population():
    table = {"x": [0, 0, 1, 1], "y": [0, 1, 0, 1]}
    counted = cv.covariance({**table, "w": [4, 1, 2, 3]}, weights="w")
    assert_allclose(counted.matrix, np.cov(list(table.values()), fweights=[4, 1, 2, 3]))
    joint = cv.covariance({**table, "w": [0.4, 0.1, 0.2, 0.3]}, weights="w")
    assert joint["x", "y"].covariance == pytest.approx(0.3 - 0.5 * 0.4)
    assert "÷ (Σw)" in str(joint.explain())


def test_groups_match_pandas():
    table = pd.DataFrame(mixed(60, 3, missing_share=0.1), columns=list("abc")).assign(g=list("pqr") * 20)
    assert_allclose(cv.covariance(table, by="g").groups["q"].matrix, table.groupby("g").cov().loc["q"])


@pytest.mark.parametrize("rows", [5, 300, 100_000])
def test_shares_are_semi_definite_and_their_covariances_cancel(rows):
    result = cv.covariance(np.random.default_rng(0).dirichlet([1, 2, 3, 4], rows))
    assert_allclose(result.matrix.sum(axis=1), 0, atol=1e-15)
    assert result.definiteness == "positive semi-definite"
    assert result.repaired() is result


def test_unlike_units_are_still_definite():
    assert cv.covariance(mixed(50, 3) * [1e20, 1, 1e-200]).definiteness == "positive definite"


@pytest.mark.filterwarnings("ignore:\\s*Maximum iteration")
@pytest.mark.parametrize("units", [[1, 1, 1], [1e8, 1, 1e-8]])
def test_repair_keeps_the_variances_and_finds_the_nearest_correlations(units):
    broken = cv.covariance(pd.DataFrame(CLASHING) * units)
    assert broken.definiteness == "indefinite"
    assert ".repaired()" in str(broken)
    mended, sizes = broken.repaired(), np.sqrt(broken.matrix.diagonal())
    assert mended.definiteness == "positive definite"
    assert_array_equal(mended.matrix.diagonal(), broken.matrix.diagonal())
    nearest = corr_nearest(broken.matrix / np.outer(sizes, sizes), threshold=1e-12)
    assert_allclose(np.asarray(mended) / np.outer(sizes, sizes), nearest, atol=1e-6)
    assert "The repair makes it" in str(mended.explain())


def test_repair_leaves_a_constant_alone():
    mended = cv.covariance({**CLASHING, "flat": [2] * 9}).repaired()
    assert (mended.definiteness, mended.matrix[3].any()) == ("positive semi-definite", False)


@pytest.mark.parametrize(("rows", "width", "unit"), [(40, 5, 1), (8, 20, 1), (9000, 40, 1), (40, 5, 1e100)])
def test_shrinkage_matches_scikit_learn(rows, width, unit):
    values = mixed(rows, width)
    matrix, share = ledoit_wolf(values)
    result = cv.covariance(values * unit, shrink=True, ddof=0)
    assert_allclose(result.matrix / unit / unit, matrix, rtol=1e-9)
    assert (result.shrinkage, result.definiteness) == (pytest.approx(share), "positive definite")
    assert_allclose(cv.covariance(values, shrink=0.3).matrix, shrunk_covariance(np.cov(values.T), 0.3))


def test_shrinking_to_the_diagonal_ignores_units():
    values = mixed(30, 4)
    sizes, units = values.std(axis=0, ddof=1), np.array([1e6, 1, 1e-6, 1e50])
    expected = ledoit_wolf(values / values.std(axis=0))[0] * np.outer(sizes * units, sizes * units)
    assert_allclose(cv.covariance(values * units, shrink="diagonal").matrix, expected)


def test_shrinkage_uses_complete_rows_with_their_counts_on_a_stream(monkeypatch):
    monkeypatch.setattr("covary._engine.chunked.MOST_CHUNK_ROWS", 64)
    values, counts = mixed(300, 4, missing_share=0.05), np.arange(300) % 3
    table = pl.DataFrame(values).with_columns(w=counts).lazy()
    repeated = values.repeat(counts, axis=0)
    expected = ledoit_wolf(repeated[~np.isnan(repeated).any(axis=1)])[0]
    assert_allclose(cv.covariance(table, weights="w", shrink="ledoit-wolf", ddof=0).matrix, expected)


@pytest.mark.parametrize(
    ("call", "message"),
    [
        (lambda: cv.covariance(CLASHING, ddof=-1), "ddof must be"),
        (lambda: cv.covariance(CLASHING, shrink=2), "from 0 to 1"),
        (lambda: cv.covariance(CLASHING, shrink="ledoit"), "Did you mean 'ledoit-wolf'"),
        (lambda: cv.covariance(CLASHING, shrink=True, against="a"), "whole matrix"),
        (lambda: cv.covariance(CLASHING, against="a").repaired(), "whole matrix"),
        (lambda: cv.covariance({"x": [1, 2, None], "y": [None, 1, 2]}).repaired(), "'x' and 'y'"),
    ],
)
def test_bad_requests_are_refused(call, message):
    with pytest.raises(cv.CovaryError, match=message):
        call()
