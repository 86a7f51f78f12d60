"""Tables that the engine tests share, and the ways to move them between engines."""

import datetime
import os
import shutil
from contextlib import contextmanager
from decimal import Decimal
from itertools import pairwise

import numpy as np
import polars as pl
import pytest

from tests import reference

# Jobs this short are over before the JVM's optimising compiler could repay its cost.
QUICK_JVM = dict.fromkeys(
    ["spark.driver.extraJavaOptions", "spark.executor.extraJavaOptions"],
    "-XX:TieredStopAtLevel=1 -XX:+UseSerialGC",
)


def need_spark():
    pytest.importorskip("pyspark")
    reference.need(shutil.which("java") or os.environ.get("JAVA_HOME"), "Spark needs Java 17")


@contextmanager
def local_spark():
    need_spark()
    from benchmarks.local_spark import start

    # Each task may fail once, and the time zone is that of the clinic's clocks.
    session = start("local[2,2]", QUICK_JVM | {"spark.sql.session.timeZone": "Europe/London"})
    yield session
    session.stop()


def on_spark(session, table, folder):
    """Four partitions in the table's order: one row, none, most of the rows, and the rest."""
    ends = [0, 1, 1, max(len(table) * 4 // 5, 1), len(table)]
    frames = []
    for part, (start, stop) in enumerate(pairwise(ends)):
        path = folder / f"{part}.parquet"
        renamed = table[start:stop]
        renamed.columns = [f"c{index}" for index in range(table.width)]
        renamed.write_parquet(path)
        schema = frames[0].schema if frames else None
        frames.append((session.read.schema(schema) if schema else session.read).parquet(str(path)))
    return frames[0].union(frames[1]).union(frames[2]).union(frames[3]).toDF(*table.columns)


def collected(table):
    """A lazy table's rows, in Polars."""
    return table.collect() if isinstance(table, pl.LazyFrame) else pl.from_arrow(table.toArrow())


def clinic(rows=2000):
    """Every awkward thing at once: nulls beside NaN, decimals, a time zone, odd names and a late level."""
    random = np.random.default_rng(5)
    age, noise = random.normal(55, 15, rows), random.normal(size=(4, rows))
    site = random.choice(["north", "south", "east"], rows).astype(object)
    site[-25:] = "late"
    wait = 3 + 0.2 * age + 4 * (site == "south") + 3 * noise[0]
    dose = np.where(random.random(rows) < 0.03, np.nan, 1e9 + 0.1 * age + noise[1])
    start = datetime.datetime(2024, 3, 30, tzinfo=datetime.UTC)
    return pl.DataFrame(
        {
            "patient_id": np.arange(rows) + 1000,
            "age.years": age,
            "Age.Years": np.exp(noise[3]),
            "dose `mg`": pl.Series(dose).scatter(np.arange(3, rows, 41), None),
            "^cost$": pl.Series(
                [Decimal(f"{2 * w + 9 * e:.2f}") for w, e in zip(wait, noise[2], strict=True)]
            ),
            "seen": pl.Series(
                [start + datetime.timedelta(hours=int(hour)) for hour in random.integers(0, 900, rows)]
            ).dt.convert_time_zone("Europe/London"),
            "site": pl.Series(site.tolist()).scatter(np.arange(7, rows, 97), None),
            "ward": random.integers(0, 30, rows).astype(np.int32),
            "urgent": random.random(rows) < 1 / (1 + np.exp((55 - age) / 15)),
            "visits": random.poisson(np.exp(age / 60)),
            "tags": [[row] for row in range(rows)],
            "wait weeks": wait,
        }
    )


CLINIC = clinic()
