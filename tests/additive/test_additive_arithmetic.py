"""The sparse design, the solver, the sample and the subsets, against dense twins."""

from functools import reduce

import numpy as np
import pytest
import statsmodels.api as sm
from hypothesis import given
from hypothesis import strategies as st
from numpy.testing import assert_allclose, assert_array_equal

import covary as cv
from covary._data.column import Column
from covary.gam.basis.axes import Axis
from covary.gam.basis.design import CellDesign
from covary.gam.data.features import Feature
from covary.gam.data.folds import FOLDS, split
from covary.gam.data.rows import AdditiveRows, hash_rows
from covary.gam.data.sampling import BottomKSample
from covary.gam.fit.elimination import _swept
from covary.gam.fit.equations import Equations
from covary.gam.fit.smoothing import solve


def rows_of(target, count=None):
    n = len(target)
    count = np.ones(n) if count is None else np.array(count, float)
    key = hash_rows([target], ["y"])
    return AdditiveRows(
        values=target[None],
        target=target,
        weight=np.ones(n),
        count=count,
        key=key,
        group=np.zeros(n, int),
        offset=np.zeros(n),
    )


def hats(values, knots):
    basis = np.array([np.interp(values, knots, unit) for unit in np.eye(len(knots))]).T
    return np.column_stack([np.nan_to_num(basis), np.isnan(values)])


@given(st.integers(0, 1000), st.integers(2, 12))
def test_the_design_is_its_dense_twin(seed, n_knots):
    rng = np.random.default_rng(seed)
    values = np.array([*rng.normal(size=(2, 60)), rng.integers(4, size=60)])
    values[rng.random(values.shape) < 0.1] = np.nan
    knots = np.sort(rng.normal(size=n_knots))
    x, z = (Axis(Feature(Column("x", "continuous", "float"), index), knots, True) for index in (0, 1))
    level = Axis(
        Feature(Column("g", "nominal", "text", tuple("abcd"), True), 2), np.array([0.0, 1, 3]), False
    )

    first, second = hats(values[0], knots), hats(values[1], knots)
    dummies = values[2][:, None] == level.knots
    products = [np.einsum("ni,nj->nij", a, b).reshape(60, -1) for a, b in [(first, second), (dummies, first)]]
    dense = np.column_stack([np.ones(60), first, dummies, *products])

    design = CellDesign.of([(), (x,), (level,), (x, z), (level, x)], values)
    weights, effects = rng.random(60), rng.normal(size=design.size)
    assert_allclose(design.gram(weights), dense.T * weights @ dense, atol=1e-10)
    assert_allclose(design.sums(weights), dense.T @ weights, atol=1e-10)
    assert_allclose(design.times(effects), dense @ effects, atol=1e-10)


def test_the_posterior_is_ridge_regression(rng):
    x, y, prior = rng.normal(size=(50, 6)), rng.normal(size=50), rng.uniform(0.1, 2, 6)
    posterior = solve(Equations(x.T @ x, x.T @ y, y @ y, 50), prior, 2.0)
    hat = np.linalg.solve(x.T @ x + np.diag(2 / prior), x.T)
    assert_allclose(posterior.coefficients, hat @ y)
    assert_allclose(posterior.influence, np.diag(hat @ x))
    assert posterior.residual_squares == pytest.approx(np.sum((y - x @ hat @ y) ** 2))


def test_sweeping_out_old_terms_leaves_the_new_ones_as_they_are_in_the_whole_fit(rng):
    x, y, prior = rng.normal(size=(50, 7)), rng.normal(size=50), rng.uniform(0.1, 2, 7)
    equations = Equations(x.T @ x, x.T @ y, y @ y, 50)
    old = solve(equations.only(np.arange(4)), prior[:4], 2.0)
    swept, scores = _swept(equations, x.T * y, old)

    left = [0, 4, 5, 6]
    expected = np.linalg.solve(x.T @ x + np.diag(2 / prior), x.T @ y)
    assert_allclose(solve(swept, prior[left], 2.0).coefficients, expected[left])
    assert_allclose(scores.sum(axis=1), swept.moment)


@given(st.lists(st.integers(1, 40), min_size=1, max_size=30))
def test_folds_share_out_every_observation_evenly(counts):
    rows = rows_of(np.arange(len(counts), dtype=float), counts)
    folds = [split(rows, None, fold).held_out for fold in range(FOLDS)]
    whole = AdditiveRows.joined(folds)
    assert_array_equal(np.bincount(whole.target.astype(int), whole.count), counts)
    assert np.ptp([fold.count.sum() for fold in folds]) <= 1


@pytest.mark.parametrize("batches", [1, 3, 40])
def test_the_sample_is_the_least_keys_with_all_their_copies(small_sample, rng, batches):
    target = rng.integers(3000, size=12_000).astype(float)
    parts = (BottomKSample.of(rows_of(part)) for part in np.array_split(target, batches))
    sample = reduce(BottomKSample.merge, parts).compacted()
    keys, counts = np.unique(rows_of(target).key, return_counts=True)
    assert_array_equal(sample.parts[0].key, keys[:1024])
    assert_array_equal(sample.parts[0].count, counts[:1024])
    assert (sample.usable, sample.is_whole) == (12_000, False)


def test_level_effects_are_those_of_a_mixed_model(rng):
    group = rng.integers(40, size=400)
    y = rng.normal(size=40)[group] * 0.5 + rng.normal(size=400)
    mixed = sm.MixedLM(y, np.ones(400), group).fit()
    expected = np.array([mixed.fe_params[0] + mixed.random_effects[level].iloc[0] for level in range(40)])
    model = cv.additive({"g": group, "y": y}, "y", kinds={"g": "nominal"})
    assert_allclose(model.predict({"g": np.arange(40)}), expected, atol=0.005)


def test_subsets_agree_with_least_squares_on_a_linear_truth(rng):
    x = rng.normal(size=(4, 5000))
    x[1] += 0.7 * x[0]
    y = 2 * x[0] + x[1] + 1.5 * x[2] + rng.normal(size=5000)
    subsets = cv.additive(dict(zip("abcd", x, strict=True)) | {"y": y}, "y")._subsets

    def r2(*indices):
        return sm.OLS(y, sm.add_constant(x[list(indices)].T)).fit().rsquared_adj

    order, gains = zip(*subsets.forward(), strict=True)
    assert order == ("a", "c", "b", "d")
    assert_allclose(np.cumsum(gains), [r2(0), r2(0, 2), r2(0, 1, 2), r2(0, 1, 2, 3)], atol=0.003)
    assert subsets.lost_without(["a"]) == pytest.approx(r2(0, 1, 2) - r2(1, 2), abs=0.003)
    assert subsets.explained(["b"]) == pytest.approx(r2(1), abs=0.003)
    assert [step.column for step in subsets.forward(1, among=["b", "d"])] == ["b"]


def test_forward_selection_finds_columns_that_matter_only_together(rng):
    a, b, c, noise = rng.normal(size=(4, 2000))
    subsets = cv.additive({"c": c, "a": a, "b": b, "y": 2 * a * b + 0.5 * c + noise}, "y")._subsets
    assert {step.column for step in subsets.forward(2)} == {"a", "b"}
