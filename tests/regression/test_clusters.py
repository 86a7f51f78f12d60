"""Clustered and survey errors, against refits, dense matrices, R and simulation."""

import numpy as np
import pandas as pd
import pytest
from numpy.testing import assert_allclose

import covary as cv
from covary._engine import batching
from covary.regression.inference import cluster_scores
from tests import reference
from tests.regression.model_tables import FEATURES, clinic, dummies

TABLE = clinic().assign(unit=lambda rows: rows.team % 12, period=np.arange(400) % 9)


def treated_clusters(rng, sizes, n_treated, effect=0.0):
    cluster = np.repeat(np.arange(len(sizes)), sizes)
    treated = (cluster < n_treated).astype(float)
    y = effect * treated + rng.normal(size=len(sizes))[cluster] + rng.normal(size=len(cluster))
    return {"y": y, "treated": treated, "x": rng.normal(size=len(cluster)), "g": cluster}


@pytest.mark.parametrize("weights", [None, "years"])
def test_the_jackknife_is_the_spread_of_refits_without_each_cluster(weights):
    model = cv.regress(TABLE, "linear", FEATURES, cluster="unit", weights=weights)
    refits = [
        cv.regress(TABLE[TABLE.unit != unit], "linear", FEATURES, weights=weights, reference=model.reference)
        for unit in range(12)
    ]
    moves = np.array([refit.estimate for refit in refits]) - model.estimate
    assert model.se_kind == "jackknife"
    assert_allclose(model.vcov, moves.T @ moves, rtol=1e-8)


def test_a_logistic_jackknife_is_near_the_refits():
    model = cv.regress(TABLE, "logistic", ["age", "dose"], cluster="unit")
    refits = [cv.regress(TABLE[TABLE.unit != unit], "logistic", ["age", "dose"]) for unit in range(12)]
    moves = np.array([refit.estimate for refit in refits]) - model.estimate
    assert_allclose(model.se, np.sqrt((moves**2).sum(axis=0)), rtol=0.03)


@pytest.mark.parametrize("cluster", ["unit", "team"])
def test_the_degrees_of_freedom_are_satterthwaites(cluster):
    table = TABLE.assign(linear=TABLE.linear + TABLE[cluster] % 3)
    model = cv.regress(table, "linear", FEATURES, cluster=cluster)
    x = dummies(TABLE, model.terms)
    residual_maker = np.eye(len(x)) - x @ np.linalg.pinv(x)
    members = np.array([TABLE[cluster] == level for level in set(TABLE[cluster])])
    sizes = members.sum(axis=1)
    sums = members @ residual_maker @ table.linear.to_numpy()
    shared = (sums**2 / sizes / model.sigma**2 - 1).sum() / sizes.sum()
    errors = np.eye(len(x)) + shared * members.T @ members
    assert shared > 0

    moves = np.array([np.linalg.solve(x[~m].T @ x[~m], x[m].T) @ residual_maker[m] for m in members])
    for term, df in enumerate(model.term_df):
        values = np.linalg.eigvalsh(moves[:, term] @ errors @ moves[:, term].T)
        assert df == pytest.approx(values.sum() ** 2 / (values**2).sum())


@pytest.mark.parametrize(("n_clusters", "se"), [(2, None), (2, "hc1"), (20, None), (200, None)])
def test_one_treated_cluster_has_no_test(n_clusters, se):
    table = treated_clusters(np.random.default_rng(0), [30] * n_clusters, n_treated=1)
    model = cv.regress(table, "y", ["treated"], cluster="g", se=se)
    assert np.isfinite(model["treated"].estimate)
    assert np.isnan([model["treated"].se, model["treated"].p, model.model_p]).all()
    assert "no_standard_error" in [note.code for note in model.notes]


def test_slopes_keep_their_errors_beside_dummies_of_the_clusters():
    model = cv.regress(TABLE, "linear", ["age", "unit"], cluster="unit", kinds={"unit": "nominal"})
    assert np.isfinite(model["age"].p)
    assert np.isnan(model.se[2:]).all()


@pytest.mark.parametrize(
    ("sizes", "n_treated", "se_kind"),
    [([10] * 50, 25, "cluster"), ([10] * 200, 3, "jackknife"), ([500] * 3 + [10] * 97, 50, "jackknife")],
)
def test_the_default_follows_how_many_clusters_count(sizes, n_treated, se_kind):
    table = treated_clusters(np.random.default_rng(0), sizes, n_treated)
    assert cv.regress(table, "y", ["treated", "x"], cluster="g").se_kind == se_kind


@pytest.mark.simulation
@pytest.mark.parametrize(("sizes", "n_treated"), [([20] * 20, 3), ([200] * 3 + [10] * 57, 30)])
def test_few_or_unequal_clusters_keep_the_size_of_the_test(sizes, n_treated):
    rng = np.random.default_rng(1)
    tables = (treated_clusters(rng, sizes, n_treated) for _ in range(400))
    p = np.array([cv.regress(table, "y", ["treated", "x"], cluster="g")["treated"].p for table in tables])
    assert 0.005 < np.mean(p < 0.05) <= 0.07


@pytest.mark.parametrize("few_cells", [0, 1000])
def test_two_way_errors_are_cameron_gelbach_and_millers(few_cells, monkeypatch):
    monkeypatch.setattr(cluster_scores, "_FEW_CELLS", few_cells)
    monkeypatch.setattr(batching, "_FEWEST_ROWS", 32)
    monkeypatch.setattr(batching, "_MOST_ROWS", 32)
    model = cv.regress(TABLE, "linear", FEATURES, cluster=["team", "period"], se="hc1")
    x = dummies(TABLE, model.terms)
    scores = x * (TABLE.linear.to_numpy() - x @ model.estimate)[:, None]
    team, period = (np.equal.outer(*[TABLE[name].to_numpy()] * 2) for name in ("team", "period"))
    bread = np.linalg.inv(x.T @ x)
    expected = bread @ scores.T @ (team | period) @ scores @ bread * 9 / 8 * 399 / (400 - x.shape[1])
    assert_allclose(model.vcov, expected, rtol=1e-8)
    assert model.df_tests == 8


def test_default_two_way_errors_are_never_below_either_way():
    both = cv.regress(TABLE, "linear", FEATURES, cluster=["unit", "period"])
    for name in ("unit", "period"):
        assert (both.se >= cv.regress(TABLE, "linear", FEATURES, cluster=name).se * (1 - 1e-12)).all()


@pytest.mark.parametrize("se", [None, "hc1"])
def test_a_negative_two_way_variance_is_never_significant(se):
    board = {"y": [6.0, 4, 4, 6], "row": [0, 0, 1, 1], "column": [0, 1, 0, 1]}
    model = cv.regress(board, "y", [], family="linear", cluster=["row", "column"], se=se)
    assert not model.p[0] < 0.05


@pytest.mark.parametrize("case", reference.model_cases("strata"))
def test_a_survey_matches_r(case):
    model = cv.regress(reference.model_table(case["table"]), **case["call"])
    order = [model.terms.index(term) for term in case["values"]["terms"]]
    for name in ("estimate", "se"):
        assert_allclose(getattr(model, name)[order], case["values"][name], rtol=case["rtol"])

    unstated = {key: case["call"][key] for key in ("target", "features", "reference", "weights")}
    ratios = cv.regress(reference.model_table(case["table"]), **unstated).se / model.se
    assert ((ratios > 0.5) & (ratios < 2)).all()


def test_strata_without_clusters_take_each_row_for_a_unit():
    table = TABLE.assign(row=np.arange(400), linear=TABLE.linear.where(TABLE.age > 40))
    options = {"weights": "years", "strata": "site"}
    by_row = cv.regress(table, "linear", ["age"], **options)
    assert_allclose(by_row.vcov, cv.regress(table, "linear", ["age"], cluster="row", **options).vcov)
    assert by_row.df_tests == 397


def test_a_stratified_mean_has_the_textbook_variance():
    table = pd.DataFrame({"y": [1.0, 3, 8, 10, 14], "h": list("aabbb"), "w": [50.0, 50, 100, 100, 100]})
    model = cv.regress(table, "y", [], weights="w", strata="h")
    shares = np.array([0.25, 0.75])
    by_stratum = table.groupby("h").y
    assert model.se[0] ** 2 == pytest.approx(shares**2 @ (by_stratum.var() / by_stratum.size()))


def test_the_overall_test_uses_the_models_own_errors():
    model = cv.regress(TABLE, "linear", ["age"], cluster="unit")
    assert model.model_p == pytest.approx(model["age"].p)
    assert "; F " not in str(model)


@pytest.mark.parametrize(
    ("options", "message"),
    [
        ({"strata": "site"}, "needs its weights"),
        ({"cluster": ["team", "unit", "period"]}, "one or two columns"),
        ({"strata": "unit", "cluster": "unit", "weights": "years"}, "one sampling unit"),
        ({"strata": "site", "weights": "years", "se": "classical"}, "treats rows as independent"),
    ],
)
def test_a_bad_design_is_refused(options, message):
    with pytest.raises(cv.CovaryError, match=message):
        cv.regress(TABLE, "linear", ["age"], **options)
