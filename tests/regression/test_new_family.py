"""A family that is defined here alone gets all that the shipped ones have.

Conventions that statsmodels is asked to match:

- t tests, because the dispersion is estimated: on n − k degrees of freedom, or on G − 1 with clusters.
- The bread of a sandwich is the expected information, as in R. Statsmodels' default is the observed one.
- HC1 has the factor n ÷ (n − k), which statsmodels' GLM leaves out.
"""

import numpy as np
import polars as pl
import pytest
import statsmodels.api as sm
import vl_convert
from numpy.testing import assert_allclose, assert_array_equal
from sklearn.linear_model import GammaRegressor

import covary as cv
from covary._engine import chunked
from covary.regression.families.glm import Glm
from covary.regression.families.links import Link, Log
from covary.regression.families.poisson import Poisson
from covary.regression.families.records import Support
from covary.regression.families.registry import FAMILIES, register
from tests.regression.model_tables import FEATURES, clinic, dummies


class Gamma(Glm):
    name = "gamma"
    link = Log()
    support = Support(lambda target: target <= 0, excluded="0 or less")
    estimates_dispersion = True
    takes_exposure = True

    def variance(self, mean):
        return mean**2

    def unit_deviance(self, target, mean):
        return 2 * (target / mean - 1 - np.log(target / mean))


@pytest.fixture(autouse=True)
def _registered():
    shipped = dict(FAMILIES)
    register(Gamma())
    yield
    FAMILIES.clear()
    FAMILIES.update(shipped)


def with_cost(table, shape=2.0):
    mean = 300 * np.exp(0.02 * (table.age - 50) - 0.1 * table.dose + 0.5 * (table.site == "west"))
    return table.assign(cost=np.random.default_rng(1).gamma(shape, mean / shape))


TABLE = with_cost(clinic())
LOG = sm.families.links.Log()


def fit(table=TABLE, family="gamma", **options):
    return cv.regress(table, "cost", FEATURES, family=family, **options)


def peer_of(model, table=TABLE, link=LOG, errors=None, **options):
    glm = sm.GLM(table.cost.to_numpy(), dummies(table, model.terms), sm.families.Gamma(link), **options)
    classical = glm.fit(tol=1e-14, tol_criterion="params", maxiter=500, use_t=True)
    if errors is None:
        return classical
    # Only its gradient methods let a sandwich use the expected information.
    expected_information = {"method": "newton", "optim_hessian": "eim", "max_start_irls": 0}
    return glm.fit(classical.params, use_t=True, **expected_information, **errors)


@pytest.mark.filterwarnings("ignore:cov_type not fully supported")
@pytest.mark.parametrize("weights", [None, "years"])
@pytest.mark.parametrize("se", ["classical", "hc1", "cluster"])
def test_it_matches_statsmodels(se, weights):
    model = fit(se=se, weights=weights, cluster="team" if se == "cluster" else None)
    n, k = len(TABLE), len(model.terms)
    errors = {
        "hc1": {"cov_type": "HC0", "cov_kwds": {"scaling_factor": n / (n - k)}},
        "cluster": {"cov_type": "cluster", "cov_kwds": {"groups": TABLE.team.to_numpy()}},
    }
    peer = peer_of(model, errors=errors.get(se), var_weights=TABLE[weights].to_numpy() if weights else None)

    assert_allclose(model.estimate, peer.params, rtol=1e-8)
    assert_allclose(model.se, peer.bse, rtol=1e-8)
    assert_allclose(model.p, peer.pvalues, rtol=1e-6)
    assert_allclose(np.column_stack([model.ci_low, model.ci_high]), peer.conf_int(), rtol=1e-7)
    assert_allclose([model.deviance, model.null_deviance], [peer.deviance, peer.null_deviance], rtol=1e-9)
    assert model.dispersion == pytest.approx(peer.scale, rel=1e-9)
    assert model.tests["ward"].p == pytest.approx(peer.f_test(np.eye(k)[-4:]).pvalue)


def test_hc3_and_the_diagnostics_use_the_working_weights():
    model = fit(se="hc3")
    peer = peer_of(model)
    x = peer.model.exog
    bread = np.linalg.inv(x.T @ x)  # The working weights are all 1 under this link.
    leverage = np.einsum("ij,jk,ik->i", x, bread, x)
    scores = x * (peer.resid_pearson / (1 - leverage))[:, None]
    assert_allclose(model.se, np.sqrt(np.diag(bread @ scores.T @ scores @ bread)), rtol=1e-8)

    rows = model.diagnostics()
    cook = peer.resid_pearson**2 * leverage / (peer.scale * x.shape[1] * (1 - leverage) ** 2)
    assert_allclose(rows.residual, peer.resid_response, rtol=1e-6)
    assert_allclose(rows.standardized, peer.resid_deviance / np.sqrt(peer.scale * (1 - leverage)), rtol=1e-6)
    assert_allclose(rows.cook, cook, rtol=1e-6)


def test_frequency_weights_repeat_rows():
    weighted = fit(weights="count", weight_kind="frequency")
    repeated = fit(TABLE.loc[TABLE.index.repeat(TABLE["count"])])
    for name in ("estimate", "se", "dispersion", "model_p"):
        assert_allclose(getattr(weighted, name), getattr(repeated, name), rtol=1e-8, err_msg=name)


@pytest.mark.parametrize("unit", [1e-9, 1, 1e9])
def test_a_skewed_target_converges_in_any_unit(unit):
    table = with_cost(clinic(120), shape=0.4)
    model = fit(table.assign(cost=table.cost * unit))
    peer = peer_of(model, table)
    assert_allclose(model.estimate[1:], peer.params[1:], rtol=1e-8)
    assert_allclose(model.se, peer.bse, rtol=1e-8)


@pytest.mark.parametrize("seed", range(10))
def test_it_converges_on_few_skewed_rows_where_fisher_scoring_would_not(seed):
    table = with_cost(clinic(30, seed), shape=0.3)
    model = fit(table)
    gradient = dummies(table, model.terms).T @ (table.cost / model.predict(table) - 1)
    assert_allclose(gradient, 0, atol=1e-7)


def test_the_null_model_allows_for_an_exposure():
    model = fit(exposure="years")
    peer = peer_of(model, exposure=TABLE.years.to_numpy())
    assert_allclose(model.estimate, peer.params, rtol=1e-8)
    assert model.null_deviance == pytest.approx(peer.null_deviance)


@pytest.mark.filterwarnings("ignore:The InversePower link")
def test_a_new_link_may_decrease_and_have_units():
    class Inverse(Link):
        name = "inverse"

        def linear(self, mean):
            return 1 / mean

        mean = linear

        def slope(self, mean):
            return -(mean**2)

    register(type("InverseGamma", (Gamma,), {"name": "inverse", "link": Inverse()})())
    model = fit(TABLE.assign(cost=TABLE.cost * 1e6), "inverse")
    peer = peer_of(model, link=sm.families.links.InversePower())
    assert_allclose(model.estimate * 1e6, peer.params, rtol=1e-7)
    assert_allclose(model.se * 1e6, peer.bse, rtol=1e-7)

    mean, low, high = model.predict(TABLE[:5], interval="confidence").T
    assert (low < mean).all()
    assert (mean < high).all()
    assert np.isnan(model.ratio).all()


def test_it_predicts_with_intervals():
    model = fit()
    peer = peer_of(model)
    linear = peer.t_test(peer.model.exog)
    expected = np.exp(np.column_stack([linear.effect, linear.conf_int()]))
    assert_allclose(model.predict(TABLE, interval="confidence"), expected, rtol=1e-8)
    with pytest.raises(cv.CovaryError, match="A gamma model has intervals for the mean only"):
        model.predict(TABLE, interval="prediction")


@pytest.mark.parametrize("options", [{}, {"penalty": "lasso"}])
def test_it_prints_explains_plots_and_saves(options, tmp_path):
    model = fit(**options)
    assert "Gamma regression of cost" in str(model)
    assert "mean ratio" in str(model)
    assert "log(mean of y) = Σ b x" in str(model.explain())
    for kind in model._charts():
        assert "<svg" in vl_convert.vegalite_to_svg(model.plot(kind).to_dict())

    model.save(tmp_path / "model.json")
    loaded = cv.Model.load(tmp_path / "model.json")
    assert str(loaded) == str(model)
    assert_array_equal(loaded.predict(TABLE), model.predict(TABLE))


@pytest.mark.parametrize("options", [{"se": "hc3"}, {"cluster": "team"}, {"penalty": "ridge", "alpha": 0.1}])
def test_a_stream_gives_the_same_model(monkeypatch, options):
    monkeypatch.setattr(chunked, "MOST_CHUNK_ROWS", 150)
    streamed = fit(pl.from_pandas(TABLE).lazy(), **options)
    held = fit(**options)
    assert_allclose(streamed.estimate, held.estimate, rtol=1e-8)
    assert_allclose(streamed.se, held.se, rtol=1e-8)


def test_ridge_matches_scikit_learn_and_its_posterior_has_the_dispersion():
    features = ["age", "dose"]
    options = {"family": "gamma", "penalty": "ridge", "standardize": False}
    model = cv.regress(TABLE, "cost", features, alpha=0.5, **options)
    peer = GammaRegressor(alpha=0.5, solver="newton-cholesky", tol=1e-12).fit(TABLE[features], TABLE.cost)
    assert_allclose(model.estimate, [peer.intercept_, *peer.coef_], rtol=1e-7)

    faint = cv.regress(TABLE, "cost", features, alpha=1e-10, **options)
    assert_allclose(faint.posterior.sd[1:], cv.regress(TABLE, "cost", features, family="gamma").se[1:])


def test_it_refuses_a_target_outside_its_support():
    with pytest.raises(cv.CovaryError, match=r"A Gamma target cannot be 0 or less.*row 0"):
        fit(TABLE.assign(cost=TABLE.cost.where(TABLE.index > 0, 0)))


@pytest.mark.parametrize("piece", ["link", "support", "estimates_dispersion", "variance", "unit_deviance"])
def test_a_family_that_lacks_a_piece_is_refused(piece):
    pieces = {name: value for name, value in vars(Gamma).items() if name != piece and name[0] != "_"}
    with pytest.raises(TypeError, match=piece):
        register(type("Partial", (Glm,), pieces | {"name": "partial"})())


@pytest.mark.parametrize(
    ("base", "change"),
    [
        (Gamma, {"variance": lambda self, mean: mean}),
        (Gamma, {"is_canonical": True}),
        (Poisson, {"variance": Gamma.variance, "unit_deviance": Gamma.unit_deviance, "is_canonical": False}),
    ],
    ids=["another variance", "falsely canonical", "an inherited shortcut"],
)
def test_a_family_that_contradicts_itself_is_refused(base, change):
    with pytest.raises(TypeError, match="disagree"):
        register(type("Wrong", (base,), change | {"name": "wrong"})())
