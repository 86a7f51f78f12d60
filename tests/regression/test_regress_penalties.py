import numpy as np
import pandas as pd
import pytest
from numpy.testing import assert_allclose
from sklearn.linear_model import ElasticNet, Ridge

import covary as cv
from tests.regression.model_tables import FAMILIES, FEATURES, clinic, dummies

TABLE = clinic()


def wide(rows=40, columns=300):
    rng = np.random.default_rng(0)
    table = pd.DataFrame(rng.normal(size=(rows, columns))).add_prefix("x")
    signal = 3 * table.x0 - 3 * table.x1
    return table.assign(
        linear=signal + rng.normal(size=rows), logistic=signal > 0, poisson=rng.poisson(np.exp(signal / 4))
    )


def assert_optimal(model, table, weights=None, standardize=True):
    """The Karush-Kuhn-Tucker conditions of the documented objective."""
    x, w = dummies(table, model.terms), np.ones(len(table)) if weights is None else table[weights].to_numpy()
    gradient = x.T @ (w * (table[model.target].to_numpy() - model.predict(table))) / w.sum()
    scale = np.sqrt(np.cov(x.T, aweights=w, ddof=0).diagonal()) if standardize else np.ones(x.shape[1])
    scale *= np.array(model.terms) != "intercept"
    gradient -= model.alpha * (1 - model.l1_ratio) * scale**2 * model.estimate
    bound, is_in = model.alpha * model.l1_ratio * scale, model.estimate != 0
    assert_allclose(gradient[is_in], (bound * np.sign(model.estimate))[is_in], atol=1e-7)
    assert (np.abs(gradient[~is_in]) <= bound[~is_in] + 1e-8).all()


def test_the_intercept_is_not_penalised():
    model = cv.regress(
        {"x": [-2, -1, 0, 1, 2], "y": [96, 99, 100, 101, 104]},
        "y",
        penalty="ridge",
        alpha=1,
        standardize=False,
    )
    assert_allclose(model.estimate, [100, 1.2], rtol=1e-12)
    assert np.isnan([model.se, model.p, model.ci_low]).all()


@pytest.mark.parametrize("family", FAMILIES)
@pytest.mark.parametrize("penalty", ["ridge", "lasso", "elasticnet"])
@pytest.mark.parametrize("options", [{}, {"weights": "years"}, {"standardize": False}, {"intercept": False}])
def test_the_estimates_minimise_the_objective(family, penalty, options):
    model = cv.regress(TABLE, family, FEATURES, family=family, penalty=penalty, alpha=0.02, **options)
    assert {"site=north", "site=south", "site=west"} < set(model.terms)
    assert_optimal(model, TABLE, options.get("weights"), options.get("standardize", True))


@pytest.mark.parametrize("family", FAMILIES)
@pytest.mark.parametrize("penalty", ["ridge", "lasso"])
def test_more_columns_than_rows(family, penalty):
    table = wide()
    model = cv.regress(table, family, table.columns[:300], family=family, penalty=penalty)
    assert_optimal(model, table)
    if penalty == "lasso":
        assert set(np.argsort(-np.abs(model.estimate[1:]))[:2]) == {0, 1}


@pytest.mark.parametrize("table", [TABLE, wide()], ids=["tall", "wide"])
def test_ridge_has_its_textbook_posterior(table):
    features = [name for name in table if name in ("age", "dose") or name.startswith("x")]
    model = cv.regress(table, "linear", features, penalty="ridge", alpha=0.7, standardize=False)
    x, ridge = (table[features] - table[features].mean()).to_numpy(), len(table) * 0.7
    assert_allclose(model.estimate[1:], Ridge(ridge).fit(x, table.linear).coef_, atol=1e-12)
    inverse = np.linalg.inv(x.T @ x + ridge * np.eye(len(features)))
    variance = ((table.linear - model.predict(table)) ** 2).sum() / (
        len(table) - 1 - np.trace(x @ inverse @ x.T)
    )
    assert_allclose(model.posterior.sd[1:], np.sqrt(variance * inverse.diagonal()))
    assert_allclose(model.posterior.prior_sd[1:], np.sqrt(variance / ridge))


@pytest.mark.parametrize("family", FAMILIES)
def test_the_held_out_loss_is_that_of_refitting_without_each_fold_of_clusters(family):
    table = TABLE.assign(fifth=TABLE.team % 5)
    options = {"family": family, "penalty": "elasticnet", "standardize": False}
    model = cv.regress(table, family, FEATURES, cluster="fifth", **options)
    best, deviance = model.path.loss.argmin(), 0
    for fold in range(5):
        rows = table[table.fifth == fold]
        y = rows[family].to_numpy()
        mean = cv.regress(table[table.fifth != fold], family, FEATURES, alpha=model.alpha, **options).predict(
            rows
        )
        if family == "linear":
            deviance += ((y - mean) ** 2).sum()
        elif family == "logistic":
            deviance -= 2 * np.log(np.where(y, mean, 1 - mean)).sum()
        else:
            deviance += 2 * (y * np.log(np.maximum(y, 1) / mean) - y + mean).sum()
    assert model.alpha == model.path.alphas[best]
    assert model.path.loss[best] == pytest.approx(deviance / len(table), rel=1e-4)


def test_the_path_matches_scikit_learn():
    path = cv.regress(TABLE, "linear", ["age", "dose", "years"], penalty="elasticnet", standardize=False).path
    assert not path.estimates[0, 1:].any()
    for alpha, estimates in list(zip(path.alphas, path.estimates, strict=True))[::20]:
        peer = ElasticNet(alpha, tol=1e-12).fit(TABLE[["age", "dose", "years"]], TABLE.linear)
        assert_allclose(estimates, [peer.intercept_, *peer.coef_], atol=1e-4)


@pytest.mark.parametrize("rows", [300, 3000])
def test_folds_depend_on_neither_order_nor_units(rows):
    table = clinic(rows)
    changed = table.sample(frac=1, random_state=0).assign(age=lambda own: own.age * 365.25)
    first, second = (
        cv.regress(table, "linear", FEATURES, penalty="ridge"),
        cv.regress(changed, "linear", FEATURES[::-1], penalty="ridge"),
    )
    assert_allclose(first.path.loss, second.path.loss, rtol=1e-9)


def test_copies_of_a_row_are_spread_over_the_folds():
    rng = np.random.default_rng(0)
    exposed = rng.random(20_000) < 0.5
    table = {"exposed": exposed, "ill": rng.random(20_000) < 0.2 + 0.4 * exposed}
    assert cv.regress(table, "ill", penalty="lasso")["exposed"].estimate == pytest.approx(np.log(6), rel=0.05)


def test_an_elastic_net_reaches_a_small_penalty_on_a_target_in_large_units():
    table = TABLE.assign(price=1e6 * (TABLE.age + TABLE.linear))
    assert cv.regress(table, "price", ["age", "dose"], penalty="elasticnet").r2 > 0.9


def test_resamples_show_how_often_each_term_is_kept():
    table = wide(200, 12)
    model = cv.regress(table, "linear", table.columns[:12], penalty="lasso", alpha=0.15, resamples=40)
    assert model.selection[1:3].tolist() == [1, 1]
    assert 0 < model.selection[3:].mean() < 0.5
    assert "selected" in str(model)


def test_a_penalty_gives_a_separating_feature_a_finite_estimate():
    model = cv.regress({"x": np.arange(20), "y": np.arange(20) > 9}, "y", penalty="ridge", alpha=0.1)
    assert 0 < model["x"].estimate < 1


@pytest.mark.parametrize("alpha", [1, 1e-4, 1e-8])
def test_ridge_shares_a_slope_equally_between_copies(alpha):
    table = clinic().assign(copy=lambda rows: rows.age)
    model = cv.regress(table, "linear", ["age", "copy"], penalty="ridge", alpha=alpha)
    slope = np.polyfit(table.age, table.linear, 1)[0]
    assert_allclose(model.estimate[1:], slope / (2 + alpha), rtol=1e-3 if alpha < 1e-6 else 1e-8)
