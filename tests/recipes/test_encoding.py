"""The step "encode" gives complete columns of numbers, for the fitted rows and for new ones."""

import numpy as np
import polars as pl
import pytest
from numpy.testing import assert_allclose, assert_array_equal
from polars.testing import assert_frame_equal
from sklearn.preprocessing import OneHotEncoder

import covary as cv

TABLE = {
    "site": ["a", "a", "b", "c"],
    "age": [20.0, None, 40.0, 90.0],
    "dose": [1.0, 2.0, 3.0, 8.0],
    "smoker": ["yes", "no", "no", "no"],
    "y": [1.0, 2.0, None, 4.0],
}


def test_indicators_match_scikit_learns(make_frame):
    levels = np.random.default_rng(0).choice(list("abcde"), 200)
    table = make_frame({"site": levels.tolist()})
    encoded = pl.DataFrame(cv.prepare(table, steps="encode").apply(table))
    assert encoded.columns == [f"site={level}" for level in "abcde"]
    assert_array_equal(encoded.to_numpy(), OneHotEncoder().fit_transform(levels[:, None]).toarray())


def test_missing_values_are_filled_and_flagged_but_not_the_targets():
    encoded = cv.prepare(TABLE, target="y", steps="encode").apply(TABLE)
    assert encoded["age"].to_list() == [20, 40, 40, 90]
    assert encoded["age=(missing)"].to_list() == [0, 1, 0, 0]
    assert encoded["smoker"].to_list() == [1, 0, 0, 0]
    assert encoded["y"].null_count() == 1
    assert "dose=(missing)" not in encoded.columns


def test_what_the_fit_never_saw_gets_the_average():
    recipe = cv.prepare(TABLE, target="y", steps="encode")
    new = {"site": ["z", None], "age": [1.0, 2.0], "dose": [None, 1.0], "smoker": ["maybe", "no"]}
    encoded = recipe.apply(new)
    assert_allclose(encoded.select("site=a", "site=b", "site=c"), [[0.5, 0.25, 0.25]] * 2)
    assert encoded["dose"].to_list() == [2.5, 1]
    assert encoded["smoker"].to_list() == [0.25, 0]


def test_rare_and_new_levels_share_an_indicator():
    table = {"site": ["b"] * 5 + ["a"] * 4 + ["c", "d", None]}
    recipe = cv.prepare(table, steps=("encode", {"max_levels": 2}))
    encoded = recipe.apply({"site": ["a", "c", "z", None]})
    assert encoded.columns == ["site=a", "site=b", "site=(other)", "site=(missing)"]
    assert encoded.to_numpy().argmax(axis=1).tolist() == [0, 2, 2, 3]


def test_what_cannot_be_a_number_is_dropped_with_its_reason():
    table = {"id": [f"P{row}" for row in range(200)], "unit": ["kg"] * 200, "x": np.arange(200) % 7 / 2}
    recipe = cv.prepare(table, steps="encode")
    assert recipe.apply(table).columns == ["x"]
    assert (recipe.reasons["id"], recipe.reasons["unit"]) == ("an identifier", "constant")


def test_it_chains_saves_explains_and_streams(tmp_path):
    steps = [("discretize", {"bins": {"dose": 2}, "labels": True}), "encode", "zscore"]
    recipe = cv.prepare(TABLE, target="y", steps=steps)
    recipe.save(tmp_path / "recipe.json")
    loaded = cv.Recipe.load(tmp_path / "recipe.json")

    encoded = recipe.apply(TABLE)
    assert loaded == recipe
    assert_allclose(encoded.drop("y").to_numpy().std(axis=0, ddof=1), 1)
    assert_frame_equal(loaded.apply(pl.LazyFrame(TABLE)).collect(), encoded)
    assert "site=b" in str(recipe.explain("site"))


def test_a_name_that_is_taken_is_refused():
    with pytest.raises(cv.CovaryError, match="would add 'site=a'"):
        cv.prepare(TABLE | {"site=a": [1, 2, 3, 4]}, steps="encode")
