"""Quantile regression, against R, a general solver of linear programs, and theory."""

import numpy as np
import polars as pl
import pytest
from hypothesis import given
from hypothesis import strategies as st
from numpy.testing import assert_allclose
from scipy import optimize, stats

import covary as cv
from covary.regression.quantile import fitting
from tests import reference

FEATURES = ["x", "site"]


def waits(n=300, *, seed=0):
    """The spread grows with x, and is larger at the site b."""
    rng = np.random.default_rng(seed)
    x = rng.uniform(0, 2, n)
    site = rng.choice(["a", "b"], n, p=[0.7, 0.3])
    wait = 5 + 3 * x + (1 + x + 2 * (site == "b")) * rng.exponential(size=n)
    return pl.DataFrame({"wait": wait, "x": x, "site": site, "ward": rng.integers(60, size=n)})


def fit(table, quantile=0.9, features=FEATURES, **options):
    return cv.regress(table, "wait", features, quantile=quantile, **options)


def design(table):
    return np.column_stack([np.ones(len(table)), table["x"], table["site"] == "b"])


def least_loss(x, y, quantile, weights):
    """The value of the dual program, by HiGHS."""
    bounds = np.outer(weights, [quantile - 1, quantile])
    return -optimize.linprog(-y, A_eq=x.T, b_eq=np.zeros(x.shape[1]), bounds=bounds).fun


def codes(model):
    return [note.code for note in model.notes]


@pytest.mark.parametrize("case", reference.model_cases("quantile"))
def test_it_agrees_with_r(case):
    model = cv.regress(reference.model_table(case["table"]), **case["call"])
    assert model.terms == case["values"]["terms"]
    assert_allclose(model.estimate, case["values"]["estimate"], rtol=1e-11)


@given(st.integers(0, 1000), st.sampled_from([0.1, 0.5, 0.92]), st.booleans(), st.booleans())
def test_the_fit_is_a_vertex_of_least_loss(seed, quantile, has_ties, has_weights):
    table = waits(40, seed=seed).with_columns(w=1.0 + has_weights * pl.col("ward"))
    if has_ties:
        table = table.with_columns(pl.col("wait", "x").round())
    model = fit(table, quantile, weights="w")
    y, weights = table["wait", "w"].to_numpy().T
    residuals = y - model.predict(table)

    assert model.deviance == pytest.approx(least_loss(design(table), y, quantile, weights), rel=1e-9)
    assert model.deviance == pytest.approx(weights @ (residuals * (quantile - (residuals < 0))), rel=1e-9)
    assert model.null_deviance == pytest.approx(least_loss(np.ones((40, 1)), y, quantile, weights), rel=1e-9)
    assert np.linalg.matrix_rank(design(table)[np.abs(residuals) < 1e-11]) == 3


@pytest.mark.parametrize("opened", [pl.DataFrame.clone, pl.DataFrame.lazy])
@pytest.mark.parametrize("band", [0.05, 2.0, 4.5])
@pytest.mark.parametrize("target", [pl.col("wait"), pl.col("wait").round(), pl.col("wait").clip(11)])
def test_the_rows_near_a_pilot_give_the_fit_of_all_however_narrow_the_band(target, band, opened, monkeypatch):
    table = waits(4000).with_columns(wait=target, site=np.append(["rare"] * 3, waits(4000)["site"][3:]))
    whole = fit(table, 0.6)
    monkeypatch.setattr(fitting, "_FEWEST_SAMPLED", 400)
    monkeypatch.setattr(fitting, "_BAND_ERRORS", band)
    assert fit(opened(table), 0.6).deviance == pytest.approx(whole.deviance, rel=1e-11)


def test_of_equally_good_fits_it_is_the_lowest():
    model = fit({"wait": [1, 2, 3, 4, 10, 20, 30, 40], "site": list("aaaabbbb")}, 0.5, ["site"])
    assert_allclose(model.estimate, [2, 18])
    assert "not_unique" in codes(model)


def test_a_far_target_moves_nothing():
    table = waits().sort("wait")
    far = table.with_columns(wait=np.append(table["wait"][:-1], 1e14))
    assert_allclose(fit(far, 0.5).estimate, fit(table, 0.5).estimate, rtol=1e-10)


@pytest.mark.parametrize("quantile", [0.25, 0.9])
def test_errors_are_those_of_theory_when_the_spread_is_uneven(quantile):
    table = waits(60_000)
    x = design(table)
    density = (1 - quantile) / (x @ [1, 1, 2])
    bread = np.linalg.inv((x.T * density) @ x)
    wanted = quantile * (1 - quantile) * bread @ x.T @ x @ bread
    assert_allclose(fit(table, quantile).se, np.sqrt(wanted.diagonal()), rtol=0.15)


def test_intervals_cover():
    truth = np.array([5, 3, 0]) + stats.expon.ppf(0.9) * np.array([1, 1, 2])
    models = [fit(waits(500, seed=seed)) for seed in range(300)]
    assert 0.93 <= np.mean([(model.ci_low < truth) & (truth < model.ci_high) for model in models]) <= 0.97


def test_a_median_on_the_edge_of_two_weeks_is_no_difference_between_like_groups():
    rng = np.random.default_rng(0)
    models = [
        fit({"wait": rng.exponential(5.05, 2000).round(), "arm": np.arange(2000) % 2}, 0.5, ["arm"])
        for _ in range(60)
    ]
    assert {round(abs(model["arm"].estimate), 12) for model in models} == {0, 1}
    assert np.mean([model["arm"].p < 0.05 for model in models]) <= 0.05
    assert "tied_target" in codes(models[0])


def test_copies_of_a_row_count_as_frequencies_but_not_within_a_cluster():
    table = waits(1000).with_row_index("id").with_columns(n=4)
    copies = pl.concat([table] * 4)
    counted = fit(table, 0.5, weights="n", weight_kind="frequency")
    assert_allclose(counted.estimate, fit(copies, 0.5).estimate)
    assert_allclose(counted.se, fit(copies, 0.5).se, rtol=0.1)
    assert_allclose(fit(copies, 0.5, cluster="id").se, 2 * counted.se, rtol=0.1)


def test_an_exact_fit_and_an_empty_tail_have_no_tests():
    exact = fit(waits().with_columns(wait=2 * pl.col("x") + 1))
    assert_allclose(exact.estimate, [1, 2, 0])
    assert "exact_fit" in codes(exact)

    empty = fit(waits(), 0.999)
    assert np.isnan(empty.se).all()
    assert "no_standard_error" in codes(empty)


def test_an_aliased_term_gives_way():
    model = fit(waits().with_columns(twice=2 * pl.col("x")), features=[*FEATURES, "twice"])
    assert_allclose(model.estimate, [*fit(waits()).estimate, np.nan])


def test_a_logged_fit_predicts_the_quantile_itself():
    table = waits(301)
    logged = fit(table, 0.87, ["site"], log_target=True)
    plain = fit(table, 0.87, ["site"])
    assert_allclose(logged.predict(table), plain.predict(table))
    assert_allclose(logged.contrasts("site")["b"].estimate, plain["site=b"].estimate)
    assert "geometric" not in codes(logged)


def test_it_is_saved_plotted_and_explained(tmp_path):
    table = waits()
    model = fit(table, features=None, formula="x * site", cluster="ward")
    model.save(tmp_path / "quantile.json")
    loaded = cv.Model.load(tmp_path / "quantile.json")
    assert (str(loaded), loaded.quantile) == (str(model), 0.9)
    assert_allclose(loaded.predict(table, interval="confidence"), model.predict(table, interval="confidence"))

    assert "90% should lie below" in model.plot("residuals").to_dict()["title"]["text"]
    assert f"{model.deviance:.7g}" in str(model.explain())
    assert model.diagnostics()["loss"].sum() == pytest.approx(model.deviance)
    with pytest.raises(cv.CovaryError, match="fit two more"):
        model.predict(table, interval="prediction")
