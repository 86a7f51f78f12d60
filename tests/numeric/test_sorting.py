import numpy as np
import pytest
from numpy.testing import assert_array_equal

from covary._numeric import sorting
from covary._numeric.arrays import read_only

RNG = np.random.default_rng(0)
N = 50_000
COLUMNS = {
    "normal": RNG.normal(size=N),
    "every magnitude": RNG.normal(size=N) * 10.0 ** RNG.integers(-320, 300, N),
    "few values": RNG.integers(-5, 5, N) * np.where(RNG.random(N) < 0.5, 1.0, -1.0),
    "half ties": np.maximum(RNG.normal(size=N), 0),
    "neighbouring floats and a far one": np.append(1 + 2.0**-52 * RNG.permutation(N), -1e300),
    "rising": np.arange(N, dtype=float),
    "falling near 1e15": 1e15 - np.arange(N),
    "missing": np.where(RNG.random(N) < 0.3, np.nan, RNG.normal(size=N).round(4)),
    "all missing": np.full(N, np.nan),
    "short": np.array([2, np.nan, -0.0, 0.0, 2]),
}


@pytest.mark.parametrize("name", COLUMNS)
@pytest.mark.parametrize("rows", [N + 1, 600])
def test_sorting_and_ranking_match_numpy(name, rows):
    values = read_only(COLUMNS[name][-rows:])
    present = ~np.isnan(values)
    assert_array_equal(sorting.sorted_present(values), np.sort(values[present]))
    _, ranks, counts = np.unique(values[present], return_inverse=True, return_counts=True)
    codes = np.empty(len(values), np.int32)
    assert_array_equal(sorting.dense_ranks(values, codes), counts)
    assert_array_equal(codes[present], ranks)
    assert (codes[~present] == -1).all()
