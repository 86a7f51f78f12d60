"""Pairs are found where they are, hold only what is their own, and are not invented."""

from datetime import date

import numpy as np
import polars as pl
import pytest
from numpy.testing import assert_allclose

import covary as cv

A, B = np.tile([[0, 0, 1, 1], [0, 1, 0, 1]], 100)


def test_a_product_of_bits_splits_into_quarters():
    model = cv.additive({"a": A, "b": B, "y": A * B}, "y", family="linear")
    parts = model.contributions({"a": A[:4], "b": B[:4]})
    assert parts.columns == ["intercept", "a", "b", "a × b"]
    assert_allclose(
        parts.to_numpy().T * 4, [[1, 1, 1, 1], [-1, -1, 1, 1], [-1, 1, -1, 1], [1, -1, -1, 1]], atol=1e-3
    )
    assert "by +1 where" in model.interactions["a", "b"].text


@pytest.mark.parametrize("family", ["linear", "logistic"])
def test_xor_has_no_curves_and_is_still_found(family):
    model = cv.additive({"a": A, "b": B, "y": A ^ B}, "y", family=family)
    assert model.pairs == [("a", "b")]
    assert model.held_out.value > 0.99
    assert_allclose([model.curves["a"].effect, model.curves["b"].effect], 0, atol=1e-3)


def test_pairs_come_strongest_first_and_average_zero_at_each_level(rng):
    a, b, c, noise = rng.normal(size=(4, 3000))
    group = rng.choice(["u", "v", "w"], 3000, p=[0.6, 0.3, 0.1])
    table = {"a": a, "b": b, "c": c, "g": group, "y": 0.4 * a * b + 3 * c * (group == "v") + noise}
    model = cv.additive(table, "y")
    assert model.pairs == [("c", "g"), ("a", "b")]

    pair = model.contributions(table)["c × g"].to_numpy()
    assert_allclose([pair[group == level].mean() for level in "uvw"], 0, atol=1e-3)
    assert abs(np.corrcoef(pair, c)[0, 1]) < 1e-3


def correlated(rng, n):
    a, b = np.sqrt(0.9) * rng.normal(size=n) + np.sqrt(0.1) * rng.normal(size=(2, n))
    return {"a": a, "b": b, "y": a**2 + np.sin(2 * b) + 0.3 * rng.normal(size=n)}


def uneven_noise(rng, n):
    a, b, noise = rng.normal(size=(3, n))
    return {"a": a, "b": b, "y": a + noise * np.exp((a + b) / 2)}


def two_classes(rng, n):
    a, b = rng.normal(size=(2, n))
    return {"a": a, "b": b, "y": 2 * a + b**2 + rng.logistic(size=n) > 1}


@pytest.mark.parametrize("table", [correlated, uneven_noise, two_classes])
def test_an_additive_truth_seldom_has_a_pair(table, rng):
    assert sum(bool(cv.additive(table(rng, 600), "y").pairs) for _ in range(20)) <= 1


def test_clusters_do_not_pass_for_a_pair(rng):
    cluster = np.repeat(np.arange(40), 30)
    a, b, shared = rng.normal(size=(3, 40))[:, cluster]
    model = cv.additive({"a": a, "b": b, "g": cluster, "y": shared + rng.normal(size=1200)}, "y", cluster="g")
    assert model.pairs == []
    assert model.held_out.value < 0.05


def test_pairs_can_be_limited_or_named(rng):
    a, b, c, noise = rng.normal(size=(4, 800))
    table = {"a": a, "b": b, "c": c, "y": 2 * a * b + b * c + noise}
    assert cv.additive(table, "y", pairs=1).pairs == [("a", "b")]
    assert cv.additive(table, "y", pairs=0).pairs == []
    assert cv.additive(table, "y", pairs=[("c", "a")]).pairs == [("a", "c")]


def test_the_limit_on_pairs_holds_over_all_the_classes(rng):
    a, b, c, d = rng.normal(size=(4, 2000))
    scores = np.array([3 * a * b, 1.5 * c * d, 0 * a]) + rng.gumbel(size=(3, 2000))
    table = {"a": a, "b": b, "c": c, "d": d, "y": np.array(list("pqr"))[scores.argmax(axis=0)]}
    assert cv.additive(table, "y").pairs == [("a", "b"), ("c", "d")]
    assert cv.additive(table, "y", pairs=1).pairs == [("a", "b")]


def test_a_column_that_stands_in_for_a_missing_one_is_told_as_that(rng):
    a, b = 3 * rng.normal(size=3000) + rng.normal(size=(2, 3000))
    table = {"a": np.where(rng.random(3000) < 0.2, np.nan, a), "b": b, "y": a + rng.normal(size=3000)}
    for names in (["a", "b"], ["b", "a"]):
        (interaction,) = cv.additive(table, "y", names).interactions.values()
        assert interaction.text.startswith("The effect of b depends on whether a is missing.")


def test_a_date_brings_its_hour_weekday_and_season(rng):
    hours = rng.integers(24 * 800, size=3000)
    when = np.datetime64("2024-01-01T00", "ms") + hours.astype("timedelta64[h]")  # A Monday.
    is_rush = (hours % 24 == 8) & (hours // 24 % 7 < 5)
    model = cv.additive(
        {"t": when, "y": 5 * is_rush + np.cos(hours / 1394) + 0.3 * rng.normal(size=3000)}, "y"
    )
    assert model.pairs == [("t (hour)", "t (weekday)")]
    assert list(model.curves) == ["t", "t (hour)", "t (weekday)", "t (season)"]

    saturday, monday = model.predict({"t": np.array(["2025-03-01T08", "2025-03-03T08"], "datetime64[ms]")})
    assert monday - saturday == pytest.approx(5, abs=0.5)


@pytest.mark.parametrize("zone", ["America/New_York", "Australia/Lord_Howe", "Asia/Kolkata"])
def test_hours_and_weekdays_follow_the_clocks_of_a_dates_zone(zone, rng, tmp_path):
    quarters = pl.datetime_range(date(2023, 1, 1), date(2025, 1, 1), "15m", time_zone=zone, eager=True)
    signal = 5 * (quarters.dt.hour().to_numpy() == 3) + 3 * (quarters.dt.weekday().to_numpy() == 7)
    table = pl.DataFrame({"t": quarters, "y": signal + rng.normal(size=len(quarters)) / 10})
    model = cv.additive(table.sample(1000, seed=0), "y")
    hour = model.curves["t (hour)"]
    assert hour.values[hour.effect.argmax()] == 3
    assert model.pairs == []

    model.save(tmp_path / "model.json")
    assert_allclose(cv.Additive.load(tmp_path / "model.json").predict(table), signal, atol=0.2)
