import numpy as np
import pytest
from numpy.testing import assert_allclose

from covary._numeric.linalg.products import weighted_products


@pytest.mark.parametrize("columns", [1, 3, 4, 9, 64, 65])
@pytest.mark.parametrize("rows", [0, 100, 5001])
def test_matches_the_plain_product(columns, rows):
    rng = np.random.default_rng(0)
    values, weights = rng.normal(size=(columns, rows)), rng.random(rows)
    assert_allclose(
        np.tril(weighted_products(values, weights)), np.tril(values * weights @ values.T), atol=1e-10
    )
    assert_allclose(np.tril(weighted_products(values, None)), np.tril(values @ values.T), atol=1e-10)
