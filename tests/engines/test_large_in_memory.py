"""A table that is too large to keep sorted copies of gets the same answers from sketches."""

import numpy as np
import polars as pl
import pytest
from numpy.testing import assert_allclose, assert_array_equal

import covary as cv
from covary._engine import memory
from covary.subgroups import discovery

ROWS = 60_000


def table(seed=0, shift=0.0):
    rng = np.random.default_rng(seed)
    a, b, noise = rng.normal(size=(3, ROWS))
    plan = rng.integers(0, 3, ROWS)
    frame = pl.DataFrame(
        {
            "a": a + shift,
            "b": np.where(rng.random(ROWS) < 0.02, -999, b),
            "income": np.exp(2 * rng.normal(size=ROWS)),
            "visits": rng.poisson(3, ROWS),
            "plan": np.array(["basic", "plus", "full"])[plan],
            "y": a + b**2 + 2 * ((plan == 1) & (a > 1)) + noise,
        }
    )
    return pl.concat([frame[:1000], frame[1000:]], rechunk=False)


@pytest.fixture
def make_large(monkeypatch):
    return lambda: monkeypatch.setattr(memory, "_MOST_COPIED_CELLS", ROWS)


def test_analyze_keeps_only_sketches_and_its_figures_stay_exact(make_large):
    expected = cv.analyze(table(), "y")
    make_large()
    found = cv.analyze(table(), "y")

    assert max(len(each.values) for each in found._study.distributions.values()) < ROWS / 5
    assert found.exactness.method == "exact"
    assert found.profile["income"].median == np.median(table()["income"])
    assert found.profile["income"].distinct == ROWS
    assert_array_equal(found.associations.matrix, expected.associations.matrix)
    assert_allclose(found.model.estimate, expected.model.estimate, rtol=1e-10)
    assert [(each.kind, each.columns) for each in found.findings] == [
        (each.kind, each.columns) for each in expected.findings
    ]


def test_drift_finds_the_same_change_and_states_its_bound(make_large):
    make_large()
    result = cv.drift(table(), table(seed=1, shift=0.5), exclude="b")
    assert [finding.columns for finding in result.findings] == [["a"]]
    assert "Quantiles are within" in result.exactness.detail


def test_segments_drawn_from_a_sample_still_count_every_row(monkeypatch):
    monkeypatch.setattr(discovery, "_MOST_SORTED_ROWS", ROWS - 1)
    monkeypatch.setattr(discovery, "_MOST_POOL_ROWS", ROWS // 3)
    result = cv.segments(table(), "y", columns=["a", "plan"])
    assert result.exactness.method == "sampled"
    assert result.n == ROWS
    assert result.segments[0].n == np.count_nonzero(result.segments[0].contains(table()))
