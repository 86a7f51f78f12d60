"""From a path to a table."""

import os

import polars as pl

from covary._data.files.options import AUTOMATIC, ReadOptions
from covary._data.files.record import Reading


def scan_table(
    path: str | os.PathLike[str], options: ReadOptions = AUTOMATIC
) -> tuple[pl.LazyFrame, Reading]:
    if os.fspath(path).endswith(".parquet"):
        return pl.scan_parquet(path, glob=False), Reading("Parquet")
    return pl.scan_csv(path, glob=False, infer_schema_length=None, try_parse_dates=True), Reading("text")


def read_table(
    path: str | os.PathLike[str], options: ReadOptions = AUTOMATIC
) -> tuple[pl.DataFrame, Reading]:
    rows, reading = scan_table(path, options)
    return rows.collect(), reading
