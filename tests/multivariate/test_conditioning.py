import json

import mpmath
import numpy as np
import polars as pl
import pytest
from hypothesis import given
from hypothesis import strategies as st
from numpy.testing import assert_allclose

import covary as cv

RANK_ONE = [[1, 2, 3], [10, 20, 30], [100, 200, 300]]


def exact_condition(matrix):
    with mpmath.workdps(200):
        values = mpmath.svd_r(mpmath.matrix(np.asarray(matrix).tolist()), compute_uv=False)
        return float(max(values) / min(values))


def test_a_ridge_mends_a_matrix_of_rank_one():
    assert cv.conditioning(RANK_ONE).rank == cv.conditioning(RANK_ONE, gram=True).rank == 1
    result = cv.conditioning(RANK_ONE, gram=True, ridge=0.1)
    assert (result.rank, result.definiteness, result.dependencies) == (3, "positive definite", [])
    assert result.norm == pytest.approx(141_414.1, abs=0.01)
    assert np.linalg.norm(result.inverse) == pytest.approx(14.1421356) == result.inverse_norm
    assert result.condition_frobenius == pytest.approx(1_999_897.38, abs=0.01)
    assert result.condition == pytest.approx(1_414_141, rel=1e-11)
    assert result.determinant == pytest.approx(1414.141, rel=1e-11)
    assert "141,414.1 × 14.1421356 = 1,999,897.38" in str(result.explain())


@pytest.mark.parametrize(
    ("matrix", "ridge", "expected"),
    [(RANK_ONE, 10, 20_000.374), ([[1, 2, 3], [20, 10, 30], [100, 300, 200]], 0.1, 243_447.30)],
)
def test_textbook_frobenius_conditions(matrix, ridge, expected):
    result = cv.conditioning(matrix, gram=True, ridge=ridge)
    assert result.condition_frobenius == pytest.approx(expected, rel=5e-8)


@pytest.mark.parametrize("gram", [False, True])
def test_a_singular_matrix_names_its_dependency(gram):
    result = cv.conditioning([[1, 2, 3], [4, 5, 9], [6, 7, 13]], gram=gram)
    assert (result.rank, result.determinant, result.condition) == (2, 0, np.inf)
    assert [str(dependency) for dependency in result.dependencies] == ["x0 + x1 − x2 = 0"]
    assert_allclose(result.dependencies[0].coefficients, [1, 1, -1])
    assert np.isnan(result.inverse).all()
    assert json.dumps(result.to_dict(), allow_nan=False)


def test_dependencies_use_a_tables_names_and_units(make_frame):
    a, b, c = np.random.default_rng(0).normal(size=(3, 500))
    table = make_frame({"a": a, "zero": 0 * a, "b": b * 1e-9, "c": c, "sum": 2 * a - 3 * b})
    assert repr(cv.conditioning(table, gram=True).dependencies) == "[zero = 0, 2 × a − 3e+09 × b − sum = 0]"


@pytest.mark.parametrize("symmetric", [False, True])
def test_ordinary_matrices_match_numpy(symmetric):
    matrix = np.random.default_rng(1).normal(size=(9, 9))
    matrix = matrix + matrix.T if symmetric else matrix
    result = cv.conditioning(matrix)
    assert result.condition == pytest.approx(np.linalg.cond(matrix))
    assert result.condition_frobenius == pytest.approx(np.linalg.cond(matrix, "fro"))
    assert result.determinant == pytest.approx(np.linalg.det(matrix))
    assert_allclose(result.eigenvalues, np.sort(np.linalg.eigvals(matrix))[::-1])
    assert_allclose(result.inverse @ matrix, np.eye(9), atol=1e-12)
    assert result.definiteness == ("indefinite" if symmetric else "not symmetric")


@pytest.mark.parametrize(
    ("matrix", "expected"),
    [
        ([[2, 1], [1, 2]], "positive definite"),
        ([[1, 1], [1, 1]], "positive semi-definite"),
        ([[1, 2], [2, 1]], "indefinite"),
        ([[0, 1], [1, 0]], "indefinite"),
        ([[-2, 1], [1, -2]], "negative definite"),
        ([[-1, 1], [1, -1]], "negative semi-definite"),
        ([[0, 0], [0, 0]], "positive semi-definite"),
    ],
)
@pytest.mark.parametrize("units", [(1, 1), (1e100, 1e100), (1e-100, 1e-100), (3e40, 7e-30)])
def test_definiteness_and_rank_ignore_units(matrix, expected, units):
    result = cv.conditioning(np.array(matrix) * np.outer(units, units))
    assert (result.definiteness, result.rank) == (expected, np.linalg.matrix_rank(matrix))


@given(st.integers(1, 7), st.integers(1, 7), st.integers(1, 7), st.integers(0, 999), st.booleans())
def test_rank_is_that_of_the_factors_in_any_units(rows, rank, width, seed, gram):
    random = np.random.default_rng(seed)
    plain = random.integers(-9, 10, (rows, rank)) @ random.integers(-9, 10, (rank, width))
    matrix = plain * 10.0 ** random.integers(-30, 30, width)
    result = cv.conditioning(matrix, gram=gram)
    assert result.rank == np.linalg.matrix_rank(plain)
    for dependency in result.dependencies:
        parts = matrix[:, [int(name[1:]) for name in dependency.columns]] * dependency.coefficients
        assert np.abs(parts.sum(axis=1)).max() <= 1e-9 * np.abs(parts).max()


def test_a_badly_scaled_matrix_keeps_its_small_singular_values():
    matrix = np.random.default_rng(2).normal(size=(5, 5)) * [1e12, 1, 1e-15, 1e3, 1e-4]
    assert cv.conditioning(matrix).condition == pytest.approx(exact_condition(matrix), rel=1e-10)
    assert cv.conditioning(matrix, gram=True).condition == pytest.approx(
        exact_condition(matrix) ** 2, rel=1e-10
    )
    assert_allclose(matrix @ cv.conditioning(matrix).inverse, np.eye(5), atol=1e-10)


def test_the_gram_matrix_is_not_formed_where_that_would_lose_the_rank():
    powers = np.vander(np.linspace(1, 2, 40), 9)
    result = cv.conditioning(powers, gram=True)
    assert result.rank == 9 > np.linalg.matrix_rank(powers.T @ powers)
    assert result.condition == pytest.approx(exact_condition(powers) ** 2, rel=1e-5)


@pytest.mark.parametrize(
    ("matrix", "gram"), [(RANK_ONE, True), (RANK_ONE, False), ([[1, 1.001], [1.001, 1]], False)]
)
@pytest.mark.parametrize("ridge", [0, 0.5])
def test_ridge_for_reaches_the_wanted_condition(matrix, gram, ridge):
    wanted = cv.conditioning(matrix, gram=gram, ridge=ridge).ridge_for(100)
    assert cv.conditioning(matrix, gram=gram, ridge=wanted).condition == pytest.approx(100)


def test_a_good_matrix_needs_no_ridge():
    assert cv.conditioning(np.eye(3)).ridge_for(10) == 0


def test_a_stream_with_missing_values_matches_its_complete_rows(monkeypatch):
    monkeypatch.setattr("covary._engine.chunked.MOST_CHUNK_ROWS", 64)
    values = np.random.default_rng(3).normal(size=(500, 3)) + 1e5
    values[:70, 1] = np.nan
    result = cv.conditioning(pl.DataFrame(values).lazy(), gram=True)
    assert result.n == 430
    assert result.condition == pytest.approx(np.linalg.cond(values[70:]) ** 2, rel=1e-8)


@pytest.mark.parametrize("gram", [False, True])
def test_an_excluded_column_takes_its_dependency_with_it(gram):
    matrix = np.array([[1, 2, 3], [4, 5, 9], [6, 7, 13]])
    result = cv.conditioning(matrix, gram=gram, exclude="x1")
    assert (result.columns, result.dependencies) == (["x0", "x2"], [])
    assert result.condition == pytest.approx(cv.conditioning(matrix[:, [0, 2]], gram=gram).condition)


def test_a_covariance_result_gives_its_names():
    a, b = np.random.default_rng(4).normal(size=(2, 200))
    result = cv.conditioning(cv.covariance({"a": a, "b": b, "c": a + b}))
    assert (repr(result.dependencies), result.definiteness) == ("[a + b − c = 0]", "positive semi-definite")


def test_the_chart_shows_condition_falling_as_distortion_rises():
    points = pl.DataFrame(cv.conditioning(RANK_ONE, gram=True)._charts()["ridge"]()["data"]["values"])
    assert_allclose(points["condition"], 1 + 141_414 / points["ridge"])
    assert_allclose(points["distortion"], points["ridge"] * 3**0.5 / 141_414)
    assert cv.conditioning(RANK_ONE).plot().to_dict()


@pytest.mark.parametrize(
    ("call", "message"),
    [
        (lambda: cv.conditioning([[1, None], [2, 3]]), "'x1' has a missing value"),
        (lambda: cv.conditioning(np.array([[1, np.inf], [2, 3]])), "infinity"),
        (lambda: cv.conditioning(RANK_ONE, ridge=-1), "ridge must be"),
        (lambda: cv.conditioning([[1, 2, 3]], ridge=1), "gram=True"),
        (lambda: cv.conditioning([[1, 2, 3]]).ridge_for(10), "gram=True"),
        (lambda: cv.conditioning(RANK_ONE).ridge_for(1), "above 1"),
        (lambda: cv.conditioning([[0, 0], [0, 0]]).ridge_for(10), "all zeros"),
        (lambda: cv.conditioning(RANK_ONE, ridge=np.inf), r"ridge must be finite. Use \.ridge_for"),
        (lambda: cv.conditioning(cv.covariance(np.eye(3)), exclude="x0"), "exclude= cannot cut"),
        (lambda: cv.conditioning(cv.covariance(np.eye(3)), columns="x0"), "columns= cannot cut"),
        (lambda: cv.conditioning([]), "no rows"),
    ],
)
def test_bad_input_is_refused(call, message):
    with pytest.raises(cv.CovaryError, match=message):
        call()
