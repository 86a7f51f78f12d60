"""Imputation and the default handling of missing values, by simulation and against Rubin's rules."""

import warnings

import numpy as np
import pandas as pd
import polars as pl
import pytest
from numpy.testing import assert_allclose, assert_array_equal

import covary as cv
from covary.regression.estimates import Estimates
from covary.regression.pooling import pool
from tests.regression.model_tables import FEATURES, clinic

FULL = clinic()
PATCHY = FULL.assign(dose=FULL.dose.where(FULL.team % 4 > 0), site=FULL.site.where(FULL.index % 5 > 0))


def confounded(rng, rows, kind="number", rarity=1.2):
    """An effect of 1, whose confounder is missing more often where the target is high."""
    latent = rng.normal(size=rows)
    level = np.digitize(latent, [-0.5, 0.6])
    value = {"number": latent, "flag": 1.0 * (latent > 0), "category": np.array([-1, 1.5, 0.5])[level]}[kind]
    x = 0.7 * value + rng.normal(size=rows)
    y = x + value + rng.normal(size=rows)
    is_missing = rng.random(rows) < 1 / (1 + np.exp(rarity - (y - y.mean()) * 0.8))
    shown = np.array(list("abc"), object)[level] if kind == "category" else value
    return pd.DataFrame({"y": y, "x": x, "confounder": pd.Series(shown).mask(is_missing)})


def test_rubins_rules_with_barnard_and_rubins_df():
    fits = [Estimates(["b"], np.array([b]), np.array([[0.04]]), df=20) for b in (1, 1.2, 0.8, 1.1, 0.9)]
    pooled = pool(fits).estimates
    assert_allclose([pooled.values[0], pooled.vcov[0, 0], pooled.df[0]], [1, 0.07, 7.055], rtol=1e-4)


@pytest.mark.parametrize("kind", ["number", "flag", "category"])
def test_a_confounder_with_many_missing_values_stays_by_default(kind):
    model = cv.regress(confounded(np.random.default_rng(0), 20_000, kind), "y")
    assert (model.n, model.imputations, model.skipped) == (20_000, 20, {})
    assert model["x"].estimate == pytest.approx(1, abs=0.025)
    assert "were imputed 20 times" in model.notes[0]


@pytest.mark.parametrize("kind", ["number", "flag", "category"])
def test_a_long_table_lends_a_sample_of_its_rows_without_bias(kind):
    table = confounded(np.random.default_rng(1), 200_000, kind, rarity=3.5)
    assert table.confounder.isna().mean() < 0.11
    imputed = cv.regress(table, "y", missing="impute", imputations=5)["x"]
    complete_rows = cv.regress(table, "y", ["x", "confounder"])["x"]
    assert abs(imputed.estimate - 1) < 3 * imputed.se < abs(complete_rows.estimate - 1) / 3


def test_the_target_helps_to_impute():
    rng = np.random.default_rng(0)
    x = rng.normal(size=5000)
    table = {"y": x + rng.normal(size=5000), "x": np.where(rng.random(5000) < 0.5, np.nan, x)}
    model = cv.regress(table, "y", ["x"], missing="impute")
    assert model["x"].estimate == pytest.approx(1, abs=0.05)
    assert 0.1 < model.missing_information[1] < 0.7


@pytest.mark.simulation
def test_intervals_cover():
    rng = np.random.default_rng(3)
    terms = [cv.regress(confounded(rng, 400), "y", missing="impute", imputations=6)["x"] for _ in range(200)]
    assert 0.92 <= np.mean([term.ci_low < 1 < term.ci_high for term in terms]) <= 0.98


def test_an_interaction_with_a_complete_column_survives():
    rng = np.random.default_rng(0)
    x, group = rng.normal(size=10_000), rng.integers(2, size=10_000)
    table = {"y": x * (1 - 2 * group) + rng.normal(size=10_000), "g": np.array(["a", "b"])[group]}
    table["x"] = np.where(rng.random(10_000) < 0.4, np.nan, x)
    model = cv.regress(table, formula="y ~ x * g", reference={"g": "a"}, missing="impute")
    assert model["x:g=b"].estimate == pytest.approx(-2, abs=0.08)


def test_groups_help_to_impute():
    rng = np.random.default_rng(0)
    group = np.repeat(np.arange(400), 25)
    level = 2 * rng.normal(size=400)[group]
    x = level + rng.normal(size=len(group))
    table = {"y": x - 2 * level + rng.normal(size=len(x)), "g": group.astype(str)}
    table["x"] = np.where(rng.random(len(x)) < 0.3, np.nan, x)
    model = cv.regress(table, "y", ["x", "g"], missing="impute", imputations=4)
    assert model["x"].estimate == pytest.approx(1, abs=0.06)


@pytest.mark.parametrize("share", [0.05, 0.3, 0.6])
def test_the_default_follows_how_much_is_missing(share):
    table = FULL[["linear", "age", "dose"]].assign(dose=FULL.dose.mask(FULL.index < 400 * share))
    model = cv.regress(table, "linear")
    expected = {0.05: (380, 0, []), 0.3: (400, 20, []), 0.6: (400, 0, ["dose"])}[share]
    assert (model.n, model.imputations, list(model.skipped)) == expected
    assert cv.regress(table, "linear", ["age", "dose"]).n == 400 * (1 - share)


@pytest.mark.parametrize(
    "witness", [lambda has: has * np.arange(1.0, 401), lambda has: np.where(has, "yes", "no")]
)
def test_what_has_nothing_to_measure_gets_a_level_or_a_flag(witness):
    has_garage = (FULL.team % 3 > 0).to_numpy()
    table = FULL[["linear", "age"]].assign(
        garage=witness(has_garage), finish=FULL.site.where(has_garage), built=FULL.years.where(has_garage)
    )
    model = cv.regress(table, "linear")
    assert (model.n, model.imputations, model.notes[0].code) == (400, 0, "nothing_to_measure")
    assert {"finish=(missing)", "built=(missing)"} <= {*model.terms, f"finish={model.reference['finish']}"}
    assert np.isfinite(model.predict(table)).all()


@pytest.mark.parametrize(
    "options",
    [
        {"target": "linear", "cluster": "team", "weights": "years"},
        {"target": "logistic"},
        {"target": "poisson", "exposure": "years"},
        {"target": "years", "log_target": True},
        {"target": "linear", "random": "team"},
    ],
)
def test_a_pooled_model_works_as_any_other(options, tmp_path):
    before = PATCHY.copy()
    model = cv.regress(PATCHY, features=FEATURES, missing="impute", imputations=5, **options)
    full = cv.regress(FULL, features=FEATURES, reference=model.reference, **options)
    assert PATCHY.equals(before)
    assert (model.n, model.gaps) == (400, {"dose": PATCHY.dose.isna().sum(), "site": 80})
    assert (np.abs(model.estimate - full.estimate) < 2.5 * model.se).all()
    assert model.contrasts("site")["west"].se > 0.9 * full.contrasts("site")["west"].se
    assert "Rubin" in str(model.explain()) or options.get("random")
    assert model.plot("residuals").to_dict()

    model.save(tmp_path / "model.json")
    loaded = cv.Model.load(tmp_path / "model.json")
    assert str(loaded) == str(model)
    assert_array_equal(
        loaded.predict(FULL, interval="confidence"), model.predict(FULL, interval="confidence")
    )


def test_linear_predictions_and_contrasts_are_those_of_the_pooled_terms():
    model = cv.regress(PATCHY, "linear", ["dose", "site"], missing="impute")
    prediction, low, _ = model.predict(
        {"dose": [0.0], "site": [model.reference["site"]]}, interval="confidence"
    )[0]
    assert (prediction, low) == pytest.approx((model.estimate[0], model.ci_low[0]), abs=0.01)
    contrast, term = model.contrasts("site")["west"], model["site=west"]
    assert (contrast.estimate, contrast.p) == pytest.approx((term.estimate, term.p))


def test_the_seed_is_fixed_whatever_the_engine_or_the_columns_order():
    model = cv.regress(PATCHY, "linear", FEATURES, missing="impute")
    streamed = cv.regress(pl.from_pandas(PATCHY).lazy(), "linear", FEATURES[::-1], missing="impute")
    assert_allclose([streamed[term].estimate for term in model.terms], model.estimate)


def test_a_long_stream_says_that_it_was_sampled(monkeypatch):
    monkeypatch.setattr("covary.regression.imputation.fitting._MOST_ROWS", 300)
    model = cv.regress(pl.from_pandas(PATCHY).lazy(), "linear", FEATURES, missing="impute")
    assert (model.n, model.exactness.method) == (300, "sampled")


def test_rows_without_a_target_are_left_out_and_not_imputed():
    table = PATCHY.assign(linear=PATCHY.linear.mask(PATCHY.index < 10))
    model = cv.regress(table, "linear", FEATURES, missing="impute")
    assert (model.n, model.dropped) == (390, 10)


@pytest.mark.parametrize(
    ("options", "message"),
    [
        ({"penalty": "ridge"}, "no errors to pool"),
        ({"weights": "count", "weight_kind": "frequency"}, "Repeat the rows"),
        ({"imputations": 1}, "imputations"),
        ({"features": ["age", "scarce"]}, "only 2 values"),
    ],
)
def test_what_cannot_be_imputed_is_refused(options, message):
    table = PATCHY.assign(scarce=FULL.years.where(FULL.index < 2))
    with pytest.raises(cv.CovaryError, match=message):
        cv.regress(table, "linear", **{"features": FEATURES, "missing": "impute"} | options)


@pytest.mark.parametrize(
    ("rows", "asked", "count"), [(40, None, 20), (100, None, 10), (400, None, 5), (400, 7, 7)]
)
def test_a_long_table_is_imputed_fewer_times_by_default(rows, asked, count, monkeypatch):
    monkeypatch.setattr("covary.regression.imputation.tables._ROWS_FITTED", 1000)
    x, y = np.random.default_rng(0).normal(size=(2, rows))
    x[::4] = np.nan
    assert cv.regress({"x": x, "y": y}, "y", ["x"], missing="impute", imputations=asked).imputations == count


@pytest.mark.parametrize(
    "options",
    [
        {"target": "linear"},
        {"target": "count", "family": "ordinal"},
        {"target": "years", "event": "logistic"},
    ],
    ids=str,
)
def test_rows_that_lack_an_imputed_column_are_predicted_with_flags(options, tmp_path):
    features = ["age", "dose", "site"]
    model = cv.regress(PATCHY, features=features, missing="impute", imputations=2, **options)
    flagged = cv.regress(PATCHY, features=features, missing="indicator", **options)
    model.save(tmp_path / "model.json")
    loaded = cv.Model.load(tmp_path / "model.json")
    if "event" in options:
        loaded, flagged = loaded.at(1), flagged.at(1)

    predicted = loaded.predict(PATCHY, interval="confidence")
    lacks = PATCHY[features].isna().any(axis=1)
    assert np.isfinite(predicted).all()
    assert_allclose(predicted[lacks], flagged.predict(PATCHY, interval="confidence")[lacks])


def test_imputing_never_touches_the_warning_filters_that_threads_share(monkeypatch):
    separated = PATCHY.assign(logistic=PATCHY.age > 50)
    options = {"missing": "impute", "imputations": 3}
    cv.regress(PATCHY, "logistic", ["age", "dose"], **options)  # Imports may set filters of their own.
    with warnings.catch_warnings(record=True, action="always") as caught, monkeypatch.context() as patch:
        patch.setattr(warnings, "simplefilter", None)
        cv.regress(separated, "logistic", ["age", "dose"], **options)
    assert len(caught) == 1


def test_a_target_with_one_class_in_the_usable_rows_is_refused_before_pooling():
    x = np.where(np.arange(40) % 4, np.arange(40.0), np.nan)
    table = {"x": x, "w": [1.0] * 35 + [0.0] * 5, "y": ["no"] * 35 + ["yes"] * 5}
    with pytest.raises(cv.CovaryError, match="constant"):
        cv.regress(table, "y", ["x"], weights="w", missing="impute")


def test_a_wide_table_is_imputed_fewer_times_by_default(monkeypatch):
    monkeypatch.setattr("covary.regression.imputation.tables._PRODUCTS_SUMMED", 100_000)
    values = np.random.default_rng(0).normal(size=(100, 9))
    values[:30, 1] = np.nan
    assert cv.regress(values[:, :3], "x0", missing="impute").imputations == 20
    assert cv.regress(values, "x0", missing="impute").imputations == 10
