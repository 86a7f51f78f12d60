"""The estimators keep scikit-learn's contract, and give covary's own answers."""

import numpy as np
import pandas as pd
import polars as pl
import pytest
from numpy.testing import assert_allclose, assert_array_equal
from sklearn.linear_model import LinearRegression, LogisticRegression, Ridge
from sklearn.model_selection import GridSearchCV, KFold, cross_val_score
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import StandardScaler
from sklearn.utils import estimator_checks

import covary as cv
from covary.sklearn import (
    AdditiveClassification,
    AdditiveRegression,
    Classification,
    Discretizer,
    Encoder,
    Normalizer,
    Regression,
    Selector,
)

TRANSFORMERS = [Normalizer(), Normalizer("normal"), Discretizer(), Encoder(), Selector()]
MODELS = [Regression(), Classification(), AdditiveRegression(), AdditiveClassification()]


@pytest.fixture
def houses():
    rng = np.random.default_rng(0)
    area, age, town = rng.normal(100, 20, 300), rng.normal(40, 9, 300), rng.choice(["a", "b", "c"], 300)
    frame = pd.DataFrame(
        {"area": area, "feet": area * 10.76, "y": age, "town": town}, index=np.arange(300) + 7
    )
    return frame, 3 * area - age + 20 * (town == "b") + rng.normal(size=300)


@pytest.fixture
def ordinary():
    """Has a date, a key, missing values, and a level in the last row that no other fold sees."""
    rng = np.random.default_rng(4)
    age = rng.normal(50, 10, 300)
    town = rng.choice(["a", "b", "c"], 300).astype(object)
    y = age / 10 + 3 * (town == "b") + rng.normal(size=300) / 2
    age[::17] = np.nan
    town[5::31] = None
    town[-1] = "new"
    seen = pd.date_range("2020-01-01", periods=300).to_numpy()[rng.permutation(300)]
    return pd.DataFrame({"id": [f"P{row}" for row in range(300)], "age": age, "town": town, "seen": seen}), y


@pytest.mark.filterwarnings("ignore:Separation")
@estimator_checks.parametrize_with_checks([*TRANSFORMERS, *MODELS])
def test_estimators_pass_scikit_learns_checks(estimator, check):
    check(estimator)


@pytest.mark.parametrize("transformer", TRANSFORMERS, ids=repr)
@pytest.mark.parametrize(
    "check",
    [
        estimator_checks.check_dataframe_column_names_consistency,
        estimator_checks.check_get_feature_names_out_error,
        estimator_checks.check_transformer_get_feature_names_out,
        estimator_checks.check_transformer_get_feature_names_out_pandas,
        estimator_checks.check_set_output_transform,
        estimator_checks.check_set_output_transform_pandas,
        estimator_checks.check_global_output_transform_pandas,
        estimator_checks.check_set_output_transform_polars,
    ],
)
@pytest.mark.filterwarnings("ignore:X (has|does not have valid) feature names")
def test_transformers_pass_the_checks_of_names_and_output(transformer, check):
    check(type(transformer).__name__, transformer)


@pytest.mark.parametrize("library", ["pandas", "polars"])
def test_a_pipeline_keeps_names_and_categories(houses, library):
    X, y = houses
    X = X if library == "pandas" else pl.from_pandas(X)
    pipeline = make_pipeline(Selector(), Normalizer(), Regression()).set_output(transform=library).fit(X, y)
    assert pipeline[:-1].get_feature_names_out().tolist() == ["area", "y", "town"]
    assert list(pipeline[:-1].transform(X).columns) == ["area", "y", "town"]
    assert pipeline.score(X, y) > 0.999


def test_a_search_can_tune_the_steps(houses):
    X, y = houses
    search = GridSearchCV(make_pipeline(Discretizer(), Regression()), {"discretizer__bins": [2, 30]}, cv=3)
    assert search.fit(X, y).best_params_ == {"discretizer__bins": 30}


def test_the_normalizer_matches_the_standard_scaler_on_new_rows_and_inverts():
    train, new = np.random.default_rng(1).normal(5, 2, size=(2, 50, 3))
    ours = Normalizer("zscore", ddof=0).fit(train)
    assert_allclose(ours.transform(new), StandardScaler().fit(train).transform(new))
    assert_allclose(ours.inverse_transform(ours.transform(new)), new)


def test_row_statistics_get_names():
    fitted = Normalizer("zscore", axis="rows", keep_stats=True).fit(np.arange(6.0).reshape(2, 3))
    assert fitted.get_feature_names_out()[2:].tolist() == [
        "x2",
        "row_mean",
        "row_variance",
        "row_min",
        "row_max",
    ]


def test_the_discretizer_gives_the_functions_codes(houses):
    assert_array_equal(Discretizer(4).fit_transform(houses[0]), cv.discretize(houses[0], 4))


def test_regression_matches_weighted_least_squares():
    rng = np.random.default_rng(2)
    X, y, weights = rng.normal(size=(80, 3)), rng.normal(size=80), rng.uniform(1, 3, 80)
    ours, theirs = Regression().fit(X, y, weights), LinearRegression().fit(X, y, weights)
    assert_allclose([ours.intercept_, *ours.coef_], [theirs.intercept_, *theirs.coef_])


def test_coefficients_line_up_with_the_features_when_one_is_constant():
    rng = np.random.default_rng(3)
    X = np.column_stack([np.ones(40), rng.normal(size=40)])
    assert_allclose(Regression().fit(X, 2 * X[:, 1] + 1).coef_, [0, 2])


@pytest.mark.parametrize("library", ["pandas", "polars"])
@pytest.mark.parametrize(
    "estimator", [Regression(), AdditiveRegression(), make_pipeline(Encoder(), Ridge())], ids=repr
)
def test_cross_validation_survives_an_ordinary_table(ordinary, estimator, library):
    X, y = ordinary
    X = X if library == "pandas" else pl.from_pandas(X)
    assert cross_val_score(estimator, X, y, cv=3, error_score="raise").min() > 0.75


@pytest.mark.filterwarnings("ignore:Separation")
@pytest.mark.parametrize("labels", [["low", "high"], ["low", "middle", "high"]], ids=len)
@pytest.mark.parametrize("estimator", [Classification(), AdditiveClassification()], ids=repr)
def test_classifiers_survive_an_ordinary_table(ordinary, estimator, labels):
    X, y = ordinary
    classes = np.array(pd.qcut(y, len(labels), labels), dtype=str)
    scores = cross_val_score(estimator, X, classes, cv=KFold(3), scoring="roc_auc_ovr", error_score="raise")
    assert scores.min() > 0.85


def test_a_new_level_or_missing_value_is_averaged_over_the_fitted_ones():
    X = pd.DataFrame({"town": ["a"] * 30 + ["b"] * 10, "x": np.tile(np.arange(10.0), 4)})
    fitted = Regression().fit(X, 8 * (X["town"] == "b") + X["x"])
    new = pd.DataFrame({"town": ["z", None, "b"], "x": [1.0, 2.0, np.nan]})
    assert_allclose(fitted.predict(new), [2 + 1, 2 + 2, 8 + 4.5])


@pytest.mark.parametrize("n_classes", [2, 12])
def test_classification_matches_unpenalised_logistic_regression(n_classes):
    rng = np.random.default_rng(5)
    X = rng.normal(size=(900, 2))
    utilities = X @ rng.normal(size=(2, n_classes)) / 2 + rng.gumbel(size=(900, n_classes))
    y = np.array([f"class {index}" for index in utilities.argmax(axis=1)])

    ours = Classification().fit(X, y)
    theirs = LogisticRegression(C=1e12, tol=1e-10, max_iter=1000).fit(X, y)
    first = theirs.coef_[0] if n_classes > 2 else 0
    assert_array_equal(ours.classes_, theirs.classes_)
    assert_allclose(ours.predict_proba(X), theirs.predict_proba(X), atol=1e-5)
    assert_allclose(ours.coef_, theirs.coef_ - first, atol=1e-4)


def test_additive_probabilities_come_in_the_order_of_the_classes():
    x = np.repeat(np.arange(12.0), 30)
    fitted = AdditiveClassification().fit(x[:, None], [f"class {value:.0f}" for value in x])
    assert fitted.predict([[2.0], [10.0]]).tolist() == ["class 2", "class 10"]
