"""What the four statistics of pairs share."""

import numpy as np
import pytest
from numpy.testing import assert_array_equal

import covary as cv
from covary.messages import Message, Option

TABLE = {"x": [1, 2, 4, 3, 6, 5], "y": [2, 1, 3, 5, 4, None], "z": [6, 4, 5, 1, 3, 2], "flat": [7] * 6}
every_function = pytest.mark.parametrize(
    "function", [cv.correlate, cv.covariance, cv.associate, cv.information]
)


@every_function
def test_exclude_leaves_columns_out(function):
    result = function(TABLE, exclude=["y", "flat"])
    assert result.columns == ["x", "z"]
    assert_array_equal(result.matrix, function(TABLE, columns=["x", "z"]).matrix)
    assert function(TABLE, columns=["x", "y", "flat"], exclude="flat", against="z").columns == ["x", "y"]
    with pytest.raises(cv.CovaryError, match="Did you mean 'flat'"):
        function(TABLE, exclude="flatt")


@every_function
def test_notes_carry_codes(function):
    notes = function(TABLE).notes
    assert all(isinstance(note, Message) for note in notes)
    assert notes[0].code == "missing_values"
    assert notes[0].endswith("Missing values: y 1.")


@every_function
def test_a_pair_with_against_is_named_in_any_order(function):
    result = function(TABLE, against="z")
    for key in ("x", ("x", "z"), ("z", "x")):
        assert (result[key].a, result[key].b) == ("x", "z")
    with pytest.raises(cv.CovaryError, match="only pairs with 'z'") as refusal:
        result["x", "y"]
    assert refusal.value.fields["option"] == Option("against")


@pytest.mark.parametrize("against", [None, "a"])
def test_an_undefined_pair_is_named_with_its_cause(against):
    table = {"a": [1, 2, 3, None, None], "b": [None, None, 1, 2, 3], "c": [5, 5, 5, 1, 2], "d": range(5)}
    result = cv.correlate(table, against=against)
    assert np.isnan(result["a", "b"].r)
    assert result["a", "b"].notes == [
        "NaN for 'a' with 'b': fewer than 2 shared rows.",
        "NaN for 'a' with 'c': one of the two does not vary on their shared rows.",
    ]
    assert result["a", "d"].notes == []
