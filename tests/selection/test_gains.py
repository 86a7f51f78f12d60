"""`rank(by="added")` and `select` judge a column by what it adds to the others."""

import numpy as np
import polars as pl
import pytest
from numpy.testing import assert_allclose

import covary as cv


@pytest.fixture
def table():
    """The variance of y is 9 from a, 4 from the square of b, 1 from c and 1 from noise."""
    a, b, c, idle, blur, noise = np.random.default_rng(0).normal(size=(6, 4000))
    y = 3 * a + np.sqrt(2) * b**2 + c + noise
    return pl.DataFrame({"near_a": a + blur / 4, "idle": idle, "c": c, "b": b, "a": a, "y": y})


def test_gains_are_the_shares_of_the_variance_that_were_planted(table):
    ranking = cv.rank(table, "y", by="added")
    assert ranking.columns[:3] == ["a", "b", "c"]
    assert_allclose(ranking.scores, np.array([9, 4, 1, 0, 0]) / 15, atol=0.02)


def test_the_best_few_pass_over_a_near_copy(table):
    assert cv.select(table, target="y", k=3).kept == ["c", "b", "a"]


def test_a_stream_gives_the_same_order(table):
    assert cv.rank(table.lazy(), "y", by="added").columns[:3] == ["a", "b", "c"]


def test_a_close_column_stays_only_where_the_fit_needs_it(table):
    assert "near_a" in cv.select(table, target="y").dropped

    # Along a coast, latitude and longitude are close, and the price depends on the distance inland.
    along, inland, noise = np.random.default_rng(1).normal(size=(3, 3000))
    coast = {"latitude": along + inland / 6, "longitude": -along + inland / 6, "price": inland + noise / 2}
    selection = cv.select(coast, target="price")
    assert selection.kept == ["latitude", "longitude"]
    assert "stays although" in selection.notes[0]


@pytest.mark.parametrize("k", [None, 1])
def test_a_category_is_kept_before_its_numeric_code(k):
    rng = np.random.default_rng(2)
    code = rng.integers(0, 6, 600)
    names = np.array(["eye", "hip", "ear", "skin", "bone", "lung"])[code]
    table = {"number": 100 + 10 * code, "specialty": names, "y": code + rng.normal(size=600)}
    selection = cv.select(table, target="y", k=k)
    assert selection.dropped == {"number": "a numeric code for 'specialty'"}


def test_columns_that_matter_only_together_are_found():
    a, b, *idle = np.random.default_rng(3).normal(size=(6, 2000))
    table = {f"idle{index}": values for index, values in enumerate(idle[1:])}
    assert cv.select(table | {"a": a, "b": b, "y": a * b + idle[0] / 2}, target="y", k=2).kept == ["a", "b"]
