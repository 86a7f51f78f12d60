import tracemalloc

import numpy as np
import pytest
from numpy.testing import assert_array_equal

import covary as cv
from tests.distance import naive

METRICS = [(metric, p) for metric, p in naive.METRICS if metric != "mahalanobis"]
every_metric = pytest.mark.parametrize(("metric", "p"), METRICS)
LONG = 1100
"""More features than a lone record is padded for."""


@pytest.mark.filterwarnings("ignore::covary.CovaryWarning")
@every_metric
@pytest.mark.parametrize("length", [7, LONG])
@pytest.mark.parametrize(("missing", "unit"), [(0, 1), (0.2, 1), (0, 1e200), (1, 1)])
def test_two_vectors_have_the_bits_of_two_rows(metric, p, length, missing, unit):
    rows = naive.table(2, length, missing=missing).round(1) * unit
    for weights in (None, np.arange(length) % 3 * 0.7):
        # Neither table is a lone record, so each is padded to a whole panel. Ranks come from the first.
        expected = cv.distances(rows, rows[[1, 1]], metric=metric, p=p, weights=weights).similarity
        assert_array_equal(cv.similarity(*rows, metric=metric, p=p, weights=weights), expected[0, 0])


@pytest.mark.parametrize("metric", ["euclidean", "correlation", "jaccard"])
def test_a_lone_long_record_is_measured_against_many(metric):
    data = naive.table(40, LONG, whole=True)
    matrix = cv.distances(data, metric=metric).matrix
    assert_array_equal(cv.distances(data[:1], data, metric=metric).matrix, matrix[:1])
    assert_array_equal(cv.distances(data, data[:1], metric=metric).matrix, matrix[:, :1])
    assert cv.nearest(data, data[5:6], k=1, metric=metric).indices.tolist() == [[5]]


@every_metric
def test_long_vectors_need_neither_names_nor_padding(metric, p):
    a, b = naive.table(2, 100_000)
    cv.similarity(a[:LONG], b[:LONG], metric=metric, p=p)
    tracemalloc.start()
    cv.similarity(a, b, metric=metric, p=p, weights=np.ones(len(a)))
    peak = tracemalloc.get_traced_memory()[1]
    tracemalloc.stop()
    assert peak < 200 * len(a)  # Padding one record alone would take 256 bytes a value.


def test_an_infinity_is_refused_by_position():
    with pytest.raises(cv.CovaryError, match="'x1' holds an infinity"):
        cv.similarity([1, np.inf, 3], [-np.inf, 2, 3])
    a, b = [1, 2, 3], [np.inf, -np.inf, 7]
    with pytest.raises(cv.CovaryError, match="'x1' holds an infinity"):
        cv.similarity(a, b, weights=[0, 1, 1])
    assert cv.similarity(a, b, metric="manhattan", weights={"x0": 0, "x1": 0}) == 0.2


def test_long_whole_numbers_are_not_taken_for_equal_floats():
    a, b = np.array([[2**60, 5], [2**60 + 1, 5]])
    with pytest.raises(cv.CovaryError, match="an identifier"):
        cv.similarity(a, b, metric="nominal")


@pytest.mark.parametrize(
    ("weights", "message"),
    [
        (np.array([1, -1.0]), r"weights\['x1'\] must be a number 0 or more"),
        (np.array([1, np.nan]), r"weights\['x1'\]"),
        (np.array([True, True]), r"weights\['x0'\]"),
        ([1, 10**400], "too large"),
        ([1, np.inf], "must be finite"),
        (np.array(1.0), "a list of 2 numbers"),
        ({"y": 1}, "'y' is not in the table"),
    ],
)
def test_bad_weights_name_their_cause(weights, message):
    with pytest.raises(cv.CovaryError, match=message):
        cv.similarity([1, 2], [3, 4], metric="cosine", weights=weights)
