import numpy as np
import polars as pl
import pytest
from numpy.testing import assert_array_equal
from scipy import sparse

import covary as cv
from tests.distance import naive

FIRST = {"x": [0.0, 4.0, 1.0], "y": [1.0, 2.0, 9.0], "z": [7.0, 0.0, 3.0]}
SECOND = {"x": [3.0, 1.0, 2.0], "y": [5.0, 8.0, 2.0], "z": [1.0, 6.0, 6.5]}


def without(table, name):
    return {key: values for key, values in table.items() if key != name}


@pytest.mark.parametrize("axis", ["rows", "columns"])
@pytest.mark.parametrize("other", [None, SECOND, without(SECOND, "z")])
def test_excluding_a_column_is_dropping_it_from_both_tables(axis, other):
    dropped = without(FIRST, "z"), other and without(other, "z")
    for function, options in ((cv.distances, {}), (cv.nearest, {"k": 1}), (cv.nearest, {"within": 0.9})):
        result = function(FIRST, other, exclude="z", axis=axis, **options)
        assert result.to_dict() == function(*dropped, axis=axis, **options).to_dict()


@pytest.mark.parametrize("axis", ["rows", "columns"])
def test_a_column_of_the_second_table_alone_can_be_excluded(axis):
    result = cv.distances(without(FIRST, "z"), SECOND, exclude=iter(["z"]), axis=axis)
    assert result.to_dict() == cv.distances(without(FIRST, "z"), without(SECOND, "z"), axis=axis).to_dict()


def test_exclude_applies_to_named_columns_arrays_and_streams():
    assert cv.distances(FIRST, columns=["z", "x"], exclude="z").columns == ["x"]

    data = naive.table(9, 3)
    assert_array_equal(cv.distances(data, exclude="x2").matrix, cv.distances(data[:, :2]).matrix)

    streamed = cv.nearest(pl.LazyFrame(FIRST), SECOND, k=2, exclude="y")
    assert streamed.to_dict() == cv.nearest(FIRST, SECOND, k=2, columns=["x", "z"]).to_dict()


def test_excluding_all_but_a_column_of_text_compares_its_words():
    table = {"n": [1, 2], "text": ["red fox", "red hen"]}
    assert cv.distances(table, metric="jaccard", exclude="n").matrix[0, 1] == pytest.approx(2 / 3)


@pytest.mark.parametrize("function", [cv.distances, cv.nearest])
@pytest.mark.parametrize(
    ("arguments", "exclude", "message"),
    [
        ([["a text", "another"]], "x", "exclude= does not apply to a list of texts or sets"),
        ([[{1}, {2}]], "x", "exclude= does not apply"),
        ([sparse.csr_array(np.eye(2))], "x0", "exclude= does not apply"),
        ([FIRST], "w", "'w' is not in the table"),
        ([FIRST, SECOND], "w", "'w' is not in the table"),
        ([{"n": [1], "text": ["a"]}, ["a", "b", "c"]], ["n", "w"], "'w' is not in the table"),
        ([FIRST], ["x", "x"], "twice"),
        ([FIRST], list(FIRST), "usable"),
    ],
)
def test_a_bad_exclusion_names_its_cause(function, arguments, exclude, message):
    with pytest.raises(cv.CovaryError, match=message):
        function(*arguments, metric="jaccard", exclude=exclude)
