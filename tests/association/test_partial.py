import numpy as np
import pandas as pd
import polars as pl
import pytest
from hypothesis import given
from hypothesis import strategies as st
from numpy.testing import assert_allclose
from scipy import stats

import covary as cv
from tests import reference


def naive(table, a, b, held, method="pearson"):
    rows = table[[a, b, *held]].dropna()
    numeric = list(rows.select_dtypes("number"))
    if method == "spearman":
        rows[numeric] = rows[numeric].rank()
    design = np.column_stack([np.ones(len(rows)), pd.get_dummies(rows[held], dtype=float)])
    fit, _, rank, _ = np.linalg.lstsq(design, rows[[a, b]], rcond=1e-10)
    r = np.corrcoef((rows[[a, b]] - design @ fit).T)[0, 1]
    free = len(rows) - rank - 1
    return r, len(rows), 2 * stats.t.sf(abs(r) * (free / (1 - r * r)) ** 0.5, free)


def example(rows, seed=0, missing_share=0.1):
    random = np.random.default_rng(seed)
    group, other, z = random.integers(0, 6, rows), random.integers(0, 4, rows), random.normal(size=rows)
    table = pd.DataFrame({name: z + group * other / 4 + random.normal(size=rows) for name in "abcd"}).round(1)
    table = table.assign(z=z, twice=2 * z + 1, g=[f"g{k}" for k in group], h=[f"h{k}" for k in other])
    table["nested"] = [f"n{k // 2}" for k in group]
    for name in ("a", "b", "z", "h"):
        table.loc[random.random(rows) < missing_share, name] = None
    return table


@pytest.mark.parametrize("case", reference.r_cases("partial_cor"))
def test_matches_r(case):
    result = cv.correlate(reference.r_table(case["table"]), columns=case["columns"], **case["options"])
    pair = result[tuple(case["columns"])]
    assert_allclose([pair.r, pair.n, pair.p], [case["values"][name] for name in ("r", "n", "p")], rtol=1e-10)


@given(
    st.integers(0, 99),
    st.lists(st.sampled_from(["z", "twice", "g", "h", "nested"]), min_size=1, unique=True),
    st.sampled_from(["pearson", "spearman"]),
)
def test_each_pair_matches_residuals_on_its_own_rows(seed, held, method):
    table = example(70, seed)
    square = cv.correlate(table, columns=list("abcd"), given=held, method=method)
    vector = cv.correlate(table, columns=list("acd"), against="b", given=held, method=method)
    for result, pairs in ((square, ["ab", "ac", "db", "cd"]), (vector, ["ab", "db"])):
        for a, b in pairs:
            assert_allclose(
                [result[a, b].r, result[a, b].n, result[a, b].p], naive(table, a, b, held, method)
            )
    assert square.n[2, 2] == len(table[held].dropna())


def test_complete_rows_on_request():
    table = example(100)
    result = cv.correlate(table, columns=list("abcd"), given=["g"], missing="complete")
    assert result["c", "d"].r == pytest.approx(naive(table.dropna(subset=["a", "b"]), "c", "d", ["g"])[0])
    with pytest.raises(cv.CovaryError, match="'h' has"):
        cv.correlate(table, columns=list("cd"), given=["h"], missing="raise")


@pytest.mark.parametrize("unit", [1, 1e200, 1e-200])
def test_degrees_of_freedom(unit):
    table = pd.DataFrame({"x": [1, 2, 3, 4], "y": [1, 3, 2, 4], "z": [1, 0, 0, 1]}) * unit
    pair = cv.correlate(table, given=["z"])["x", "y"]
    assert (pair.r, round(pair.p, 4)) == (pytest.approx(0.8), 0.4097)


def test_churches_and_crimes_follow_population():
    random = np.random.default_rng(0)
    people = random.uniform(1, 100, 2000)
    table = {"churches": people + random.normal(size=2000), "crimes": 9 * people + random.normal(size=2000)}
    assert cv.correlate(table).matrix[0, 1] > 0.99
    assert abs(cv.correlate({**table, "people": people}, given="people").matrix[0, 1]) < 0.05


@pytest.mark.parametrize("held", [["z"], ["z", "g"], ["far"], ["g", "h"]])
def test_nothing_is_left_where_the_given_columns_determine_one(held):
    table = example(500, missing_share=0).assign(far=lambda rows: rows.z + 1e9)
    table["x"] = 0.3 * table.z if "h" not in held else table.g.str[1].astype(int) / 7 + (table.h == "h1") / 3
    result = cv.correlate(table, columns=["x", "a", "b"], given=held)
    assert np.isnan([result["x", "a"].r, result["x", "a"].p]).all()
    assert "nothing is left" in result.notes[-1]
    assert result["a", "b"].r == pytest.approx(
        naive(table, "a", "b", [n.replace("far", "z") for n in held])[0]
    )


def test_a_tiny_residual_keeps_its_digits():
    table = example(300, missing_share=0)
    expected = naive(table, "a", "b", ["z"])[0]
    table["a"] += 1e7 * table.z
    assert cv.correlate(table, columns=["a", "b"], given=["z"]).matrix[0, 1] == pytest.approx(
        expected, rel=1e-7
    )


def test_a_large_offset_changes_nothing():
    table = example(300, missing_share=0).assign(a=lambda rows: (rows.a * 10).round())
    result = cv.correlate(table.assign(a=table.a + 1e15), columns=["a", "b"], given=["g", "z"])
    assert result.matrix[0, 1] == pytest.approx(naive(table, "a", "b", ["g", "z"])[0], rel=1e-12)


def test_a_category_of_very_many_levels_needs_no_dummies():
    random = np.random.default_rng(1)
    group = random.integers(0, 50_000, 200_000)
    table = pd.DataFrame(random.normal(size=(200_000, 2)) + group[:, None], columns=["a", "b"])
    within = table - table.groupby(group).transform("mean")
    result = cv.correlate(table.assign(g=group), given="g", kinds={"g": "nominal"})
    assert result["a", "b"].r == pytest.approx(within.a.corr(within.b), rel=1e-7)


@pytest.mark.parametrize("method", ["pearson", "spearman"])
def test_counts_repeat_rows(method):
    table = example(80).assign(w=np.arange(80) % 4)
    options = {"given": ["z", "g", "h"], "weights": "w", "weight_kind": "frequency"}
    pair = cv.correlate(table, columns=["a", "b"], method=method, **options)["a", "b"]
    repeated = table.loc[table.index.repeat(table.w)].reset_index()
    assert_allclose([pair.r, pair.n, pair.p], naive(repeated, "a", "b", ["z", "g", "h"], method))


@pytest.mark.parametrize(("method", "rows"), [("pearson", 900), ("spearman", 900), ("spearman", 30_000)])
def test_a_stream_is_exact_or_within_its_bound(monkeypatch, method, rows):
    monkeypatch.setattr("covary._engine.chunked.MOST_CHUNK_ROWS", rows // 5)
    table, options = example(rows), {"columns": list("abc"), "given": ["z", "g", "h"], "method": method}
    streamed, exact = cv.correlate(pl.from_pandas(table).lazy(), **options), cv.correlate(table, **options)
    assert (streamed.exactness.bound > 0) == (rows > 900)
    assert np.abs(streamed.matrix - exact.matrix).max() <= streamed.exactness.bound + 1e-12 < 0.005
    assert (streamed.n == exact.n).all()


@pytest.mark.parametrize("method", ["pearson", "spearman"])
@pytest.mark.parametrize("held", [[1, 5, 2], ["p", "q", "r"], [None, None, None]])
def test_too_few_rows_give_nan_with_a_reason(method, held):
    result = cv.correlate({"x": [1, 2, 4], "y": [3, 1, 2], "z": held}, given="z", method=method)
    assert np.isnan(result["x", "y"].r)
    assert "too few rows" in result.notes[-1]


def test_bad_requests_are_refused():
    with pytest.raises(cv.CovaryError, match="spearman"):
        cv.correlate(example(20), given="z", method="kendall")
    with pytest.raises(cv.CovaryError, match="both correlated and given"):
        cv.correlate(example(20), columns=["a", "z"], given="z")
