"""Kinds, missing values, separation, size and bad input."""

import datetime
import tracemalloc

import numpy as np
import pandas as pd
import polars as pl
import pytest
from numpy.testing import assert_allclose

import covary as cv
from covary._engine import chunked
from covary._engine.memory import MemorySource
from covary.regression.fit import newton
from tests.regression.model_tables import FAMILIES, FEATURES, clinic

TABLE = clinic()


def test_every_library_gives_the_same_model(make_frame):
    columns = {
        "day": [
            datetime.date(2024, 1, 1) + datetime.timedelta(days) for days in (0, 3, 4, 9, 11, 12, 20, 21)
        ],
        "flag": [True, False, True, True, False, False, None, True],
        "site": ["a", "b", "a", None, "b", "a", "b", "a"],
        "y": [1.0, 3.5, 2.0, 7.0, 8.0, 6.5, 9.0, 12.0],
    }
    model = cv.regress(make_frame(columns), "y", ["day", "flag", "site"])
    design = [[1, 0, 1, 0], [1, 3, 0, 1], [1, 4, 1, 0], [1, 11, 0, 1], [1, 12, 0, 0], [1, 21, 1, 0]]
    assert (model.terms, model.n, model.gaps) == (
        ["intercept", "day", "flag", "site=b"],
        6,
        {"flag": 1, "site": 1},
    )
    assert_allclose(model.estimate[1:], np.linalg.lstsq(design, [1, 3.5, 2, 8, 6.5, 12])[0][1:])
    assert np.isnan(model.predict(make_frame(columns))).tolist() == [False] * 3 + [
        True,
        False,
        False,
        True,
        False,
    ]


def test_the_reference_can_be_chosen_and_has_a_row():
    model = cv.regress(TABLE, "linear", ["site", "count"], reference={"site": "west", "count": 2})
    assert model.terms == ["intercept", "site=north", "site=south", "count=1", "count=3"]
    assert model["site=west"].estimate == 0
    assert "site=west reference" in " ".join(str(model).split())


@pytest.mark.parametrize(
    ("labels", "family", "positive"),
    [(["no", "yes"], "auto", "yes"), ([False, True], "auto", True), ([3, 7], "logistic", 7)],
)
def test_two_classes_are_logistic(labels, family, positive):
    table = TABLE.assign(y=np.array(labels)[TABLE.logistic])
    model, flipped = (
        cv.regress(table, "y", FEATURES, family=family, positive=level) for level in (None, labels[0])
    )
    assert (model.family, model.positive) == ("logistic", positive)
    assert_allclose(model.predict(table), cv.regress(TABLE, "logistic", FEATURES).predict(TABLE))
    assert_allclose(flipped.estimate, -model.estimate)


def test_defaults_skip_what_would_spoil_a_model():
    row = np.arange(len(TABLE))
    table = TABLE[["linear", "age"]].assign(
        patient_id=row,
        same=1,
        street=[f"s{index % 100}" for index in row],
        mostly_missing=TABLE.dose.where(row % 3 == 0),
        a=TABLE.years.where(row >= 30),
        b=TABLE["count"].where(row < 380),
        c=TABLE.team.where(row < 385),
    )
    model = cv.regress(table, "linear")
    assert (model.features, model.n) == (["age", "a", "b", "c"], 400)
    assert all(repr(name) in str(model) for name in ("patient_id", "same", "street", "mostly_missing"))


def test_indicators_keep_every_row():
    table = TABLE.assign(dose=TABLE.dose.where(TABLE.team > 8), site=TABLE.site.where(TABLE.team < 30))
    model = cv.regress(table, "linear", ["dose", "site"], missing="indicator")
    by_hand = table.assign(
        flag=table.dose.isna(), dose=table.dose.fillna(table.dose.mean()), site=table.site.fillna("z")
    )
    assert model.terms == ["intercept", "dose", "dose=(missing)", "site=north", "site=west", "site=(missing)"]
    assert_allclose(model.estimate, cv.regress(by_hand, "linear", ["dose", "flag", "site"]).estimate)
    assert np.isfinite(model.predict(table)).all()


@pytest.mark.parametrize("level", ["east", "only where incomplete"])
def test_an_unseen_level_is_never_the_reference(level):
    table = pd.concat([TABLE, TABLE[:1].assign(site="only where incomplete", linear=np.nan)])
    model, new = cv.regress(table, "linear", FEATURES), TABLE[:2].assign(site=["south", level])
    with pytest.raises(cv.CovaryError, match=f"'site' holds '{level}'.*row 1"):
        model.predict(new)
    assert np.isnan(model.predict(new, unseen="missing")).tolist() == [False, True]


@pytest.mark.parametrize("x", [[1, 2, 3, 4, 5, 6, 7, 8], [1, 2, 3, 4, 4, 6, 7, 8], [0, 0, 0, 0, 0, 1, 1, 1]])
def test_separation_is_named_and_gets_no_number(x):
    table = {"noise": [3, 1, 4, 1, 2, 9, 2, 6], "leak": x, "y": [0, 0, 0, 0, 1, 1, 1, 1]}
    with pytest.warns(cv.CovaryWarning, match="Separation: 'leak' predicts"):
        model = cv.regress(table, "y")
    assert "leak" in model.separated
    assert np.isnan([model["leak"].estimate, model["leak"].p]).all()


@pytest.mark.parametrize("family", ["logistic", "poisson"])
@pytest.mark.parametrize("level", ["west", "south"])
def test_other_terms_survive_a_level_with_one_outcome(family, level):
    table = TABLE.assign(y=TABLE[family].where(TABLE.site != level, 0))
    with pytest.warns(cv.CovaryWarning, match=f"'site={level}'"):
        model = cv.regress(table, "y", FEATURES, family=family, se="classical")
    rest = cv.regress(table[table.site != level], "y", FEATURES, family=family, se="classical")
    assert model.separated == (["site=west"] if level == "west" else ["intercept", "site=north", "site=west"])
    assert_allclose(
        [model["age"].estimate, model["age"].se], [rest["age"].estimate, rest["age"].se], rtol=1e-5
    )


def test_separation_by_a_combination_is_found():
    table = TABLE.assign(y=TABLE.age / 10 + TABLE.dose > 7)
    with pytest.warns(cv.CovaryWarning, match="a combination of 'age' and 'dose'"):
        model = cv.regress(table, "y", ["age", "dose"])
    assert_allclose(model.predict(table), table.y, atol=1e-4)


def test_a_fit_that_does_not_converge_gets_no_number(monkeypatch):
    monkeypatch.setattr(newton, "MOST_PASSES", 2)
    with pytest.raises(cv.CovaryError, match="did not converge"):
        cv.regress(TABLE, "logistic", FEATURES)


def test_a_thousand_levels_on_a_million_rows_need_no_dummies():
    rng = np.random.default_rng(0)
    codes, x = rng.integers(1000, size=1_000_000), rng.normal(size=1_000_000)
    table = pd.DataFrame({"x": x, "level": pd.Categorical.from_codes(codes, [*map(str, range(1000))])})
    table["y"] = 2 * x + codes / 100 + rng.normal(size=len(x))
    tracemalloc.start()
    model = cv.regress(table, "y", se="hc1", absorb=[])
    peak = tracemalloc.get_traced_memory()[1]
    tracemalloc.stop()
    within = table[["x", "y"]] - table.groupby(codes)[["x", "y"]].transform("mean")
    assert model["x"].estimate == pytest.approx(within.x @ within.y / (within.x @ within.x), rel=1e-11)
    assert len(model.terms) == 1001
    assert peak < 200e6


@pytest.mark.parametrize(("family", "options", "passes"), [("linear", {}, 1), ("linear", {"se": "hc3"}, 2)])
def test_a_linear_fit_takes_few_passes(monkeypatch, family, options, passes):
    fold, calls = MemorySource.fold, []
    monkeypatch.setattr(MemorySource, "fold", lambda *args, **more: calls.append(1) or fold(*args, **more))
    cv.regress(clinic(20_000), family, FEATURES, **options)
    assert len(calls) == passes


@pytest.mark.parametrize("family", FAMILIES)
@pytest.mark.parametrize(
    "options", [{"se": "hc3"}, {"cluster": "team", "weights": "years"}, {"penalty": "elasticnet"}]
)
def test_a_shuffled_stream_gives_the_same_model(monkeypatch, family, options):
    monkeypatch.setattr(chunked, "MOST_CHUNK_ROWS", 700)
    table = pl.from_pandas(clinic(2500).assign(twice=lambda rows: 2 * rows.age + 1))
    stream = table.sort("site", family).lazy()
    whole, streamed = (
        cv.regress(data, family, [*FEATURES, "twice"], family=family, **options) for data in (table, stream)
    )
    assert_allclose(streamed.estimate, whole.estimate, rtol=1e-9)
    assert_allclose(streamed.se, whole.se, rtol=1e-9)
    assert_allclose(streamed.predict(table.lazy()).collect()["prediction"], whole.predict(table), rtol=1e-8)


def test_first_rows_that_mislead_cost_no_digits():
    table = clinic(20_000)
    odd = table[:300].assign(age=1e12, linear=np.nan)
    assert_allclose(
        cv.regress(pd.concat([odd, table]), "linear", FEATURES).se,
        cv.regress(table, "linear", FEATURES).se,
        rtol=1e-11,
    )


def test_a_feature_that_is_constant_on_the_complete_rows_is_aliased():
    table = TABLE.assign(same=[5.0] + [0.1] * 399, linear=TABLE.linear.where(TABLE.index > 0))
    assert cv.regress(table, "linear", ["age", "same"]).identities == {"same": "same = 0.1"}


@pytest.mark.parametrize(
    ("table", "options", "message"),
    [
        (TABLE[:3], {}, "Too few rows"),
        (TABLE.assign(age=np.nan), {}, "Too few rows.*'age'"),
        (TABLE.assign(linear=0.1), {}, "constant"),
        (TABLE.assign(age=TABLE.age.where(TABLE.logistic == 1)), {"target": "logistic"}, "constant on the"),
        (TABLE.assign(age=np.inf), {}, "'age' holds an infinity"),
        (TABLE, {"target": "site", "features": ["age"], "family": "linear"}, "3 classes"),
        (TABLE, {"target": "liner"}, "Did you mean 'linear'"),
        (TABLE, {"target": None}, "needs a target"),
        (TABLE, {"target": "age"}, "cannot explain itself"),
        (TABLE, {"family": "logistic"}, "two values"),
        (TABLE, {"family": "poisson"}, "negative"),
        (TABLE, {"target": "poisson", "log_target": True}, "family='poisson'"),
        (TABLE, {"target": "poisson", "exposure": "team"}, "exposure 'team'"),
        (TABLE, {"weights": "site"}, "does not hold numbers"),
        (TABLE, {"weights": np.ones(400)}, "name of one column"),
        (TABLE.assign(w=-1), {"weights": "w"}, "negative"),
        (TABLE.assign(one="a"), {"cluster": "one"}, "one cluster"),
        (TABLE, {"se": "hc2"}, "Did you mean"),
        (TABLE, {"reference": {"site": "nort"}}, "Did you mean 'north'"),
        (TABLE, {"reference": {"team": 1}}, "does not use"),
        (TABLE.assign(age=TABLE.age.where(TABLE.team > 0)), {"missing": "raise"}, "missing values in 'age'"),
        (TABLE, {"alpha": 1}, "need a penalty"),
        (TABLE, {"penalty": "ridge", "alpha": -1}, "0 or more"),
        (TABLE, {"penalty": "ridge", "se": "hc1"}, "no standard errors"),
        (TABLE[:4], {"penalty": "lasso"}, "Too few rows to cross-validate"),
        (TABLE[["linear"]], {"features": None}, "No column is left"),
        (TABLE, {"features": [], "intercept": False}, "no terms"),
        (
            {"linear": np.arange(20_000.0), "id": [*map(str, range(20_000))]},
            {"features": "id", "absorb": []},
            "limit is 10,000",
        ),
    ],
)
def test_bad_input_gets_a_clear_error(table, options, message):
    with pytest.raises(cv.CovaryError, match=message):
        cv.regress(table, **{"target": "linear", "features": FEATURES} | options)


def test_missing_values_among_huge_values_take_their_mean():
    x = np.array([1.0, 1.2, 1.4, 1.6, 1.7, np.nan, np.nan])
    y = np.array([1, 3, 2, 5, 4, 7, 6]) * 1e10
    small, huge = (cv.regress({"x": x * unit, "y": y}, "y", missing="indicator") for unit in (1, 1e308))
    assert_allclose(huge.estimate * [1, 1e308, 1], small.estimate)


def test_a_reference_must_be_one_level():
    with pytest.raises(cv.CovaryError, match="from column to level"):
        cv.regress(clinic(), "linear", ["site"], reference={"site": np.array(["north", "west"])})
