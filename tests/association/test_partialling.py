"""Partialling a scatter matrix, against least squares on the rows."""

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from numpy.testing import assert_allclose

from covary._numeric.linalg.partialling import ControlFit, residual_correlation


def centred(values):
    return values - values.mean(axis=0)


@given(st.integers(0, 99), st.integers(0, 4))
def test_matches_least_squares_on_the_rows(seed, n_controls):
    random = np.random.default_rng(seed)
    shared = random.normal(size=(30, 1))
    controls = centred(shared + random.normal(size=(30, n_controls))) * 10.0 ** np.arange(n_controls)
    columns = centred(shared + random.normal(size=(30, 3)))
    coefficients = np.linalg.pinv(controls) @ columns
    residuals = columns - controls @ coefficients

    fit = ControlFit.of(controls.T @ controls, controls.T @ columns)
    scatter = fit.residual_scatter(columns.T @ columns)
    assert_allclose(fit.coefficients(), coefficients, atol=1e-11)
    assert_allclose(scatter, residuals.T @ residuals, atol=1e-10)
    assert_allclose(residual_correlation(scatter, np.zeros(3)), np.corrcoef(residuals.T), atol=1e-12)


def test_inflation_adds_up_the_variance_inflation_factors():
    fit = ControlFit.of(np.array([[4, 3.6], [3.6, 9]]), np.zeros((2, 1)))
    assert fit.total_inflation() == pytest.approx(2 / (1 - 0.6**2))


def test_a_residual_within_its_noise_has_no_correlation():
    correlation = residual_correlation(np.array([[4, 1e-9], [1e-9, 1e-16]]), np.array([1e-6, 1e-6]))
    assert np.isnan(correlation).tolist() == [[False, True], [True, True]]
