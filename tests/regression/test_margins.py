"""Adjusted means, contrasts and slopes, against R, statsmodels and predictions on edited tables."""

import json

import numpy as np
import pandas as pd
import pytest
import statsmodels.formula.api as smf
import vl_convert
from numpy.testing import assert_allclose

import covary as cv
from covary.cli import main
from tests import reference
from tests.regression.model_tables import FEATURES, clinic

TABLE = clinic().assign(flag=lambda rows: rows.team % 2 == 0)
MODELS = [
    {"target": "linear", "features": FEATURES, "cluster": "team"},
    {"target": "logistic", "features": FEATURES},
    {"target": "poisson", "features": FEATURES, "exposure": "years"},
    {"formula": "logistic ~ bs(age, df=4, extrapolation='extend') + log(dose) * site"},
    {"formula": "log(years) ~ poly(age, 6, raw=True) + site * dose"},
]


@pytest.mark.parametrize("case", reference.model_cases("means"))
def test_margins_match_r(case):
    model = cv.regress(reference.model_table(case["table"]), **case["call"])
    values = case["values"]
    answers = [(model.slopes(), values["slopes"])]
    answers += [(getattr(model, kind)("origin"), values[kind]["origin"]) for kind in ("means", "contrasts")]
    for margins, expected in answers:
        for label, figures in expected.items():
            actual = {name: getattr(margins[label], name) for name in figures}
            assert actual == pytest.approx(figures, rel=case["rtol"])


@pytest.mark.parametrize("options", MODELS)
def test_margins_are_averages_of_predictions(options):
    model = cv.regress(TABLE, **options)
    means = {level: model.predict(TABLE.assign(site=level)).mean() for level in ("north", "south", "west")}
    assert_allclose(model.means("site").estimate, list(means.values()))
    assert model.contrasts("site")["west"].estimate == pytest.approx(means["west"] - means["south"])
    assert model.means("age", at=[40])[40].estimate == pytest.approx(
        model.predict(TABLE.assign(age=40)).mean()
    )

    for name in ("age", "dose"):
        above, below = (model.predict(TABLE.assign(**{name: TABLE[name] * k})) for k in (1 + 1e-6, 1 - 1e-6))
        slope = ((above - below) / (2e-6 * TABLE[name])).mean()
        assert model.slopes()[name].estimate == pytest.approx(slope, rel=1e-4)


def test_slopes_and_their_errors_match_statsmodels():
    slopes = cv.regress(TABLE, "logistic", ["age", "dose"]).slopes()
    peer = smf.logit("logistic ~ age + dose", TABLE).fit(disp=False).get_margeff()
    assert_allclose([slopes.estimate, slopes.se], [peer.margeff, peer.margeff_se], rtol=1e-5)


@pytest.mark.parametrize("options", [{}, {"se": "hc3"}, {"cluster": "team"}, {"intercept": False}])
def test_a_plain_linear_model_gives_back_its_terms(options):
    table = TABLE.assign(linear=TABLE.linear + 1e9 * options.get("intercept", True))
    model = cv.regress(table, "linear", [*FEATURES, "flag"], **options)
    pairs = [
        (model.slopes()["age"], model["age"]),
        (model.slopes()["flag"], model["flag"]),
        (model.contrasts("flag")[True], model["flag"]),
        (model.contrasts("ward")["c"], model["ward=c"]),
    ]
    for margin, term in pairs:
        for name in ("estimate", "se", "ci_low", "p"):
            assert getattr(margin, name) == pytest.approx(getattr(term, name), rel=1e-6)


def test_probabilities_are_averaged_and_not_their_logits():
    share = 1 / (1 + np.exp(-4))
    table = {"y": [0, 1, 0, 1] * 2, "x": [0, 0, 1, 1] * 2, "g": list("aaaabbbb")}
    table["w"] = [50, 50, 100 * (1 - share), 100 * share] * 2
    model = cv.regress(table, "y", ["x", "g"], weights="w", weight_kind="frequency")
    assert model.means("g")["a"].estimate == pytest.approx(0.741, abs=5e-4)


def test_counts_weight_the_average_as_repeated_rows_do():
    weighted = cv.regress(TABLE, "logistic", FEATURES, weights="count", weight_kind="frequency").means("site")
    repeated = cv.regress(TABLE.loc[TABLE.index.repeat(TABLE["count"])], "logistic", FEATURES).means("site")
    assert_allclose([weighted.estimate, weighted.se], [repeated.estimate, repeated.se])


def test_only_the_models_rows_are_averaged():
    patchy = TABLE.assign(age=TABLE.age.where(TABLE.dose < 3))
    means = cv.regress(patchy, "logistic", FEATURES).means("age", at=[30, 60])
    complete = cv.regress(patchy.dropna(), "logistic", FEATURES).means("age", at=[30, 60])
    assert_allclose([means.estimate, means.se], [complete.estimate, complete.se])


def test_an_interval_for_a_probability_stays_within_0_and_1():
    table = {"y": [1] + [0] * 39 + [0, 1] * 20, "g": ["a"] * 40 + ["b"] * 40}
    rare = cv.regress(table, "y").means("g")["a"]
    assert 0 < rare.ci_low < rare.estimate == pytest.approx(1 / 40)


@pytest.mark.parametrize(
    "features", [["size", "ward", "age"], ["ward", "size", "age"], ["wing", "ward", "age"]]
)
@pytest.mark.parametrize("level", ["a", "d"])
def test_a_column_that_a_category_determines_is_not_estimable(features, level):
    table = TABLE.assign(
        size=TABLE.ward.map(dict(zip("abcde", [3.0, 7, 2, 9, 4], strict=True))),
        wing=TABLE.ward.map(dict(zip("abcde", "xxyyz", strict=True))),
    )
    model = cv.regress(table, "linear", features, reference={"ward": level})
    plain = cv.regress(table, "linear", ["ward", "age"], reference={"ward": level})
    assert {term.partition("=")[0] for term in model.aliased} == set(features) - {"ward", "age"}
    assert_allclose([model[term].p for term in plain.terms], plain.p)
    assert model.slopes()["age"].estimate == pytest.approx(plain["age"].estimate)
    assert np.isnan(model.contrasts("ward")["e"].estimate)
    assert model.contrasts("ward").notes[0].code == "not_estimable"


def test_a_mean_that_needs_an_empty_cell_is_not_estimable():
    table = TABLE[(TABLE.site != "west") | (TABLE.ward != "e")]
    means = cv.regress(table, formula="linear ~ site * ward").means("site")
    assert np.isnan(means.estimate).tolist() == [False, False, True]


def test_a_separated_level_has_no_interval():
    table = TABLE.assign(logistic=TABLE.logistic * (TABLE.ward != "e"))
    with pytest.warns(cv.CovaryWarning):
        contrasts = cv.regress(table, "logistic", FEATURES).contrasts("ward")
    assert np.isnan(contrasts.se).tolist() == [False, False, False, True]


def test_a_jump_has_no_slope():
    slopes = cv.regress(TABLE, formula="linear ~ age + I(count > 2)").slopes()
    assert (slopes.labels, slopes.notes[0].code) == (["age"], "no_slope")


def test_a_stream_gives_the_same(tmp_path):
    TABLE.to_parquet(tmp_path / "clinic.parquet")
    streamed = cv.regress(cv.scan(tmp_path / "clinic.parquet"), "logistic", FEATURES)
    assert_allclose(streamed.slopes().vcov, cv.regress(TABLE, "logistic", FEATURES).slopes().vcov, rtol=1e-6)


def test_every_view_works():
    table = TABLE.assign(day=pd.Timestamp("2024-01-01") + pd.to_timedelta(np.arange(400), "D"))
    model = cv.regress(table, "logistic", [*FEATURES, "day"])
    for margins in (model.means("site"), model.means("day"), model.contrasts("ward"), model.slopes()):
        assert "probability of logistic = 1" in str(margins)
        assert len(margins.to_frame()) == len(json.loads(json.dumps(margins.to_dict()))["estimate"])
        assert "√(gᵀVg)" in str(margins.explain())
        assert "<path" in vl_convert.vegalite_to_svg(margins.plot().to_dict())


def test_the_command_shows_contrasts(tmp_path, capsys):
    TABLE.to_csv(tmp_path / "clinic.csv", index=False)
    options = ["-t", "linear", "-f", "age,site", "--contrasts", "site", "--json"]
    with pytest.raises(SystemExit, match="0"):
        main(["regress", str(tmp_path / "clinic.csv"), *options])
    expected = cv.regress(TABLE, "linear", ["age", "site"]).estimate[2:]
    assert_allclose(json.loads(capsys.readouterr().out)["estimate"], expected)


@pytest.mark.parametrize(
    ("ask", "message"),
    [
        (lambda model: model.means("agee"), "Did you mean 'age'"),
        (lambda model: model.contrasts("age"), "no levels to compare"),
        (lambda model: model.contrasts("site", reference="east"), "not a level"),
        (lambda model: model.means("site", at=[1]), "column of numbers"),
        (lambda model: model.means("site")["east"], "no estimate for 'east'"),
    ],
)
def test_a_bad_question_is_refused(ask, message):
    with pytest.raises(cv.CovaryError, match=message):
        ask(cv.regress(TABLE, "linear", FEATURES))
