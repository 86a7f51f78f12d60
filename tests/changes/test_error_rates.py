"""False alarms on at most 5% of unchanged tables, and planted changes found at least 95% of the time."""

import numpy as np
import pytest

import covary as cv
from tests.changes.tables import PLANTED, trips

pytestmark = pytest.mark.simulation


def awkward(rng, rows):
    x = rng.normal(size=rows)
    group = rng.choice(200, rows)
    return {
        "x": x,
        "heavy": x + rng.standard_t(2, rows),
        "mostly_zero": rng.exponential(size=rows) * (rng.random(rows) < 0.03),
        "count": rng.poisson(np.exp(x / 2)),
        "holey": np.where(rng.random(rows) < 0.3, np.nan, x**2 + rng.normal(size=rows)),
        "group": group.astype(str),
        "rare": np.minimum(rng.zipf(1.7, rows), 200).astype(str),
        "w": np.exp(rng.normal(size=rows) / 2 + x / 2) * np.where(group < 4, 10, 1),
    }


@pytest.mark.parametrize("weights", [None, "w"])
@pytest.mark.parametrize("rows", [(5000, 100), (100, 5000), (1000, 1000), (30, 30)])
def test_equal_distributions_seldom_raise_anything(rows, weights):
    rng = np.random.default_rng(0)
    alarms = [bool(cv.drift(*(awkward(rng, n) for n in rows), weights=weights).changed) for _ in range(60)]
    assert np.mean(alarms) <= 0.05


def test_planted_changes_are_found_and_named():
    named = []
    for seed in range(10):
        old, new = trips(seed=10 + seed), trips(seed=100 + seed, month=1)
        for change, kind, changed, _ in PLANTED.values():
            result = cv.drift(old, new.with_columns(change))
            named.append(result.changed == changed and result.findings[0].kind == kind)
    assert np.mean(named) >= 0.95
