"""Newton's method reaches the maximum however far a feature's extreme values lie from the rest."""

import numpy as np
import pytest
from numpy.testing import assert_allclose
from scipy.special import expit

import covary as cv

ROWS = 1500
DRAWS = {
    "Pareto(0.5)": lambda rng: rng.pareto(0.5, ROWS),
    "Pareto(0.25)": lambda rng: rng.pareto(0.25, ROWS),
    "lognormal(6)": lambda rng: rng.lognormal(0, 6, ROWS),
    "sorted": lambda rng: -np.sort(-rng.lognormal(0, 6, ROWS)),
    "both tails": lambda rng: rng.standard_cauchy(ROWS) ** 3,
    "one stray value": lambda rng: np.append(rng.normal(size=ROWS - 1), 1e20),
}


def assert_at_maximum(model, design, residual, weight):
    """A Newton step worked out on the raw columns goes nowhere, and gives the same errors."""
    information = design.T * weight @ design
    lengths = np.sqrt(information.diagonal())
    vcov = np.linalg.inv(information / lengths / lengths[:, None]) / lengths / lengths[:, None]
    se = np.sqrt(vcov.diagonal())

    assert not model.separated
    assert_allclose(vcov @ (design.T @ residual) / se, 0, atol=1e-6)
    assert_allclose(model.se, se, rtol=1e-6)


def assert_logistic_maximum(model, columns, y):
    design = np.column_stack([np.ones(len(y)), *columns])
    linear = design @ model.estimate
    residual = np.where(y, expit(-linear), -expit(linear))
    assert_at_maximum(model, design, residual, expit(linear) * expit(-linear))


@pytest.mark.parametrize("slope", [0.5, 0])
@pytest.mark.parametrize("draw", DRAWS)
def test_a_logistic_fit_with_a_heavy_tailed_feature(draw, slope):
    for seed in range(3):
        rng = np.random.default_rng(seed)
        x = DRAWS[draw](rng)
        z = rng.normal(size=ROWS)
        y = rng.random(ROWS) < expit(slope * x + z - 0.5)
        model = cv.regress({"x": x, "z": z, "y": y}, "y", ["x", "z"])
        assert_logistic_maximum(model, [x, z], y)


@pytest.mark.parametrize("draw", ["Pareto(0.5)", "lognormal(6)"])
def test_heavy_tailed_features_that_share_their_extreme_rows(draw):
    for seed in range(3):
        rng = np.random.default_rng(seed)
        x = DRAWS[draw](rng)
        z = x * rng.uniform(0, 2, ROWS)
        other = DRAWS[draw](rng)
        y = rng.random(ROWS) < expit(0.5 * x + 0.2 * z - 0.3 * other)
        model = cv.regress({"x": x, "z": z, "other": other, "y": y}, "y", ["x", "z", "other"])
        assert_logistic_maximum(model, [x, z, other], y)


@pytest.mark.parametrize("draw", ["Pareto(0.5)", "lognormal(6)", "one stray value"])
def test_a_poisson_fit_whose_mean_vanishes_in_the_tail(draw):
    for seed in range(3):
        rng = np.random.default_rng(seed)
        x = DRAWS[draw](rng)
        y = rng.poisson(np.exp(1 - 0.5 * x))
        model = cv.regress({"x": x, "y": y}, "y", ["x"], family="poisson", se="classical")

        design = np.column_stack([np.ones(ROWS), x])
        mean = np.exp(design @ model.estimate)
        assert_at_maximum(model, design, y - mean, mean)


@pytest.mark.parametrize("draw", DRAWS)
def test_true_separation_beside_a_heavy_tail_spares_the_other_terms(draw):
    rng = np.random.default_rng(0)
    x = DRAWS[draw](rng)
    site = rng.choice(["a", "b"], ROWS, p=[0.9, 0.1])
    site[-1] = "a"
    y = (rng.random(ROWS) < expit(0.5 * x - 0.5)) | (site == "b")
    with pytest.warns(cv.CovaryWarning, match="Separation"):
        model = cv.regress({"x": x, "site": site, "y": y}, "y", ["x", "site"])

    rest = cv.regress({"x": x[site == "a"], "y": y[site == "a"]}, "y", ["x"])
    assert model.separated == ["site=b"]
    assert_allclose(model.estimate[:2], rest.estimate, rtol=1e-6)
    assert_allclose(model.se[:2], rest.se, rtol=1e-6)


@pytest.mark.parametrize("draw", DRAWS)
def test_a_heavy_tailed_feature_that_does_separate_is_reported(draw):
    x = DRAWS[draw](np.random.default_rng(0))
    with pytest.warns(cv.CovaryWarning, match="Separation: 'x' predicts"):
        model = cv.regress({"x": x, "y": x > np.median(x)}, "y", ["x"])
    assert "x" in model.separated
