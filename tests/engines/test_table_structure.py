"""`analyze` takes a stream or a Spark table for the same kind of table, in few passes."""

import numpy as np
import polars as pl
import pytest
from numpy.testing import assert_allclose

from covary._engine.stream.source import StreamSource
from covary.analysis.thresholds.study import STUDY
from tests.analysis.test_structure import N, schools, study_of, told


@pytest.fixture
def rng():
    return np.random.default_rng(0)


def dirty_schools(rng):
    table = pl.DataFrame(schools(rng, 250))
    return table.with_columns(
        score=np.where(rng.random(len(table)) < 0.05, -999, rng.normal(50, 5, len(table))),
        fee=pl.Series([f"{value:.1f}%" for value in rng.uniform(1, 90, len(table))]),
        zip=pl.Series(rng.choice([10001, 60601, 94103], len(table))),
    )


def assert_same_decisions(table, other):
    """The sample is made smaller than the table, which is then not simply brought into memory."""
    expected = study_of(table)
    study = study_of(other)
    assert not study.source.in_memory
    assert told(study) == told(expected)
    assert set(told(study)) == {"clustered", "sentinel", "mistyped", "coded"}
    assert_allclose(study.associations.pearson, expected.associations.pearson, atol=1e-9)
    assert study.real_drivers == []


def test_a_stream_gets_the_same_decisions(rng, monkeypatch):
    monkeypatch.setattr(STUDY, "stream_rows", 2500)
    table = dirty_schools(rng)
    assert_same_decisions(table, table.lazy())


@pytest.mark.spark
def test_spark_gets_the_same_decisions(rng, monkeypatch, spark):
    monkeypatch.setattr(STUDY, "stream_rows", 2500)
    table = dirty_schools(rng)
    assert_same_decisions(table, spark.createDataFrame(table.to_pandas()))


def test_a_stream_is_studied_in_three_passes(rng, monkeypatch):
    passes = []
    reduce = StreamSource._reduce
    monkeypatch.setattr(StreamSource, "_reduce", lambda *args: passes.append(args[-1]) or reduce(*args))
    monkeypatch.setattr(STUDY, "stream_rows", 500)
    study_of(
        pl.LazyFrame({"x": rng.normal(size=N), "c": rng.choice(list("abc"), N), "y": rng.normal(size=N)})
    )
    assert len(passes) == 3
