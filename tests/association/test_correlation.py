import json
import pickle

import numpy as np
import pandas as pd
import polars as pl
import pytest
from hypothesis import given
from numpy.testing import assert_allclose, assert_array_equal
from scipy import stats
from statsmodels.stats.multitest import multipletests

import covary as cv
from tests import reference
from tests.association import naive

every_method = pytest.mark.parametrize("method", ["pearson", "spearman", "kendall"])
STEPS = {
    "steps": [1000, 2500, 3000, 5000, 6000, 9000, 11000, 14000, 18000, 19000, 19500, 22000],
    "heart": [100, 105, 80, 77, 74, 70, 65, 63, 62, 61, 60.5, 55],
}


def long_table(rows=70_000, missing_share=0.1):
    """Several batches long, with columns that are tallied, radix sorted and nearly tied."""
    rng = np.random.default_rng(0)
    table = rng.normal(size=(rows, 8)) + rng.normal(size=(rows, 1))
    table[:, 1], table[:, 2], table[:, 3] = table[:, 1].round(), table[:, 2].round(4), np.exp(5 * table[:, 3])
    table[:, :3][rng.random((rows, 3)) < missing_share] = np.nan
    return table


@pytest.mark.parametrize("case", reference.r_cases("cor"))
def test_matches_r(case):
    result = cv.correlate(reference.r_table(case["table"]), columns=case["columns"], **case["options"])
    for name, expected in case["values"].items():
        assert_allclose(
            getattr(result, name.replace("p_holm", "p_adjusted")), np.array(expected, float), rtol=1e-9
        )


@every_method
@given(table=naive.tables_with_missing())
def test_matches_the_plain_definition_on_each_pairs_rows(method, table):
    result = cv.correlate(table, method=method)
    assert_allclose(result.matrix, naive.matrix(table, method), atol=1e-11)
    present = 1 - np.isnan(table)
    assert_array_equal(result.n, present.T @ present)


@every_method
@given(table=naive.tables_with_missing())
def test_against_gives_one_row_of_the_square(method, table):
    square, one = cv.correlate(table, method=method), cv.correlate(table, method=method, against="x0")
    assert one.columns == square.columns[1:]
    assert_allclose(one.matrix, square.matrix[0, 1:], atol=1e-11)
    assert_array_equal(one.n, square.n[0, 1:])


@every_method
@pytest.mark.parametrize("missing_share", [0, 0.1])
def test_long_tables_match_pandas(method, missing_share):
    table = long_table(missing_share=missing_share)
    assert_allclose(cv.correlate(table, method=method).matrix, pd.DataFrame(table).corr(method), atol=1e-11)


@every_method
def test_threads_never_change_a_result(method, monkeypatch):
    results = []
    for threads in "13":
        monkeypatch.setenv("COVARY_THREADS", threads)
        results.append(cv.correlate(long_table(), method=method).matrix)
    assert_array_equal(*results)


@every_method
@pytest.mark.parametrize("against", [None, "x0"])
def test_complete_rows_only(method, against):
    table = long_table(500)
    complete = table[~np.isnan(table).any(axis=1)]
    result = cv.correlate(table, method=method, missing="complete", against=against)
    assert_allclose(result.matrix, cv.correlate(complete, method=method, against=against).matrix, atol=1e-12)
    assert (result.n == len(complete)).all()
    assert "Missing values: x" in str(result)


@every_method
def test_counts_as_weights_repeat_rows(method):
    table = pl.DataFrame(long_table(200)[:, :4])
    counts = np.random.default_rng(1).integers(0, 4, 200)
    weighted = cv.correlate(
        table.with_columns(count=counts), method=method, weights="count", weight_kind="frequency"
    )
    repeated = cv.correlate(table[np.repeat(np.arange(200), counts)], method=method)
    for name in ("matrix", "n", "p", "ci_low"):
        assert_allclose(getattr(weighted, name), getattr(repeated, name), rtol=1e-8)


@every_method
def test_probabilities_give_the_populations_value_and_no_evidence(method):
    joint = {"x": [0, 0, 1, 1], "y": [0, 1, 0, 1], "p": [0.4, 0.1, 0.1, 0.4]}
    pair = cv.correlate(joint, weights="p", method=method)["x", "y"]
    assert pair.r == pytest.approx(0.6)
    assert (pair.n, pair.p > 0.3) == (4, True)


def test_groups_are_adjusted_over_all_their_tests():
    rng = np.random.default_rng(2)
    frame = pd.DataFrame(rng.normal(size=(90, 3)), columns=list("abc")).assign(g=["u", "v", None] * 30)
    result = cv.correlate(frame, by="g", adjust="fdr")
    assert list(result.groups) == ["u", "v", None]
    assert_allclose(result.groups["v"].matrix, frame[frame.g == "v"][list("abc")].corr())
    tidy = result.to_frame()
    assert_allclose(tidy.p_adjusted, multipletests(tidy.p, method="fdr_bh")[1])


@pytest.mark.parametrize(("method", "variance"), [("spearman", 1.06 / 9), ("kendall", 0.437 / 8)])
def test_rank_intervals_use_fiellers_variances(method, variance):
    pair = cv.correlate(STEPS, method=method, confidence=0.9)["steps", "heart"]
    assert pair.ci_high == pytest.approx(np.tanh(np.arctanh(pair.r) + stats.norm.ppf(0.95) * variance**0.5))


def test_the_working_shows_the_textbook_sums():
    working = str(cv.correlate(STEPS)["steps", "heart"].explain())
    for figure in (
        "616,166,666.67",
        "2,736.229",
        "−1,128,833.33",
        "−0.869369682872075",
        "-9833.333",
        "causes",
    ):
        assert figure in working


def test_rank_workings_show_ranks_and_pairs():
    assert "Sxx = Σ(x − x̄)² = 143" in str(cv.correlate(STEPS, method="spearman").explain())
    assert "τ = −64 ÷ √(66 × 66)" in str(cv.correlate(STEPS, method="kendall").explain())


def test_a_working_is_never_made_from_changed_data(monkeypatch):
    monkeypatch.setattr("covary._data.frames._MOST_COPIED_CELLS", 0)  # As for a table too large to copy.
    table = long_table(50, missing_share=0)
    result = cv.correlate(table, method="spearman")
    table[:, 0] *= -1
    with pytest.raises(cv.CovaryError, match="changed"):
        result["x0", "x4"].explain()


def test_x_and_its_square():
    x = np.linspace(0, 1, 101)
    assert cv.correlate({"x": x, "y": x**2})["x", "y"].r == pytest.approx(0.96765, abs=1e-5)
    assert cv.correlate({"x": x, "y": x**2}, method="spearman")["x", "y"].r == 1


@every_method
def test_a_constant_is_nan_with_a_reason(method):
    result = cv.correlate({"flat": [0.1] * 7, "y": range(7), "none": [None] * 7}, method=method)
    assert np.isnan(result["flat", "y"].r)
    assert "'flat': constant" in str(result)
    assert "'none': without values" in str(result)


def test_a_column_constant_only_on_the_shared_rows_is_nan():
    x, y = np.append(np.full(100_000, 0.1), [5, 7]), np.append(np.arange(100_000.0), [np.nan] * 2)
    assert np.isnan(cv.correlate({"x": x, "y": y})["x", "y"].r)


def test_a_large_offset_loses_nothing():
    table = {"x": 1e15 + np.array([0, 1, 1, 3, 2, 6.0]), "y": [2, 1, 4, 3, 7, 8]}
    assert cv.correlate(table)["x", "y"].r == pytest.approx(0.733217887747268, rel=1e-14)
    long = {name: np.tile(np.append(values, np.nan), 30_000) for name, values in table.items()}
    assert cv.correlate(long)["x", "y"].r == pytest.approx(0.733217887747268, rel=1e-12)


@pytest.mark.parametrize("unit", [1e100, 1e-100, 1e300, 1e-300])
def test_units_change_nothing(unit):
    pair = cv.correlate(np.array([[1, 1], [2, 3], [3, 2], [4, 4]]) * unit)["x0", "x1"]
    assert (pair.r, pair.p) == pytest.approx((0.8, 0.2))


def test_nan_and_null_both_mean_missing(make_frame):
    table = make_frame({"x": [101.0, 102, np.nan, 104, 105, 106, None], "y": [2, 3, 1, 5, 8, 9, 4]})
    pair = cv.correlate(table)["x", "y"]
    assert (pair.r, pair.n) == (pytest.approx(0.9804286358922404), 5)


@pytest.mark.parametrize("wild", [100, 1e15])
def test_means_come_from_the_shared_rows(wild):
    assert cv.correlate({"x": [1, 2, 3, wild], "y": [1, 2, 3, None]})["x", "y"].r == pytest.approx(
        1, abs=1e-14
    )


def test_ordered_categories_follow_their_order():
    order = ["low", "medium", "high"]
    for table, kinds in [
        (pd.DataFrame({"size": pd.Categorical(order, order, ordered=True), "y": [1, 2, 3]}), None),
        (pl.DataFrame({"size": pl.Series(order, dtype=pl.Enum(order)), "y": [1, 2, 3]}), None),
        ({"size": order, "y": [1, 2, 3]}, {"size": order}),
    ]:
        assert cv.correlate(table, method="spearman", kinds=kinds)["size", "y"].r == 1


def test_two_words_give_phi_and_state_the_positive_level():
    table = {"smokes": ["yes", "yes", "No", "No", "No"], "sex": ["m", "m", "m", "f", "f"]}
    result = cv.correlate(table)
    assert result["smokes", "sex"].r == pytest.approx(2 / 3)
    assert "smokes = 'yes', sex = 'm'" in str(result)
    assert cv.correlate(table, positive={"sex": "f"})["smokes", "sex"].r == pytest.approx(-2 / 3)


@pytest.mark.parametrize(
    ("options", "message"),
    [
        ({"columns": ["wait"]}, "Did you mean 'wait_weeks'"),
        ({"method": "spearmen"}, "Did you mean 'spearman'"),
        ({"colums": ["age"]}, "Did you mean 'columns'"),
        ({"columns": ["age", "site"]}, "'site' is a category with no order"),
        ({"columns": ["age", "age"]}, "named twice"),
        ({"missing": "raise"}, "'age' has 1 missing value"),
        ({"weights": "age"}, "it has 1 missing value"),
        ({"confidence": 95}, "above 0 and below 1"),
    ],
)
def test_bad_options_name_the_remedy(options, message):
    with pytest.raises(cv.CovaryError, match=message):
        cv.correlate({"wait_weeks": [1, 2, 3], "age": [4, None, 9], "site": list("abc")}, **options)


def test_a_result_becomes_json_a_frame_a_chart_and_a_pickle():
    result = cv.correlate(long_table(100))
    assert json.loads(json.dumps(result.to_dict(), allow_nan=False))["p"][0][0] is None
    assert result.to_frame().shape == (28, 8)
    assert result.plot().to_dict()["mark"] == "rect"
    assert str(pickle.loads(pickle.dumps(result)).explain()) == str(result.explain())
