"""Logistic and Poisson models with a random intercept, against integration on a fine grid."""

import numpy as np
import polars as pl
import pytest
from numpy.testing import assert_allclose
from scipy import special, stats

import covary as cv
from tests.regression.mixed.grouped import (
    FEATURES,
    TABLE,
    codes,
    group_log_likelihoods,
    grouped_table,
    hessian,
    jacobian,
    matrices,
)

FAMILIES = ["logistic", "poisson"]


def fit(family, table=TABLE, features=FEATURES, **options):
    exposure = "years" if family == "poisson" else None
    return cv.regress(table, family, features, random="group", family=family, exposure=exposure, **options)


def parameters_of(model):
    return np.append(model.estimate, model.group_sd["intercept"])


def inverse_information(table, family, model):
    curvature = hessian(lambda at: group_log_likelihoods(table, family, at).sum(), parameters_of(model))
    return np.linalg.inv(-curvature)


def far_apart():
    """Most groups have one outcome only."""
    table = grouped_table(n_groups=30, size=4)
    rng = np.random.default_rng(3)
    latent = rng.normal(0, 8, 30) @ matrices(table)[1] + rng.logistic(size=len(table))
    return table.with_columns(logistic=1 * (latent > 0))


@pytest.mark.parametrize(
    ("family", "table"), [("logistic", TABLE), ("poisson", TABLE), ("logistic", far_apart())]
)
def test_the_estimates_maximise_the_integrated_likelihood(family, table):
    model = fit(family, table, se="classical")
    parameters = parameters_of(model)
    gradient = jacobian(lambda at: group_log_likelihoods(table, family, at).sum(), parameters)
    vcov = inverse_information(table, family, model)

    assert gradient @ vcov @ gradient < 1e-6
    assert_allclose(model.se, np.sqrt(vcov.diagonal()[:-1]), rtol=1e-3)
    log_likelihood = group_log_likelihoods(table, family, parameters).sum()
    assert model.aic == pytest.approx(12 - 2 * log_likelihood, abs=1e-3)

    gain = cv.regress(table, family, FEATURES, exposure=model.exposure).aic + 2 - model.aic
    assert model.group_p == pytest.approx(stats.chi2.sf(gain, 1) / 2, rel=1e-6, abs=0)


@pytest.mark.parametrize("family", FAMILIES)
def test_clustered_errors_come_from_the_groups_exact_scores(family):
    model = fit(family, cluster="group", se="hc1")
    scores = jacobian(lambda at: group_log_likelihoods(TABLE, family, at), parameters_of(model))
    moves = (inverse_information(TABLE, family, model) @ scores)[:-1]
    correction = 12 / 11 * (len(TABLE) - 1) / (len(TABLE) - 5)
    assert_allclose(model.se, np.sqrt(correction * (moves**2).sum(axis=1)), rtol=1e-3)


@pytest.mark.parametrize("family", FAMILIES)
def test_means_are_over_all_groups_and_allow_for_the_error_of_their_sd(family):
    model = fit(family, se="classical")
    x, _ = matrices(TABLE.with_columns(treated=1.0))
    grid = stats.norm.ppf((np.arange(2000) + 0.5) / 2000)

    def mean(parameters):
        linear = x @ parameters[:-1]
        if family == "poisson":
            return np.mean(TABLE["years"].to_numpy() * np.exp(linear + parameters[-1] ** 2 / 2))
        return special.expit(linear[:, None] + parameters[-1] * grid).mean()

    gradient = jacobian(mean, parameters_of(model))
    se = np.sqrt(gradient @ inverse_information(TABLE, family, model) @ gradient)
    found = model.means("treated")[1]
    assert_allclose([found.estimate, found.se], [mean(parameters_of(model)), se], rtol=1e-3)
    new_groups = TABLE.with_columns(treated=1.0, group=pl.lit("new"))
    assert model.predict(new_groups).mean() == pytest.approx(found.estimate)


@pytest.mark.parametrize("family", FAMILIES)
def test_a_groups_effect_is_its_posterior_mode(family):
    model = fit(family)
    residuals = TABLE[family].to_numpy() - model.predict(TABLE)
    pull = model.group_effects.estimate / model.group_sd["intercept"] ** 2
    assert_allclose(matrices(TABLE)[1] @ residuals, pull, atol=1e-3)
    assert_allclose(model.diagnostics()["residual"], residuals, atol=1e-10)


@pytest.mark.parametrize("family", FAMILIES)
def test_groups_that_are_alike_give_the_plain_model(family):
    table = pl.concat([TABLE.with_columns(group=copy) for copy in range(6)])
    model = fit(family, table, se="classical")
    plain = cv.regress(table, family, FEATURES, exposure=model.exposure, se="classical")
    assert model.group_sd == {"intercept": 0}
    assert "no_group_variance" in codes(model)
    assert_allclose([model.estimate, model.se, model.p], [plain.estimate, plain.se, plain.p])
    assert_allclose(model.slopes().se, plain.slopes().se)


def test_vast_counts_give_the_linear_model_of_their_logs():
    rng = np.random.default_rng(0)
    log_rates = rng.normal(16, 0.5, 40)
    group = np.repeat(np.arange(40), 3)
    table = {"poisson": rng.poisson(np.exp(log_rates[group])), "group": group, "years": np.ones(120)}
    model = fit("poisson", table, [], se="classical")
    wanted = [log_rates.mean(), log_rates.std(), log_rates.std() / np.sqrt(40)]
    assert_allclose([*parameters_of(model), *model.se], wanted, rtol=1e-3)


def test_separated_terms_have_no_estimate_and_the_rest_are_those_of_the_other_rows():
    table = TABLE.with_columns(logistic=pl.when(pl.col("site") == "c").then(0).otherwise("logistic"))
    with pytest.warns(cv.CovaryWarning, match="Separation"):
        model = fit("logistic", table, se="classical")
    rest = fit("logistic", table.filter(pl.col("site") != "c"), se="classical")
    assert model.separated == ["site=c"]
    assert_allclose([model.estimate[:-1], model.se[:-1]], [rest.estimate, rest.se], rtol=1e-3)
    assert_allclose(model.group_effects.se, rest.group_effects.se, rtol=1e-3)


def test_overdispersed_counts_widen_the_errors_and_the_groups_intervals():
    table = grouped_table(n_groups=60)
    noise = np.random.default_rng(0).gamma(1, 1, len(table))
    table = table.with_columns(poisson=(pl.col("poisson") * 5 * noise).round())
    model = fit("poisson", table)
    classical = fit("poisson", table, se="classical")
    assert model["x"].se > 2 * classical["x"].se
    assert np.median(model.group_effects.se / classical.group_effects.se) > 1.5
    assert "overdispersed" in codes(model)
    assert "overdispersed" in codes(classical)


def test_with_few_groups_the_default_errors_allow_for_a_low_sd():
    """In large groups, ML divides the squares between them by 10 where REML divides by 8."""
    table = grouped_table(n_groups=10, size=600)
    model = fit("logistic", table)
    plain = fit("logistic", table, se="classical")
    assert model["treated"].se / plain["treated"].se == pytest.approx(np.sqrt(10 / 8), rel=0.01)
    assert model.term_df[2] == pytest.approx(8, rel=0.02)
    assert "few_groups" not in codes(fit("logistic", grouped_table(n_groups=60)))


@pytest.mark.parametrize("by", [["group", "treated", "site"], ["group", "treated"]])
def test_successes_out_of_trials_are_their_rows_one_by_one(by):
    counts = TABLE.group_by(by).agg(pl.col("logistic").sum(), n=pl.len())
    model = cv.regress(counts, "logistic", by[1:], random="group", trials="n", se="classical")
    by_row = fit("logistic", features=by[1:], se="classical")
    for figure in ("estimate", "se", "term_df", "icc", "r2", "group_p"):
        assert_allclose(getattr(model, figure), getattr(by_row, figure), rtol=1e-4, err_msg=figure)
    assert_allclose(model.group_effects.ci_high, by_row.group_effects.ci_high, rtol=1e-4)

    robust = cv.regress(counts, "logistic", by[1:], random="group", trials="n")
    assert_allclose(robust.se, fit("logistic", features=by[1:], se="hc3").se, rtol=1e-4)


def test_one_count_for_each_group_is_enough():
    totals = TABLE.group_by("group", "treated").agg(pl.col("poisson", "years").sum())
    model = fit("poisson", totals, ["treated"], se="classical")
    by_row = fit("poisson", features=["treated"], se="classical")
    assert_allclose([*parameters_of(model), *model.se], [*parameters_of(by_row), *by_row.se], rtol=1e-4)
