"""Rank correlations on very few rows have exact p-values."""

import numpy as np
import pytest
from scipy import stats

import covary as cv

STATISTICS = {"spearman": stats.spearmanr, "kendall": stats.kendalltau}


@pytest.mark.parametrize("method", STATISTICS)
@pytest.mark.parametrize(("rows", "p"), [(4, 2 / 24), (8, 2 / 40_320)])
def test_rows_in_the_same_order_are_one_order_of_many(method, rows, p):
    table = {"x": np.arange(rows), "y": np.arange(rows) ** 2}
    assert cv.correlate(table, columns=["x", "y"], method=method)["x", "y"].p == pytest.approx(p)


def test_more_rows_never_get_a_p_of_0():
    table = {"x": np.arange(10.0), "y": np.arange(10.0) ** 2}
    assert cv.correlate(table, columns=["x", "y"], method="spearman")["x", "y"].p == pytest.approx(
        2 / 3_628_800
    )


@pytest.mark.parametrize("method", STATISTICS)
@pytest.mark.parametrize("against", [None, "y"])
def test_ties_and_missing_values_match_a_permutation_test(method, against):
    x = np.array([1, 1, 2, 5, np.nan, 3])
    y = np.array([2, 1, 4, 4, 9, 3.5])
    pair = cv.correlate({"x": x, "y": y, "z": y[::-1]}, method=method, against=against)["x", "y"]
    x, y = x[~np.isnan(x)], y[~np.isnan(x)]
    expected = stats.permutation_test(
        [x],
        lambda order: abs(STATISTICS[method](order, y)[0]),
        permutation_type="pairings",
        alternative="greater",
    )
    assert pair.p == pytest.approx(expected.pvalue)
