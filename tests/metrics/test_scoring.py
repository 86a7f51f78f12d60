import json
import math

import numpy as np
import pandas as pd
import polars as pl
import pyarrow as pa
import pytest
from hypothesis import given
from hypothesis import strategies as st
from numpy.testing import assert_array_equal
from sklearn import metrics

import covary as cv


def assert_scores(result, **expected):
    assert {name: getattr(result, name) for name in expected} == pytest.approx(expected, rel=1e-11, abs=1e-14)


def probabilities(rows, seed=0):
    random = np.random.default_rng(seed)
    chance = random.random(rows)
    return (random.random(rows) < chance).astype(int), chance


@pytest.mark.parametrize("rows", [6, 7, 150_000])
def test_numbers_match_scikit_learn(rows):
    y, noise = np.random.default_rng(0).lognormal(size=(2, rows))
    guess = y * noise
    assert_scores(
        cv.score(y, guess),
        mse=metrics.mean_squared_error(y, guess),
        rmse=metrics.root_mean_squared_error(y, guess),
        mae=metrics.mean_absolute_error(y, guess),
        median_ae=metrics.median_absolute_error(y, guess),
        max_error=metrics.max_error(y, guess),
        mape=metrics.mean_absolute_percentage_error(y, guess),
        rmsle=metrics.root_mean_squared_log_error(y, guess),
        r2=metrics.r2_score(y, guess),
        explained_variance=metrics.explained_variance_score(y, guess),
        bias=np.mean(guess - y),
        smape=np.mean(2 * abs(guess - y) / (y + guess)),
        wape=abs(guess - y).sum() / y.sum(),
    )


@pytest.mark.parametrize(("unit", "offset"), [(1e200, 0), (1e-200, 0), (1, 1e15)])
def test_units_and_offsets_change_nothing(unit, offset):
    result = cv.score(np.array([1.0, 2, 3, 4]) * unit + offset, np.array([1.0, 3, 2, 4]) * unit + offset)
    assert (result.r2, result.rmse / unit, result.mae / unit) == pytest.approx((0.6, 0.5**0.5, 0.5))


def test_the_median_error_is_exact_where_a_regular_sample_would_mislead():
    errors = np.arange(140_000.0) + 0.5
    errors[np.arange(140_000) % 65_536 % 127 == 0] += 1e6
    assert cv.score(errors, 2 * errors).median_ae == np.median(errors)


def test_small_integers_do_not_wrap():
    assert cv.score(np.array([10, 200], np.uint8), np.array([40, 160], np.uint8)).mae == 35


def test_what_is_undefined_is_nan_with_a_reason():
    result = cv.score([0.0, 0, 0], [1.5, -2, 3])
    assert all(math.isnan(value) for value in (result.mape, result.r2, result.rmsle, result.accuracy))
    assert all(cause in str(result) for cause in ("3 zeros", "is constant", "negative"))
    assert json.dumps(result.to_dict(), allow_nan=False)


@pytest.mark.parametrize("series", [list, np.array, pd.Series, pl.Series, pa.array])
def test_rows_with_a_missing_value_are_left_out_and_counted(series):
    result = cv.score(series([1.5, 2.5, np.nan, 4.5]), series([1.0, np.nan, 3.0, 3.0]))
    assert (result.n, result.mae) == (2, 1.0)
    assert "2 rows with a missing value" in result.notes[0]


@pytest.mark.parametrize("labels", [[0, 1], [False, True], ["no", "yes"], ["a", "b", "c"], [0, 1, 2, 3]])
def test_classes_match_scikit_learn(labels):
    random = np.random.default_rng(1)
    y = random.choice(labels, 300)
    guess = np.where(random.random(300) < 0.6, y, random.choice(labels, 300))
    how = {"pos_label": labels[1]} if len(labels) == 2 else {"average": "macro"}
    result = cv.score(y, guess)
    assert_scores(
        result,
        accuracy=metrics.accuracy_score(y, guess),
        balanced_accuracy=metrics.balanced_accuracy_score(y, guess),
        precision=metrics.precision_score(y, guess, **how),
        recall=metrics.recall_score(y, guess, **how),
        f1=metrics.f1_score(y, guess, **how),
        mcc=metrics.matthews_corrcoef(y, guess),
        kappa=metrics.cohen_kappa_score(y, guess),
    )
    assert_array_equal(result.confusion, metrics.confusion_matrix(y, guess))
    assert result.plot().to_dict()


def test_positive_chooses_the_class_and_is_stated():
    result = cv.score(["ill", "ill", "well", "well"], ["ill", "well", "well", "well"], positive="ill")
    assert (result.precision, result.recall, result.specificity, result.positive) == (1, 0.5, 1, "ill")
    assert "positive class is 'ill'" in str(result)
    assert "TP = 1, FP = 0, TN = 2, FN = 1" in str(result.explain())
    assert cv.score([0, 0, 1, 1], [0.0, 1.0, 1.0, 1.0], positive=0).recall == 0.5


@given(st.lists(st.tuples(st.booleans(), st.integers(1, 9)), max_size=30))
def test_probabilities_with_ties_match_scikit_learn(rows):
    y, tenths = np.array([(True, 7), (False, 2), *rows]).T
    chance = tenths / 10
    assert_scores(
        cv.score(y, chance),
        auc=metrics.roc_auc_score(y, chance),
        average_precision=metrics.average_precision_score(y, chance),
        log_loss=metrics.log_loss(y, chance),
        brier=metrics.brier_score_loss(y, chance),
        f1=metrics.f1_score(y, chance >= 0.5),
    )


def test_a_column_for_each_of_two_classes_is_the_same_as_one():
    y, chance = probabilities(200)
    one, both = (
        cv.score(y, chance, threshold=0.3),
        cv.score(y, np.column_stack([1 - chance, chance]), threshold=0.3),
    )
    assert_scores(
        both, auc=one.auc, log_loss=one.log_loss, brier=one.brier, f1=metrics.f1_score(y, chance >= 0.3)
    )
    assert one.plot("roc").to_dict()


def test_probabilities_of_many_classes_match_scikit_learn():
    random = np.random.default_rng(2)
    y, chances = random.choice(["a", "b", "c"], 200), random.dirichlet([1, 1, 1], 200)
    for predicted in (chances, pd.DataFrame(chances), dict(zip("cba", chances.T[::-1], strict=True))):
        assert_scores(
            cv.score(y, predicted),
            auc=metrics.roc_auc_score(y, chances, multi_class="ovr"),
            log_loss=metrics.log_loss(y, chances),
            accuracy=np.mean(np.array(list("abc"))[chances.argmax(axis=1)] == y),
        )


def test_columns_named_for_the_classes_are_matched_by_name():
    assert cv.score(["a", "b"], pd.DataFrame({"b": [0.1, 0.8], "a": [0.9, 0.2]})).accuracy == 1


def test_a_certain_mistake_has_infinite_loss():
    result = cv.score([1, 0, 1], [0.0, 0.2, 1.0])
    assert result.log_loss == math.inf
    assert "probability 0" in str(result)
    assert cv.score([1, 0], [1.0, 0.0]).log_loss == 0


def test_one_class_has_no_auc():
    result = cv.score([1, 1, 1], [0.9, 0.4, 0.8])
    assert math.isnan(result.auc)
    assert math.isnan(result.mcc)
    assert result.recall == pytest.approx(2 / 3)


def test_a_stream_is_exact_or_within_its_bound(monkeypatch):
    monkeypatch.setattr("covary._engine.chunked.MOST_CHUNK_ROWS", 20_000)
    y, chance = probabilities(100_000)
    exact = cv.score(y, chance)
    streamed = cv.score("y", "p", data=pl.LazyFrame({"y": y, "p": chance}))
    assert (exact.exactness.method, streamed.exactness.method) == ("exact", "sketched")
    assert abs(streamed.auc - exact.auc) <= streamed.exactness.bound < 0.005
    numbers = cv.score("y", "p", data=pl.LazyFrame({"y": y, "p": chance}), task="numbers")
    assert abs(np.mean(abs(y - chance) < numbers.median_ae) - 0.5) <= numbers.exactness.bound < 0.005
    assert_scores(streamed, log_loss=exact.log_loss, f1=exact.f1, r2=exact.r2)


@pytest.mark.parametrize(
    ("actual", "predicted", "options", "message"),
    [
        ([1, 2], [1], {}, "same length"),
        ([], [], {}, "no rows"),
        ([1.5, None], [None, 2.5], {}, "No row has both"),
        ([1.5, 2], [1, np.inf], {}, "infinity"),
        (["a", "b"], [0.5, 1.5], {}, "from 0 to 1"),
        (["a", "b", "c"], [0.1, 0.2, 0.3], {}, "3 classes"),
        ([0, 1], ["cat", "dog"], {}, "same way"),
        ([0, 1], [[0.9, 0.9], [0.5, 0.5]], {}, "add up to 1.8"),
        (["a", "b"], ["a", "b"], {"positive": "c"}, "no level 'c'"),
        (["a", "b"], ["a", "b"], {"task": "numbers"}, "holds text"),
        ("y", "p", {}, "data=table"),
        ("y", "guess", {"data": {"y": [1], "guesses": [1]}}, "Did you mean 'guesses'"),
    ],
)
def test_bad_input_is_refused(actual, predicted, options, message):
    with pytest.raises(cv.CovaryError, match=message):
        cv.score(actual, predicted, **options)
