"""Errors, tests and intervals, against statsmodels and by simulation."""

import numpy as np
import pytest
import statsmodels.api as sm
from hypothesis import given
from hypothesis import strategies as st
from numpy.testing import assert_allclose

import covary as cv
from tests.regression.model_tables import FAMILIES, FEATURES, clinic, dummies

TABLE = clinic()
PEERS = {
    "linear": sm.families.Gaussian(),
    "logistic": sm.families.Binomial(),
    "poisson": sm.families.Poisson(),
}


def fit(family, table=TABLE, features=FEATURES, **options):
    return cv.regress(table, family, features, family=family, **options)


@pytest.mark.parametrize("family", FAMILIES)
@pytest.mark.parametrize("se", ["classical", "hc1", "hc3", "cluster"])
@pytest.mark.parametrize("weights", [None, "years"])
def test_errors_match_the_textbook_sandwich(family, se, weights):
    cluster = "team" if se == "cluster" else None
    model = fit(family, se=se, weights=weights, weight_kind="precision", cluster=cluster)
    x, w = dummies(TABLE, model.terms), TABLE[weights].to_numpy() if weights else np.ones(len(TABLE))
    peer = sm.GLM(TABLE[family].to_numpy(), x, PEERS[family], var_weights=w).fit(tol=1e-13)
    (n, k), information = x.shape, w * PEERS[family].variance(peer.mu)
    bread = np.linalg.inv(x.T * information @ x)
    scores = x * (w * peer.resid_response)[:, None]
    if se == "hc3":
        scores /= (1 - information * np.einsum("ij,jk,ik->i", x, bread, x))[:, None]
    if se == "cluster":
        scores = np.eye(40)[TABLE.team].T @ scores
    factor = {"hc1": n / (n - k), "cluster": 40 / 39 * (n - 1) / (n - k)}.get(se, 1)
    covariance = peer.scale * bread if se == "classical" else factor * bread @ scores.T @ scores @ bread
    assert_allclose(model.estimate, peer.params, rtol=1e-8)
    assert_allclose(model.se, np.sqrt(covariance.diagonal()), rtol=1e-8)
    assert model.deviance == pytest.approx(peer.deviance)
    assert model.null_deviance == pytest.approx(peer.null_deviance)
    wald = peer.params[-4:] @ np.linalg.solve(covariance[-4:, -4:], peer.params[-4:])
    assert model.tests["ward"].statistic == pytest.approx(wald / 4)


def test_the_linear_table_matches_statsmodels():
    model = fit("linear", confidence=0.9)
    x = dummies(TABLE, model.terms)
    peer = sm.OLS(TABLE.linear.to_numpy(), x).fit()
    assert_allclose(np.column_stack([model.ci_low, model.ci_high]), peer.conf_int(0.1))
    assert model.tests["ward"].p == pytest.approx(peer.f_test(np.eye(9)[-4:]).pvalue)
    assert model.model_p == pytest.approx(peer.f_pvalue)
    assert_allclose(model.standardized[1:], peer.params[1:] * x[:, 1:].std(axis=0) / TABLE.linear.std(ddof=0))
    correlation = np.corrcoef(x[:, 1:].T)
    assert model.condition == pytest.approx(np.sqrt(np.linalg.cond(correlation)))
    parts = [np.linalg.det(matrix) for matrix in (correlation[4:, 4:], correlation[:4, :4], correlation)]
    assert model.vif["ward"] == pytest.approx(parts[0] * parts[1] / parts[2])
    for interval, columns in (("confidence", [0, 2, 3]), ("prediction", [0, 4, 5])):
        expected = peer.get_prediction(x).summary_frame(0.1).to_numpy()[:, columns]
        assert_allclose(model.predict(TABLE, interval=interval), expected)
    found, influence = model.diagnostics(), peer.get_influence()
    assert_allclose(found.leverage, influence.hat_matrix_diag)
    assert_allclose(found.standardized, influence.resid_studentized_internal)
    assert_allclose(found.cook, influence.cooks_distance[0])


def test_exposure_is_a_log_offset_and_implies_poisson():
    model = cv.regress(TABLE, "poisson", FEATURES, exposure="years", se="classical")
    peer = sm.GLM(TABLE.poisson, dummies(TABLE, model.terms), PEERS["poisson"], exposure=TABLE.years).fit(
        tol=1e-13
    )
    assert_allclose(model.ratio, np.exp(peer.params))
    assert_allclose([model.aic, model.null_deviance], [peer.aic, peer.null_deviance])
    assert_allclose(
        model.predict(TABLE, interval="confidence")[:, 1:],
        peer.get_prediction(peer.model.exog, exposure=TABLE.years.to_numpy()).conf_int(),
    )


@pytest.mark.parametrize("family", FAMILIES)
@pytest.mark.parametrize("options", [{"se": "classical"}, {"se": "hc1"}, {"se": "hc3"}, {"cluster": "team"}])
def test_frequency_weights_repeat_rows(family, options):
    weighted = fit(family, weights="count", weight_kind="frequency", **options)
    repeated = fit(family, TABLE.loc[TABLE.index.repeat(TABLE["count"])], **options)
    for name in ("n", "estimate", "se", "p", "aic", "r2", "standardized"):
        assert_allclose(getattr(weighted, name), getattr(repeated, name), rtol=1e-8, err_msg=name)


def test_sampling_weights_imply_robust_errors_whatever_their_scale():
    small, large = (
        fit("logistic", TABLE.assign(w=TABLE.years * scale), weights="w", weight_kind="sampling")
        for scale in (1e-20, 1e9)
    )
    assert small.se_kind == "hc1"
    assert_allclose(small.se, large.se)


def test_a_logged_target_is_predicted_on_its_own_scale():
    table = TABLE.assign(cost=np.exp(TABLE.age / 50 + np.random.default_rng(0).normal(size=400) / 2))
    model = cv.regress(table, "cost", FEATURES, log_target=True)
    peer = sm.OLS(np.log(table.cost), dummies(table, model.terms)).fit()
    assert_allclose(model.predict(table), np.exp(peer.fittedvalues) * np.exp(peer.resid).mean())
    assert_allclose(
        model.predict(table, interval="prediction")[:, 1:], np.exp(peer.get_prediction().conf_int(obs=True))
    )


@pytest.mark.parametrize("family", FAMILIES)
def test_without_an_intercept_the_first_category_keeps_every_level(family):
    model, usual = fit(family, intercept=False), fit(family)
    assert model.terms[2:6] == ["site=north", "site=south", "site=west", "ward=b"]
    assert_allclose(model.predict(TABLE), usual.predict(TABLE))


def test_a_level_of_one_row_is_not_made_significant_by_robust_errors():
    table = TABLE.assign(site=["alone", *TABLE.site[1:]])
    classical = fit("linear", table)["site=alone"].se
    for se in ("hc1", "hc3"):
        assert fit("linear", table, se=se)["site=alone"].se == pytest.approx(classical, rel=0.05)


@given(st.sampled_from(FAMILIES), st.integers(-150, 150), st.integers(-100, 100))
def test_units_never_change_a_p_value(family, power, target_power):
    scaled = TABLE.assign(age=TABLE.age * 10.0**power, linear=TABLE.linear * 10.0**target_power)
    assert_allclose(fit(family, scaled, se="hc1").p, fit(family, se="hc1").p, rtol=1e-8)


def test_collinear_terms_do_not_stop_a_logistic_fit():
    year = 2000 + TABLE.age / 10
    raw = fit("logistic", TABLE.assign(a=year, b=year**2, c=year**3), [*"abc", "site"], se="hc1")
    centred = fit(
        "logistic",
        TABLE.assign(**{name: (year - 2005) ** k for k, name in enumerate("abc", 1)}),
        [*"abc", "site"],
        se="hc1",
    )
    assert not raw.aliased
    assert_allclose(raw.p[3:], centred.p[3:], rtol=1e-4)


def _simulated(kind, rng):
    x, group = rng.normal(size=500), np.arange(500) // 10
    noise = rng.normal(size=500)
    if kind == "cluster":
        x, noise = x + rng.normal(size=50)[group], noise + rng.normal(size=50)[group]
    outcomes = {
        "logistic": lambda: 1 * (x / 2 + rng.logistic(size=500) > 0),
        "poisson": lambda: rng.poisson(np.exp(x / 2) * rng.gamma(2, 1, 500)),
        "unequal": lambda: x / 2 + noise * np.abs(x),
    }
    return {"x": x, "group": group, "y": outcomes.get(kind, lambda: x / 2 + noise)()}


@pytest.mark.simulation
@pytest.mark.parametrize(
    ("kind", "options"),
    [
        ("equal", {}),
        ("unequal", {"se": "hc1"}),
        ("unequal", {"se": "hc3"}),
        ("cluster", {"cluster": "group"}),
        ("logistic", {}),
        ("poisson", {"family": "poisson"}),
    ],
)
def test_intervals_cover_the_truth_95_times_in_100(kind, options):
    # These two run near 94%, so they need more draws to be told from 93%.
    rng, draws = np.random.default_rng(0), 6000 if kind in ("cluster", "poisson") else 1500
    rows = [cv.regress(_simulated(kind, rng), "y", ["x"], **options)["x"] for _ in range(draws)]
    assert 0.93 <= np.mean([row.ci_low < 0.5 < row.ci_high for row in rows]) <= 0.97
