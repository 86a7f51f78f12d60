"""Linear mixed models, against R, dense twins and the analysis of variance."""

import numpy as np
import polars as pl
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from numpy.testing import assert_allclose
from scipy import stats

import covary as cv
from tests import reference
from tests.regression.mixed.grouped import (
    FEATURES,
    TABLE,
    at_parameters,
    codes,
    covariance_of,
    dense_fit,
    dense_gls,
    grouped_table,
    hessian,
    jacobian,
    matrices,
)


def fit(table=TABLE, features=FEATURES, **options):
    return cv.regress(table, "linear", features, random="group", **options)


@pytest.mark.parametrize("case", reference.model_cases("random"))
def test_matches_r(case):
    model = cv.regress(reference.model_table(case["table"]), **case["call"])
    wanted = dict(case["values"])
    order = [model.terms.index(term) for term in wanted.pop("terms")]
    assert model.group_sd == pytest.approx(wanted.pop("group_sd"), rel=1e-4)
    for name, value in wanted.items():
        found = getattr(model, name)
        assert_allclose(found[order] if np.ndim(found) else found, value, rtol=1e-4, err_msg=name)


@pytest.mark.parametrize("slopes", [None, ["x"]])
@pytest.mark.parametrize("weights", [None, "years"])
def test_matches_a_dense_search(slopes, weights):
    model = fit(random_slopes=slopes, weights=weights, weight_kind="precision")
    row_weights = TABLE[weights].to_numpy() if weights else None
    parameters, twin = dense_fit(TABLE, bool(slopes), row_weights)

    assert_allclose(model.estimate, twin.estimate, rtol=1e-4)
    assert_allclose(model.vcov, twin.vcov, rtol=1e-3, atol=1e-7)
    assert_allclose([model.group_sd["intercept"], model.sigma], np.abs(parameters[[0, -1]]), rtol=1e-4)
    assert_allclose(model.group_effects.to_frame()["estimate"], twin.effects.ravel(), atol=1e-4)

    _, most_likely = dense_fit(TABLE, bool(slopes), row_weights, "ml")
    assert model.aic == pytest.approx(most_likely.ml + 2 * (len(model.terms) + len(parameters)))


def test_degrees_of_freedom_match_numerical_derivatives():
    model = fit(random_slopes=["x"])
    parameters, twin = dense_fit(TABLE, has_slope=True)
    errors = 2 * np.linalg.inv(hessian(lambda at: at_parameters(TABLE, at).reml, parameters))
    slopes = jacobian(lambda at: at_parameters(TABLE, at).vcov, parameters)

    def df_of(weights):
        gradient = slopes @ weights @ weights
        return 2 * (weights @ twin.vcov @ weights) ** 2 / (gradient @ errors @ gradient)

    assert_allclose(model.term_df, [df_of(row) for row in np.eye(5)], rtol=1e-3)
    mean_row = matrices(TABLE.with_columns(treated=1.0))[0].mean(axis=0)
    mean = model.means("treated")[1]
    half_width = mean.se * stats.t.ppf(0.975, df_of(mean_row))
    assert_allclose(
        [mean.estimate, mean.ci_high - mean.estimate], [mean_row @ twin.estimate, half_width], 1e-4
    )


@pytest.mark.parametrize(("n_groups", "n_arms"), [(10, 2), (12, 3)])
def test_a_treatment_given_by_group_is_tested_on_the_groups_means(n_groups, n_arms):
    rng = np.random.default_rng(1)
    y = rng.normal(0, 2, (n_groups, 1)) + rng.normal(size=(n_groups, 4))
    group = np.repeat(np.arange(n_groups), 4)
    model = fit({"linear": y.ravel(), "group": group, "arm": [f"arm {g % n_arms}" for g in group]}, ["arm"])

    anova = stats.f_oneway(*(y.mean(axis=1)[arm::n_arms] for arm in range(n_arms)))
    assert_allclose(model.term_df, n_groups - n_arms)
    assert_allclose([model.tests["arm"].statistic, model.f], anova.statistic)
    assert_allclose([model.tests["arm"].p, model.model_p], anova.pvalue)
    assert model.contrasts("arm")["arm 1"].p == pytest.approx(model["arm=arm 1"].p)


def test_the_icc_of_equal_groups_is_that_of_the_analysis_of_variance():
    rng = np.random.default_rng(2)
    y = rng.normal(size=(30, 1)) + rng.normal(size=(30, 5))
    model = fit({"linear": y.ravel(), "group": np.repeat(np.arange(30), 5)}, [])
    f = stats.f_oneway(*y).statistic
    assert model.icc == pytest.approx((f - 1) / (f + 4))
    assert_allclose(model.group_effects.estimate, (1 - 1 / f) * (y.mean(axis=1) - y.mean()))


@pytest.mark.parametrize("slopes", [None, ["x"]])
def test_a_variance_of_0_says_so_and_equals_least_squares(slopes):
    x, members = matrices(TABLE)
    z = np.vstack([members, members * x[:, 1]]).T
    noise = np.random.default_rng(0).normal(size=len(TABLE))
    table = TABLE.with_columns(linear=x[:, 1] + noise - 0.9 * z @ np.linalg.lstsq(z, noise)[0])
    model = fit(table, random_slopes=slopes)
    plain = cv.regress(table, "linear", FEATURES)

    assert set(model.group_sd.values()) == {0.0}
    assert (model.icc, model.group_p, codes(model)) == (0, 1, ["no_group_variance"])
    for name in ("estimate", "se", "p", "term_df", "sigma", "r2", "f", "model_p"):
        assert_allclose(getattr(model, name), getattr(plain, name), rtol=1e-10, err_msg=name)
    assert_allclose(model.predict(table, interval="prediction"), plain.predict(table, interval="prediction"))
    assert not model.group_effects.estimate.any()
    assert "no interval" in repr(model.group_effects)


def test_a_correlation_of_1_is_found_and_said():
    rng = np.random.default_rng(0)
    x = np.tile([-1.0, 0, 1, 2], 15)
    wiggle = np.tile([1.0, -1, -1, 1], 15)  # It has neither a mean nor a slope.
    y = np.repeat(rng.normal(size=15), 4) * (2 - x) + np.repeat(rng.normal(size=15), 4) * wiggle
    model = fit({"linear": y, "x": x, "group": np.repeat(np.arange(15), 4)}, ["x"], random_slopes=["x"])
    assert model.group_correlation[0, 1] == pytest.approx(-1, abs=1e-12)
    assert "singular_fit" in codes(model)


@settings(max_examples=15)
@given(st.integers(0, 10_000))
def test_no_nearby_or_simpler_covariance_fits_better(seed):
    table = grouped_table(n_groups=6, size=7, seed=seed)
    model = fit(table, random_slopes=["x"])
    covariance = covariance_of(model)
    best = dense_gls(table, covariance, model.sigma).reml

    rng = np.random.default_rng(seed)
    for direction in rng.normal(0, 0.1, size=(4, 2)):
        turn = np.eye(2) + rng.normal(0, 0.03, size=(2, 2))
        rivals = [covariance + np.outer(direction, direction), turn @ covariance @ turn.T, 0 * covariance]
        assert min(dense_gls(table, rival, model.sigma).reml for rival in rivals) > best - 1e-6


@pytest.mark.parametrize(("shift", "scale"), [(2000, 1), (1e9, 1), (0, 1e-120), (1e60, 1e55)])
def test_a_columns_origin_and_units_do_not_matter(shift, scale):
    model = fit(random_slopes=["x"])
    table = TABLE.with_columns(x=pl.col("x") * scale + shift, linear=pl.col("linear") * 1e100)
    moved = fit(table, random_slopes=["x"])

    assert_allclose(
        [*moved.p[1:], moved.model_p, moved.icc], [*model.p[1:], model.model_p, model.icc], rtol=1e-5
    )
    assert moved.group_sd["x"] * scale / 1e100 == pytest.approx(model.group_sd["x"], rel=1e-5)
    assert_allclose(moved.predict(table) / 1e100, model.predict(TABLE), atol=1e-5)
    assert ("far_intercepts" in codes(moved)) == bool(shift)


@pytest.mark.parametrize("spread", [1e4, 1e7])
def test_groups_far_apart_leave_the_slope_within_them(spread):
    effects = spread * np.sin(np.arange(12))
    model = fit(TABLE.with_columns(linear=TABLE["linear"] + effects @ matrices(TABLE)[1]), ["x", "site"])
    within = cv.regress(TABLE, "linear", ["x", "site", "group"])
    assert_allclose(
        model.estimate[1:], within.estimate[1:4], atol=1 / spread
    )  # The groups' means still count.
    assert_allclose([*model.se[1:], model.sigma], [*within.se[1:4], within.sigma], rtol=1e-5)
    assert model.group_sd["intercept"] == pytest.approx(effects.std(ddof=1), rel=1e-3)


def test_collinear_terms_give_the_fit_of_their_orthogonal_twins():
    year = pl.col("x") + 2000
    table = TABLE.with_columns(year=year, square=year**2, centred_square=(pl.col("x") - 2) ** 2)
    raw = fit(table, ["year", "square", "site"], random_slopes=["year"])
    centred = fit(table, ["x", "centred_square", "site"], random_slopes=["x"])
    assert raw._predictor.mix is not None

    def answers(model):
        return [*model.p[2:], model.f, model.r2, *model.predict(table, interval="confidence").ravel()]

    assert_allclose(answers(raw), answers(centred), rtol=1e-5)


def test_a_formula_aliasing_and_no_intercept_are_the_same_model():
    table = TABLE.with_columns(copy=2 * pl.col("x"))
    model = fit(random_slopes=["x"])
    others = [
        cv.regress(table, formula="linear ~ x + treated + site + (1 + x | group)"),
        fit(table, [*FEATURES, "copy"], random_slopes=["x"]),
        fit(table, random_slopes=["x"], intercept=False),
    ]
    assert others[1].aliased == ["copy"]
    for other in others:
        assert other.group_sd == pytest.approx(model.group_sd, rel=1e-6)
        assert_allclose(other.predict(table), model.predict(table), atol=1e-6)
        assert other["x"].p == pytest.approx(model["x"].p, rel=1e-5)


def test_a_formulas_expression_can_have_a_random_slope():
    model = cv.regress(TABLE, formula="linear ~ I(x/2) + (I(x/2) | group)")
    plain = fit(features=["x"], random_slopes=["x"])
    assert model.group_sd["I(x / 2)"] == pytest.approx(2 * plain.group_sd["x"])


def test_a_category_has_a_random_slope_for_each_term():
    table = grouped_table(size=30)
    model = fit(table, random_slopes=["site"])
    flags = table.with_columns(b=pl.col("site") == "b", c=pl.col("site") == "c")
    by_flags = fit(flags, ["x", "treated", "b", "c"], random_slopes=["b", "c"])
    assert list(model.group_sd) == ["intercept", "site=b", "site=c"]
    assert_allclose(list(model.group_sd.values()), list(by_flags.group_sd.values()), rtol=1e-5)


def test_a_group_without_complete_rows_is_no_group():
    is_lost = pl.col("group") == "g003"
    model = fit(TABLE.with_columns(x=pl.when(~is_lost).then("x")))
    assert "g003" not in model.group_effects
    assert_allclose(model.predict(TABLE), fit(TABLE.filter(~is_lost)).predict(TABLE))


def test_clustered_errors_are_the_sandwich_of_the_groups_scores():
    model = fit(random_slopes=["x"], cluster="region", se="hc1")
    twin = dense_gls(TABLE, covariance_of(model), model.sigma)
    regions = np.arange(4)[:, None] == TABLE["region"].to_numpy()
    moves = regions @ twin.scores @ twin.vcov
    assert_allclose(model.vcov, moves.T @ moves * 4 / 3 * (len(TABLE) - 1) / (len(TABLE) - 5), rtol=1e-7)


def test_the_jackknife_leaves_out_each_group():
    model = fit(se="hc3")
    tables = [TABLE.filter(pl.col("group") != group) for group in model.group_effects]
    moves = [
        dense_gls(table, covariance_of(model), model.sigma).estimate for table in tables
    ] - model.estimate
    assert (model.se_kind, model.clusters) == ("jackknife", 12)
    assert_allclose(model.vcov, moves.T @ moves, rtol=1e-7)


def test_weights_of_no_stated_kind_get_robust_errors_at_any_scale():
    model = fit(weights="years")
    larger = fit(TABLE.with_columns(pl.col("years") * 1000), weights="years")
    assert model.clusters == 12
    assert_allclose(model.estimate, fit(weights="years", weight_kind="precision").estimate)
    assert_allclose([*larger.p, larger.icc], [*model.p, model.icc], rtol=1e-6)


def test_slopes_that_differ_within_and_between_groups_are_noted():
    shift = pl.col("region") % 4
    table = grouped_table(n_groups=40).with_columns(pl.col("x") + shift, pl.col("linear") + 0.4 * shift)
    assert "within_between" not in codes(fit(table))

    table = table.with_columns(mean=pl.col("x").mean().over("group"))
    table = table.with_columns(pl.col("linear") - 2 * pl.col("mean"))
    (note,) = fit(table).notes
    parted = fit(table, [*FEATURES, "mean"])
    within = parted["x"].estimate
    assert (note.code, note.fields["term"], parted.notes) == ("within_between", "x", [])
    assert float(note.fields["within"]) == pytest.approx(within, abs=0.03)
    assert float(note.fields["between"]) == pytest.approx(within + parted["mean"].estimate, abs=0.1)


def test_errors_that_lean_on_rough_correlations_are_noted():
    assert fit(random_slopes=["x"]).notes[0].fields["terms"] == ["treated"]
    assert "small_errors" not in codes(fit(grouped_table(n_groups=80), random_slopes=["x"]))


@pytest.mark.simulation
def test_intervals_cover_with_ten_groups():
    rng = np.random.default_rng(0)
    group = np.repeat(np.arange(10), [3, 9] * 5)
    hits = []
    for _ in range(500):
        effects = rng.normal(size=10)
        y = effects[group] + rng.normal(size=len(group))
        model = fit({"linear": y, "treated": group < 5, "group": group}, ["treated"])
        effects -= effects.mean()
        is_covered = (model.group_effects.ci_low < effects) & (effects < model.group_effects.ci_high)
        hits.append([model["treated"].p > 0.05, is_covered.mean() if model.icc else np.nan])
    assert np.isnan(hits).sum() < 15  # A variance of 0 gives the effects no intervals.
    assert_allclose(np.nanmean(hits, axis=0), 0.95, atol=0.02)
