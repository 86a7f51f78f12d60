import numpy as np
import pytest
from numpy.testing import assert_allclose

from covary._numeric.linalg.cholesky import CholeskyFactor, are_independent, inverse_root, pivoted_cholesky


def test_names_each_dependent_column_whatever_the_units():
    a, b, c = np.random.default_rng(0).normal(size=(3, 50))
    columns = np.array([a, np.full(50, 3.0), 1e9 * b, 1 - a + 2 * b, c, -c])
    factor = pivoted_cholesky(np.cov(columns))
    assert factor.independent.tolist() == [True, False, True, False, True, False]
    dependencies = factor.dependencies()
    assert [dependency.members for dependency in dependencies] == [[1], [0, 2, 3], [4, 5]]
    assert_allclose(np.concatenate([dependency.coefficients for dependency in dependencies]), [-1, 2e-9, -1])
    assert_allclose([dependency.constant(columns.mean(axis=1)) for dependency in dependencies], [3, 1, 0])


def test_the_root_inverts_the_independent_columns():
    columns = np.random.default_rng(1).normal(size=(9, 40))
    for products in (np.cov(columns), np.cov(columns[[0, 1, 1, 2, 0, 3]])):
        factor = pivoted_cholesky(products)
        root, kept = factor.inverse_root(), factor.independent
        assert_allclose(root.T @ root, np.linalg.inv(products[kept][:, kept]), atol=1e-12)


@pytest.mark.parametrize("order", [[0, 1, 2, 3], [0, 1, 1, 2, 0, 3], []], ids=str)
def test_a_factor_solves_among_the_independent_columns(order):
    rng = np.random.default_rng(2)
    columns = (rng.normal(size=(4, 40)) * [[1], [1e4], [1e-3], [7]])[order]
    products, right_side = columns @ columns.T, columns @ rng.normal(size=40)
    factor = CholeskyFactor.of(products)
    kept = factor.independent
    assert kept.tolist() == [column not in order[:index] for index, column in enumerate(order)]

    inverse = np.linalg.inv(products[kept][:, kept])
    assert_allclose(factor.inverse(), inverse)
    assert_allclose(factor.solve(right_side)[kept], inverse @ right_side[kept])
    assert not factor.solve(right_side)[~kept].any()
    whitened = factor.whitened(right_side)
    assert_allclose(whitened @ whitened, right_side[kept] @ inverse @ right_side[kept])


def test_a_correlation_matrix_may_hold_nan_for_a_constant():
    matrix = np.array([[np.nan, np.nan], [np.nan, 1.0]])
    assert pivoted_cholesky(matrix).independent.tolist() == [False, True]


def test_the_quick_check_agrees_with_elimination_in_any_units():
    a, b, c = np.random.default_rng(0).normal(size=(3, 50))
    assert are_independent(np.cov([1e-40 * a, 1e40 * b, a + b + 1e-4 * c]))
    assert not are_independent(np.cov([1e-40 * a, 1e40 * b, a + b + 1e-6 * c]))
    assert not are_independent(np.cov([a, np.ones(50)]))


@pytest.mark.parametrize("size", [0, 1, 64, 65, 301])
def test_the_inverse_root_is_that_of_numpys_factor(size):
    values = np.random.default_rng(size).normal(size=(2 * size, size))
    products = values.T @ values
    expected = np.linalg.inv(np.linalg.cholesky(products))
    assert_allclose(inverse_root(products), expected, atol=1e-13)


def test_a_matrix_that_is_not_positive_definite_has_no_inverse_root():
    assert inverse_root(np.ones((2, 2))) is None
