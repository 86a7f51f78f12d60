"""Files that a release wrote must open whole in every later one. Never rewrite them: add new ones."""

from pathlib import Path

from numpy.testing import assert_allclose

import covary as cv

FOLDER = Path(__file__).parent
NEW_ROWS = {"age": [25, 80], "site": ["a", "b"], "dose": [1.0, 64.0]}


def test_a_version_1_model_predicts_as_it_did():
    # Fitted to wait = 2 + age ÷ 10 + 3 for site b, with residuals that cancel.
    model = cv.Model.load(FOLDER / "model-1.json")
    assert_allclose(model.predict(NEW_ROWS), [4.5, 13])
    assert (model.terms, model.n, model.reference) == (["intercept", "age", "site=b"], 8, {"site": "a"})


def test_a_version_1_model_gains_the_covariance_of_its_terms():
    model = cv.Model.load(FOLDER / "model-1.json")
    assert_allclose(model.vcov.diagonal(), model.se**2)


def test_a_version_1_recipe_applies_as_it_did():
    # Min-max scaling learnt on ages 20 to 60, then bins of dose cut at 2 and 10.
    prepared = cv.Recipe.load(FOLDER / "recipe-1.json").apply(NEW_ROWS)
    assert_allclose(prepared["age"], [0.125, 1.5])
    assert prepared["dose"].to_list() == [0, 2]


def test_a_stored_encoding_applies_as_it_did():
    # Learnt on sites a, a, b, c and ages 20, 40, 90 with one missing.
    encoded = cv.Recipe.load(FOLDER / "recipe-1-encode.json").apply({"site": ["b", "z"], "age": [None, 7]})
    assert encoded.columns == ["age", "site=a", "site=b", "site=c", "age=(missing)"]
    assert_allclose(encoded, [[40, 0, 1, 0, 1], [7, 0.5, 0.25, 0.25, 0]])
