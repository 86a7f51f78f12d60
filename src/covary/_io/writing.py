"""Write a table as CSV or Parquet, whole or not at all."""

import os
import re
from pathlib import Path

import polars as pl

from covary._io.atomic import replacing
from covary._io.byte_source import Place, Table
from covary._io.values.levels import FORMULA
from covary._numeric.forks import check_polars_usable
from covary.errors import CovaryError


def check_table_name(path: Place) -> None:
    if Path(path).suffix.lower() not in (".csv", ".parquet"):
        raise CovaryError(f"Cannot write a table to {os.fspath(path)!r}. End the name in .csv or .parquet.")


def write_table(frame: Table, path: Place) -> None:
    check_table_name(path)
    check_polars_usable()
    with replacing(path) as temporary:
        try:
            if Path(path).suffix.lower() == ".parquet":
                frame.lazy().sink_parquet(temporary)
            else:
                _for_csv(frame.lazy()).sink_csv(temporary)
        except pl.exceptions.PolarsError as error:
            cause = str(error).partition("\n")[0]
            raise CovaryError(f"Cannot write {os.fspath(path)!r}: {cause}. Nothing was changed.") from error


def _for_csv(frame: pl.LazyFrame) -> pl.LazyFrame:
    """Put an apostrophe before text that a spreadsheet would run. The reader takes it off again."""
    schema = frame.collect_schema()
    for name, dtype in schema.items():
        if dtype.is_nested() or dtype in (pl.Binary, pl.Duration, pl.Object):
            raise CovaryError(f"CSV cannot hold column {name!r}, of type {dtype}. Write .parquet instead.")
    columns = [_as_written(pl.nth(place), dtype) for place, dtype in enumerate(schema.dtypes())]
    # A row of nothing but gaps would be an empty line, which readers skip.
    spelled = next(
        (p for p, dtype in enumerate(schema.dtypes()) if dtype.is_numeric() or dtype == pl.Boolean), None
    )
    if spelled is not None:
        is_empty = pl.all_horizontal(pl.all().is_null())
        columns[spelled] = pl.when(is_empty).then(pl.lit("NA")).otherwise(columns[spelled].cast(pl.String))
    names = [re.sub(f"^({FORMULA})", r"'\1", name) for name in schema]
    return frame.select(column.alias(name) for column, name in zip(columns, names, strict=True))


def _as_written(column: pl.Expr, dtype: pl.DataType) -> pl.Expr:
    if dtype in (pl.String, pl.Categorical, pl.Enum):
        return column.cast(pl.String).str.replace(f"^({FORMULA})", "'$1")
    # The shortest digits of a 32-bit float are another number when read as 64 bits.
    return column.cast(pl.Float64) if dtype == pl.Float32 else column
