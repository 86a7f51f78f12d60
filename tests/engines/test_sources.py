"""Each engine gives the statistics what the in-memory one does."""

from dataclasses import astuple

import numpy as np
import polars as pl
import pytest
from numpy.testing import assert_allclose, assert_array_equal

import covary as cv
from covary._data.outputs import OutputColumn
from covary._data.transformation import Transformation
from covary._engine.memory import sample_of
from covary._engine.opening import open_source
from covary._summaries.summary import Total
from tests.engines.tables import CLINIC, collected


def assert_same_distribution(actual, expected):
    assert_array_equal(actual.values, expected.values)
    assert_allclose(actual.counts, expected.counts, rtol=1e-12)
    assert (actual.distinct, actual.whole, actual.rank_error) == (expected.distinct, expected.whole, 0)
    for measure in (lambda d: d.missing, lambda d: d.moments.mean, lambda d: d.moments.sd()):
        assert measure(actual) == pytest.approx(measure(expected), rel=1e-12, nan_ok=True)


def test_kinds_levels_and_distributions_match_memory(at_scale):
    kinds = {"ward": "nominal"}
    source, memory = open_source(at_scale(CLINIC), kinds), open_source(CLINIC, kinds)
    source.anticipate(source.names)
    columns = source.describe(source.names)
    assert [astuple(column) for column in columns] == [astuple(c) for c in memory.describe(memory.names)]
    assert source.rows == len(CLINIC)
    columns = [column for column in columns if column.storage != "unsupported"]
    for weights in (None, source.named("Age.Years")):
        actual, expected = (each.distributions(columns, weights=weights) for each in (source, memory))
        for pair in zip(actual, expected, strict=True):
            assert_same_distribution(*pair)


@pytest.mark.parametrize("by", ["site", "urgent"])
def test_groups_hold_the_same_rows_as_in_memory(at_scale, by):
    source, memory = open_source(at_scale(CLINIC)), open_source(CLINIC)
    by, wait = memory.describe([by, "wait weeks"])
    groups, expected = source.split(by), memory.split(by)
    assert list(groups) == list(expected)
    for level, group in groups.items():
        assert group.rows == expected[level].rows
        assert_same_distribution(*group.distributions([wait]), *expected[level].distributions([wait]))
    assert_array_equal(group.head().numbers(wait), expected[level].head().numbers(wait))
    total = group.fold(lambda batch: Total(batch.numbers(wait).sum()), [wait]).value
    assert total == pytest.approx(expected[level].whole().numbers(wait).sum())


def test_a_sample_is_seeded_bounded_and_spread_over_the_table(at_scale):
    source = open_source(at_scale(CLINIC))
    ids = source.named("patient_id")
    first, second = (sample_of(source, 400).whole().numbers(ids) for _ in range(2))
    assert_array_equal(first, second)
    assert len(set(first)) == len(first) == 400
    assert first.mean() == pytest.approx(CLINIC["patient_id"].mean(), abs=100)
    assert sample_of(source, 10**6).rows == len(CLINIC)


def test_a_transformation_is_lazy_and_passes_other_columns_through(at_scale):
    data = at_scale(CLINIC)
    source = open_source(data)
    dose, site = source.describe(["dose `mg`", "site"])

    def fill(batch, matrix):
        matrix[0] = batch.numbers(dose) - 1e9
        matrix[1:3] = batch.numbers(site)
        matrix[3] = 19_000.5

    outputs = [
        OutputColumn("dose `mg`"),
        OutputColumn("a.code", "code"),
        OutputColumn("label", "label", site.levels),
        OutputColumn("day", "datetime"),
    ]
    names = ["tags", "label", "^cost$", "dose `mg`", "a.code", "site", "day"]
    transformation = Transformation([dose, site], fill, outputs, names)
    result = source.transform(transformation)
    assert type(result) is type(data)
    actual, expected = collected(result), open_source(CLINIC).transform(transformation)
    assert actual.columns == names
    assert actual.rows() == expected.rows()


def test_an_infinity_is_an_error_that_names_its_column(at_scale):
    table = pl.DataFrame({"x": np.arange(1000) / 7, "y": np.append(np.arange(999) / 3, np.inf)})
    with pytest.raises(cv.CovaryError, match=r"^Column 'y' holds an infinity"):
        cv.correlate(at_scale(table))


def test_a_table_with_no_rows_is_refused(at_scale):
    with pytest.raises(cv.CovaryError, match="no rows"):
        cv.correlate(at_scale(CLINIC.clear()))
