import math

import numpy as np
import pytest
from hypothesis import given
from numpy.testing import assert_allclose
from scipy import stats
from sklearn.metrics import mutual_info_score

import covary as cv
from tests import reference
from tests.association import naive
from tests.association.test_correlation import STEPS


def test_steps_and_heart_rate_come_out_line_by_line():
    result = cv.information(STEPS, bins={"steps": 3, "heart": 4})
    assert_allclose(result.entropy, [math.log2(3), 2])
    assert_allclose([result.conditional[0, 1], result.conditional[1, 0]], [0.459, 0.874], atol=5e-4)
    assert_allclose([result.matrix[0, 1], result.normalized[0, 1]], [1.1258145836939115, 0.7103099178571525])
    working = str(result["steps", "heart"].explain())
    for line in (
        "[6000, 18000)",
        "0.528 + 0.528 + 0.528 = 1.585",
        "= 0.459",
        "= 0.874",
        "1.1258145836939",
        "0.7103099",
    ):
        assert line in working


@pytest.mark.parametrize("case", reference.r_cases("mutual_information"))
def test_matches_r(case):
    pair, values = cv.information(reference.r_table(case["table"]))[tuple(case["columns"])], case["values"]
    assert_allclose(
        [pair.entropy_a, pair.entropy_b, pair.mi], [values["h_x"], values["h_y"], values["mi"]], atol=1e-12
    )


@given(table=naive.tables_with_missing())
def test_each_pair_is_measured_on_its_own_rows(table):
    result = cv.information(table, bins=100, base=math.e)
    for i, j in np.ndindex(result.matrix.shape):
        x, y = table[~np.isnan(table[:, i] + table[:, j])][:, [i, j]].T
        if len(x):
            (_, x, counts), y = (
                np.unique(x, return_inverse=True, return_counts=True),
                np.unique(y, return_inverse=True)[1],
            )
            shared = mutual_info_score(x, y)
            assert_allclose(
                [result.matrix[i, j], result.conditional[i, j]],
                [shared, stats.entropy(counts) - shared],
                atol=1e-12,
            )


def test_long_tables_share_joint_counts_without_changing_them():
    rng = np.random.default_rng(0)
    table = (rng.integers(0, [2, 3, 10, 2, 7, 300, 2], (60_000, 7)) + rng.integers(0, 2, (60_000, 1))).T
    expected = [[mutual_info_score(x, y) for y in table] for x in table]
    assert_allclose(cv.information(table.T, bins=400, base=math.e).matrix, expected, atol=1e-12)


def test_a_table_of_probabilities_gives_its_entropy():
    result = cv.information({"x": [0, 0, 1], "y": ["a", "b", "b"], "p": [0.5, 0.25, 0.25]}, weights="p")
    assert_allclose(result.entropy, [stats.entropy([0.75, 0.25], base=2), 1])
    assert result["x", "y"].joint == pytest.approx(1.5)


def test_equal_widths_differ_from_equal_counts():
    table = {"x": [0, 1, 2, 100]}
    assert cv.information(table, bins=2).entropy == pytest.approx([1])
    assert cv.information(table, bins=2, strategy="width").entropy == pytest.approx(
        [stats.entropy([3, 1], base=2)]
    )


def test_a_constant_shares_nothing():
    result = cv.information({"flat": [0.1] * 7, "y": range(7)})
    assert result["flat", "y"].mi == 0
    assert np.isnan(result["flat", "y"].nmi)
    assert "constant" in str(result)


@pytest.mark.parametrize(
    "options", [{"bins": 0}, {"bins": 2.5}, {"bins": {"z": 2}}, {"base": 1}, {"strategy": "equal"}]
)
def test_impossible_options_are_refused(options):
    with pytest.raises(cv.CovaryError):
        cv.information(STEPS, **options)
