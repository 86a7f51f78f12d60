import json

import mpmath
import numpy as np
import pandas as pd
import polars as pl
import pytest
from hypothesis import given
from hypothesis import strategies as st
from numpy.testing import assert_allclose
from sklearn.decomposition import PCA

import covary as cv
from tests import reference


def mixed(rows, width, seed=0):
    random = np.random.default_rng(seed)
    return random.normal(size=(rows, width)) @ random.normal(size=(width, width)) + 5


@pytest.mark.parametrize("case", reference.r_cases("pca"))
def test_matches_r(case):
    result = cv.pca(reference.r_table(case["table"]), columns=case["columns"])
    assert_allclose(result.variances, case["values"]["variances"], rtol=1e-11)
    assert result.n == 342


@given(st.integers(3, 30), st.integers(3, 12), st.booleans())
def test_matches_scikit_learn_on_long_and_wide_tables(rows, width, scale):
    values = mixed(rows, width)
    scaled = values / values.std(axis=0, ddof=1) if scale else values
    result, peer = cv.pca(values, scale=scale), PCA(svd_solver="full").fit(scaled)
    assert_allclose(result.variances, peer.explained_variance_, atol=1e-12)
    assert_allclose(result.explained, peer.explained_variance_ratio_, atol=1e-12)
    assert_allclose(result.loadings[:, :2], peer.components_[:2].T, atol=1e-9)
    assert_allclose(result.transform(values)[:, :2], peer.transform(scaled)[:, :2], atol=1e-9)


def test_components_is_a_count_or_a_share():
    values = mixed(100, 6)
    every = cv.pca(values)
    assert_allclose(cv.pca(values, components=2).explained, every.explained[:2])
    assert len(cv.pca(values, components=every.cumulative[2] + 0.001).variances) == 4
    assert cv.pca(values, components=1).transform(values).shape == (100, 1)


def test_scaled_components_ignore_units_and_offsets():
    values = mixed(50, 3).round()
    moved = values * [1e200, 1e-200, 1] + [0, 0, 1e15]
    assert_allclose(cv.pca(moved).transform(moved), cv.pca(values).transform(values), atol=1e-12)


@pytest.mark.parametrize("change", [np.diag([1e9, 1, 1e-9]), [[1, 1, 1], [0, 1e-7, 0], [0, 0, 1e-4]]])
def test_small_variances_keep_their_digits(change):
    values = mixed(40, 3) @ change
    with mpmath.workdps(80):
        rows = mpmath.matrix(values.tolist())
        centred = rows - mpmath.ones(40, 40) * rows / 40
        exact = [float(size**2 / 39) for size in mpmath.svd_r(centred, compute_uv=False)]
    assert_allclose(cv.pca(values, scale=False).variances, exact, rtol=1e-7)


@pytest.mark.parametrize("scale", [True, False])
def test_a_constant_has_no_part(scale):
    result = cv.pca(
        {"x": [1, 2, 3, 4], "flat": [0.1] * 4, "y": [1, 3, 2, 4], "none": [None] * 4}, scale=scale
    )
    assert_allclose(result.explained, [0.9, 0.1, 0])
    assert result.loadings[1].tolist() == [0, 0, 1]
    assert "'flat': constant" in result.notes[0]
    assert list(result.skipped) == ["none"]


@pytest.mark.parametrize("rows", [5, 50])
def test_a_column_of_mostly_missing_values_costs_no_rows_unless_it_is_named(rows):
    values = mixed(rows, 8)
    values[2:, 0] = np.nan
    result = cv.pca(values)
    assert (result.n, result.skipped) == (rows, {"x0": "mostly missing values"})
    assert cv.pca(values, columns=["x0", "x1"]).n == 2


def test_excluded_columns_take_no_part():
    values = mixed(30, 4)
    result = cv.pca(values, exclude="x1")
    assert (result.columns, result.skipped) == (["x0", "x2", "x3"], {})
    assert_allclose(result.loadings, cv.pca(values[:, [0, 2, 3]]).loadings)
    assert cv.pca(values, columns=["x0", "x1", "x2"], exclude=["x0"]).columns == ["x1", "x2"]


def test_scores_come_back_in_the_tables_own_library(make_frame):
    table = make_frame({"x": [1, 2, 3, 4, None], "y": [1, 3, 2, 4, 5], "word": list("abcde")})
    result = cv.pca(table)
    scores = result.transform(table)
    assert type(scores) is (pl.DataFrame if make_frame is dict else type(table))
    assert_allclose(np.nanvar(np.array(scores["PC1"], float), ddof=1), 1.8)
    assert np.isnan(np.array(scores["PC2"], float)[4])
    assert pl.DataFrame(result.transform(table, keep=True)).columns == ["word", "PC1", "PC2"]
    assert json.dumps(result.to_dict(), allow_nan=False)
    assert "λ = 1.8, which is 90%" in str(result.explain())


def test_new_rows_use_the_fitted_means_and_keep_their_index():
    table = pd.DataFrame(mixed(30, 3), columns=list("abc"), index=range(100, 130))
    result = cv.pca(table)
    pd.testing.assert_frame_equal(result.transform(table.iloc[[7], ::-1]), result.transform(table).iloc[[7]])
    assert all(result.plot(kind).to_dict() for kind in ("scree", "loadings"))


def test_a_stream_gives_the_same_scores(monkeypatch):
    monkeypatch.setattr("covary._engine.chunked.MOST_CHUNK_ROWS", 64)
    table = pl.DataFrame(mixed(500, 3)).with_columns(copy=pl.first() * 2)
    result = cv.pca(table.lazy())
    assert_allclose(result.variances, cv.pca(table).variances, atol=1e-14)
    assert_allclose(result.transform(table.lazy()).collect(), cv.pca(table).transform(table), atol=1e-12)


@pytest.mark.parametrize(
    ("call", "message"),
    [
        (lambda: cv.pca({"x": [1], "y": [2]}), "at least 2 complete rows"),
        (
            lambda: cv.pca({"x": [1, 2, None, None], "y": [None, None, 3, 4]}),
            "most missing values: 'x' and 'y'",
        ),
        (lambda: cv.pca({"x": [1, 1], "y": [2, 2]}), "No column varies"),
        (lambda: cv.pca(mixed(9, 2), components=3), "more than the 2"),
        (lambda: cv.pca(mixed(9, 2), exclude="x9"), "'x9' is not in"),
        (lambda: cv.pca({"x": [1, 2, 4]}).transform({"x": [1], "PC1": [2]}, keep=True), "keep=False"),
        (lambda: cv.pca(mixed(9, 2), components=0), "components must be"),
        (lambda: cv.pca(mixed(9, 2)).transform({"x0": [1]}), "lacks 'x1'"),
        (lambda: cv.pca(mixed(9, 2)).transform(mixed(9, 3)), "has 3 columns, and this needs 2"),
        (lambda: cv.pca({"x": [1, 2, 3]}).transform({"x": ["a"]}), "holds text, and the PCA needs numbers"),
        (lambda: cv.pca({"x": ["a", "b", "a"]}).transform({"x": ["c"]}), "holds 'c'.*not fitted on"),
    ],
)
def test_bad_input_is_refused(call, message):
    with pytest.raises(cv.CovaryError, match=message):
        call()


@pytest.mark.parametrize("rows", [12, 300])
def test_faint_components_keep_their_digits(rows):
    random = np.random.default_rng(0)
    sizes = np.array([3, 2, 1, 1e-3, 1e-5, 1e-6, 1e-8])
    scores = random.normal(size=(rows, 7))
    left, right = np.linalg.qr(scores - scores.mean(axis=0))[0], np.linalg.qr(random.normal(size=(7, 7)))[0]
    result = cv.pca(left * sizes @ right.T, scale=False)
    assert_allclose(np.sqrt(result.variances * (rows - 1)), sizes, rtol=1e-7)
    assert_allclose(np.abs(result.loadings.T @ right), np.eye(7), atol=1e-7)
