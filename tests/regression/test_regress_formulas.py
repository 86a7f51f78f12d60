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


def test_a_stream_says_when_a_column_was_brought_into_memory():
    stream, formula = pl.from_pandas(TABLE).lazy(), "linear ~ bs(age, df=4) + log(dose)"
    streamed, held = cv.regress(stream, formula=formula), cv.regress(TABLE, formula=formula)
    assert_allclose(streamed.estimate, held.estimate)
    assert (
        streamed.notes[0]
        == "To learn 'bs(age, df=4)', all of a column's values were brought together in memory."
    )
    assert streamed.notes[1:] == held.notes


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
