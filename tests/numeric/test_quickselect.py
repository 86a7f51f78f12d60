import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from numpy.testing import assert_allclose

from covary._numeric.quickselect import quantiles

SHARES = [0, 0.25, 0.25, 0.5, 0.75, 1]
ROWS = 60_001
ORDERS = {
    "shuffled": lambda rng: rng.normal(size=ROWS),
    "rising": lambda rng: np.arange(ROWS) / 7,
    "constant": lambda rng: np.full(ROWS, 3.0),
    "few values": lambda rng: rng.integers(0, 4, ROWS).astype(float),
    "mostly missing": lambda rng: np.where(rng.random(ROWS) < 0.999, np.nan, rng.normal(size=ROWS)),
    "in step with the sample": lambda rng: np.arange(ROWS) % 81 + rng.random(ROWS),
    "missing at the sample": lambda rng: np.where(np.arange(ROWS) % 81, rng.random(ROWS), np.nan),
}


@given(st.lists(st.none() | st.integers(-4, 4) | st.floats(-1e6, 1e6), min_size=1).filter(any))
def test_short_columns_match_numpy(cells):
    values = np.array(cells, dtype=float)
    n, results = quantiles(values, SHARES)
    assert n == len(cells) - cells.count(None)
    assert_allclose(results, np.nanquantile(values, SHARES), atol=1e-9)


@pytest.mark.parametrize("order", ORDERS)
def test_long_columns_match_numpy_and_are_left_as_they_were(order):
    values = ORDERS[order](np.random.default_rng(0))
    before = values.copy()
    assert_allclose(quantiles(values, SHARES)[1], np.nanquantile(values, SHARES), rtol=1e-14)
    assert np.array_equal(values, before, equal_nan=True)


@pytest.mark.parametrize("rows", [0, 3, ROWS])
def test_without_values_the_quantiles_are_nan(rows):
    n, results = quantiles(np.full(rows, np.nan), SHARES)
    assert n == 0
    assert np.isnan(results).all()
