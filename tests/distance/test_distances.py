import json

import numpy as np
import pandas as pd
import polars as pl
import pytest
from hypothesis import given
from hypothesis import strategies as st
from numpy.testing import assert_allclose, assert_array_equal
from scipy.cluster.hierarchy import linkage
from scipy.spatial.distance import cdist, pdist

import covary as cv
from tests import reference
from tests.distance import naive

FILMS = [[1, 3, 2], [5, 4, 3], [4, 4, 1]]
every_metric = pytest.mark.parametrize(("metric", "p"), naive.METRICS)


@pytest.mark.parametrize("case", reference.r_cases("gower"))
def test_gower_matches_r(case):
    options = case["options"]
    table = reference.r_table(case["table"]).head(options["rows"])
    kinds = options.get("kinds", {}) | options.get("levels", {})
    result = cv.distances(table.select(case["columns"]), kinds=kinds)
    assert_allclose(result.matrix, case["values"]["matrix"], rtol=1e-13)


@pytest.mark.parametrize("case", reference.r_cases("dist"))
def test_minkowski_family_matches_r(case):
    options = case["options"]
    table = reference.r_table(case["table"]).select(case["columns"]).drop_nulls().head(options["rows"])
    result = cv.distances(table, metric=options["metric"], p=options["p"])
    assert_allclose(result.matrix, case["values"]["matrix"], rtol=1e-13)


@pytest.mark.parametrize(
    ("metric", "expected"),
    [
        ("euclidean", [4.24264, 3.31662, 2.23607]),
        ("manhattan", [6, 5, 3]),
        ("chebyshev", [4, 3, 2]),
        ("cosine", [0.130682, 0.162564, 0.039886]),
    ],
)
def test_film_ratings(metric, expected):
    assert_allclose(cv.distances(FILMS, metric=metric).condensed, expected, rtol=2e-5)


@pytest.mark.parametrize(
    ("metric", "expected"), [("euclidean", 50), ("manhattan", 70), ("cosine", 0.018956257796738128)]
)
def test_small_integers_do_not_wrap(metric, expected):
    rows = np.array([[10, 200], [40, 160]], np.uint8)
    for data in (rows, pd.DataFrame(rows), pl.DataFrame(rows, orient="row")):
        assert cv.distances(data, metric=metric).matrix[0, 1] == pytest.approx(expected, rel=1e-13)


def test_nearby_far_points_keep_their_digits():
    points = np.array([[1.7e9, 0], [1.7e9 + 3, 4], [1.7e9 + 1, 1]])
    assert cv.distances(points, metric="euclidean").matrix[0, 1] == 5
    assert cv.nearest(points, k=2, metric="euclidean").indices.tolist() == [[2, 1], [2, 0], [0, 1]]


@pytest.mark.parametrize("p", [100, 1e6, 1e300, np.inf])
def test_high_powers_do_not_overflow(p):
    assert cv.distances([[0, 0], [3000, 4000]], metric="minkowski", p=p).matrix[0, 1] == pytest.approx(
        4000, 1e-13
    )


def test_a_zero_vector_has_no_cosine_and_the_result_says_why():
    result = cv.distances([[0, 0], [1, 2], [2, 4]], metric="cosine")
    assert_array_equal(result.condensed, [np.nan, np.nan, 0])
    assert "NaN for 2 pairs" in result.notes[0]
    assert "zeros" in result.notes[0]


def test_gower_ranges_span_negative_values_and_both_tables(make_frame):
    assert cv.distances(make_frame({"x": [-8, -6, 0]})).matrix[0].tolist() == [0, 0.25, 1]
    result = cv.distances(make_frame({"x": [0, 2]}), make_frame({"x": [1, 8]}))
    assert result.matrix.tolist() == [[0.125, 1], [0.125, 0.75]]


def test_a_missing_value_leaves_its_column_out_of_that_pair(make_frame):
    table = make_frame({"x": [0.0, None, 4.0, 1.0], "c": ["a", "b", None, "a"]})
    assert_array_equal(cv.distances(table).condensed, [1, 1, 0.125, np.nan, 1, 0.75])


@every_metric
@pytest.mark.parametrize("missing", [0, 0.2])
@pytest.mark.parametrize("whole", [False, True])
def test_every_metric_matches_its_definition(metric, p, missing, whole):
    data = naive.table(37, 4, missing=missing, whole=whole)
    for weights in [None] if metric == "mahalanobis" else [None, [0.5, 2, 1, 3.3]]:
        result = cv.distances(data, metric=metric, p=p, weights=weights)
        assert_allclose(result.matrix, naive.matrix(data, metric, p, weights), rtol=1e-12, atol=1e-14)
        assert_array_equal(result[3, 36].distance, result.matrix[3, 36])


@pytest.mark.parametrize(
    "metric", ["euclidean", "cityblock", "chebyshev", "cosine", "correlation", "mahalanobis", "jaccard"]
)
def test_two_large_tables_match_scipy(metric):
    a, b = (naive.table(rows, 110, seed=rows).clip(0) for rows in (333, 150))
    known = {"VI": np.linalg.inv(np.cov(a.T))} if metric == "mahalanobis" else {}
    result = cv.distances(a, b, metric=metric.replace("cityblock", "manhattan"))
    assert_allclose(result.matrix, cdist(a, b, metric, **known), rtol=1e-12)


@given(st.sampled_from(naive.METRICS), st.integers(0, 999), st.booleans(), st.sampled_from([0, 0.1]))
def test_matrices_are_symmetric_with_a_zero_diagonal_and_metrics_obey_the_triangle(
    choice, seed, whole, missing
):
    metric, p = choice
    matrix = cv.distances(
        naive.table(40, 3, missing=missing, whole=whole, seed=seed), metric=metric, p=p
    ).matrix
    assert_array_equal(matrix, matrix.T)
    assert not matrix.diagonal().any()
    assert not (matrix < 0).any()
    if not missing and metric not in ("cosine", "correlation"):
        assert (matrix[:, None, :] <= (matrix[:, :, None] + matrix) * (1 + 1e-12)).all()


@every_metric
def test_row_order_and_threads_change_nothing(metric, p, monkeypatch):
    data, order = naive.table(900, 5, missing=0.02), np.random.default_rng(1).permutation(900)
    matrix = cv.distances(data, metric=metric, p=p).matrix
    monkeypatch.setenv("COVARY_THREADS", "1")
    shuffled = cv.distances(data[order], metric=metric, p=p).matrix
    assert_allclose(shuffled, matrix[np.ix_(order, order)], rtol=1e-11 if metric == "mahalanobis" else 0)


@every_metric
@pytest.mark.parametrize("unit", [1e-250, 1e-90, 1e90, 1e300])
@pytest.mark.parametrize("missing", [0, 0.1])
def test_units_do_not_matter(metric, p, unit, missing):
    data = naive.table(20, 4, missing=missing)
    scale = unit if metric in ("euclidean", "manhattan", "chebyshev", "minkowski") else 1
    expected = cv.distances(data, metric=metric, p=p).matrix
    assert_allclose(cv.distances(data * unit, metric=metric, p=p).matrix / scale, expected, 1e-12, 1e-14)


def test_correlation_holds_up_to_the_largest_floats():
    assert cv.distances([[1e308, -1e308, 0], [-1, 1, 0]], metric="correlation").matrix[0, 1] == pytest.approx(
        2
    )


def test_one_wild_row_does_not_blur_the_rest():
    matrix = cv.distances([[0, 0], [3e-200, 4e-200], [3e300, 4e300]], metric="euclidean").matrix
    assert_allclose(matrix[0], [0, 5e-200, 5e300], rtol=1e-14)


@pytest.mark.parametrize(
    "method", ["zscore", "minmax", "robust", "percentile", "normal", "log", "unit", "share", "auto"]
)
def test_normalize_is_fitted_to_the_first_table(method):
    a, b = np.exp(naive.table(30, 3)), np.exp(naive.table(5, 3, seed=1))
    recipe = cv.normalize(a, method, recipe=True)
    result = cv.distances(a, b, metric="euclidean", normalize=method)
    assert_allclose(result.matrix, cdist(recipe.apply(a), recipe.apply(b)), rtol=1e-12)


def test_a_second_table_is_matched_by_name_and_by_label(make_frame):
    first = make_frame({"x": [0, 4], "c": ["a", "b"]})
    second = make_frame({"c": ["b", "new", None], "x": [0.0, 0.0, 1.0]})
    assert cv.distances(first, second).matrix.tolist() == [[0.5, 0.5, 0.25], [0.5, 1, 0.75]]
    assert cv.distances(first, {"x": 4, "c": None}).matrix.tolist() == [[1], [0]]


def test_flags_count_as_present_even_when_every_row_has_them():
    patients = {
        "fever": list("YYY"),
        "cough": list("NNY"),
        "one": list("YYN"),
        "two": list("NNN"),
        "three": list("NYN"),
    }
    assert_allclose(cv.distances(patients, metric="jaccard").condensed, [1 / 3, 2 / 3, 3 / 4])
    assert_allclose(
        cv.distances(patients, kinds=dict.fromkeys(patients, "asymmetric")).condensed, [1 / 3, 2 / 3, 3 / 4]
    )
    assert_allclose(cv.distances(patients, metric="nominal").condensed, [1 / 5, 2 / 5, 3 / 5])


def test_positive_chooses_the_level_that_is_present():
    table = {"test": ["ill", "well", "well"], "x": [1, 1, 0]}
    assert cv.distances(table, metric="jaccard").condensed.tolist() == [0.5, 1, 0.5]
    assert cv.distances(table, metric="jaccard", positive={"test": "ill"}).condensed.tolist() == [0.5, 1, 1]


def test_ordinal_ranks_run_from_0_to_1_over_the_declared_levels():
    result = cv.distances(
        {"size": ["S", "M", "L"]}, metric="ordinal", kinds={"size": ["S", "M", "L", "XL", "XXL"]}
    )
    assert result.condensed.tolist() == [0.25, 0.5, 0.25]


def test_long_whole_numbers_stay_distinct_as_labels():
    table = {"code": [2**60, 2**60 + 1, 2**60]}
    assert cv.distances(table, metric="nominal", kinds={"code": "nominal"}).condensed.tolist() == [1, 0, 1]


def test_mahalanobis_leaves_out_what_other_columns_determine():
    data = naive.table(30, 2)
    result = cv.distances(np.column_stack([data, data.sum(axis=1), np.ones(30)]), metric="mahalanobis")
    assert result.skipped == {"x2": "determined by earlier columns", "x3": "constant"}
    assert_allclose(result.condensed, pdist(data, "mahalanobis"))


@pytest.mark.parametrize("metric", ["euclidean", "correlation", "jaccard", "nominal", "gower"])
def test_columns_are_compared_as_the_rows_of_the_transpose(metric):
    data = naive.table(30, 4, missing=0.1, whole=True)
    for table in (data, pd.DataFrame(data).add_prefix("x")):
        result = cv.distances(table, metric=metric, axis="columns")
        assert_allclose(result.matrix, naive.matrix(data.T, metric))
        assert result["x1", "x2"].distance == result.matrix[1, 2]


def test_columns_of_text_are_compared_by_label():
    raters = {"a": ["x", "y", "z", "z"], "b": ["y", "y", "z", "z"]}
    assert cv.distances(raters, metric="nominal", axis="columns").matrix[0, 1] == 0.25


def test_the_condensed_form_clusters_as_scipy_does():
    data = naive.table(25, 3)
    assert_allclose(linkage(cv.distances(data, metric="euclidean").condensed), linkage(data))


def test_similarity_is_one_less_the_distance_only_where_that_is_bounded():
    assert cv.distances({"x": [0, 1, 4]}).similarity[0].tolist() == [1, 0.75, 0]
    assert cv.distances([[1, 0], [-1, 0]], metric="cosine").similarity[0, 1] == -1
    assert cv.distances({"x": [0, 1, 4]}, metric="manhattan").similarity[0].tolist() == [1, 0.5, 0.2]


def test_a_column_whose_units_dominate_is_named():
    table = {"age": [20, 45, 70], "income": [30_000, 90_000, 45_000]}
    assert "'income' dominates" in str(cv.distances(table, metric="euclidean"))
    assert "'income' dominates" in str(cv.nearest(table, k=1, metric="manhattan"))
    assert not cv.distances(table, metric="euclidean", normalize="zscore").notes
    assert not cv.distances(FILMS, metric="euclidean").notes


def test_the_working_shows_each_columns_part():
    table = {"age": [20, 45, 70], "town": ["Ely", "Hay", "Rye"], "bmi": [None, 20.0, 30.0]}
    lines = [line.split() for line in str(cv.distances(table)[0, 1].explain()).splitlines()]
    assert ["age", "20", "45", "50", "0.5", "33%"] in lines
    assert ["town", "Ely", "Hay", "1", "67%"] in lines
    assert ["bmi", "missing", "20", "left", "out"] in lines


@every_metric
def test_every_result_prints_explains_exports_and_plots(metric, p):
    data = naive.table(24, 3, missing=0.15, whole=True)
    data[5] = np.nan
    matrix = cv.distances(data, metric=metric, p=p)
    assert "NaN" in str(matrix[5, 0].explain())
    assert f"{matrix.matrix[0, 1]:.6g}" in str(matrix.explain()).replace("NaN", "nan")
    others = [cv.nearest(data, metric=metric, p=p, **options) for options in ({}, {"within": 0.5})]
    for result, rows in zip([matrix, *others], [276, 120, len(others[1].pairs)], strict=True):
        assert metric.capitalize() in result._repr_html_() + result.explain()._repr_html_()
        assert json.loads(json.dumps(result.to_dict(), allow_nan=False))["n"] == 24
        assert len(result.to_frame()) == rows


def test_every_plot_renders():
    import vl_convert

    data = naive.table(70, 3, missing=0.2)
    for result in (cv.distances(data), cv.distances(data[:1]), cv.nearest(data), cv.nearest(data, within=0)):
        for kind in result._charts():
            assert "<svg" in vl_convert.vegalite_to_svg(result.plot(kind).to_dict())


def test_identifiers_and_unsuited_columns_are_skipped_with_a_reason():
    table = {"id": range(60), "x": np.linspace(0, 1, 60), "y": [1, 2, 3] * 20, "town": ["a", "b", "c"] * 20}
    result = cv.distances(table, metric="euclidean", weights={"y": 0})
    assert result.columns == ["x"]
    assert result.skipped == {"id": "an identifier", "town": "text with no order", "y": "given no weight"}


def test_the_callers_data_is_neither_changed_nor_kept():
    data = np.asfortranarray(naive.table(40, 3))
    before = data.copy()
    results = [cv.distances(data, metric=metric, p=p) for metric, p in naive.METRICS]
    assert_array_equal(data, before)
    data[:] = 0
    assert all(result[0, 1].distance == result.matrix[0, 1] for result in results)


TABLE = {"x": [1.0, 2.0, 4.0], "town": ["a", "b", "c"]}


@pytest.mark.parametrize(
    ("arguments", "options", "message"),
    [
        ([TABLE], {"metric": "euclidean", "columns": ["x", "town"]}, "'town' is a category"),
        ([{"town": ["a", "b", "c"]}], {"metric": "manhattan"}, "'town' is text"),
        ([["a text", "another"]], {"metric": "euclidean"}, "jaccard"),
        ([TABLE, {"x": [1.0]}], {}, "lacks 'town'"),
        ([TABLE, TABLE | {"y": [1, 2, 3]}], {}, "only the second has 'y'"),
        ([np.ones((2, 3)), np.ones((2, 2))], {}, "columns differ"),
        ([TABLE, {"x": ["one"], "town": ["a"]}], {}, "numbers in the first table and text"),
        ([TABLE, {"x": [1], "town": ["d"]}], {"kinds": {"town": ["a", "b", "c"]}}, "'d' in the second"),
        ([TABLE, {"x": [-1]}], {"metric": "euclidean", "normalize": "log"}, "log of 'x'"),
        ([FILMS], {"metric": "minkowski", "p": 0.5}, "1 or more"),
        ([FILMS], {"metric": "euclidean", "p": 3}, "minkowski"),
        ([FILMS], {"metric": "euclidian"}, "Did you mean 'euclidean'"),
        ([FILMS], {"metric": "mahalanobis"}, "more complete rows than columns"),
        ([FILMS], {"normalize": "zscores"}, "Did you mean 'zscore'"),
        ([FILMS], {"weights": [1, 2]}, "3 numbers"),
        ([FILMS], {"weights": [1, -2, 1]}, r"weights\['x1'\]"),
        ([FILMS], {"weights": [0, 0, 0]}, "not all 0"),
        ([TABLE], {"weights": {"twon": 2}}, "Did you mean 'town'"),
        ([np.array([[1, np.inf], [0, 0]])], {}, "'x1' holds an infinity"),
        ([np.empty((0, 2))], {}, "no rows"),
        ([np.zeros((3_000_000, 1))], {"metric": "euclidean"}, "Use nearest"),
        ([pl.LazyFrame(TABLE)], {}, r"nearest\(data, queries\)"),
    ],
)
def test_bad_input_names_its_cause(arguments, options, message):
    with pytest.raises(cv.CovaryError, match=message):
        cv.distances(*arguments, **options)


@pytest.mark.parametrize("metric", sorted({metric for metric, _ in naive.METRICS} - {"mahalanobis"}))
def test_degenerate_tables_give_an_answer(metric):
    assert cv.distances([[1.0, 2.0]], metric=metric).matrix.tolist() == [[0]]
    assert cv.distances([[1.0, 2.0]] * 3, metric=metric).condensed.tolist() == [0, 0, 0]
    assert np.isnan(cv.distances(np.full((3, 2), np.nan), metric=metric).condensed).all()


def test_threads_share_a_few_long_records():
    data = naive.table(20_000, 37)
    matrix = cv.distances(data, metric="manhattan", axis="columns").matrix
    assert_allclose(matrix, [np.abs(data - column[:, None]).sum(axis=0) for column in data.T])


@pytest.mark.parametrize("first", [[1, 2, 3, 9], [1, 2, 3, None]])
def test_ordinal_similarity_ranks_both_records(first):
    second = [3, 2, 1, 9]
    expected = cv.distances([first, second], metric="ordinal").similarity[0, 1]
    assert expected < 1
    assert cv.similarity(first, second, metric="ordinal") == pytest.approx(expected)
