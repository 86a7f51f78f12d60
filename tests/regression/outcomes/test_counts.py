"""Counts that vary more than Poisson's, and successes out of trials."""

import math

import numpy as np
import pytest
import statsmodels.api as sm
from numpy.testing import assert_allclose
from scipy import optimize, stats
from scipy.special import expit

import covary as cv
from tests.regression.model_tables import dummies
from tests.regression.outcomes.outcome_tables import FEATURES, TABLE, note_codes


def negbin(table, features=("x",), **options):
    return cv.regress(table, "y", list(features), family="negbin", **options)


def log_likelihood(y, mean, theta):
    return stats.nbinom.logpmf(y, theta, theta / (theta + mean)).sum()


@pytest.mark.parametrize("se", ["classical", "hc1"])
def test_the_negative_binomial_agrees_with_statsmodels(se):
    model = cv.regress(TABLE, "visits", FEATURES, family="negbin", exposure="years", se=se)
    design = dummies(TABLE, model.terms)
    joint = sm.NegativeBinomial(TABLE.visits, design, exposure=TABLE.years).fit(method="newton", disp=0)
    assert_allclose([*model.estimate, 1 / model.theta], joint.params, rtol=1e-6)
    assert_allclose(model.aic, joint.aic)

    family = sm.families.NegativeBinomial(alpha=1 / model.theta)
    known = sm.GLM(TABLE.visits, design, family, exposure=TABLE.years).fit(tol=1e-13)
    assert_allclose([model.deviance, model.null_deviance], [known.deviance, known.null_deviance], rtol=1e-6)
    vcov = known.cov_params().to_numpy()
    if se == "hc1":
        scores = known.model.score_obs(known.params.to_numpy())
        vcov = vcov @ scores.T @ scores @ vcov * model.n / model.df_residual
    assert_allclose(model.vcov, vcov, rtol=1e-5)


@pytest.mark.parametrize(
    ("mean", "theta"), [(0.05, 0.3), (3, 0.02), (3, 60), (1e3, 1e4), (1e9, 0.7), (1e9, 400)]
)
def test_theta_maximises_the_likelihood_at_any_scale(mean, theta):
    rng = np.random.default_rng(0)
    x = rng.normal(size=4000)
    y = rng.poisson(mean * np.exp(x / 2) * rng.gamma(theta, 1 / theta, len(x)))
    model = negbin({"x": x, "y": y})
    fitted = model.predict({"x": x})

    best = optimize.minimize_scalar(
        lambda log_theta: -log_likelihood(y, fitted, math.exp(log_theta)), np.log([theta / 2, theta])
    )
    assert_allclose(model.theta, math.exp(best.x), rtol=2e-3)
    assert_allclose(model.aic, 2 * best.fun + 6, rtol=1e-7)


def test_counts_with_no_overdispersion_get_poissons_fit(tmp_path):
    rng = np.random.default_rng(0)
    table = {"x": rng.normal(size=300)}
    table["y"] = rng.binomial(8, expit(table["x"] / 2 - 1))
    model = negbin(table)
    poisson = cv.regress(table, "y", family="poisson")

    assert model.theta == math.inf
    assert "theta has no bound" in str(model)
    for name in ("estimate", "se", "deviance", "null_deviance"):
        assert_allclose(getattr(model, name), getattr(poisson, name))
    assert_allclose(model.aic, poisson.aic + 2)
    model.save(tmp_path / "model.json")
    assert cv.Model.load(tmp_path / "model.json").theta == math.inf


def test_poisson_counts_always_converge_to_at_least_poissons_likelihood():
    thetas = []
    for seed in range(40):
        rng = np.random.default_rng(seed)
        table = {"x": rng.normal(size=20 + 10 * seed)}
        table["y"] = rng.poisson(np.exp(seed % 5 + table["x"] / 2))
        model = negbin(table)
        assert model.aic <= cv.regress(table, "y", family="poisson").aic + 2 + 1e-8
        thetas.append(model.theta)
    assert 0 < np.isinf(thetas).sum() < len(thetas)


@pytest.mark.filterwarnings("ignore:Separation")
def test_a_few_sparse_counts_converge():
    for seed in range(100):
        rng = np.random.default_rng(seed)
        table = {"x": rng.normal(size=40), "z": rng.integers(3, size=40)}
        table["y"] = rng.poisson(0.2 * rng.gamma(2, 1, 40))
        model = negbin(table, ["x", "z"], se="classical")
        fitted = model.predict(table)
        best = log_likelihood(table["y"], fitted, min(model.theta, 1e6))
        assert all(log_likelihood(table["y"], fitted, theta) <= best + 1e-4 for theta in (0.3, 3, 30))


def test_a_huge_count_that_is_fitted_exactly_does_not_hide_overdispersion():
    y = np.random.default_rng(0).negative_binomial(1, 0.3, 100)
    model = negbin({"x": np.arange(101) == 100, "y": np.append(y, 100_000)})
    assert model.theta < 3


def test_a_level_of_zeros_is_separated_and_spares_theta():
    table = TABLE.assign(y=TABLE.visits * (TABLE.site != "west"))
    with pytest.warns(cv.CovaryWarning, match="'site=west' predicts") as warned:
        model = negbin(table, FEATURES, se="classical")
    rest = negbin(table[table.site != "west"], FEATURES, se="classical")

    assert "penalty" not in str(warned[0].message)
    assert model.separated == ["site=west"]
    assert_allclose([*model.se[:-1], model.theta], [*rest.se, rest.theta], rtol=1e-6)


@pytest.mark.parametrize("value", [-1, 0.5])
def test_a_target_that_is_no_count_is_refused(value):
    with pytest.raises(cv.CovaryError, match=r"negative or fractional.*row 2.*family='poisson'"):
        negbin({"x": [1, 2, 3, 5], "y": [3, 0, value, 7]})


@pytest.mark.parametrize("options", [{}, {"se": "classical"}, {"cluster": "team"}])
def test_a_badly_overdispersed_poisson_fit_says_so_where_it_is_printed(options):
    printed = " ".join(str(cv.regress(TABLE, "visits", FEATURES, family="poisson", **options)).split())
    assert "times as much as Poisson assumes" in printed
    assert "family='negbin'" in printed


def test_poisson_counts_and_amounts_are_not_called_overdispersed():
    table = TABLE.assign(y=np.random.default_rng(0).poisson(3, len(TABLE)), cost=TABLE.visits * 99.5)
    for target in ("y", "cost"):
        assert "overdispersed" not in note_codes(cv.regress(table, target, FEATURES, family="poisson"))


@pytest.mark.parametrize("family", ["auto", "logistic", "binomial"])
def test_trials_agree_with_statsmodels(family):
    model = cv.regress(TABLE, "cured", FEATURES, trials="treated", family=family, se="classical")
    counts = np.column_stack([TABLE.cured, TABLE.treated - TABLE.cured])
    peer = sm.GLM(counts, dummies(TABLE, model.terms), sm.families.Binomial()).fit(tol=1e-13)

    assert_allclose([model.estimate, model.se, model.p], [peer.params, peer.bse, peer.pvalues], rtol=1e-6)
    assert_allclose(
        [model.deviance, model.null_deviance, model.aic], [peer.deviance, peer.null_deviance, peer.aic]
    )
    assert_allclose(model.predict(TABLE.drop(columns="treated")), peer.fittedvalues)


def test_robust_errors_take_a_row_for_a_cluster_of_trials():
    trials = TABLE.loc[TABLE.index.repeat(TABLE.treated)].reset_index(names="row")
    trials["success"] = trials.groupby("row").cumcount() < trials.cured
    model = cv.regress(TABLE, "cured", FEATURES, trials="treated")
    jackknifed = cv.regress(trials, "success", FEATURES, cluster="row", se="hc3")

    assert model.df_tests == len(TABLE) - len(model.terms)
    assert_allclose([model.estimate, model.se], [jackknifed.estimate, jackknifed.se], rtol=1e-7)
    assert_allclose(model.means("site").estimate, jackknifed.means("site").estimate)


def test_shares_that_vary_too_much_get_wider_errors_by_default():
    rng = np.random.default_rng(0)
    x = rng.normal(size=500)
    share = expit(x / 2)
    table = {"x": x, "n": np.full(500, 100), "y": rng.binomial(100, rng.beta(9 * share, 9 * (1 - share)))}
    classical = cv.regress(table, "y", trials="n", se="classical")

    assert "overdispersed" in note_codes(classical)
    assert_allclose(cv.regress(table, "y", trials="n").se / classical.se, math.sqrt(1 + 99 / 10), rtol=0.15)


def test_a_two_by_two_table_gives_its_odds_ratio():
    model = cv.regress({"arm": ["a", "b"], "y": [10, 25], "n": [50, 60]}, "y", ["arm"], trials="n")
    assert_allclose(model["arm=b"].ratio, (25 / 35) / (10 / 40))
    assert_allclose(model["arm=b"].se, math.sqrt(1 / 10 + 1 / 40 + 1 / 25 + 1 / 35))
    assert model["arm=b"].p < 0.05


def test_rows_without_trials_are_left_out_and_said():
    table = TABLE.assign(treated=TABLE.treated.where(TABLE.team != 0) * (TABLE.team != 1))
    table["cured"] *= TABLE.team != 1
    model = cv.regress(table, "cured", FEATURES, trials="treated")

    assert model.gaps == {"treated": (TABLE.team == 0).sum()}
    assert "zero_weights" in note_codes(model)
    assert_allclose(model.se, cv.regress(TABLE[TABLE.team > 1], "cured", FEATURES, trials="treated").se)


def test_a_level_that_always_succeeds_is_separated():
    table = TABLE.assign(cured=TABLE.cured.where(TABLE.site != "west", TABLE.treated))
    with pytest.warns(cv.CovaryWarning, match="'site=west' predicts"):
        assert cv.regress(table, "cured", FEATURES, trials="treated").separated == ["site=west"]


@pytest.mark.parametrize(
    ("successes", "trials", "words"),
    [
        ([1, 5, 2, 0], [4, 4, 4, 4], r"'y' is more than 'n' \(first at row 1"),
        ([1, 1, 2, 0], [4, 0, 4, 4], "'y' is more than 'n'"),
        ([1, -1, 2, 0], [4, 4, 4, 4], "'y' is negative"),
        ([1, 0, 2, 0], [4, -4, 4, 4], "'n' is negative"),
        ([0.1, 0.5, 0.2, 0], [4, 4, 4, 4], "If it holds shares"),
        ([1, 0, 2, 0], [4, 4.5, 4, 4], "'n' is not a whole number"),
        (list("abab"), [4, 4, 4, 4], "'y' holds classes"),
        ([1, 0, 2, 0], list("abab"), "'n' as trials"),
    ],
)
def test_bad_trials_are_refused(successes, trials, words):
    with pytest.raises(cv.CovaryError, match=words):
        cv.regress({"x": [1, 2, 4, 8], "y": successes, "n": trials}, "y", ["x"], trials="n")
