"""The estimators keep scikit-learn's contract, and give covary's own answers."""

import numpy as np
import pandas as pd
import polars as pl
import pytest
from numpy.testing import assert_allclose, assert_array_equal
from sklearn.linear_model import LinearRegression
from sklearn.model_selection import GridSearchCV
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import StandardScaler
from sklearn.utils import estimator_checks

import covary as cv
from covary.sklearn import Discretizer, Normalizer, Regression, Selector

TRANSFORMERS = [Normalizer(), Normalizer("normal"), Discretizer(), Selector()]


@pytest.fixture
def houses():
    rng = np.random.default_rng(0)
    area, age, town = rng.normal(100, 20, 300), rng.normal(40, 9, 300), rng.choice(["a", "b", "c"], 300)
    frame = pd.DataFrame(
        {"area": area, "feet": area * 10.76, "y": age, "town": town}, index=np.arange(300) + 7
    )
    return frame, 3 * area - age + 20 * (town == "b") + rng.normal(size=300)


@estimator_checks.parametrize_with_checks([*TRANSFORMERS, Regression()])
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
