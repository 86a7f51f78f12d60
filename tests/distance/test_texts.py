from collections import Counter

import numpy as np
import pandas as pd
import polars as pl
import pytest
from hypothesis import given
from hypothesis import strategies as st
from numpy.testing import assert_allclose, assert_array_equal
from scipy import sparse

import covary as cv
from covary.distance.items.tokens import words_of
from tests.distance import naive
from tests.distance.test_nearest import assert_sorts_the_matrix

JIM, SHREYAS = "Jim likes pizza", "Shreyas likes pizza"


def test_the_two_sentences():
    assert cv.similarity(JIM, SHREYAS) == 0.5
    assert cv.similarity(JIM, SHREYAS, metric="cosine") == pytest.approx(2 / 3)
    assert "In both: 'likes' and 'pizza'" in str(
        cv.distances([JIM, SHREYAS], metric="jaccard")[0, 1].explain()
    )


def test_nothing_to_compare():
    assert cv.similarity(set(), set()) == cv.similarity("", "") == cv.similarity([0, 0], [0, 0]) == 1
    assert cv.similarity(set(), {1}) == 0
    for a, b in (([0, 0], [1, 2]), ("", JIM), ("", "")):
        with pytest.warns(cv.CovaryWarning, match="all zeros"):
            assert np.isnan(cv.similarity(a, b, metric="cosine"))


@pytest.mark.parametrize(
    ("a", "b", "options", "expected"),
    [
        ({1, 2, 3}, {2, 3, 4}, {}, 0.5),
        (["milk", "tea"], ["tea"], {}, 0.5),
        ([], ["tea"], {}, 0),
        ({"a": 3, "b": 4}, {"a": 1}, {"metric": "cosine"}, 0.6),
        ("a a a b b b b", "a", {"metric": "cosine"}, 0.6),
        ([3, 0, -1, 0], np.array([1, 1, 0, 0]), {}, 1 / 3),
        (pd.Series([3, 4]), pl.Series([1, 0]), {"metric": "cosine"}, 0.6),
        (sparse.csr_array([[3, 4]]), sparse.csr_array([[1, 0]]), {"metric": "cosine"}, 0.6),
        ([0, 0], [3, 4], {"metric": "euclidean"}, 1 / 6),
        ([1, 2, 3, None], [3, 2, 1, 9], {"metric": "correlation"}, -1),
        (["a", "b"], ["a", "c"], {"metric": "nominal"}, 0.5),
        ("night", "Nacht", {"shingles": 2}, 1 / 7),
        ("ab", "AB", {"shingles": 5}, 1),
    ],
)
def test_similarity_of_each_kind_of_record(a, b, options, expected):
    value = cv.similarity(a, b, **options)
    assert type(value) is float
    assert value == pytest.approx(expected)


@pytest.mark.parametrize(
    ("text", "words"),
    [
        ("Hello, WORLD! 42", ["hello", "world", "42"]),
        ("Straße cafe\u0301", ["strasse", "café"]),
        ("मुझे हिंदी पसंद", ["मुझे", "हिंदी", "पसंद"]),
        ("Привет, мир", ["привет", "мир"]),
        ("我喜欢pizza。", ["我", "喜", "欢", "pizza"]),
        ("กินข้าว", ["กิ", "น", "ข้", "า", "ว"]),
        ("good👍", ["good", "👍"]),
    ],
)
def test_words_in_any_script(text, words):
    assert words_of(text) == words


@pytest.mark.parametrize("metric", ["jaccard", "cosine"])
@pytest.mark.parametrize("unit", [1, 1e-200, 1e200])
def test_a_sparse_matrix_matches_the_definition(metric, unit):
    dense = naive.table(40, 6) * (naive.table(40, 6, seed=1) > 0.5)
    dense[9] = dense[8]
    data = sparse.csr_matrix(dense * unit)
    before, result = data.copy(), cv.distances(data, metric=metric)
    assert_allclose(result.matrix, naive.matrix(dense, metric), atol=1e-15)
    assert_array_equal(result.matrix, result.matrix.T)
    assert result.matrix[8, 9] == 0
    assert_array_equal(data.data, before.data)


baskets = st.none() | st.dictionaries(st.integers(0, 7), st.sampled_from([-1, 1, 2]), max_size=4)


@given(st.lists(baskets, min_size=4, max_size=30), st.sampled_from(["jaccard", "cosine"]), st.integers(1, 4))
def test_nearest_baskets_are_the_sorted_matrix(records, metric, k):
    records = [{0: 1}, *records]
    assert_sorts_the_matrix(records, k=k, metric=metric)
    assert_sorts_the_matrix(records, records[::-2], k=k, metric=metric)


def test_many_baskets_in_threads():
    records = [set(row) for row in np.random.default_rng(0).integers(900, size=(700, 3)).tolist()]
    assert_sorts_the_matrix(records, k=9, metric="jaccard")


def test_billions_of_hashed_features_cost_nothing():
    data = sparse.csr_array(([1, 1, 1], [5, 2**40, 5], [0, 2, 3]), shape=(2, 2**41))
    assert cv.distances(data, metric="jaccard").matrix[0, 1] == 0.5


def test_one_column_of_a_table_may_hold_the_texts_or_baskets(make_frame):
    table = make_frame({"n": [1, 2, 3], "text": [JIM, SHREYAS, None], "basket": [[1, 2], [2], None]})
    for name in ("text", "basket"):
        assert_array_equal(
            cv.distances(table, metric="jaccard", columns=name).condensed, [0.5, np.nan, np.nan]
        )
    assert cv.nearest(table, ["shreyas"], k=1, metric="cosine", columns="text").indices.tolist() == [[1]]


@pytest.mark.parametrize("series", [pd.Series, pl.Series, np.array])
def test_a_series_of_texts(series):
    assert cv.distances(series([JIM, SHREYAS]), series([JIM]), metric="jaccard").matrix.tolist() == [
        [0],
        [0.5],
    ]


def test_items_that_are_bought_together():
    bought = [{"tea", "milk"}, Counter(["tea", "milk", "jam"]), ["jam"], {"tea"}]
    result = cv.nearest(bought, k=1, metric="jaccard", axis="columns")
    assert result.to_frame().select("query", "neighbour").rows() == [
        ("jam", "milk"),
        ("milk", "tea"),
        ("tea", "milk"),
    ]
    assert result["tea", "milk"].similarity == pytest.approx(2 / 3)


@pytest.mark.parametrize(
    ("call", "message"),
    [
        (lambda: cv.similarity([1, 2], [1, 2, 3]), "2 and 3 values"),
        (lambda: cv.similarity(JIM, 3), "Cannot compare"),
        (lambda: cv.similarity(JIM, JIM, metric="euclidean"), "jaccard"),
        (lambda: cv.similarity(["a", 1], ["b", 2], metric="euclidean"), "Value 0 is text"),
        (lambda: cv.similarity(JIM, JIM, shingles=0), "1 or more"),
        (lambda: cv.distances([JIM, 3], metric="jaccard"), "Record 1"),
        (lambda: cv.distances([[1, 2], [3]], metric="jaccard"), "as a set"),
        (lambda: cv.distances([JIM], [], metric="jaccard"), "no records"),
        (lambda: cv.distances(sparse.csr_array([[np.nan]]), metric="cosine"), "Record 0 holds NaN"),
        (lambda: cv.distances(sparse.eye(2), sparse.eye(3), metric="cosine"), "2 and 3 columns"),
        (lambda: cv.distances({"x": [1, 2]}, shingles=3), "one column of text"),
    ],
)
def test_bad_input_names_its_cause(call, message):
    with pytest.raises(cv.CovaryError, match=message):
        call()


@pytest.mark.filterwarnings("ignore::covary.CovaryWarning")
@pytest.mark.parametrize(
    "metric", ["cosine", "correlation", "jaccard", "manhattan", "euclidean", "chebyshev"]
)
@pytest.mark.parametrize("scale", [1, 0, 1e-170, 1e170])
@pytest.mark.parametrize(
    "a", [[1, 0, 2.5, -3, 0], [0.1] * 5, [1, np.nan, 2, 0, 7], [1e9 + 1, 1e9, 1e9 + 3, 1e9, 1e9]]
)
def test_two_vectors_are_as_alike_as_two_rows(metric, scale, a):
    a, b = np.array(a) * scale, np.array([4, 0, 0, -1, 2])
    expected = cv.distances(a[None], b[None], metric=metric).similarity[0, 0]
    assert cv.similarity(a, b, metric=metric) == pytest.approx(expected, abs=1e-14, nan_ok=True)


@pytest.mark.filterwarnings("ignore::covary.CovaryWarning")
@given(st.text("ab C.", max_size=12), st.text("ab c", max_size=12), st.sampled_from(["jaccard", "cosine"]))
def test_two_texts_are_as_alike_as_two_of_a_list(a, b, metric):
    expected = cv.distances([a], [b], metric=metric).similarity[0, 0]
    assert cv.similarity(a, b, metric=metric) == pytest.approx(expected, abs=1e-14, nan_ok=True)
