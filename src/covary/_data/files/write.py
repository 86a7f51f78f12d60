"""Write a table as CSV or Parquet, whole or not at all."""

import os
from collections.abc import Iterable
from pathlib import Path

import polars as pl

from covary._data.atomic import check_writable, replacing
from covary.errors import CovaryError

Place = str | os.PathLike[str]


def check_table_destination(path: Place, inputs: Iterable[Place] = ()) -> None:
    """Refuse a bad destination before the work is done."""
    if Path(path).suffix.lower() not in (".csv", ".parquet"):
        raise CovaryError(f"Cannot write a table to {os.fspath(path)!r}. End the name in .csv or .parquet.")
    check_writable(path, inputs=inputs)


def write_table(frame: pl.DataFrame | pl.LazyFrame, path: Place, *, inputs: Iterable[Place] = ()) -> None:
    check_table_destination(path, inputs)
    with replacing(path) as temporary:
        if Path(path).suffix.lower() == ".parquet":
            frame.lazy().sink_parquet(temporary)
        else:
            frame.lazy().sink_csv(temporary)
