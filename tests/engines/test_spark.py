"""What only Spark can get wrong: retries, the tree of merges, its types, and workers that lack covary."""

import datetime
import subprocess
import sys
from decimal import Decimal

import numpy as np
import pandas as pd
import pytest

import covary as cv
from covary._engine.opening import open_source
from covary._summaries.summary import Total
from tests import reference
from tests.engines.tables import need_spark

pytestmark = pytest.mark.spark


def numbers(spark, rows=1000, partitions=2):
    return spark.range(0, rows, 1, partitions).selectExpr("id / 7d as x", "sin(id) as y")


def in_zone(spark, zone):
    session = spark.newSession()
    session.conf.set("spark.sql.session.timeZone", zone)
    return session


def test_a_retried_task_counts_its_rows_once(spark, tmp_path):
    source = open_source(numbers(spark, 300_000))
    x, marker = source.named("x"), tmp_path / "failed"

    def count(batch):
        # The second partition fails late, after it has summarised most of its rows.
        if batch.numbers(x)[-1] > 299_990 / 7 and not marker.exists():
            marker.touch()
            raise OSError("the disk went away")
        return Total(batch.rows)

    assert source.fold(count, [x]).value == 300_000
    assert marker.exists()


def test_the_driver_receives_one_summary_merged_in_the_rows_order(spark, monkeypatch):
    from covary._engine.spark import source as engine

    monkeypatch.setattr(engine, "FAN_IN", 5)
    frame, received = numbers(spark, partitions=12), []
    collect = type(frame).collect
    monkeypatch.setattr(type(frame), "collect", lambda self: received.append(collect(self)) or received[-1])
    source = open_source(frame)
    x = source.named("x")
    for _ in range(2):
        firsts = source.fold(lambda batch: Total([batch.numbers(x)[0]]), [x]).value
        assert firsts == sorted(firsts)
        assert len(firsts) == 12
    assert [len(rows) for rows in received] == [1, 1]


def test_every_spark_type_is_read_or_skipped(spark):
    frame = spark.range(0, 60, 1, 2).selectExpr(
        "cast(id % 3 as byte) as byte",
        "cast(id / 4 as float) as float",
        "cast(id / 8 as decimal(38, 3)) as decimal",
        "date_add(date'2024-01-01', cast(id as int)) as date",
        "timestamp_seconds(id * 3600) as instant",
        "timestamp_ntz'2024-03-31 01:30:00' + make_dt_interval(id) as wall",
        "make_dt_interval(id, 12) as span",
        "null as nothing",
        "make_ym_interval(id) as months",
        "named_struct('a', id) as record",
        "map(id, id) as lookup",
        "parse_json('{}') as variant",
    )
    profile = cv.profile(frame)
    assert list(profile.skipped) == ["months", "record", "lookup", "variant"]
    means = [profile[name].mean for name in ("byte", "float", "decimal", "span")]
    assert means == pytest.approx([1, 29.5 / 4, 29.5 / 8, 30])
    firsts = [np.datetime64(profile[name].min, "m") for name in ("date", "instant", "wall")]
    assert list(map(str, firsts)) == ["2024-01-01T00:00", "1970-01-01T00:00", "2024-03-31T01:30"]
    assert profile["nothing"].missing == 60
    with pytest.raises(cv.CovaryError, match="'months'"):
        cv.normalize(frame, "minmax", columns=["float"])
    frame = frame.drop("months")
    scaled = cv.normalize(frame, "minmax", columns=["float"])
    assert scaled.drop("float").schema.simpleString() == frame.drop("float").schema.simpleString()
    kept = (
        "record",
        "map_keys(lookup)",
        "string(variant)",
        "unix_micros(instant)",
        "decimal",
    )
    assert scaled.selectExpr(*kept).collect() == frame.selectExpr(*kept).collect()


def test_a_model_predicts_without_running_a_job(spark):
    model = cv.regress({"x": [1.0, 2.0, 4.0], "y": [2.0, 4.5, 8.0]}, "y")
    predicted = model.predict(spark.range(3).selectExpr("double(raise_error('ran')) as x"))
    assert predicted.columns == ["x", "prediction"]


def test_what_is_not_a_spark_table_is_refused(spark):
    for data, words in [
        (spark.range(3).selectExpr("id", "id"), "'id' twice"),
        (spark.range(3).groupBy("id"), "Pass a pyspark.sql.DataFrame"),
        (spark.readStream.format("rate").load(), "no end"),
    ]:
        with pytest.raises(cv.CovaryError, match=words):
            cv.profile(data)


def test_workers_without_covary_give_a_clear_error(spark, tmp_path, monkeypatch):
    (tmp_path / "covary.py").write_text("raise ModuleNotFoundError(\"No module named 'covary'\")")
    monkeypatch.setitem(spark.sparkContext.environment, "PYTHONPATH", str(tmp_path))
    with pytest.raises(cv.CovaryError, match="covary has not reached the Spark workers"):
        cv.correlate(numbers(spark))


def test_a_module_missing_in_the_users_udf_is_not_blamed_on_covary(spark):
    from pyspark.sql.functions import udf

    needs_module = udf(lambda value: __import__("absent_module"), "double")
    with pytest.raises(Exception, match="No module named 'absent_module'") as raised:
        cv.correlate(numbers(spark).withColumn("y", needs_module("x")))
    assert not isinstance(raised.value, cv.CovaryError)


def test_workers_without_python_give_a_clear_error(spark, tmp_path, monkeypatch):
    monkeypatch.setattr(spark.sparkContext, "pythonExec", str(tmp_path / "python"))
    with pytest.raises(cv.CovaryError, match="PYSPARK_PYTHON"):
        cv.correlate(numbers(spark))


@pytest.mark.parametrize("kind", ["cluster", "connect"])
def test_separate_executors_and_spark_connect_give_the_same_answers(kind):
    need_spark()
    command = [sys.executable, "-m", "tests.engines.smoke", kind]
    done = subprocess.run(command, cwd=reference.PROJECT, capture_output=True, text=True, timeout=400)
    assert done.returncode == 0, done.stderr[-3000:]


@pytest.mark.parametrize("session_zone", ["Europe/London", "GMT+05:30"])
def test_awkward_columns_are_typed_as_in_memory(spark, session_zone):
    session = in_zone(spark, session_zone)
    times = pd.date_range("2020-01-01", periods=60, tz="UTC")
    table = pd.DataFrame({"at": times, "site": ["a", " ", "b"] * 20, "dose": ["1.5", "?", "4", "9"] * 15})
    table["key"] = [Decimal(2**60 + row % 5) for row in range(60)]
    frame = session.createDataFrame(table, "at timestamp, site string, dose string, key decimal(38, 0)")

    there = cv.profile(frame, kinds={"key": "nominal"})
    assert (there["site"].n, there["dose"].n, there["key"].distinct) == (40, 45, 5)
    assert there.kinds == cv.profile(table, kinds={"key": "nominal"}).kinds

    recipe = cv.normalize(frame, "zscore", columns="at", recipe=True)
    restored = recipe.invert(recipe.apply(frame))
    assert (restored.dtypes, restored.first()["at"]) == (frame.dtypes, frame.first()["at"])


@pytest.mark.parametrize(
    ("session_zone", "told_in"), [("America/New_York", "America/New_York"), ("GMT+05:30", "UTC")]
)
def test_timestamps_are_told_in_the_sessions_zone_if_it_has_a_name(spark, session_zone, told_in):
    hours = in_zone(spark, session_zone).range(48).selectExpr("timestamp_seconds(id * 3600) as `^seen$`")
    assert open_source(hours).named("^seen$").zone == told_in
    assert cv.profile(hours)["^seen$"].mean == datetime.datetime(1970, 1, 1, 23, 30)
