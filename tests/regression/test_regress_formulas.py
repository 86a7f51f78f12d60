import formulaic
import numpy as np
import polars as pl
import pytest
from numpy.testing import assert_allclose

import covary as cv
from tests.regression.model_tables import clinic

TABLE = clinic()


@pytest.mark.parametrize(
    "right",
    [
        "age * site",
        "site * ward",
        "site:age + dose - 1",
        "log(dose) + I(age ** 2) + {age / dose} + np.sqrt(dose) + I(age > 50)",
        "poly(age, 3) * site",
        "poly(dose, 2, raw=True) + C(count)",
        "bs(age, df=5) + cr(dose, df=3, constraints='center') + scale(years)",
    ],
)
def test_a_formula_spans_what_formulaic_builds(right):
    model, x = (
        cv.regress(TABLE, formula=f"linear ~ {right}"),
        formulaic.model_matrix(right, TABLE).to_numpy(float),
    )
    assert len(model.terms) == x.shape[1]
    assert_allclose(model.predict(TABLE[:9]), (x @ np.linalg.lstsq(x, TABLE.linear)[0])[:9], atol=1e-9)


def test_terms_are_named_and_tested_together():
    table = TABLE.rename(columns={"age": "age (years)", "dose": "Dose.mg"})
    model = cv.regress(table, "linear", formula="`age (years)` * site + log(Dose.mg) + sqrt(`age (years)`)")
    assert model.terms[-2:] == ["age (years):site=north", "age (years):site=west"]
    assert model.tests["age (years):site"].df == 2
    assert "log(Dose.mg)" in model


def test_a_logged_left_side_is_log_target_and_a_dot_is_the_rest():
    table = TABLE[["age", "dose", "site", "years"]]
    model = cv.regress(table, formula="log(years) ~ . - dose")
    assert_allclose(
        model.predict(table), cv.regress(table, "years", ["age", "site"], log_target=True).predict(table)
    )


@pytest.mark.parametrize(
    ("in_r", "ours"),
    [
        ("linear ~ factor(count) + as.factor(team)", {"formula": "linear ~ C(count) + C(team)"}),
        (
            "linear ~ I(age^2 + 1) + poly(dose, 2, raw=TRUE)",
            {"formula": "linear ~ I(age**2 + 1) + poly(dose, 2, raw=True)"},
        ),
        ("poisson ~ age + offset(log(years))", {"formula": "poisson ~ age", "exposure": "years"}),
        (
            "linear ~ age + (1 + age | team)",
            {"formula": "linear ~ age", "random": "team", "random_slopes": "age"},
        ),
    ],
)
def test_a_formula_in_rs_spelling_is_understood(in_r, ours):
    assert_allclose(cv.regress(TABLE, formula=in_r).estimate, cv.regress(TABLE, **ours).estimate)


@pytest.mark.parametrize(
    ("formula", "remedy"),
    [
        ("linear ~ ns(age, 3)", "use cr"),
        ("Surv(years, logistic) ~ age", "use event="),
        ("cbind(poisson, count) ~ age", "use trials="),
        ("poisson ~ age + offset(years)", "the log of a column"),
        ("linear ~ age + (1 | site/ward)", "one grouping column"),
        ("linear ~ age + (1 | site) + (1 | ward)", "one grouping column"),
    ],
)
def test_rs_other_spellings_are_pointed_to_ours(formula, remedy):
    with pytest.raises(cv.CovaryError, match=remedy):
        cv.regress(TABLE, formula=formula)


@pytest.mark.parametrize(("rows", "rtol"), [(400, 1e-7), (150_000, 2e-3)])
def test_a_stream_learns_its_transforms_from_a_summary(rows, rtol):
    table = clinic(rows)
    formula = "linear ~ bs(age, df=5) + scale(dose) + poly(years, 2)"
    streamed = cv.regress(pl.from_pandas(table).lazy(), formula=formula)
    held = cv.regress(table, formula=formula)
    assert_allclose(streamed.estimate, held.estimate, atol=rtol * np.abs(held.estimate).max())
    assert streamed["scale(dose)"].estimate == pytest.approx(held["scale(dose)"].estimate, rel=1e-6)
    assert streamed.notes == held.notes


def test_a_column_name_is_never_evaluated():
    table = TABLE[["linear", "age"]].rename(columns={"age": "exit(1)"})
    assert cv.regress(table, formula="linear ~ .").terms == ["intercept", "exit(1)"]


@pytest.mark.parametrize(
    ("formula", "message"),
    [
        ("linear ~ print(age)", "not allowed"),
        ("linear ~ age +", "Cannot read"),
        ("linear ~ agee", "Did you mean 'age'"),
        ("linear ~ log(team)", "not a finite number for the value 0"),
        ("linear ~ log(site)", "category with no order"),
        ("linear ~ poly(age, 1000)", "from 1 to 100"),
        ("linear ~ bs(age, df=1)", "Cannot work out"),
        ("sqrt(years) ~ age", "column or its log"),
        ("age + dose", "needs a target"),
    ],
)
def test_a_bad_formula_gets_a_clear_error(formula, message):
    with pytest.raises(cv.CovaryError, match=message):
        cv.regress(TABLE, formula=formula)
