import tracemalloc

import numpy as np
import pandas as pd
import pytest
from numpy.testing import assert_allclose
from scipy import stats
from sklearn.metrics import mutual_info_score
from sklearn.metrics.cluster import contingency_matrix, expected_mutual_information

import covary as cv
from covary._summaries.counts import PairCounts
from covary.association.table_statistics import TableStatistics
from tests import reference

N = 10_000


def strength(x, y):
    return cv.associate({"x": x, "y": y})["x", "y"].strength


def words(codes):
    return np.char.add("level ", np.asarray(codes).astype(str))


def normal_pair(rng, n, rho):
    x = rng.normal(size=n)
    return x, rho * x + np.sqrt(1 - rho**2) * rng.normal(size=n)


@pytest.mark.parametrize("n", [100, 400, 3000])
def test_independent_columns_of_any_two_kinds_are_weak(n):
    rng = np.random.default_rng(n)
    makers = [
        lambda: rng.normal(size=n),
        lambda: rng.poisson(1, n),
        lambda: rng.permutation(n) < n / 2,
        lambda: rng.permutation(n) < 4,
        lambda: rng.exponential(size=n) * (rng.permutation(n) < n / 8),
        lambda: words(rng.integers(0, 4, n)),
        lambda: words(rng.integers(0, n // 4, n)),
        lambda: words(rng.zipf(1.6, n) % (n // 4)),
    ]
    each = 30
    matrix = cv.associate({f"c{k}": makers[k // each]() for k in range(each * len(makers))}).matrix
    np.fill_diagonal(matrix, 0)
    strong = (matrix >= 0.1).reshape(len(makers), each, len(makers), each).mean(axis=(1, 3))
    assert strong.max() < 0.05


def test_an_identifier_is_skipped_or_scores_nothing():
    rng = np.random.default_rng(0)
    table = {"code": words(rng.permutation(N)), "y": rng.normal(size=N), "site": words(rng.integers(0, 5, N))}
    assert cv.associate(table).skipped == {"code": "an identifier"}
    assert cv.associate(table, against="code").matrix.tolist() == [0, 0]


@pytest.mark.parametrize("rho", [0.3, 0.6, 0.9])
def test_a_normal_pair_scores_its_correlation(rho):
    assert strength(*normal_pair(np.random.default_rng(1), N, rho)) == pytest.approx(rho, abs=0.05)


def test_a_small_table_keeps_its_power():
    rng = np.random.default_rng(2)
    assert np.mean([strength(*normal_pair(rng, 100, 0.6)) for _ in range(100)]) > 0.45


@pytest.mark.parametrize("shape", [np.square, lambda x: np.sin(2 * np.pi * x)])
def test_a_function_of_any_shape_is_strong(shape):
    x = np.random.default_rng(3).uniform(-1, 1, N)
    assert strength(x, shape(x)) > 0.9


@pytest.mark.parametrize("share", [0.001, 0.004, 0.01, 0.037, 0.075, 0.5, 0.98])
def test_a_flag_at_any_threshold_is_strong(share):
    x = np.random.default_rng(4).normal(size=N)
    assert strength(x, x > np.quantile(x, 1 - share)) > 0.9


def test_a_circle_is_strong():
    angle = np.random.default_rng(5).uniform(0, 2 * np.pi, N)
    assert strength(np.cos(angle), np.sin(angle)) > 0.9


def test_rising_transforms_renamed_levels_and_shuffled_rows_change_nothing():
    rng = np.random.default_rng(6)
    x, y = normal_pair(rng, N, 0.5)
    group, order = np.digitize(x + rng.normal(size=N), [-1, 0, 1]), rng.permutation(N)
    before = cv.associate({"x": x, "y": y, "g": words(group)})
    after = cv.associate({"x": np.exp(3 * x[order]), "y": 1e-9 * y[order], "g": words(group[order] * 3 % 4)})
    assert_allclose(after.matrix, before.matrix, rtol=1e-10)


def test_one_wild_value_does_not_hide_a_link():
    rng = np.random.default_rng(7)
    x, y = normal_pair(rng, 300, 0.8)
    x[0], y[0] = 1e6, -3
    assert strength(x, y) > 0.7
    assert cv.rank({"noise": rng.normal(size=300), "x": x, "y": y}, "y").columns[0] == "x"


def test_classical_measures_match_scipy_on_the_shared_rows():
    rng = np.random.default_rng(8)
    x, y = normal_pair(rng, 600, 0.5)
    frame = pd.DataFrame(
        {"x": x, "y": y, "g": words(np.digitize(x, [-1, 1])), "h": words(np.digitize(y, [-1, 0, 1]))}
    )
    frame = frame.mask(rng.random(frame.shape) < 0.1)
    result = cv.associate(frame)
    numbers, mixed, labels = (frame[list(names)].dropna() for names in ("xy", "gy", "gh"))
    assert result["x", "y"].pearson == pytest.approx(stats.pearsonr(numbers.x, numbers.y).statistic)
    assert result["x", "y"].spearman == pytest.approx(stats.spearmanr(numbers.x, numbers.y).statistic)
    assert result["y", "g"].eta == pytest.approx(mixed.groupby("g").y.transform("mean").corr(mixed.y))
    table = pd.crosstab(labels.g, labels.h)
    assert result["g", "h"].chi2 == pytest.approx(stats.chi2_contingency(table).statistic)
    assert result["g", "h"].cramers_v == pytest.approx(stats.contingency.association(table))
    assert np.isnan([result["g", "h"].pearson, result["x", "y"].chi2]).all()
    one = cv.associate(frame, against="h")
    for name in ("matrix", "eta", "chi2", "p", "n"):
        assert_allclose(getattr(one, name), getattr(result, name)[3, :3])


@pytest.mark.parametrize("case", reference.r_cases("mutual_information"))
def test_cramers_v_matches_r(case):
    pair = cv.associate(reference.r_table(case["table"]))[tuple(case["columns"])]
    assert_allclose(
        [pair.chi2, pair.cramers_v], [case["values"]["chi2"], case["values"]["cramers_v"]], atol=1e-9
    )


def test_a_perfect_two_by_two_table_has_v_of_one():
    assert cv.associate({"a": list("xxyy"), "b": list("uuvv")})["a", "b"].cramers_v == 1


@pytest.mark.parametrize(("n", "levels"), [(60, (3, 4)), (400, (100, 6)), (400, (100, 100)), (3000, (8, 8))])
def test_chance_information_matches_shuffling(n, levels):
    rng = np.random.default_rng(n)
    x, y = (rng.integers(0, count, n) for count in levels)
    codes, sizes = np.array([x + 1, y + 1], np.uint16), np.array(levels) + 1
    mean, variance = TableStatistics.of(PairCounts.sparse(codes, sizes, 0, 1, None), with_chance=True).chance
    assert mean == pytest.approx(
        expected_mutual_information(contingency_matrix(x, y, sparse=True), n), rel=2e-3
    )
    assert np.sqrt(variance) == pytest.approx(
        np.std([mutual_info_score(x, rng.permutation(y)) for _ in range(300)]), rel=0.2
    )


def test_many_levels_cost_memory_by_rows():
    rng = np.random.default_rng(9)
    codes = rng.integers(0, 100_000, 300_000)
    table, kinds = {"a": codes, "b": codes * 7 % 100_003}, {"a": "nominal", "b": "nominal"}
    cv.associate(table, kinds=kinds)
    tracemalloc.start()
    pair = cv.associate(table, kinds=kinds)["a", "b"]
    peak = tracemalloc.get_traced_memory()[1]
    tracemalloc.stop()
    assert (pair.strength, pair.cramers_v) == pytest.approx((1, 1))
    assert peak < 100e6
