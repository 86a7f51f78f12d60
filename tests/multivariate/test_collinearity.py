"""The shared measures of collinearity, against statsmodels and their textbook definitions."""

import numpy as np
import pytest
import statsmodels.api as sm
from numpy.testing import assert_allclose
from statsmodels.stats.outliers_influence import variance_inflation_factor

from covary._numeric.linalg.cholesky import pivoted_cholesky
from covary._summaries.cross_product import CrossProduct
from covary.multivariate import collinearity
from covary.multivariate.collinearity import Collinearity, VarianceDecomposition


def overlapping(width=7, rows=200, seed=0):
    """Columns × rows, driven by three shared factors."""
    random = np.random.default_rng(seed)
    shared = random.normal(size=(width, 3)) @ random.normal(size=(3, rows))
    return shared + 0.4 * random.normal(size=(width, rows))


def products_of(columns):
    return CrossProduct.of(np.array(columns, float), np.ones(len(columns)))


def collinearity_of(columns):
    scatter = products_of(columns).scatter
    return Collinearity.of(scatter, np.linalg.inv(scatter), scatter.diagonal())


def peer_vif(columns):
    design = sm.add_constant(columns.T, prepend=False)
    return np.array([variance_inflation_factor(design, index) for index in range(len(columns))])


def test_vif_matches_statsmodels():
    columns = overlapping()
    assert_allclose(collinearity_of(columns).vif, peer_vif(columns))
    assert_allclose(VarianceDecomposition.of(np.corrcoef(columns)).vif, peer_vif(columns))


@pytest.mark.parametrize("group", [slice(1, 3), slice(0, 5), slice(4, 5), slice(0, 7)])
def test_generalised_vif_is_the_ratio_of_determinants(group):
    columns = overlapping()
    correlation = np.corrcoef(columns)
    others = np.delete(np.arange(7), group)
    apart = np.linalg.det(correlation[group, group]) * np.linalg.det(correlation[np.ix_(others, others)])
    assert collinearity_of(columns).generalised_vif(group) == pytest.approx(
        apart / np.linalg.det(correlation)
    )


@pytest.mark.parametrize("width", [7, 410])
def test_the_condition_number_is_that_of_the_standardised_columns(width):
    columns = overlapping(width, rows=2 * width + 50)
    standardised = (columns.T - columns.mean(axis=1)) / columns.std(axis=1)
    assert collinearity_of(columns).condition_number() == pytest.approx(
        np.linalg.cond(standardised), rel=1e-5
    )


@pytest.mark.parametrize("highest_first", [True, False])
@pytest.mark.parametrize("seed", range(3))
def test_elimination_matches_refitting_after_each_drop(highest_first, seed):
    columns = overlapping(seed=seed)
    remaining = list(range(7))
    expected = {}
    while (vif := peer_vif(columns[remaining])).max() > 2:
        worst = vif.argmax() if highest_first else np.flatnonzero(vif > 2)[-1]
        expected[remaining.pop(worst)] = vif[worst]

    dropped = collinearity.eliminate_by_vif(np.corrcoef(columns), 2, max, highest_first=highest_first)
    assert list(dropped) == list(expected) != []
    assert dropped == pytest.approx(expected)


def test_elimination_first_breaks_exact_dependencies():
    a, b, c, noise = np.random.default_rng(0).normal(size=(4, 100))
    columns = np.array([a, b, a + b, c, c + 0.1 * noise])
    dropped = collinearity.eliminate_by_vif(np.corrcoef(columns), 5, min, highest_first=False)
    assert dropped == pytest.approx({0: np.inf, 3: peer_vif(columns[1:])[2]})


def test_the_variance_decomposition_names_the_columns_of_a_near_dependency():
    a, b, c, noise = np.random.default_rng(0).normal(size=(4, 300))
    columns = np.array([a, c, 2 * b, a + 2 * b + 0.01 * noise])
    decomposition = VarianceDecomposition.of(np.corrcoef(columns))
    singular = np.linalg.svdvals((columns.T - columns.mean(axis=1)) / columns.std(axis=1))
    assert_allclose(decomposition.condition_indices, singular[0] / singular[::-1])
    assert decomposition.involved(0).tolist() == [3, 2, 0]
    assert not len(decomposition.involved(1))


def test_exact_dependencies_leave_out_constants_and_saturated_fits():
    a, b, c = np.random.default_rng(0).normal(size=(3, 50))
    dependencies = collinearity.exact_dependencies(products_of([a, 0 * a, b, c, 3 + a - c]))
    assert collinearity.members_of(dependencies) == [0, 3, 4]
    assert not collinearity.exact_dependencies(products_of(overlapping(rows=4)))


def test_a_near_dependency_keeps_the_terms_with_a_clear_t():
    a, b, c, noise = np.random.default_rng(0).normal(size=(4, 500))
    total = a + 0.002 * b - 2 * c + 0.05 * noise
    peer = sm.OLS(total, sm.add_constant(np.column_stack([a, b, c]), prepend=False)).fit()
    (dependency,) = collinearity.near_dependencies(products_of([a, b, c, total]), 0.01)
    assert dependency.others.tolist() == np.flatnonzero(np.abs(peer.tvalues[:3]) > 5).tolist() == [0, 2]
    assert_allclose(dependency.coefficients, peer.params[[0, 2]])
    assert not list(collinearity.near_dependencies(products_of([a, b, c, total]), 1e-10))


def test_equations_are_in_the_columns_own_units():
    a, b, c = np.random.default_rng(0).normal(size=(3, 50))
    unit = 2.0 ** np.array([0, 3, 30, -4, 1, 0])
    scaled = np.array([a, np.full(50, 3.0), 1e9 * b, 1 - a + 2 * b, c, -c]) / unit[:, None]
    equations = [
        collinearity.equation_of(dependency, list("akbtcd"), unit, scaled.mean(axis=1))
        for dependency in pivoted_cholesky(np.cov(scaled)).dependencies()
    ]
    assert equations == ["k = 3", "t = 1 − a + 2e-09 × b", "d = −c"]


def test_an_empty_combination_is_zero_and_a_long_one_is_cut():
    assert collinearity.linear_combination([], np.empty(0)) == "0"
    assert collinearity.linear_combination(list("abcdefghij"), np.ones(10)).endswith("g + h and 2 more terms")
