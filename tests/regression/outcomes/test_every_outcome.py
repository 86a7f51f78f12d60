"""What the negative binomial, binomial, ordinal and multinomial models all do."""

import json
import pickle

import numpy as np
import pandas as pd
import polars as pl
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from numpy.testing import assert_allclose

import covary as cv
from covary._engine.opening import open_source
from covary.regression.regress import fit as refit
from tests import reference
from tests.regression.outcomes.outcome_tables import FEATURES, GRADES, OUTCOMES, TABLE, outcomes
from tests.regression.test_model import run

each_family = pytest.mark.parametrize("family", OUTCOMES)
R_CASES = [
    case for kind in ("negbin", "ordinal", "multinomial", "trials") for case in reference.model_cases(kind)
]


def fit(family, table=TABLE, features=FEATURES, **options):
    return cv.regress(table, features=features, **OUTCOMES[family] | options)


def assert_same_fit(model, other, rtol=1e-7):
    assert model.terms == other.terms
    assert_allclose(model.estimate, other.estimate, rtol=rtol)
    assert_allclose(model.se, other.se, rtol=rtol)


@pytest.mark.parametrize("case", R_CASES)
def test_it_agrees_with_r(case):
    model = cv.regress(reference.model_table(case["table"]), **case["call"])
    expected = dict(case["values"])
    terms = expected.pop("terms")
    assert sorted(model.terms) == sorted(terms)
    for name, value in expected.items():
        by_term = name in ("estimate", "se")
        found = [getattr(model[term], name) for term in terms] if by_term else getattr(model, name)
        assert_allclose(found, value, rtol=case["rtol"])


@each_family
@pytest.mark.parametrize("errors", [{"se": "classical"}, {"se": "hc1"}, {"se": "hc3"}, {"cluster": "team"}])
def test_frequency_weights_equal_repeated_rows(family, errors):
    weighted = fit(family, weights="count", weight_kind="frequency", **errors)
    repeated = fit(family, TABLE.loc[TABLE.index.repeat(TABLE["count"])], **errors)
    assert weighted.n == repeated.n
    assert_same_fit(weighted, repeated)
    assert_allclose([weighted.aic, weighted.r2], [repeated.aic, repeated.r2])
    assert_allclose(weighted.means("site").se, repeated.means("site").se, rtol=1e-6)


@each_family
@pytest.mark.parametrize("options", [{}, {"se": "classical"}, {"weight_kind": "sampling", "strata": "ward"}])
def test_the_scale_of_other_weights_changes_nothing(family, options):
    small, large = (fit(family, TABLE.assign(w=TABLE["count"] * k), weights="w", **options) for k in (1, 900))
    assert_same_fit(small, large)
    assert np.isnan(large.aic)


@each_family
def test_equal_weights_of_no_stated_kind_add_no_evidence(family):
    weighted = fit(family, TABLE.assign(w=1000), weights="w", se="classical")
    assert_same_fit(weighted, fit(family, se="classical"))


@each_family
def test_an_aliased_term_gives_way(family):
    model = fit(family, TABLE.assign(twice=2 * TABLE.age + 1), ["age", "twice", "dose", "site"])
    plain = fit(family)
    assert [term.endswith("twice") for term in model.terms] == np.isnan(model.estimate).tolist()
    assert model.aliased == [term for term in model.terms if term.endswith("twice")]
    assert not model.separated
    assert_allclose([model[term].se for term in plain.terms], plain.se, rtol=1e-7)
    assert np.isnan(model.slopes().estimate[0])


@each_family
def test_a_formula_equals_its_columns_built_by_hand(family):
    by_hand = TABLE.assign(log_dose=np.log(TABLE.dose), both=TABLE.age * np.log(TABLE.dose))
    model = fit(family, features=None, formula="age * log(dose)")
    assert_allclose(model.estimate, fit(family, by_hand, ["age", "log_dose", "both"]).estimate, rtol=1e-7)


@each_family
def test_nearly_collinear_terms_keep_their_digits(family):
    raw = fit(family, features=None, formula="poly(age, 5, raw=True) + site")
    orthogonal = fit(family, features=None, formula="poly(age, 5) + site")
    assert raw._predictor.mix is not None
    predictions = (model.predict(TABLE, interval="confidence") for model in (raw, orthogonal))
    assert_allclose(*predictions, rtol=1e-6)


@each_family
@settings(max_examples=8, deadline=None, derandomize=True)
@given(power=st.integers(-120, 120), shift=st.floats(-1e6, 1e6), seed=st.integers(0, 99))
def test_units_origins_and_the_order_of_rows_change_nothing(family, power, shift, seed):
    moved = TABLE.assign(age=(TABLE.age + shift) * 10.0**power).sample(frac=1, random_state=seed)
    model = fit(family, moved)
    plain = fit(family)
    assert_allclose(model.standardized, plain.standardized, rtol=1e-6)
    assert_allclose(model.tests["age"].p, plain.tests["age"].p, rtol=1e-5)
    assert_allclose(model.predict(moved), plain.predict(TABLE.loc[moved.index]), rtol=1e-6)


@each_family
def test_a_model_without_features_fits_the_target_alone(family):
    model = fit(family, features=[])
    assert model.r2 == 0
    assert_allclose(model.deviance, model.null_deviance)
    assert str(model.explain())


@each_family
def test_rows_with_missing_values_are_left_out_and_not_predicted(family):
    holes = TABLE.assign(age=TABLE.age.where(TABLE.team > 3), site=TABLE.site.where(TABLE.team < 38))
    model = fit(family, holes, missing="complete")
    assert_same_fit(model, fit(family, holes.dropna()))
    predicted = model.predict(holes, interval="confidence")
    assert np.isnan(predicted).all(axis=1).tolist() == holes.isna().any(axis=1).tolist()
    assert len(model.diagnostics()) == model.n


@each_family
@pytest.mark.parametrize("options", [{}, {"cluster": "ward"}])
def test_a_saved_model_prints_and_predicts_the_same(family, options, tmp_path):
    model = fit(family, **options)
    model.save(tmp_path / "model.json")
    loaded = cv.Model.load(tmp_path / "model.json")
    assert loaded.to_dict() == model.to_dict()
    assert str(loaded) == str(model)
    assert_allclose(loaded.predict(TABLE, interval="confidence"), model.predict(TABLE, interval="confidence"))

    copy = pickle.loads(pickle.dumps(model))
    assert refit(copy._specification, open_source(TABLE)).to_dict() == model.to_dict()


@each_family
def test_imputed_fits_are_pooled(family, tmp_path):
    holes = TABLE.assign(age=TABLE.age.where(TABLE.team > 11))
    model = fit(family, holes, missing="impute", imputations=5)
    whole = fit(family)
    assert model.n == len(TABLE)
    assert (np.abs(model.estimate - whole.estimate) < 2 * model.se).all()
    assert_allclose(model.means("site").se, whole.means("site").se, rtol=0.3)
    if family == "ordinal":
        assert (model.threshold_se > np.mean([one.threshold_se for one in model._members], axis=0)).all()

    model.save(tmp_path / "model.json")
    loaded = cv.Model.load(tmp_path / "model.json")
    predicted, low, high = np.split(loaded.predict(TABLE, interval="confidence"), 3, axis=1)
    assert_allclose(predicted.squeeze(), model.predict(TABLE))
    assert ((low < predicted) & (predicted < high)).all()
    assert str(loaded) == str(model)


@each_family
def test_it_draws_and_explains_itself(family):
    model = fit(family)
    for kind in model._charts():
        assert model.plot(kind).to_dict()["layer"]
    assert "How to read it" in str(model.explain())
    assert len(model.to_frame()) == len(model.terms) == len(model.vcov)
    assert_allclose(np.sqrt(model.vcov.diagonal()), model.se)
    assert_allclose(model.diagnostics()["leverage"].sum(), len(model.terms), rtol=0.8)


@each_family
def test_adjusted_means_average_the_predictions(family):
    model = fit(family)
    weights = TABLE.treated if family == "binomial" else None
    means = model.means("site")
    by_hand = [
        np.average(model.predict(TABLE.assign(site=level)), axis=0, weights=weights)
        for level in dict.fromkeys(means.labels)
    ]
    assert_allclose(means.estimate, np.ravel(by_hand))
    assert_allclose(
        model.contrasts("site").estimate, np.ravel([by_hand[0] - by_hand[1], by_hand[2] - by_hand[1]])
    )


@pytest.mark.parametrize(
    ("family", "options"),
    [
        ("negbin", ["-t", "visits", "--family", "negbin", "--exposure", "years"]),
        ("binomial", ["-t", "cured", "--trials", "treated"]),
        ("ordinal", ["-t", "grade", "--family", "ordinal", "--kinds", f"grade={','.join(GRADES)}"]),
        ("multinomial", ["-t", "mode", "--reference", "mode=bus"]),
    ],
)
def test_the_commands_fit_save_and_predict(family, options, tmp_path, capsys):
    data = tmp_path / "data.csv"
    saved = tmp_path / "model.json"
    TABLE.to_csv(data, index=False)
    expected = fit(family)

    assert run("regress", data, *options, "-f", ",".join(FEATURES), "--save", saved, "--json") == 0
    assert_allclose(json.loads(capsys.readouterr().out)["se"], expected.se)
    assert run("predict", saved, data, "-o", tmp_path / "out.parquet") == 0
    added = pl.read_parquet(tmp_path / "out.parquet").drop(list(TABLE))
    assert_allclose(added.to_numpy().squeeze(), expected.predict(TABLE))


@each_family
def test_a_penalty_is_refused_or_fitted(family):
    if family == "binomial":
        nearly_free = fit(family, penalty="ridge", alpha=1e-10)
        assert_allclose(nearly_free.predict(TABLE), fit(family).predict(TABLE), rtol=1e-5)
    else:
        with pytest.raises(cv.CovaryError, match=f"penalty does not apply to the {family} family"):
            cv.regress(TABLE, **OUTCOMES[family] | {"family": family}, penalty="ridge")


@each_family
def test_large_batches_and_many_levels_agree_with_dummies(family):
    table = outcomes(70_000).assign(team=lambda rows: "t" + (rows.team % 6).astype(str))
    dummies = pd.get_dummies(table.team, prefix="team", prefix_sep="=", dtype=float).iloc[:, 1:]
    options = {"reference": {"team": "t0"} | OUTCOMES[family].get("reference", {})}
    coded = fit(family, table, ["age", "team"], se="hc1", **options)
    assert_same_fit(coded, fit(family, table.join(dummies), ["age", *dummies], se="hc1"), rtol=1e-6)
