"""Survival curves, Cox's model and quantile fits are the same in memory, streamed and on Spark."""

import numpy as np
import polars as pl
import pytest
from numpy.testing import assert_allclose

import covary as cv
from covary.regression.quantile import fitting

RNG = np.random.default_rng(0)
X = RNG.normal(size=2000)
WAITS = pl.DataFrame(
    {
        "weeks": np.ceil(RNG.exponential(10 * np.exp(X / 2))),
        "treated": RNG.random(2000) < 0.7,
        "x": np.where(RNG.random(2000) < 0.02, np.nan, X),
        "site": RNG.choice(["a", "b", "c"], 2000),
        "ward": RNG.integers(80, size=2000),
    }
)


def test_curves(at_scale):
    large, small = (cv.survival(table, "weeks", "treated", by="site") for table in (at_scale(WAITS), WAITS))
    assert large.to_dict() == small.to_dict()


def test_cox(at_scale):
    large, small = (
        cv.regress(table, "weeks", ["x", "site"], event="treated", cluster="ward", se="hc1")
        for table in (at_scale(WAITS), WAITS)
    )
    for name in ("estimate", "se", "concordance"):
        assert_allclose(getattr(large, name), getattr(small, name), rtol=1e-7)
    assert large.proportionality["site"].p == pytest.approx(small.proportionality["site"].p)
    assert_allclose(large.contrasts("site").se, small.contrasts("site").se, rtol=1e-5)


def test_a_quantile_from_the_rows_near_a_pilot(at_scale, monkeypatch):
    small = cv.regress(WAITS, "weeks", ["x", "site"], quantile=0.77)
    monkeypatch.setattr(fitting, "_FEWEST_SAMPLED", 500)
    large = cv.regress(at_scale(WAITS), "weeks", ["x", "site"], quantile=0.77)
    assert_allclose([*large.estimate, large.r2], [*small.estimate, small.r2], rtol=1e-9)
    assert_allclose(large.se, small.se, rtol=0.2)
