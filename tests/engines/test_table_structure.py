"""`analyze` takes a stream or a Spark table for the same kind of table, in few passes."""

import numpy as np
import polars as pl
import pytest
from numpy.testing import assert_allclose

import covary as cv
from benchmarks import planted
from benchmarks.noise import schools
from covary._engine.stream.source import StreamSource
from covary.analysis.thresholds.study import STUDY
from tests.analysis.test_structure import N, study_of, told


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


def faulty(rng, rows=3000):
    table = planted.independent(rng, rows)
    table["y"] += table["cause"]
    for kind in ("reversal", "interaction", "missingness"):
        planted.PLANTERS[kind](table, rng, rows)
    return pl.DataFrame(table | {"copy": 3 * table["y"]}).fill_nan(None)


def assert_same_findings(table, other):
    expected, found = (cv.analyze(each, "y").findings for each in (table, other))
    assert {"leak", "reversal", "interaction", "missingness"} <= {finding.kind for finding in expected}
    assert {(each.kind, each.columns[0]) for each in found} == {
        (each.kind, each.columns[0]) for each in expected
    }


@pytest.mark.parametrize("sampled", [2500, 5000])
def test_a_stream_gets_the_same_findings(rng, monkeypatch, sampled):
    monkeypatch.setattr(STUDY, "stream_rows", sampled)
    table = faulty(rng)
    assert_same_findings(table, table.lazy())


@pytest.mark.spark
def test_spark_gets_the_same_findings(rng, monkeypatch, spark):
    monkeypatch.setattr(STUDY, "stream_rows", 2500)
    table = faulty(rng)
    assert_same_findings(table, spark.createDataFrame(table.to_pandas()))


@pytest.mark.parametrize("target", ["y", "flag"])
def test_a_stream_is_analysed_in_six_passes(rng, monkeypatch, target):
    passes = []
    reduce = StreamSource._reduce
    monkeypatch.setattr(StreamSource, "_reduce", lambda *args: passes.append(args[-1]) or reduce(*args))
    monkeypatch.setattr(STUDY, "stream_rows", 1000)
    cv.analyze(faulty(rng).drop_nulls().lazy(), target)
    assert len(passes) <= 6
