"""What an absorbed model does once fitted, and that every engine fits the same one."""

import pickle

import numpy as np
import polars as pl
import pytest
from numpy.testing import assert_allclose, assert_array_equal

import covary as cv
from tests.regression.absorbed.panels import both, of_terms, panel

OPTIONS = {"features": ["x", "arm"], "absorb": ["year", "unit"]}


def with_a_level_of_zeros(table):
    return table.with_columns(y=pl.when(pl.col("unit") == "u3").then(0).otherwise("y"))


@pytest.mark.parametrize("family", ["linear", "logistic", "poisson"])
def test_intervals_equal_those_with_dummies(family):
    table = panel(family)
    absorbed, dummies = both(table, family=family, se="classical")
    assert_allclose(
        *(model.predict(table, interval="confidence") for model in (absorbed, dummies)), atol=1e-7
    )


@pytest.mark.parametrize("family", ["linear", "poisson"])
def test_a_saved_model_prints_and_predicts_as_before(family, tmp_path):
    table = with_a_level_of_zeros(panel(family))
    model = cv.regress(table, "y", family=family, **OPTIONS)
    model.save(tmp_path / "model.json")
    for copy in (cv.Model.load(tmp_path / "model.json"), pickle.loads(pickle.dumps(model))):
        assert str(copy) == str(model)
        assert copy.absorbed == ["year", "unit"]
        assert copy.absorbed_effects("unit").equals(model.absorbed_effects("unit"))
        assert_array_equal(*(each.predict(table, interval="confidence") for each in (copy, model)))


def test_unseen_and_missing_levels():
    model = cv.regress(panel(), "y", **OPTIONS)
    new = {"x": [0.0] * 3, "arm": ["a"] * 3, "unit": ["u1", None, "elsewhere"], "year": ["t1"] * 3}
    with pytest.raises(cv.CovaryError, match="'unit' holds 'elsewhere'"):
        model.predict(new)
    assert np.isnan(model.predict(new, unseen="missing")).tolist() == [False, True, True]


def test_levels_that_no_rows_link_have_no_prediction():
    apart = panel(seed=1).with_columns(pl.col("unit", "year") + "'")
    model = cv.regress(pl.concat([panel(), apart]), "y", ["x"], absorb=["unit", "year"])
    assert model.df_residual == 1200 - (50 + 12 - 2) - 1
    new = {"x": [0.0] * 3, "unit": ["u1", "u1'", "u1"], "year": ["t1", "t1'", "t1'"]}
    assert np.isnan(model.predict(new)).tolist() == [False, False, True]


def test_effects_differ_as_the_dummies_do():
    absorbed, dummies = both(panel())
    effects = absorbed.absorbed_effects("year")
    differences = effects["effect"].to_numpy() - of_terms(dummies, "year=" + effects["level"], "estimate")
    assert np.ptp(differences) < 1e-9
    assert abs(effects["effect"].dot(effects["rows"])) < 1e-9
    with pytest.raises(cv.CovaryError, match="absorbed_effects"):
        absorbed["year=t1"]
    with pytest.raises(cv.CovaryError, match="no absorbed column"):
        dummies.absorbed_effects()


def test_missing_levels_can_be_kept_as_one():
    table = panel().with_columns(unit=pl.when(pl.col("site") > 5).then("unit"))
    absorbed, dummies = both(table, missing="indicator")
    assert absorbed.n == 600
    assert_allclose(absorbed.predict(table), dummies.predict(table), atol=1e-9)
    assert both(table)[0].gaps == {"unit": table["unit"].null_count()}


def test_imputed_fits_are_pooled():
    table = panel().with_columns(x=pl.when(pl.col("site") > 15).then("x"))
    model = cv.regress(table, "y", missing="impute", imputations=3, **OPTIONS)
    assert (model.n, model.absorbed) == (600, ["year", "unit"])
    assert_allclose(model.slopes()["x"].estimate, model["x"].estimate, rtol=1e-6)
    assert "Held fixed" in str(model.explain())


def test_the_working_and_the_plots_show_the_fit():
    model = cv.regress(panel(), "y", **OPTIONS)
    assert "600 − 30 − 3 = 567" in str(model.explain())

    spec = model._charts()["within"]()
    x, y = (np.array([point[axis] for point in spec["data"]["values"]]) for axis in "xy")
    assert_allclose(x @ y / (x @ x), model["x"].estimate)
    assert sum(bar["levels"] for bar in model._charts()["effects"]()["data"]["values"]) == 31
    assert model.plot("effects").to_dict()["mark"]["type"] == "bar"


def test_a_logged_target_of_uneven_spread_is_predicted_by_its_means(tmp_path):
    rng = np.random.default_rng(0)
    group = np.arange(4000) % 4
    table = pl.DataFrame(
        {"y": rng.lognormal(0, 0.3 * (1 + group)), "x": rng.normal(size=4000), "group": group}
    )
    model = cv.regress(table, "y", ["x"], absorb="group", log_target=True)
    model.save(tmp_path / "model.json")
    predicted = cv.Model.load(tmp_path / "model.json").predict(table, interval="prediction")
    assert_allclose(np.bincount(group, predicted[:, 0]), np.bincount(group, table["y"]))
    assert_allclose(model.means("group").estimate, np.bincount(group, table["y"]) / 1000, rtol=0.01)

    even = table.with_columns(y=rng.lognormal(group))
    absorbed, dummies = both(even.with_columns(pl.col("group").cast(str)), ["x"], ["group"], log_target=True)
    assert_allclose(absorbed.means("x").se, dummies.means("x").se)


def test_a_stream_may_have_more_groups_than_a_category_has_levels(monkeypatch):
    monkeypatch.setattr("covary._summaries.labels.MOST_LEVELS", 100)
    monkeypatch.setattr("covary._engine.stream.source.chunk_rows", lambda columns: 500)
    table = panel(rows=3000, units=700)
    agree_with_memory(table, table.lazy(), cluster="unit")

    monkeypatch.setattr("covary._summaries.labels.MOST_GROUPS", 200)
    with pytest.raises(cv.CovaryError, match="may have 200"):
        cv.regress(table.lazy(), "y", **OPTIONS)


def agree_with_memory(table, elsewhere, **options):
    expected = cv.regress(table, "y", **OPTIONS, **options)
    model = cv.regress(elsewhere, "y", **OPTIONS, **options)
    assert (model.n, model.df_residual, model.se_kind) == (expected.n, expected.df_residual, expected.se_kind)
    assert_allclose([model.estimate, model.se], [expected.estimate, expected.se], rtol=1e-6)
    return model, expected


@pytest.mark.parametrize("family", ["linear", "logistic", "poisson"])
def test_a_stream_gives_the_same_model(family, monkeypatch):
    monkeypatch.setattr("covary._engine.stream.source.chunk_rows", lambda columns: 500)
    table = panel(family, rows=3000, units=700)
    model, expected = agree_with_memory(table, table.lazy(), family=family, cluster="site")
    assert_allclose(model.means("arm").se, expected.means("arm").se, rtol=1e-5)
    assert_allclose(model.predict(table.lazy()).collect()["prediction"], expected.predict(table), atol=1e-6)
