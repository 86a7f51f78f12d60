import tracemalloc
from dataclasses import replace

import numpy as np
import polars as pl
import pytest
from hypothesis import given
from hypothesis import strategies as st
from numpy.testing import assert_allclose, assert_array_equal
from scipy.spatial import cKDTree

import covary as cv
from covary._engine.memory import MemorySource
from covary._engine.opening import open_source
from tests.distance import naive


def assert_sorts_the_matrix(data, queries=None, *, k, **options):
    is_self_join = queries is None
    matrix = cv.distances(data, queries, **options).matrix.T
    indices, distances = naive.neighbours(matrix, k, is_self_join=is_self_join)
    result = cv.nearest(data, queries, k=k, **options)
    assert_array_equal(result.distances, distances)
    assert_array_equal(result.indices, indices)

    limit = np.sort(np.nan_to_num(distances[:, -1]))[len(distances) // 2]
    pairs = np.argwhere(np.triu(matrix <= limit, 1) if is_self_join else matrix <= limit)
    pairs = pairs[np.argsort(matrix[tuple(pairs.T)], kind="stable")]
    close = cv.nearest(data, queries, within=limit, **options)
    assert_array_equal(close.pairs, pairs)
    assert_array_equal(close.distances, matrix[tuple(pairs.T)])


@given(
    st.sampled_from(naive.METRICS),
    st.integers(25, 90),
    st.integers(0, 999),
    st.booleans(),
    st.sampled_from([0, 0.2]),
)
def test_nearest_is_the_sorted_matrix(choice, rows, seed, whole, missing):
    data = naive.table(rows, 3, missing=missing, whole=whole, seed=seed)
    assert_sorts_the_matrix(data, k=1 + seed % (rows - 1), metric=choice[0], p=choice[1])


@pytest.mark.parametrize(("metric", "p"), naive.METRICS)
@pytest.mark.parametrize(("columns", "missing", "whole"), [(3, 0, False), (4, 0.05, True), (20, 0, True)])
def test_pruning_and_screening_lose_nothing(metric, p, columns, missing, whole):
    data, queries = (
        naive.table(rows, columns, missing=missing, whole=whole, seed=rows) for rows in (1100, 1000)
    )
    weights = None if metric in ("mahalanobis", "jaccard") else np.linspace(0.5, 2, columns)
    assert_sorts_the_matrix(data, k=7, metric=metric, p=p)
    assert_sorts_the_matrix(data, queries, k=60, metric=metric, p=p, weights=weights)


@pytest.mark.parametrize("spread", [1e-9, 1e-4, 1e-2])
@pytest.mark.parametrize("metric", ["euclidean", "cosine"])
def test_tight_far_clusters_survive_single_precision(metric, spread):
    data = 1e3 * naive.table(4, 16).repeat(300, axis=0) + spread * naive.table(1200, 16, seed=1) + 1e6
    assert_sorts_the_matrix(data, k=5, metric=metric)
    data[7] = 1e40
    assert_sorts_the_matrix(data, k=5, metric=metric)


def mixed(rows):
    x, y, flag, town = naive.table(rows, 4, missing=0.03, seed=rows).T
    names = [None if np.isnan(value) else "abcdefghijk"[int(abs(value) * 2)] for value in town]
    return pl.DataFrame(
        {"id": np.arange(rows)[::-1], "x": x.round(1), "y": y.round(), "flag": flag > 1, "town": names}
    )


def test_mixed_records_with_missing_values_and_asymmetric_flags():
    assert_sorts_the_matrix(mixed(1500), k=4, kinds={"flag": "asymmetric"}, weights={"town": 0.3})


@pytest.mark.parametrize("k", [1, 31, 32, 48, 49])
def test_ties_hold_whether_or_not_one_leaf_fills_the_heaps(k):
    data = naive.table(1025, 2, whole=True)
    assert_sorts_the_matrix(data, k=k, metric="euclidean")
    assert_sorts_the_matrix(data, data[:3], k=k, metric="euclidean")


def test_a_deep_tree_matches_scipy():
    data = naive.table(40_000, 2)
    distances, indices = cKDTree(data).query(data, 4)
    result = cv.nearest(data, k=3, metric="euclidean")
    assert_array_equal(result.indices, indices[:, 1:])
    assert_allclose(result.distances, distances[:, 1:])


def test_copies_give_the_lowest_rows():
    assert cv.nearest(np.ones((50_000, 2)), k=2).indices[[0, 1, -1]].tolist() == [[1, 2], [0, 2], [0, 1]]


def test_memory_follows_the_rows():
    table = mixed(30_000)
    cv.nearest(table.head(2000))
    tracemalloc.start()
    cv.nearest(table)
    peak = tracemalloc.get_traced_memory()[1]
    tracemalloc.stop()
    assert peak < 600 * len(table)


def test_a_key_names_the_neighbours_and_is_not_compared(make_frame):
    result = cv.nearest(make_frame({"name": ["a", "b", "c"], "x": [0, 10, 1]}), k=1, key="name")
    assert result.columns == ["x"]
    assert result.keys.tolist() == [["c"], ["c"], ["a"]]
    assert list(np.asarray(result.to_frame()["query_key"])) == ["a", "b", "c"]


def test_one_query_may_be_a_flat_row():
    data = naive.table(20, 3)
    assert cv.nearest(data, data[4], k=1).indices.tolist() == [[4]]
    table = mixed(20).to_pandas()
    for query in (table.iloc[4], table.iloc[4].tolist(), table.iloc[4].to_dict()):
        assert cv.nearest(table, query, k=1).indices.tolist() == [[4]]


@pytest.mark.parametrize(
    "options",
    [
        {},
        {"metric": "euclidean", "normalize": "minmax"},
        {"metric": "cosine"},
        {"metric": "jaccard", "columns": "town"},
    ],
)
def test_a_stream_gives_the_same_neighbours(options, monkeypatch):
    monkeypatch.setattr("covary._engine.chunked.MOST_CHUNK_ROWS", 170)
    table, queries = mixed(1000), mixed(9).drop("id")
    for search in ({"k": 6}, {"within": 0.05}):
        streamed, whole = (
            cv.nearest(data, queries, key="id", **search, **options) for data in (table.lazy(), table)
        )
        assert streamed.to_dict() == whole.to_dict()


class Unnumbered(MemorySource):
    """Like Spark, it gives batches without row numbers, and some are empty."""

    in_memory = False

    def batches(self, width):
        spans = [(0, 0), (0, 70), (70, 70), (70, 73), (73, 200)]
        return [replace(self.table.batch(*span), first_row=None) for span in spans]


def test_rows_are_numbered_even_where_batches_are_not():
    table, queries = mixed(200).drop("x"), mixed(9).drop("id", "x")
    result = cv.nearest(Unnumbered(open_source(table).table), queries, k=9, key="id")
    assert result.to_dict() == cv.nearest(table, queries, k=9, key="id").to_dict()


@pytest.mark.parametrize(
    ("options", "message"),
    [
        ({"k": 3}, "k=3 is too many.*Use k=2"),
        ({"k": 4, "queries": {"x": [1]}}, "Use k=3"),
        ({"k": 0}, "1 or more"),
        ({"k": 1.5}, "whole number"),
        ({"within": -1}, "0 or more"),
        ({"within": 1, "k": 2}, "not both"),
        ({"k": 1, "key": "y"}, "'y' is not in the table"),
    ],
)
def test_bad_options_name_their_cause(options, message):
    with pytest.raises(cv.CovaryError, match=message):
        cv.nearest({"x": [1, 2, 4]}, **options)


def test_all_pairs_of_a_stream_are_refused_with_the_alternative():
    with pytest.raises(cv.CovaryError, match=r"nearest\(data, queries\)"):
        cv.nearest(mixed(20).lazy())


def test_too_many_pairs_are_refused(monkeypatch):
    monkeypatch.setattr("covary._numeric.memory.memory_limit", lambda: 1e8)
    with pytest.raises(cv.CovaryError, match="Lower within"):
        cv.nearest(np.ones((5000, 2)), within=1)


@pytest.mark.parametrize(
    "options", [{}, {"metric": "euclidean"}, {"metric": "cosine", "columns": ["x0", "x2"]}]
)
def test_a_few_queries_in_a_long_table_match_the_matrix_and_explain_themselves(options):
    data, queries = naive.table(140_000, 3, missing=0.01).round(1), naive.table(3, 3, seed=1)
    assert_sorts_the_matrix(data, queries, k=4, **options)
    result = cv.nearest(data, queries, k=4, **options)
    pair = result[2, result.indices[2, 3]]
    assert pair.distance == result.distances[2, 3]
    assert str(pair.explain()) == str(
        cv.distances(data, queries, **options)[result.indices[2, 3], 2].explain()
    )


def test_a_few_queries_do_not_copy_a_long_table():
    data = naive.table(1_000_000, 8)
    cv.nearest(data[:200_000], data[:5], metric="euclidean")
    tracemalloc.start()
    cv.nearest(data, data[:5], metric="euclidean")
    peak = tracemalloc.get_traced_memory()[1]
    tracemalloc.stop()
    assert peak < data.nbytes / 3
