"""Reading and writing files, against Polars on a clean file."""

import functools
import tempfile
from pathlib import Path

import numpy as np
import pandas as pd
import polars as pl
from polars.testing import assert_frame_equal

import covary as cv
from benchmarks.harness import Race, case

ROWS_IN_500_MB = 6_000_000


@functools.cache
def _table(rows):
    random = np.random.default_rng(0)
    levels = pl.Series(["North", "South", "East", "West", "Zürich"])
    return pl.DataFrame(
        {
            "id": pl.Series(random.permutation(rows)).cast(pl.String).str.pad_start(8, "R"),
            "day": pl.Series(random.integers(18_000, 20_000, rows), dtype=pl.Int32).cast(pl.Date),
            "region": levels.gather(random.integers(0, len(levels), rows)),
            **{f"count{n}": random.integers(0, 10 ** (n + 2), rows) for n in range(3)},
            **{f"x{n}": random.normal(0, 10 ** (n % 4), rows).round(2 + n % 3) for n in range(7)},
        }
    ).with_columns(pl.when(pl.col("count0") > 4).then("x0"))


def _clean(rows):
    folder = tempfile.TemporaryDirectory()
    path = Path(folder.name, "clean.csv")
    _table(rows).write_csv(path)
    return path, folder


def _same(ours, theirs):
    theirs = pl.DataFrame(theirs).with_columns(pl.col("day").cast(pl.String).str.to_date())
    assert_frame_equal(ours, theirs, check_exact=True)


def _clean_race(rows, peers):
    path, folder = _clean(rows)
    calls = {name: functools.partial(peer, path) for name, peer in peers.items()}
    return Race(lambda: cv.read(path), calls, _same, cleanup=[folder.cleanup])


@case("read, clean CSV", target=1 / 1.5, shape="500 MB")
def clean_csv():
    return _clean_race(ROWS_IN_500_MB, {"Polars": pl.read_csv})


@case("read, tiny CSV", target=1, shape="100 × 13")
def tiny_csv():
    return _clean_race(100, {"Polars": pl.read_csv, "pandas": pd.read_csv})


@case("read, awkward CSV", target=1 / 4, shape="500 MB")
def awkward_csv():
    """Windows text with a title, semicolons, decimal commas, day-first dates, n/a and a footnote."""
    path, folder = _clean(ROWS_IN_500_MB)
    text = _table(ROWS_IN_500_MB).write_csv(
        separator=";", decimal_comma=True, date_format="%d/%m/%Y", null_value="n/a", line_terminator="\r\n"
    )
    awkward = path.with_name("awkward.csv")
    awkward.write_bytes(f"Sales by region\r\n\r\n{text}Source: a simulation\r\n".encode("cp1252"))
    peers = {"Polars, clean copy": lambda: pl.read_csv(path)}
    return Race(lambda: cv.read(awkward), peers, _same, cleanup=[folder.cleanup])


@case("read, Parquet", target=1 / 1.5, shape="6M × 13")
def parquet():
    folder = tempfile.TemporaryDirectory()
    path = Path(folder.name, "table.parquet")
    _table(ROWS_IN_500_MB).write_parquet(path)
    return Race(
        lambda: cv.read(path), {"Polars": lambda: pl.read_parquet(path)}, _same, cleanup=[folder.cleanup]
    )
