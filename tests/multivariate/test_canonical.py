import json

import numpy as np
import polars as pl
import pytest
from hypothesis import given
from hypothesis import strategies as st
from numpy.testing import assert_allclose
from scipy import stats
from statsmodels.multivariate.manova import MANOVA

import covary as cv
from tests import reference


def linked(rows, width, seed=0):
    random = np.random.default_rng(seed)
    return random.normal(size=(rows, width)) + random.normal(size=(rows, 1))


def split(values, cut, data=None):
    names = [f"x{index}" for index in range(values.shape[1])]
    return cv.canonical(values if data is None else data, names[:cut], names[cut:])


@pytest.mark.parametrize("case", reference.r_cases("cancor"))
def test_matches_r(case):
    result = cv.canonical(reference.r_table(case["table"]), **case["options"])
    assert_allclose(result.correlations, case["values"]["correlations"], rtol=1e-11)


@given(st.integers(1, 5), st.integers(1, 5), st.integers(0, 99))
def test_weights_make_uncorrelated_mixes_with_the_stated_correlations(left, right, seed):
    values = linked(40, left + right, seed)
    result = split(values, left)
    mixes = np.hstack([values[:, :left] @ result.left_weights, values[:, left:] @ result.right_weights])
    same, across = np.eye(min(left, right)), np.diag(result.correlations)
    assert_allclose(np.cov(mixes.T), np.block([[same, across], [across, same]]), atol=1e-10)
    assert_allclose(result.left_loadings[0, 0], np.corrcoef(values[:, 0], mixes[:, 0])[0, 1])
    assert (np.diff(result.correlations) <= 0).all()


@pytest.mark.parametrize(("left", "right"), [(2, 1), (2, 2), (3, 4), (5, 3)])
def test_the_first_test_is_that_of_a_multivariate_regression(left, right):
    values = linked(60, left + right)
    model = MANOVA(values[:, :left], np.column_stack([values[:, left:], np.ones(60)]))
    peer = model.mv_test([("all", np.eye(right, right + 1))])["all"]["stat"].loc["Wilks' lambda"]
    result = split(values, left)
    tests = [result.wilks, result.df1, result.df2, result.f, result.p]
    assert_allclose([array[0] for array in tests], peer.astype(float))


def test_later_tests_hold_their_level():
    p = []
    for seed in range(400):
        values = np.random.default_rng(seed).normal(size=(60, 7))
        values[:, 3] += 5 * values[:, 0]
        p.append(split(values, 3).p[1])
    assert stats.kstest(p, "uniform").pvalue > 0.01


def test_units_and_offsets_change_nothing():
    values = (linked(50, 4) * 10).round()
    assert_allclose(split(values * [1e200, 1e-200, 1, 1] + [0, 0, 1e15, 0], 2).p, split(values, 2).p)


def test_nearly_dependent_columns_keep_their_digits():
    values = linked(80, 4)
    near = values.copy()
    near[:, 1] = values[:, 0] + 1e-7 * values[:, 1]
    assert_allclose(split(near, 2).correlations, split(values, 2).correlations, rtol=1e-6)


def test_dependent_and_constant_columns_get_no_weight(monkeypatch):
    monkeypatch.setattr("covary._engine.chunked.MOST_CHUNK_ROWS", 64)
    values = linked(300, 5)
    padded = np.column_stack([values[:, :2], values[:, :2].sum(axis=1), np.full(300, 0.1), values[:, 2:]])
    for data in (padded, pl.DataFrame(padded, schema=[f"x{index}" for index in range(7)]).lazy()):
        result = split(padded, 4, data)
        assert_allclose(result.p, split(values, 2).p)
        assert not result.left_weights[2:].any()
        assert "'x2' and 'x3'" in result.notes[0]


def test_the_result_shows_itself(make_frame):
    result = cv.canonical(make_frame({"x": [1, 2, 3, 4, None], "y": [1, 3, 2, 4, 5]}), "x", "y")
    assert (result.n, result.correlations[0], result.p[0]) == pytest.approx((4, 0.8, 0.2))
    assert "(1 − 0.8000²) = 0.36" in str(result.explain())
    assert "Missing values: x 1" in str(result)
    assert len(result.to_frame()) == 1
    assert json.dumps(result.to_dict(), allow_nan=False)
    assert result.plot().to_dict()


def test_a_perfect_link_has_p_of_zero():
    result = cv.canonical({"x": [1, 2, 3, 5], "y": [2, 4, 6, 10]}, "x", "y")
    assert (result.correlations[0], result.p[0]) == pytest.approx((1, 0))


@pytest.mark.parametrize(
    ("left", "right", "message"),
    [
        (["a"], ["a", "b"], "in both sets"),
        ([], ["b"], "at least 1"),
        (["flat"], ["b"], "Nothing varies"),
        (["a", "c"], ["b"], "more rows than columns"),
        (["word"], ["b"], "no order"),
    ],
)
def test_bad_input_is_refused(left, right, message):
    table = {"a": [1, 2, 4], "b": [3, 1, 2], "c": [0, 5, 1], "flat": [1, 1, 1], "word": list("pqr")}
    with pytest.raises(cv.CovaryError, match=message):
        cv.canonical(table, left, right)
