"""Every kind of column gives conditions whose words and whose test agree."""

import datetime
import operator

import numpy as np
import polars as pl
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from numpy.testing import assert_array_equal

import covary as cv
from covary._data.column import Column
from covary.subgroups.vocabulary import Vocabulary
from tests.subgroups.tables import members

ROWS = 3000
RNG = np.random.default_rng(0)
X = pl.col("x")
STEPS = pl.Series(RNG.integers(0, 24, ROWS))
WORDS = pl.Series(RNG.choice(list("abcde"), ROWS))
GRADES = ["low", "fair", "good", "best"]
HOURS = (STEPS * 3_600_000).cast(pl.Duration("ms"))
NEW_YEAR = datetime.datetime(2024, 1, 1)
OPERATORS = {"<": operator.lt, "≤": operator.le, ">": operator.gt, "≥": operator.ge, "=": operator.eq}

CASES = {
    "x > 0.6": (pl.Series(RNG.integers(0, 10, ROWS) / 10).cast(pl.Float32), X > 0.6),
    "x < −1": (RNG.normal(size=ROWS), X < -1),
    "x > 0": (RNG.exponential(size=ROWS) * (RNG.random(ROWS) < 0.2), X > 0),
    "x = 7": (STEPS, X == 7),
    "x ≥ 10 and x < 15": (RNG.uniform(0, 30, ROWS), (X >= 10) & (X < 15)),
    "x = True": (RNG.random(ROWS) < 0.2, X),
    "x = 1": (1 * (RNG.random(ROWS) < 0.2), X == 1),
    "x in ('b', 'd')": (WORDS, X.is_in(["b", "d"])),
    "x ≥ 'good'": (
        pl.Series(RNG.choice(GRADES, ROWS, p=[0.4, 0.3, 0.2, 0.1]), dtype=pl.Enum(GRADES)),
        X >= "good",
    ),
    "x is missing": (np.where(STEPS < 4, np.nan, RNG.random(ROWS)), X.is_nan()),
    "x is not missing": (WORDS.replace_strict({"a": "yes"}, default=None), X.is_not_null()),
    "x ≥ 2024-01-01": (pl.Series(RNG.integers(19_400, 19_800, ROWS)).cast(pl.Date), NEW_YEAR.date() <= X),
    "x ≥ 2024-01-01 17:00": (
        (HOURS + NEW_YEAR).dt.replace_time_zone("Asia/Tokyo"),
        X.dt.hour() >= 17,
    ),
    "x < 5 h": (HOURS, datetime.timedelta(hours=5) > X),
    "x ≥ 19:00": ((HOURS + NEW_YEAR).dt.time(), datetime.time(19) <= X),
}


def segment_of(values, rule):
    table = pl.DataFrame({"x": values})
    table = table.with_columns(y=10 * members(table, rule) + np.random.default_rng(1).normal(size=ROWS))
    (segment,) = cv.segments(table, "y").segments
    return table, segment


@pytest.mark.parametrize("text", CASES)
def test_a_planted_condition_is_found_in_these_words(text):
    values, rule = CASES[text]
    table, segment = segment_of(values, rule)
    assert segment.text == text
    assert_array_equal(segment.contains(table), members(table, rule))
    assert_array_equal(segment.contains(table.to_pandas()), members(table, rule))


@pytest.mark.parametrize(
    ("text", "new", "expected"),
    [
        ("x < −1", [-1.0, -1.0001, None], [False, True, False]),
        ("x in ('b', 'd')", ["d", "z", None], [True, False, False]),
        ("x ≥ 'good'", ["best", "fair", "unheard of", None], [True, False, False, False]),
        ("x is not missing", ["yes", "no", None], [True, True, False]),
    ],
)
def test_new_rows_with_missing_values_and_unseen_levels(text, new, expected):
    _, segment = segment_of(*CASES[text])
    assert segment.contains({"x": new}).tolist() == expected


def test_new_rows_must_have_the_columns():
    _, segment = segment_of(*CASES["x = 7"])
    with pytest.raises(cv.CovaryError, match="lacks 'x'"):
        segment.contains({"z": [1]})


@settings(max_examples=60, derandomize=True, deadline=None)
@given(st.lists(st.floats(allow_infinity=False) | st.integers(-20, 20).map(float), min_size=2, max_size=80))
def test_each_conditions_words_test_and_histogram_agree(numbers):
    values = np.array([0.1, *numbers])  # Which single precision cannot hold.
    vocabulary = Vocabulary.of([Column("x", "continuous", "float")], {"x": values})
    (counts,) = vocabulary.sums(np.ones((1, len(values))), np.arange(len(values)))
    for condition, count in zip(vocabulary.conditions, counts, strict=True):
        _, word, operand = condition.text.split(maxsplit=2)
        if word == "is":
            expected = np.isnan(values) == (operand == "missing")
        else:
            expected = OPERATORS[word](values, float(operand.replace("−", "-").replace(",", "")))
        assert_array_equal(condition.holds(values), expected)
        assert count == expected.sum()
