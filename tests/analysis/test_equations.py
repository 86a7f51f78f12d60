"""Sums and products that give the target away, as real tables hold them."""

import numpy as np
import pytest

import covary as cv
from tests.analysis.test_findings import findings_of

N = 400


@pytest.fixture
def rng():
    return np.random.default_rng(0)


def leaks(analysis):
    return {name for finding in findings_of(analysis, "leak") for name in finding.columns[:-1]}


def test_a_mean_of_single_precision_values_that_were_printed_is_a_leak(rng):
    reading, sums = rng.normal(650, 20, (2, N)).round(1)
    table = {"reading": reading, "sums": sums, "score": (reading + sums) / 2}
    printed = {name: values.astype(np.float32).astype(float).round(6) for name, values in table.items()}
    assert leaks(cv.analyze(printed, "score")) == {"reading", "sums"}


@pytest.mark.parametrize(("adjusted", "expected"), [(0.2, {"gas", "power"}), (1, set())])
def test_a_total_is_a_leak_though_some_rows_were_adjusted(rng, adjusted, expected):
    gas, power = rng.uniform(20, 200, (2, N)).round(2)
    adjustment = rng.normal(0, 20, N).round(2) * (rng.random(N) < adjusted)
    table = {"gas": gas, "therms": rng.normal(gas, 25), "power": power, "bill": gas + power + adjustment}
    assert leaks(cv.analyze(table, "bill")) == expected


def test_only_the_rates_that_were_worked_out_from_the_target_leave(rng):
    area = rng.integers(50, 300, N)
    asked = (area * rng.lognormal(7, 0.3, N)).round(-4) + 1e4
    price = (asked * rng.uniform(0.6, 1.1, N)).round(-3)
    table = {"area": area, "asked": asked, "a": (price / area).round(2), "b": (price / asked).round(4)}
    analysis = cv.analyze(table | {"price": price}, "price")
    assert leaks(analysis) == {"a", "b"}
    assert {"area", "asked"} <= set(analysis.model.features)


def test_columns_that_only_move_together_are_no_product(rng):
    level = rng.lognormal(5, 1.5, N)
    first, last = level * rng.lognormal(0, 0.01, (2, N))
    high = np.maximum(first, last) * (1 + rng.exponential(0.002, N))
    low = np.minimum(first, last) / (1 + rng.exponential(0.002, N))
    analysis = cv.analyze({"first": first, "last": last, "high": high, "low": low}, "low")
    assert "in proportion" not in str(analysis)
