"""A mixed model's predictions, files, pictures, command and refusals."""

import json
import pickle

import numpy as np
import polars as pl
import pytest
import vl_convert
from numpy.testing import assert_allclose, assert_array_equal
from scipy import stats

import covary as cv
from covary.cli import main
from covary.regression.mixed import reml
from tests.regression.mixed.grouped import FEATURES, TABLE, covariance_of, dense_gls, grouped_table, matrices

CALLS = {
    "intercepts": {"target": "linear"},
    "slopes": {"target": "linear", "random_slopes": ["x"]},
    "logged": {"target": "years", "log_target": True},
    "logistic": {"target": "logistic"},
    "poisson": {"target": "poisson", "exposure": "years"},
}


def fit(table=TABLE, **options):
    return cv.regress(table, **{"target": "linear", "features": FEATURES, "random": "group"} | options)


def test_a_new_group_is_predicted_as_the_average_with_the_groups_spread():
    model = fit()
    x, members = matrices(TABLE)
    fixed = x @ model.estimate
    assert_allclose(model.predict(TABLE), fixed + model.group_effects.estimate @ members)

    prediction, low, high = model.predict(TABLE.with_columns(group=pl.lit("new")), interval="confidence").T
    se = np.sqrt(np.vecdot(x @ model.vcov, x) + model.group_sd["intercept"] ** 2)
    assert_allclose([prediction, high - prediction], [fixed, stats.t.ppf(0.975, 10) * se])
    assert_allclose(prediction - low, high - prediction)
    assert np.isnan(model.predict(TABLE.with_columns(group=pl.lit(None, pl.String)))).all()


def test_a_known_groups_errors_are_hendersons():
    """With many groups, the error of their sd adds little."""
    table = grouped_table(n_groups=80, size=12)
    model = fit(table)
    x, members = matrices(table)
    both = np.hstack([x, members.T])
    penalty = np.diag([0] * 5 + [model.group_sd["intercept"] ** -2] * 80)
    errors = np.linalg.inv(both.T @ both / model.sigma**2 + penalty)

    prediction, _, high = model.predict(table, interval="confidence").T
    se = (high - prediction) / stats.t.ppf(0.975, model.df_residual)
    assert_allclose(se, np.sqrt(np.vecdot(both @ errors, both)), rtol=0.02)
    centring = np.eye(80) - 1 / 80
    assert_allclose(model.group_effects.se, np.sqrt(np.diag(centring @ errors[5:, 5:] @ centring)), rtol=0.02)


def test_a_few_large_groups_are_told_apart_as_their_means_are():
    y = np.random.default_rng(0).normal([[-1], [0], [1]], 1, (3, 2000))
    effects = cv.regress({"y": y.ravel(), "g": np.repeat([0, 1, 2], 2000)}, "y", [], random="g").group_effects
    assert_allclose(effects.ci_high - effects.estimate, 1.96 * np.sqrt(2 / 3 / 2000), rtol=0.02)


def test_a_logged_targets_means_come_back_for_known_and_new_groups():
    rng = np.random.default_rng(0)
    group = np.repeat(np.arange(20_000), 2)
    y = np.exp(rng.normal(0, 0.7, 20_000)[group] + rng.normal(0, 0.7, len(group)))
    table = pl.DataFrame({"y": y, "group": group, "x": group % 2})
    model = cv.regress(table, "y", ["x"], random="group", log_target=True)
    means = [model.predict(rows).mean() for rows in (table, table.with_columns(group=-1))]
    assert_allclose([*means, model.means("x").estimate.mean()], y.mean(), rtol=0.02)


@pytest.mark.parametrize("name", ["slopes", "logistic", "poisson"])
def test_counts_are_repeated_rows(name):
    counted = fit(**CALLS[name], weights="count", weight_kind="frequency")
    repeated = fit(TABLE[np.repeat(np.arange(len(TABLE)), TABLE["count"])], **CALLS[name])
    for figure in ("estimate", "se", "term_df", "icc", "aic", "r2"):
        assert_allclose(getattr(counted, figure), getattr(repeated, figure), rtol=1e-4, err_msg=figure)
    assert_allclose(counted.group_effects.ci_low, repeated.group_effects.ci_low, rtol=1e-4)


@pytest.mark.parametrize("name", CALLS)
def test_a_saved_model_prints_and_predicts_as_it_did(name, tmp_path):
    model = fit(**CALLS[name])
    model.save(tmp_path / "model.json")
    table = pl.concat([TABLE, TABLE.head(2).with_columns(group=pl.lit("new"))])
    predicted = model.predict(table, interval="confidence")
    for copy in (cv.Model.load(tmp_path / "model.json"), pickle.loads(pickle.dumps(model))):
        assert (repr(copy), repr(copy.group_effects)) == (repr(model), repr(model.group_effects))
        assert_allclose(copy.predict(table, interval="confidence"), predicted)
        assert copy.to_dict()["group_effects"]["groups"] == list(model.group_effects)
    assert "ICC = " in repr(model.explain())
    assert "own estimate" in repr(model.group_effects.explain())


def test_a_file_does_not_hold_the_features_of_a_small_group(tmp_path):
    model = fit(pl.concat([TABLE, TABLE.head(1).with_columns(group=pl.lit("alone"))]))
    model.save(tmp_path / "model.json")
    saved = json.loads((tmp_path / "model.json").read_text())["results"]["section"]["content"]
    has_links = np.array(saved["links"]).any(axis=(0, 1))[:-1]
    assert_array_equal(has_links, model.group_effects.n >= 5)


def test_imputations_are_pooled_for_the_groups_too(tmp_path):
    table = TABLE.with_columns(x=pl.when(pl.col("count") > 1).then("x"))
    model = fit(table, missing="impute", imputations=4)
    each = [member.group_effects for member in model._members]
    estimates = np.array([effects.estimate for effects in each])
    variances = np.mean([effects.se**2 for effects in each], axis=0) + 1.25 * estimates.var(axis=0, ddof=1)

    model.save(tmp_path / "model.json")
    for pooled in (model, cv.Model.load(tmp_path / "model.json")):
        effects = pooled.group_effects
        assert_allclose([effects.estimate, effects.se**2], [estimates.mean(axis=0), variances])
        assert repr(pooled) == repr(model)
    assert model.contrasts("treated")[1].se == pytest.approx(model["treated"].se)


def test_group_effects_are_looked_up_by_level():
    model = fit(random_slopes=["x"])
    effects = model.group_effects
    twin = dense_gls(TABLE, covariance_of(model), model.sigma)
    assert_allclose([effects["g002"].estimate, effects.slopes["x"]["g002"].estimate], twin.effects[:, 2])
    assert dict(zip(effects, effects.n, strict=True)) == dict(TABLE["group"].value_counts().rows())
    with pytest.raises(cv.CovaryError, match="Did you mean 'g0"):
        effects["g02"]


@pytest.mark.parametrize(("n_groups", "n_named"), [(10, 10), (300, 20)])
def test_the_league_table_names_all_of_a_few_groups_and_the_ends_of_many(n_groups, n_named):
    model = fit(grouped_table(n_groups), target="logistic")
    picture = vl_convert.vegalite_to_svg(model.plot().to_dict())
    effects = model.group_effects
    assert picture.count(")</text>") == n_named
    assert f">1. {effects.groups[effects.estimate.argmax()]} " in picture
    assert f"{np.count_nonzero(effects.ci_high < 0)} below" in picture


def test_the_commands_fit_save_and_predict(tmp_path, capsys):
    data, saved, out = (str(tmp_path / name) for name in ("rows.csv", "model.json", "out.parquet"))
    TABLE.write_csv(data)
    fitting = ["-t", "linear", "-f", ",".join(FEATURES), "--random", "group", "--random-slopes", "x"]
    fitting += ["--group-effects", "--save", saved]
    for arguments in (["regress", data, *fitting], ["predict", saved, data, "-o", out]):
        with pytest.raises(SystemExit) as ended:
            main(arguments)
        assert ended.value.code == 0
    assert "Slopes of x by group" in capsys.readouterr().out
    assert_allclose(pl.read_parquet(out)["prediction"], fit(random_slopes=["x"]).predict(TABLE))


ROW = pl.int_range(pl.len())
REFUSED = [
    ("one_group", {"group": 1}, {}),
    ("one_row_a_group", {"group": ROW}, {}),
    ("one_row_a_group", {"group": ROW}, {"target": "logistic"}),
    ("one_row_a_group", {"group": ROW // 2}, {"random_slopes": ["x"]}),
    ("too_few_groups", {"group": ROW % 2}, {"random_slopes": ["x"]}),
    ("groups_are_fitted", {}, {"features": ["x", "group"]}),
    ("groups_are_fitted", {"group": pl.col("treated")}, {}),
    ("constant_slope", {}, {"random_slopes": ["treated"]}),
    ("constant_slope", {"copy": -pl.col("x")}, {"features": ["x", "copy"], "random_slopes": ["x", "copy"]}),
    ("constant_within_groups", {"linear": pl.col("linear").mean().over("group")}, {}),
    ("constant_within_groups", {"linear": pl.col("region").sin() + 0.3 * pl.col("x")}, {}),
    ("not_converged", {"logistic": pl.col("region") % 2}, {"target": "logistic"}),
    ("separation", {"logistic": pl.col("x") > 2}, {"target": "logistic"}),
    ("groups_not_nested", {}, {"cluster": "count"}),
    ("option_needs_another", {}, {"random_slopes": ["years"]}),
    ("option_does_not_apply", {}, {"target": "logistic", "random_slopes": ["x"]}),
    ("conflicting_options", {}, {"weights": "years", "weight_kind": "sampling"}),
    ("conflicting_options", {}, {"target": "logistic", "weights": "years"}),
    ("too_many_terms", {"site": pl.format("site {}", ROW % 11)}, {"random_slopes": ["site"]}),
]


@pytest.mark.parametrize(("code", "columns", "options"), REFUSED, ids=[code for code, *_ in REFUSED])
def test_what_cannot_be_fitted_is_refused_with_its_cause(code, columns, options):
    with pytest.raises(cv.CovaryError) as refused:
        fit(TABLE.with_columns(**columns), **options)
    assert refused.value.code == code


def test_a_search_that_does_not_end_is_an_error(monkeypatch):
    monkeypatch.setattr(reml, "_MOST_STEPS", 1)
    with pytest.raises(cv.CovaryError, match="did not converge"):
        fit(random_slopes=["x"])
