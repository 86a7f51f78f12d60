"""Functions that infer the kind of their weights and models that are told it share one set of checks."""

import numpy as np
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
    correlations = correlate(COUNTS)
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
    assert "Each row counts as many times as 'w' says." in correlate(COUNTS).notes
    assert "read as probabilities" in correlate(COUNTS / 12).notes[-1]
    assert "the real number of rows" in regress(COUNTS).notes[0]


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
