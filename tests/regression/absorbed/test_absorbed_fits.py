"""Absorbed models against R's fixest, against the same fits with dummies, and on awkward designs."""

import numpy as np
import polars as pl
import pytest
from numpy.testing import assert_allclose

import covary as cv
from covary.regression.absorbed import irls
from covary.regression.absorbed.levels import solver
from tests import reference
from tests.regression.absorbed.panels import both, of_terms, panel

FAMILIES = ["linear", "logistic", "poisson"]


def codes(model):
    return [note.code for note in model.notes]


@pytest.mark.parametrize("case", reference.model_cases("absorb"))
def test_matches_fixest(case):
    model = cv.regress(reference.model_table(case["table"]), **case["call"])
    expected = dict(case["values"])
    assert model.terms == expected.pop("terms")
    for name, values in expected.items():
        assert_allclose(getattr(model, name), values, rtol=case["rtol"], err_msg=name)


@pytest.mark.parametrize("family", FAMILIES)
@pytest.mark.parametrize(
    "options",
    [
        {"se": "classical"},
        {"se": "hc1"},
        {"se": "hc3"},
        {"se": "hc1", "cluster": "site"},
        {"se": "hc3", "cluster": "site"},
        {"cluster": "unit"},
        {"cluster": ["unit", "year"]},
        {"weights": "w"},
        {"weights": "w", "weight_kind": "frequency"},
        {"weights": "w", "weight_kind": "sampling", "strata": "year"},
    ],
    ids=str,
)
def test_equals_the_fit_with_dummies(family, options):
    table = panel(family)
    absorbed, dummies = both(table, family=family, **options)
    assert absorbed.absorbed == ["unit", "year"]
    assert absorbed.se_kind == dummies.se_kind
    assert_allclose(absorbed.estimate, of_terms(dummies, absorbed.terms, "estimate"), rtol=1e-7)
    for name in ("r2", "adj_r2", "sigma", "aic", "deviance", "df_residual", "dispersion", "n"):
        assert_allclose(getattr(absorbed, name), getattr(dummies, name), rtol=1e-7, err_msg=name)
    assert_allclose(absorbed.predict(table), dummies.predict(table), atol=1e-7)
    if options.get("cluster") != ["unit", "year"]:
        assert_allclose(absorbed.se, of_terms(dummies, absorbed.terms, "se"), rtol=1e-6)
        assert_allclose(absorbed.p, of_terms(dummies, absorbed.terms, "p"), rtol=1e-5)


@pytest.mark.parametrize("family", FAMILIES)
@pytest.mark.parametrize(
    "options",
    [
        {"se": "classical"},
        {"se": "hc3"},
        {"se": "hc1", "cluster": "site"},
        {"cluster": "unit"},
        {"weights": "w"},
    ],
    ids=str,
)
def test_averages_equal_those_with_dummies(family, options):
    absorbed, dummies = both(panel(family), family=family, **options)
    questions = [
        lambda model: model.means("arm"),
        lambda model: model.means("x", at=[-1, 2]),
        lambda model: model.contrasts("arm"),
        lambda model: model.slopes(),
        lambda model: model.means("year"),
        lambda model: model.contrasts("year"),
    ]
    for ask in questions:
        ours = ask(absorbed)
        theirs = ask(dummies)
        assert ours.labels == theirs.labels
        assert_allclose(ours.estimate, theirs.estimate, rtol=1e-6)
        assert_allclose(ours.se, theirs.se, rtol=1e-5)


def test_exposure_logged_target_and_diagnostics_equal_those_with_dummies():
    counts = panel("poisson")
    absorbed, dummies = both(counts, exposure="w")
    assert_allclose(absorbed.predict(counts, interval="confidence")[:, 0], dummies.predict(counts), rtol=1e-7)
    assert_allclose(absorbed.null_deviance, dummies.null_deviance)

    amounts = panel().with_columns((pl.col("y") / 4).exp())
    absorbed, dummies = both(amounts, log_target=True)
    assert_allclose(absorbed.diagnostics().to_numpy(), dummies.diagnostics().to_numpy(), atol=1e-8)
    assert_allclose(absorbed.predict(amounts).mean(), amounts["y"].mean(), rtol=0.02)


def test_the_correction_does_not_count_levels_within_clusters():
    rng = np.random.default_rng(0)
    firm, year = np.divmod(np.arange(500), 10)
    x, y = rng.normal(size=(2, 50, 10))
    table = {"firm": firm, "year": year, "x": x.ravel(), "y": y.ravel()}
    model = cv.regress(table, formula="y ~ x | firm + year", cluster="firm", se="hc1")

    x, y = (each - each.mean(0) - each.mean(1, keepdims=True) + each.mean() for each in (x, y))
    scores = (x * (y - model.estimate[0] * x)).sum(axis=1)
    variance = 50 / 49 * 499 / (500 - 11) * (scores @ scores) / (x * x).sum() ** 2
    assert_allclose(model.se, np.sqrt(variance))
    assert model.term_df.tolist() == [49]


def test_one_treated_cluster_has_no_error():
    table = panel(rows=1500).with_columns(
        treated=(pl.col("unit") == "u3") & pl.col("year").is_in(["t4", "t5"])
    )
    model = cv.regress(table, "y", ["treated"], absorb=["unit", "year"], cluster="unit")
    assert np.isfinite(model.estimate[0])
    assert np.isnan(model.se[0])


def test_singletons_go_in_turn_and_are_still_predicted():
    chain = {"y": [1.0, 2, 3, 4, 5], "x": [1.0, 3, 2, 5, 9], "unit": list("11122"), "year": list("AABBC")}
    table = pl.concat([panel().select(list(chain)), pl.DataFrame(chain)])
    absorbed, dummies = both(table, ["x"])
    assert (absorbed.n, absorbed.dropped) == (602, 3)
    assert absorbed.notes[codes(absorbed).index("singletons")].fields["rows"] == 3
    assert absorbed.df_residual == dummies.df_residual == 602 - (25 + 6 - 1) - 1 - 1
    assert_allclose(absorbed.se[0], dummies["x"].se)
    assert_allclose(absorbed.predict(table)[-3:], [3, 4, 5])


@pytest.mark.parametrize("family", ["logistic", "poisson"])
def test_levels_with_one_outcome_are_left_out_and_said(family):
    table = panel(family).with_columns(y=pl.when(pl.col("unit") == "u3").then(0).otherwise("y"))
    is_constant = table["unit"] == "u3"
    model = cv.regress(table, "y", ["x"], absorb=["unit", "year"], family=family, cluster="unit", se="hc1")
    without = cv.regress(
        table.filter(~is_constant),
        "y",
        ["x"],
        absorb=["unit", "year"],
        family=family,
        cluster="unit",
        se="hc1",
    )
    assert "one_outcome" in codes(model)
    assert (model.n, model.clusters, model.df_residual) == (without.n, 24, without.df_residual)
    assert_allclose([model.estimate, model.se], [without.estimate, without.se], rtol=1e-7)
    assert model.predict(table.filter(is_constant)).max() < 1e-300
    assert_allclose(model.slopes().estimate * 600, without.slopes().estimate * without.n, rtol=1e-6)


@pytest.mark.parametrize("family", FAMILIES)
@pytest.mark.parametrize("scale", [1e-150, 1e-9, 1, 1e12, 1e150])
def test_a_feature_that_the_levels_determine_is_not_estimable(family, scale):
    def value_of(name):
        return pl.col(name).str.slice(1).cast(float).sqrt()

    table = panel(family).with_columns(
        size=(value_of("unit") + 1000) * scale,
        age=(value_of("unit") - value_of("year")) * scale,
        shifted=(pl.col("x") + value_of("unit")) * scale,
    )
    model = cv.regress(table, "y", ["size", "x", "age", "shifted"], absorb=["unit", "year"], family=family)
    alone = cv.regress(table, "y", ["x"], absorb=["unit", "year"], family=family)
    assert model.aliased == ["size", "age", "shifted"]
    assert_allclose([model["x"].estimate, model["x"].se], [alone.estimate[0], alone.se[0]], rtol=1e-7)
    assert np.isnan(model.slopes().estimate).all()


def test_slight_variation_within_levels_is_enough():
    table = panel().with_columns(far=pl.col("x") + 1e9 * pl.col("unit").str.slice(1).cast(float))
    near, far = (cv.regress(table, "y", [name], absorb=["unit", "year"]) for name in ("x", "far"))
    assert_allclose([far.estimate, far.se], [near.estimate, near.se], rtol=1e-4)


def test_a_target_that_the_levels_determine_is_an_exact_fit():
    table = panel().with_columns(y=pl.col("unit").str.slice(1).cast(float) / 7)
    model = cv.regress(table, "y", ["x"], absorb="unit")
    assert model.estimate.tolist() == [0]
    assert np.isnan(model.p[0])
    assert "exact_fit" in codes(model)


@pytest.mark.parametrize("family", ["logistic", "poisson"])
def test_a_separating_term_has_no_estimate(family):
    table = panel(family).with_columns(flag=(pl.col("y") == 0) & (pl.col("site") < 10))
    with pytest.warns(cv.CovaryWarning, match="Separation"):
        model = cv.regress(table, "y", ["x", "flag"], absorb=["unit", "year"], family=family, se="classical")
    rest = cv.regress(
        table.filter(~pl.col("flag")), "y", ["x"], absorb=["unit", "year"], family=family, se="classical"
    )
    assert model.separated == ["flag"]
    assert_allclose([model["x"].estimate, model["x"].se], [rest.estimate[0], rest.se[0]], rtol=1e-6)


@pytest.mark.parametrize("seed", range(6))
def test_a_heavy_tailed_feature_is_not_taken_for_separation(seed):
    rng = np.random.default_rng(seed)
    x = rng.pareto(0.5, 2000) if seed % 2 else rng.lognormal(0, 6, 2000)
    table = {"y": x / 2 - 1 + rng.logistic(size=2000) > 0, "x": x, "unit": rng.choice(list("abcd"), 2000)}
    absorbed, dummies = both(table, ["x"], ["unit"])
    assert_allclose(
        [absorbed.estimate[0], absorbed.se[0]], [dummies["x"].estimate, dummies["x"].se], rtol=1e-6
    )


def chain_of_firms(family, n_firms=400):
    """Each firm shares one worker with the next."""
    rng = np.random.default_rng(1)
    worker = np.repeat(np.arange(3 * n_firms), 6)
    firm = worker // 3 + (np.arange(len(worker)) % 18 < 2)
    x = rng.normal(size=len(worker)) + np.sin(firm / 40)
    y = 0.5 * x + np.cos(firm / 30)
    y = y + rng.normal(size=len(x)) if family == "linear" else 1 + rng.poisson(np.exp(y))
    return pl.DataFrame({"y": y, "x": x, "worker": worker, "firm": firm})


@pytest.mark.parametrize("family", ["linear", "poisson"])
def test_a_poorly_connected_table_converges(family, monkeypatch):
    monkeypatch.setattr(solver, "_PLAIN_STEPS", (12, 12))
    monkeypatch.setattr(solver, "MOST_STEPS", 10)
    table = chain_of_firms(family)
    model = cv.regress(table, "y", ["x"], absorb=["worker", "firm"], family=family)
    residual = table["y"].to_numpy() - model.predict(table)
    assert abs(residual @ table["x"].to_numpy()) < 1e-6
    assert max(np.abs(np.bincount(table[name], residual)).max() for name in ("worker", "firm")) < 1e-6


def test_no_convergence_is_an_error(monkeypatch):
    monkeypatch.setattr(irls, "MOST_PASSES", 2)
    with pytest.raises(cv.CovaryError, match="poisson fit did not converge"):
        cv.regress(panel("poisson"), "y", ["x"], absorb="unit", family="poisson")

    monkeypatch.setattr(solver, "_PLAIN_STEPS", (1, 1))
    monkeypatch.setattr(solver, "MOST_STEPS", 1)
    with pytest.raises(cv.CovaryError, match="absorbed effects did not converge"):
        cv.regress(panel(), "y", ["x"], absorb=["unit", "year"])


@pytest.mark.parametrize(
    ("options", "code"),
    [
        ({"features": ["x"], "absorb": "one"}, "one_level"),
        ({"features": ["x", "unit"], "absorb": "unit"}, "two_roles"),
        ({"features": ["x", "site"], "absorb": "site"}, "two_roles"),
        ({"formula": "y ~ x + C(site) | site"}, "two_roles"),
        ({"features": ["x"], "absorb": "y"}, "two_roles"),
        ({"features": ["x"], "absorb": "row"}, "too_few_rows"),
        ({"features": ["x"], "absorb": "nearly_row"}, "too_few_rows"),
        ({"features": ["x"], "absorb": "unti"}, "unknown_column"),
        ({"features": ["x"], "absorb": "unit", "penalty": "ridge"}, "conflicting_options"),
    ],
)
def test_bad_input_is_refused(options, code):
    table = panel().with_row_index("row").with_columns(one=1, nearly_row=pl.col("row").clip(1))
    with pytest.raises(cv.CovaryError) as caught:
        cv.regress(table, "y", **options)
    assert caught.value.code == code


def test_an_absorbed_column_may_be_in_an_interaction():
    table = panel()
    absorbed = cv.regress(table, formula="y ~ x + x:year | unit + year")
    dummies = cv.regress(table, formula="y ~ unit + year + x + x:year")
    assert_allclose(absorbed.estimate, of_terms(dummies, absorbed.terms, "estimate"), rtol=1e-8)


def test_a_large_category_is_absorbed_unless_its_terms_are_asked_for():
    table = panel(rows=6000, units=501).select("y", "x", "unit")
    named = cv.regress(table, "y", ["x", "unit"])
    listed = cv.regress(table, "y", ["x", "unit"], reference={"unit": "u0"})
    assert named.absorbed == cv.regress(table, "y").absorbed == ["unit"]
    assert cv.regress(table, formula="y ~ x + unit").absorbed == ["unit"]
    assert "absorbed_by_default" in codes(named)
    assert listed.absorbed == cv.regress(table, "y", ["x", "unit"], absorb=[]).absorbed == []
    assert_allclose(
        named.predict(table, interval="prediction"), listed.predict(table, interval="prediction"), atol=1e-8
    )
    assert cv.regress(panel(rows=6000, units=500), "y", ["x", "unit"]).absorbed == []

    only = cv.regress(table, "y", ["unit"], se="hc1")
    assert only.terms == []
    assert "unit (501 levels)" in str(only)
    assert_allclose(only.predict(table), table.select(pl.col("y").mean().over("unit"))["y"])
