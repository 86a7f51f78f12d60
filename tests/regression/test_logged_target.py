"""The means of a logged target."""

import numpy as np
import pandas as pd
import pytest
from numpy.testing import assert_allclose

import covary as cv


def groups(rng, spreads, rows=2000):
    group = rng.integers(len(spreads), size=rows)
    y = np.exp(2 + 0.3 * group + np.array(spreads)[group] * rng.normal(size=rows))
    return pd.DataFrame({"y": y, "g": np.array(list("abc"))[group]})


@pytest.mark.parametrize("unit", [1, 1e-40])
def test_groups_of_unequal_spread_get_their_own_means(unit, tmp_path):
    table = groups(np.random.default_rng(0), [0.2, 0.6, 1.1]).assign(y=lambda rows: rows.y * unit)
    model = cv.regress(table, "y", log_target=True, reference={"g": "a"})
    by_group = table.groupby("g").y
    assert_allclose(model.predict({"g": list("abc")}), by_group.mean())
    assert_allclose(
        [model.means("g").estimate, model.means("g").se], [by_group.mean(), by_group.sem()], rtol=2e-3
    )

    geometric = np.exp(np.log(table.y).groupby(table.g).mean())
    assert model["g=c"].ratio == pytest.approx(geometric["c"] / geometric["a"])
    assert "geometric" in str(model)

    model.save(tmp_path / "model.json")
    for interval in ("confidence", "prediction"):
        predicted = cv.Model.load(tmp_path / "model.json").predict({"g": list("abc")}, interval=interval)
        assert_allclose(predicted[:, 0], by_group.mean())
        assert (predicted[:, 1] < predicted[:, 0]).all()


@pytest.mark.parametrize(
    "options", [{"penalty": "ridge"}, {"penalty": "lasso", "alpha": 1e-4}, {"random": "site"}], ids=str
)
def test_penalised_and_mixed_models_get_each_groups_mean_too(options, tmp_path):
    rng = np.random.default_rng(0)
    table = groups(rng, [0.2, 0.6, 1.1], 6000).assign(site=np.arange(6000) % 100)
    table["y"] *= np.exp(0.4 * rng.normal(size=100))[table.site]
    model = cv.regress(table, "y", ["g"], log_target=True, **options)
    predicted = model.predict(table)
    assert_allclose(pd.Series(predicted).groupby(table.g).mean(), table.groupby("g").y.mean(), rtol=0.03)
    model.save(tmp_path / "model.json")
    assert_allclose(cv.Model.load(tmp_path / "model.json").predict(table), predicted)


@pytest.mark.simulation
def test_a_mixed_models_means_of_uneven_groups_are_covered():
    rng = np.random.default_rng(2)
    spreads = np.array([0.2, 0.6, 1.1])
    truth = np.exp(2 + 0.3 * np.arange(3) + spreads**2 / 2 + 0.3**2 / 2)
    is_covered = []
    for _ in range(200):
        table = groups(rng, spreads).assign(site=np.arange(2000) % 100)
        table["y"] *= np.exp(0.3 * rng.normal(size=100))[table.site]
        means = cv.regress(table, "y", ["g"], log_target=True, random="site").means("g")
        is_covered.append(
            [means[g].ci_low < mean < means[g].ci_high for g, mean in zip("abc", truth, strict=True)]
        )
    assert (np.mean(is_covered, axis=0) >= 0.9).all(), np.mean(is_covered, axis=0)


def test_an_even_spread_keeps_one_factor():
    table = groups(np.random.default_rng(0), [0.5] * 3)
    logs = np.log(table.y)
    fitted = logs.groupby(table.g).transform("mean")
    assert_allclose(
        cv.regress(table, "y", log_target=True).predict(table), np.exp(fitted) * np.exp(logs - fitted).mean()
    )


@pytest.mark.simulation
def test_an_adjusted_mean_allows_for_the_error_of_that_factor():
    rng = np.random.default_rng(1)
    means = [cv.regress(groups(rng, [1, 1], 1000), "y", log_target=True).means("g")["a"] for _ in range(400)]
    assert 0.93 <= np.mean([mean.ci_low < np.exp(2.5) < mean.ci_high for mean in means]) <= 0.97
