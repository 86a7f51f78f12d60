"""On columns of too many values to count exactly, a result says that it is sketched and keeps its bound."""

import numpy as np
import polars as pl
import pytest
from numpy.testing import assert_allclose, assert_array_equal

import covary as cv
from covary._engine import chunked
from covary._engine.opening import open_source
from covary._summaries import labels
from covary._summaries.distinct import DISTINCT_ERROR
from tests.engines.tables import collected

ROWS = 60_000


@pytest.fixture(scope="module")
def table():
    random = np.random.default_rng(7)
    x = random.normal(size=ROWS)
    tail = np.exp(2 * x + random.normal(size=ROWS))
    return pl.DataFrame(
        {
            "x": x,
            "tail": np.where(random.random(ROWS) < 0.1, np.nan, tail),
            "rising": np.sort(random.random(ROWS)),
            "spike": np.where(random.random(ROWS) < 0.5, 0, x),
            "bent": x**2 + random.normal(size=ROWS),
            "flag": x + random.normal(size=ROWS) > 0,
            "chance": 1 / (1 + np.exp(-x)),
        }
    )


@pytest.fixture
def large(at_scale, table, monkeypatch):
    monkeypatch.setattr(chunked, "MOST_CHUNK_ROWS", 9000)
    return at_scale(table)


def test_quantiles_are_within_their_rank_error_and_moments_are_exact(large, table):
    actual, expected = cv.profile(large), cv.profile(table)
    assert actual.exactness.method == "sketched"
    for name in ("x", "tail", "rising"):
        one, values = actual[name], table[name].drop_nans().to_numpy()
        shares = [np.mean(values <= quantile) for quantile in (one.q1, one.median, one.q3)]
        assert_allclose(shares, [0.25, 0.5, 0.75], rtol=0, atol=one.exactness.bound + 1 / len(values))
        assert one.distinct == pytest.approx(len(values), rel=DISTINCT_ERROR)
        for exact in ("n", "missing", "mean", "sd", "min", "max", "skewness", "kurtosis"):
            assert getattr(one, exact) == pytest.approx(getattr(expected[name], exact), rel=1e-9)


def test_spearman_is_within_its_bound(large, table):
    actual, expected = (cv.correlate(data, method="spearman") for data in (large, table))
    assert actual.exactness.method == "sketched"
    assert_allclose(actual.matrix, expected.matrix, rtol=0, atol=actual.exactness.bound)
    assert actual.exactness.bound < 0.01
    assert_array_equal(actual.n, expected.n)


@pytest.mark.parametrize(
    "call",
    [cv.associate, cv.information, lambda data: cv.rank(data, "bent")],
    ids=["associate", "mi", "rank"],
)
def test_binned_measures_are_close_and_say_that_they_are_sketched(call, large, table):
    actual, expected = call(large), call(table)
    assert actual.exactness.method == "sketched"
    values = "scores" if hasattr(actual, "scores") else "matrix"
    assert_allclose(getattr(actual, values), getattr(expected, values), rtol=0, atol=0.01)


def test_percentiles_are_within_their_bound(large, table):
    names = ["tail", "spike"]
    recipe = cv.normalize(large, "percentile", columns=names, recipe=True)
    assert recipe.exactness.method == "sketched"
    actual, expected = collected(recipe.apply(large)), cv.normalize(table, "percentile", columns=names)
    assert_allclose(actual[names], expected[names], rtol=0, atol=recipe.exactness.bound + 1e-15)


def test_the_area_under_the_curve_is_within_its_bound(large, table):
    actual, expected = (cv.score("flag", "chance", data=data) for data in (large, table))
    assert actual.auc == pytest.approx(expected.auc, abs=actual.exactness.bound + 1e-9)
    assert actual.log_loss == pytest.approx(expected.log_loss, rel=1e-9)


def test_keys_are_told_from_measurements_as_in_memory(at_scale):
    random = np.random.default_rng(8)
    table = pl.DataFrame(
        {
            "numbered": random.permutation(ROWS),
            "sparse": random.choice(200 * ROWS, ROWS, replace=False),
            "measured": random.integers(0, 200 * ROWS, ROWS),
            "grid": 5 * np.arange(ROWS),
            "order_id": random.integers(0, 10**9, ROWS),
            "card": random.integers(10**11, 10**12, ROWS),
            "runs": 10**6 + np.arange(ROWS) + 10**5 * (np.arange(ROWS) // 2000),
        }
    )
    actual, expected = (
        {column.name: column.kind for column in open_source(data).describe(table.columns)}
        for data in (at_scale(table), table)
    )
    assert actual == expected
    assert [name for name, kind in actual.items() if kind == "continuous"] == ["measured", "grid"]


def test_a_category_past_the_level_limit_is_skipped_or_refused(monkeypatch):
    monkeypatch.setattr(labels, "MOST_LEVELS", 500)
    monkeypatch.setattr(chunked, "MOST_CHUNK_ROWS", 700)
    table = pl.DataFrame({"shop": [f"s{row % 900}" for row in range(9000)], "y": np.arange(9000) / 7}).lazy()
    assert cv.associate(table).skipped == {"shop": "an identifier"}
    assert cv.profile(table)["shop"].distinct == pytest.approx(900, rel=DISTINCT_ERROR)
    with pytest.raises(cv.CovaryError, match="'shop' has about"):
        cv.associate(table, columns=["shop", "y"])
