"""A source with columns replaced or added is the same as that table built by hand, on every engine."""

import numpy as np
import pandas as pd
import polars as pl
import pytest
from numpy.testing import assert_allclose, assert_array_equal
from polars.testing import assert_frame_equal

import covary as cv
from covary._data.outputs import OutputColumn
from covary._data.transformation import Transformation
from covary._engine.opening import open_source
from covary._engine.stream.source import StreamSource
from covary._engine.transforming import keeping
from covary._summaries.summary import Total
from tests.engines.tables import CLINIC, collected
from tests.engines.test_functions import AGE, DOSE, WAIT, assert_same

TYPICAL_DOSE = 1e9 + 5


@pytest.fixture(params=["memory", "stream", pytest.param("spark", marks=pytest.mark.spark)])
def clinic(request, monkeypatch):
    if request.param == "spark":
        return open_source(request.getfixturevalue("to_spark")(CLINIC))
    monkeypatch.setattr("covary._engine.chunked.MOST_CHUNK_ROWS", 700)
    return open_source(CLINIC if request.param == "memory" else CLINIC.lazy())


def imputed(source):
    """Doses are filled in, and a column says where."""
    dose = source.named(DOSE)

    def fill(batch, out):
        values = batch.numbers(dose)
        out[0] = np.where(np.isnan(values), TYPICAL_DOSE, values)
        out[1] = np.isnan(values)

    outputs = [OutputColumn(DOSE), OutputColumn("filled", "code")]
    return source.with_columns(Transformation([dose], fill, outputs, [*source.names, "filled"]))


def imputed_by_hand():
    dose = CLINIC[DOSE].fill_nan(None)
    return CLINIC.with_columns(dose.fill_null(TYPICAL_DOSE), filled=dose.is_null().cast(pl.Int32))


def set_to(source, output, value, keep_kinds=()):
    transformation = Transformation([], lambda batch, out: out.fill(value), [output], source.names)
    return source.with_columns(transformation, keep_kinds=keep_kinds)


def all_at(source, site):
    return set_to(source, OutputColumn("site", "label", (site,)), 0, [source.named("site")])


def as_frame(table):
    return table if isinstance(table, pl.DataFrame) else collected(table)


def test_a_regression_is_refitted_on_imputed_rows(clinic):
    features = [AGE, DOSE, "filled", "site"]
    refitted = cv.regress(imputed(clinic), WAIT, features)
    assert_same(refitted.to_dict(), cv.regress(imputed_by_hand(), WAIT, features).to_dict())
    assert refitted.n > cv.regress(clinic, WAIT, [AGE, DOSE, "site"]).n


def test_a_model_predicts_counterfactual_rows_that_were_also_imputed(clinic):
    model = cv.regress(CLINIC, WAIT, [AGE, DOSE, "site"])
    predicted = as_frame(model.augment(all_at(imputed(clinic), "south")))
    expected = model.augment(imputed_by_hand().with_columns(site=pl.lit("south")))
    assert predicted.columns == expected.columns
    names = ["site", DOSE, "filled", "tags", expected.columns[-1]]
    assert_same(*({name: table[name].to_list() for name in names} for table in (predicted, expected)))


def test_a_replaced_column_keeps_its_kind_and_levels_only_if_asked(clinic):
    site = clinic.named("site")
    counterfactual = all_at(clinic, "south")
    assert counterfactual.named("site") is site
    counts = counterfactual.fold(lambda batch: Total(np.bincount(batch.codes(site), minlength=4)), [site])
    assert dict(zip(site.levels, counts.value, strict=True)) == {
        "east": 0,
        "late": 0,
        "north": 0,
        "south": 2000,
    }
    assert set_to(clinic, OutputColumn("site", "label", ("south",)), 0).named("site").kind == "constant"


@pytest.mark.parametrize("name", ["ward", "urgent"])
def test_levels_that_are_not_text_are_set_by_number(clinic, name):
    column = clinic.category(name)
    changed = set_to(clinic, OutputColumn(name), 1, [column])
    assert changed.category(name).levels == column.levels
    assert {level: group.rows for level, group in changed.split(column).items()} == {1: len(CLINIC)}


def test_a_value_outside_the_kept_levels_is_refused(clinic):
    with pytest.raises(cv.CovaryError, match="'site' is given 'west', which is not one of its levels"):
        cv.profile(all_at(clinic, "west"), columns="site")
    with pytest.raises(cv.CovaryError, match=r"'urgent' is given 0\.4"):
        cv.profile(set_to(clinic, OutputColumn("urgent"), 0.4, [clinic.named("urgent")]), columns="urgent")
    with pytest.raises(cv.CovaryError, match="cannot stay continuous"):
        set_to(clinic, OutputColumn(AGE, "label", ("old",)), 0, [clinic.named(AGE)])


def test_a_group_takes_new_columns_and_keeps_its_rows(clinic):
    def mean_age(group):
        total = all_at(group, "south").fold(
            lambda batch: Total(batch.block([age, site])[0].sum()), [age, site]
        )
        return total.value / group.rows

    age, site = clinic.describe([AGE, "site"])
    assert clinic.each_group(site, mean_age) == pytest.approx(
        dict(CLINIC.group_by("site").agg(pl.mean(AGE)).rows())
    )


def test_a_stream_is_not_read_to_derive_it_or_for_known_kinds(monkeypatch):
    source = open_source(CLINIC.lazy(), {"ward": "nominal"})
    known = source.describe(["ward", "visits", "site", DOSE])
    monkeypatch.setattr(StreamSource, "_reduce", None)
    monkeypatch.setattr(StreamSource, "_read_head", None)
    derived = imputed(source)
    assert derived.describe(["ward", "visits", "site"]) == known[:3]
    assert derived.rows == len(CLINIC)


def test_the_callers_table_is_unchanged_and_its_library_is_handed_back(make_frame):
    columns = {"x": [1.0, 2.0, 4.0], "y": [2.0, 1.0, 5.0]}
    table = make_frame(columns)
    changed = set_to(open_source(table), OutputColumn("x"), 7).transform(keeping(["y", "x"]))
    assert type(changed) is (pl.DataFrame if isinstance(table, dict) else type(table))
    assert_frame_equal(pl.DataFrame(changed), pl.DataFrame({"y": columns["y"], "x": [7.0] * 3}))
    assert_frame_equal(pl.DataFrame(table), pl.DataFrame(columns))


def test_an_array_takes_a_column_with_a_name():
    array = np.random.default_rng(0).normal(size=(30, 2))
    original = array.copy()
    source = open_source(array)
    x0 = source.named("x0")

    def square(batch, out):
        out[0] = batch.numbers(x0) ** 2

    derived = source.with_columns(Transformation([x0], square, [OutputColumn("sq")], ["x0", "x1", "sq"]))
    by_hand = pd.DataFrame({"x0": array[:, 0], "x1": array[:, 1], "sq": array[:, 0] ** 2})
    assert_allclose(cv.correlate(derived).matrix, by_hand.corr())
    assert_array_equal(array, original)
