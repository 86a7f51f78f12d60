"""Weights mean the same, and are checked alike, in every function."""

from functools import partial

import numpy as np
import polars as pl
import pytest
from numpy.testing import assert_allclose

import covary as cv

X = np.array([1.0, 2, 4, 7, 11, 12])
Y = np.array([2.5, 1, 6, 5, 14, 9])
COUNTS = np.array([3, 1, 0, 2, 5, 1])


def correlate(weights, name="w", **options):
    return cv.correlate({"x": X, "y": Y, "w": weights}, columns=["x", "y"], weights=name, **options)


def regress(weights, name="w", **options):
    return cv.regress({"x": X, "y": Y, "w": weights}, "y", ["x"], weights=name, **options)


def test_counts_match_repeated_rows():
    x, y = X.repeat(COUNTS), Y.repeat(COUNTS)
    correlations = correlate(COUNTS, weight_kind="frequency")
    model = regress(COUNTS, weight_kind="frequency")
    assert correlations.matrix[0, 1] == pytest.approx(np.corrcoef(x, y)[0, 1])
    assert_allclose(model.estimate, np.polyfit(x, y, 1)[::-1])
    assert correlations.n[0, 1] == model.n == len(x)


@pytest.mark.parametrize(("kind", "se_kind"), [("precision", "classical"), ("sampling", "hc1")])
def test_other_kinds_match_weighted_least_squares_on_the_real_rows(kind, se_kind):
    model = regress(COUNTS, weight_kind=kind)
    assert_allclose(model.estimate, np.polyfit(X, Y, 1, w=np.sqrt(COUNTS))[::-1])
    assert (model.n, model.se_kind) == (5, se_kind)


def test_a_note_says_how_the_weights_were_read():
    for function in (correlate, regress):
        assert (
            "The weight 'w' says how many times each row counts."
            in function(COUNTS, weight_kind="frequency").notes
        )
        assert "the real number of rows" in function(COUNTS).notes[0]


def test_precisions_give_a_correlation_the_test_of_weighted_least_squares():
    pair = correlate(COUNTS, weight_kind="precision")["x", "y"]
    assert (pair.n, pair.p) == (5, pytest.approx(regress(COUNTS, weight_kind="precision")["x"].p))


def survey_p(rng, ask, are_far_rows_heavy):
    x, y, z = rng.normal(size=(3, 300))
    weights = rng.integers(500, 3000, 300)
    spread = weights / 1000 if are_far_rows_heavy else 1
    return ask({"x": x * spread, "y": y * spread, "z": z, "w": weights})["x", "y"].p


@pytest.mark.simulation
@pytest.mark.parametrize(
    ("function", "options", "are_far_rows_heavy"),
    [
        (cv.correlate, {}, False),
        (cv.correlate, {}, True),
        (cv.correlate, {"method": "spearman"}, False),
        (cv.correlate, {"method": "kendall"}, False),
        (cv.correlate, {"given": "z", "against": "y"}, False),
        (cv.information, {"bins": 3}, False),
    ],
)
def test_weights_of_no_stated_kind_keep_the_size_of_a_test(function, options, are_far_rows_heavy):
    rng = np.random.default_rng(0)
    ask = partial(function, columns=["x", "y"], weights="w", **options)
    assert 0.025 <= np.mean([survey_p(rng, ask, are_far_rows_heavy) < 0.05 for _ in range(500)]) <= 0.075


def test_a_pair_counts_only_its_own_weighted_rows():
    table = {"x": X, "y": Y, "z": [1.0, np.nan, 3, 2, 5, 4], "w": COUNTS / 7}
    for data in (table, pl.DataFrame(table).lazy()):
        assert cv.correlate(data, weights="w").n[0].tolist() == [5, 5, 4]
        assert cv.correlate(data, weights="w", against="x", missing="complete").n.tolist() == [4, 4]
        assert cv.information(data, weights="w", against="x").n.tolist() == [5, 4]


@pytest.mark.parametrize("function", [correlate, regress])
@pytest.mark.parametrize(
    ("weights", "name", "code"),
    [
        (COUNTS, COUNTS, "not_a_column_name"),
        (COUNTS, "weight", "unknown_column"),
        (list("abcabc"), "w", "not_numeric"),
        (COUNTS - 1, "w", "negative_weight"),
    ],
)
def test_bad_weights_are_refused_alike(function, weights, name, code):
    with pytest.raises(cv.CovaryError) as error:
        function(weights, name)
    assert error.value.code == code


def test_a_model_drops_a_row_without_a_weight_and_the_rest_refuse_it():
    weights = [1, 2, None, 1, 2, 1]
    assert regress(weights).dropped == 1
    with pytest.raises(cv.CovaryError, match="1 missing value"):
        correlate(weights)


def test_weights_that_are_all_zero_or_a_category_are_refused():
    with pytest.raises(cv.CovaryError, match="all 0"):
        correlate(0 * COUNTS)
    with pytest.raises(cv.CovaryError, match="category with no order"):
        correlate(COUNTS, kinds={"w": "nominal"})
