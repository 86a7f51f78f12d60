"""How a model is specified, and refitted on other rows with the same terms."""

import datetime
import pickle

import numpy as np
import pandas as pd
import polars as pl
import pytest
from numpy.testing import assert_allclose

import covary as cv
from covary._data.outputs import OutputColumn
from covary._data.transformation import Transformation
from covary._engine.opening import open_source
from covary.messages import Message
from covary.regression.regress import fit
from tests.regression.model_tables import FEATURES, MODELS
from tests.regression.model_tables import VARIED as TABLE


def refit(model, table):
    return fit(model._specification, open_source(table))


@pytest.mark.parametrize("options", [*MODELS, {"target": "linear"}, {"formula": "linear ~ site + age - 1"}])
def test_a_refit_on_the_same_rows_is_identical(options):
    model = cv.regress(TABLE, **options)
    assert refit(pickle.loads(pickle.dumps(model)), TABLE).to_dict() == model.to_dict()
    assert all(isinstance(note, Message) for note in model.notes)


@pytest.mark.parametrize("is_lazy", [False, True])
@pytest.mark.parametrize("target", ["linear", "logistic"])
def test_a_refit_on_filled_columns_equals_a_fit_on_the_table_built_by_hand(target, is_lazy):
    table = pl.from_pandas(TABLE)
    source = open_source(table.lazy() if is_lazy else table)
    options = {"formula": f"{target} ~ log(patchy) * site + age", "cluster": "team"}
    patchy = source.named("patchy")

    def fill(batch, out):
        out[0] = np.nan_to_num(batch.numbers(patchy), nan=1.5)

    filled = source.with_columns(Transformation([patchy], fill, [OutputColumn("patchy")], source.names))
    model = cv.regress(source, **options)
    refitted = fit(model._specification, filled)
    by_hand = cv.regress(TABLE.fillna({"patchy": 1.5}), **options)

    assert model.n < refitted.n == by_hand.n
    assert refitted.terms == by_hand.terms
    assert_allclose([refitted.estimate, refitted.se], [by_hand.estimate, by_hand.se], rtol=1e-9)


def test_a_refit_keeps_the_reference_and_the_centre_but_finds_new_clusters():
    model = cv.regress(TABLE, formula="linear ~ center(age) + site", cluster="team")
    other = TABLE[(TABLE.site != "south") | (TABLE.age > 60)].assign(team=lambda rows: rows.team + 100)
    assert cv.regress(other, "linear", "site").reference != model.reference

    refitted = refit(model, other)
    centred = other.assign(age=other.age - TABLE.age.mean())
    expected = cv.regress(centred, "linear", ["age", "site"], reference={"site": "south"}, cluster="team")
    assert (refitted.terms, refitted.reference) == (model.terms, {"site": "south"})
    assert_allclose([refitted.estimate, refitted.se], [expected.estimate, expected.se])


def test_a_level_without_rows_keeps_its_term_and_has_no_estimate():
    model = cv.regress(TABLE, "linear", FEATURES)
    refitted = refit(model, TABLE[TABLE.site != "west"])
    assert (refitted.terms, refitted.aliased) == (model.terms, ["site=west"])


@pytest.mark.parametrize("formula", ["linear ~ site + age", "linear ~ site * age"])
@pytest.mark.parametrize("level", ["east", "only where incomplete"])
def test_a_refit_refuses_a_new_level(formula, level):
    table = pd.concat([TABLE, TABLE[:1].assign(site="only where incomplete", age=np.nan)])
    model = cv.regress(table, formula=formula)
    assert refit(model, table).to_dict() == model.to_dict()
    with pytest.raises(cv.CovaryError, match=f"'site' holds '{level}'"):
        refit(model, pd.concat([TABLE, TABLE[:1].assign(site=level)]))


@pytest.mark.parametrize(
    ("table", "message"),
    [
        (TABLE[TABLE.site != "south"], "the reference 'south'"),
        (TABLE.drop(columns="age"), "lacks 'age'"),
        (TABLE.assign(age="old"), "'age' holds text"),
    ],
)
def test_a_refit_refuses_rows_that_cannot_have_the_same_terms(table, message):
    with pytest.raises(cv.CovaryError, match=message):
        refit(cv.regress(TABLE, "linear", FEATURES), table)


ROLES = {"target": "poisson", "weights": "count", "exposure": "years", "cluster": "team"}


@pytest.mark.parametrize("role", ROLES)
@pytest.mark.parametrize("label", [0, 0.5, np.float64(2.5), True, datetime.date(2024, 1, 1), ("a", 1)])
def test_any_scalar_label_names_a_role(role, label):
    table = TABLE.rename(columns={ROLES[role]: label})
    model = cv.regress(table, features=FEATURES, **ROLES | {role: label})
    assert_allclose(model.se, cv.regress(TABLE, features=FEATURES, **ROLES).se)


@pytest.mark.parametrize("role", ROLES)
@pytest.mark.parametrize("convert", [np.array, pd.Series, pl.Series, list, tuple])
def test_values_in_place_of_a_name_get_a_clear_error(role, convert):
    values = convert(TABLE[ROLES[role]].tolist())
    with pytest.raises(cv.CovaryError, match=f"{role} must be the name of one column"):
        cv.regress(TABLE, features=FEATURES, **ROLES | {role: values})
