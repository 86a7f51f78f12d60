"""discretize: true intervals, even counts, and what the bins tell."""

import datetime

import numpy as np
import pandas as pd
import polars as pl
import pytest
from hypothesis import given
from hypothesis import strategies as st
from numpy.testing import assert_array_equal
from sklearn.metrics import mutual_info_score

import covary as cv


def holds(label, value, parse=float):
    low, high = map(parse, label[1:-1].split(", "))
    return low <= value and (value <= high if label.endswith("]") else value < high)


def sizes(values, bins):
    return np.bincount(cv.discretize(np.asarray(values), bins)).tolist()


def test_equal_frequency_bins_are_even_in_any_units():
    assert sizes(1e-9 * np.arange(1, 9), 4) == [2, 2, 2, 2]
    assert sorted(sizes(range(19), 6)) == [3, 3, 3, 3, 3, 4]


def test_zeros_share_a_bin_and_the_rest_use_the_others():
    counts = sizes([0] * 90 + list(range(1, 11)), 4)
    assert (counts[0], sorted(counts[1:])) == (90, [3, 3, 4])


def test_a_value_on_an_edge_starts_its_bin():
    result = cv.discretize({"x": [0, 0.2, 0.6, 1]}, 5, strategy="width", labels=True)["x"]
    assert result.to_list() == ["[0, 0.2)", "[0.2, 0.4)", "[0.6, 0.8)", "[0.8, 1]"]


@given(
    st.lists(st.floats(allow_nan=False, allow_infinity=False), min_size=6, max_size=40),
    st.sampled_from([2, 6, [-1.5, 0, 1e-7]]),
    st.sampled_from(["frequency", "width"]),
)
def test_every_printed_interval_holds_its_values(values, bins, strategy):
    labels = cv.discretize({"x": values}, bins, strategy=strategy, labels=True)["x"]
    assert all(map(holds, labels, values))


@given(st.lists(st.integers(-50, 50), min_size=8, max_size=60), st.integers(2, 8), st.integers(-300, 300))
def test_frequency_codes_depend_on_the_order_alone(values, bins, power):
    values = np.array(values, float)
    assert_array_equal(cv.discretize(values * 10.0**power, bins), cv.discretize(np.exp(values), bins))


@given(st.floats(1e-200, 1e200), st.integers(-30, 30))
def test_values_on_equal_width_edges_keep_their_bins_in_any_units(unit, start):
    values = np.arange(start, start + 11.0)
    assert_array_equal(cv.discretize(values * unit, 10, strategy="width"), [*range(10), 9])


def test_a_name_is_never_a_pattern():
    result = cv.discretize({"^cost$": [1, None, 3, 4], "^w$": list("abca")}, [2], labels=True)
    assert result.to_dict(as_series=False) == {
        "^cost$": ["[1, 2)", None, "[2, 4]", "[2, 4]"],
        "^w$": list("abca"),
    }


def test_cut_points_names_and_missing_values(make_frame):
    data = make_frame({"age": [4, 18, None, 70], "n": [1, 2, 3, 4], "other": [1.5, 2, 3, 4]})
    result = cv.discretize(data, {"age": [18, 65], "n": 2}, labels={"age": ["child", "adult", "senior"]})
    assert pl.DataFrame(result).to_dict(as_series=False) == {
        "age": ["child", "adult", None, "senior"],
        "n": [0, 0, 1, 1],
        "other": [1.5, 2, 3, 4],
    }


def test_labels_keep_their_order():
    result = cv.discretize(pd.DataFrame({"x": [5, 50, 500]}), [9, 100], labels=True)["x"]
    assert result.cat.ordered
    assert result.cat.categories.tolist() == ["[5, 9)", "[9, 100)", "[100, 500]"]


def test_named_dates_are_cut_at_dates():
    days = [
        datetime.datetime(2024, 1, 1) + datetime.timedelta(hours=7 * step, microseconds=step)
        for step in range(20)
    ]
    for bins in (3, [datetime.date(2024, 1, 3)]):
        labels = cv.discretize({"day": days}, bins, columns="day", strategy="width", labels=True)["day"]
        assert all(
            holds(label, day, datetime.datetime.fromisoformat)
            for label, day in zip(labels, days, strict=True)
        )


def test_new_values_beyond_the_range_join_the_end_bins():
    recipe = cv.discretize(np.arange(10.0), 3, strategy="width", recipe=True)
    assert_array_equal(recipe.edges["x0"], [0, 3, 6, 9])
    assert_array_equal(recipe.apply(np.array([-99, 3, np.nan, 99])), [0, 1, np.nan, 2])


def test_long_tables_and_streams_match_searching_the_edges():
    values = np.random.default_rng(0).normal(size=140_000)
    values[-1] = np.nan
    expected = np.append(np.searchsorted([-1, 0, 2], values[:-1], "right"), np.nan)
    assert_array_equal(cv.discretize(values, [-1, 0, 2]), expected)
    assert_array_equal(cv.discretize(pl.LazyFrame({"x": values}), [-1, 0, 2]).collect()["x"], expected)


def test_the_recipe_says_how_much_the_bins_tell():
    rng = np.random.default_rng(1)
    x = rng.uniform(-1, 1, 4000)
    data = {"x": x, "noise": rng.normal(size=4000), "y": np.abs(x) > 0.5}
    halves, quarters = (cv.discretize(data, bins, target="y", recipe=True) for bins in ([0], [-0.5, 0, 0.5]))
    assert halves.information["x"] == pytest.approx(mutual_info_score(x >= 0, data["y"]) / np.log(2))
    assert halves.information_kept["x"] < 0.01
    assert quarters.information_kept["x"] == pytest.approx(1)
    assert np.isnan(quarters.information_kept["noise"])
    assert "'noise'" in quarters.notes[0]
    assert "bits about y" in str(quarters.explain("x"))


@pytest.mark.parametrize(
    ("bins", "options", "message"),
    [
        (0, {}, "2 or more"),
        (2.5, {}, "whole number"),
        (True, {}, "whole number"),
        (9, {}, "from 4 rows"),
        (10**9, {"strategy": "width"}, "limit"),
        ([3, 1], {}, "must rise"),
        ([1, 1], {}, "must rise"),
        ([], {}, "one or more"),
        ([1, np.nan], {}, "finite"),
        (["a"], {}, "finite numbers"),
        ([2], {"labels": ["only"]}, "2 bins, and labels has 1"),
        (4, {"labels": list("abcd")}, "equal values share a bin"),
        ({"z": 2}, {}, "'z' is not in"),
        (2, {"strategy": "widht"}, "Did you mean 'width'"),
    ],
)
def test_bad_bins_are_refused(bins, options, message):
    with pytest.raises(cv.CovaryError, match=message):
        cv.discretize({"x": [1, 2, 2, 3]}, bins, **options)


@pytest.mark.parametrize("door", [pl.DataFrame, pl.LazyFrame])
def test_an_ordered_category_is_cut_by_its_position(door):
    table = door({"x": pl.Series([*"abcd"], dtype=pl.Enum([*"abcd"]))})
    result = cv.discretize(table, 2, columns="x", labels=True).lazy().collect()
    assert result["x"].to_list() == ["[1, 3)", "[1, 3)", "[3, 4]", "[3, 4]"]


@pytest.mark.parametrize("count", [1, 5, 6, 20, 21, 39, 40, 41, 64, 1000])
def test_any_number_of_cuts_matches_a_search(count):
    values, cuts = np.append(np.arange(-2, 2 * count + 2) / 2, np.nan), np.arange(float(count))
    expected = np.append(cuts.searchsorted(values[:-1], "right"), np.nan)
    assert_array_equal(cv.discretize(values, cuts), expected)


def test_an_iterator_serves_every_column():
    result = cv.discretize({"x": [1, 3], "y": [3, 1]}, iter([2]), labels=iter(["low", "high"]))
    assert result.rows() == [("low", "high"), ("high", "low")]
