"""Write a table as CSV or Parquet, whole or not at all."""

import os
import re
import threading
from collections.abc import Callable
from pathlib import Path

import polars as pl

from covary._io import as_written
from covary._io.atomic import replacing
from covary._io.cells.formulas import FORMULA
from covary._numeric.forks import check_polars_usable
from covary.errors import CovaryError

_LEADING_FORMULA = f"^({FORMULA})"
_SIGNAL_POLL_SECONDS = 0.1


def check_table_name(path: str | os.PathLike[str]) -> None:
    if Path(path).suffix.lower() not in (".csv", ".parquet"):
        raise CovaryError(
            "Cannot write a table to {path!r}. End the name in .csv or .parquet.",
            code="unknown_output_format",
            path=os.fspath(path),
        )


def write_table(frame: pl.DataFrame | pl.LazyFrame, path: str | os.PathLike[str]) -> None:
    """Stream a table to a file, in the format that its name ends in. See `_data/written.py` for twins."""
    check_table_name(path)
    check_polars_usable()
    # Given a name, a query that outlives an interrupt could create the temporary file again.
    with replacing(path) as temporary, temporary.open("wb") as file:
        try:
            if Path(path).suffix.lower() == ".parquet":
                _run_interruptibly(lambda: as_written.without_loss(frame.lazy()).sink_parquet(file))
            else:
                _run_interruptibly(lambda: _for_csv(frame.lazy()).sink_csv(file))
        except pl.exceptions.PolarsError as error:
            raise CovaryError(
                "Cannot write {path!r}: {cause}. Nothing was changed.",
                code="cannot_write",
                path=os.fspath(path),
                cause=str(error).partition("\n")[0],
            ) from error


def _run_interruptibly(query: Callable[[], object]) -> None:
    """Run a query in another thread, as Python handles no signal while the main thread is inside Polars."""
    errors: list[BaseException] = []

    def run() -> None:
        try:
            query()
        except BaseException as error:
            errors.append(error)

    thread = threading.Thread(target=run, name="covary-writer", daemon=True)
    thread.start()
    while thread.is_alive():
        thread.join(_SIGNAL_POLL_SECONDS)
    if errors:
        raise errors[0]


def _for_csv(frame: pl.LazyFrame) -> pl.LazyFrame:
    """The table as it must be written for the reader to give it back, and a spreadsheet to run nothing."""
    schema = frame.collect_schema()
    _check_csv_types(schema)
    pairs = as_written.column_pairs(schema)
    columns = [
        _csv_column(pair.typed, pair.dtype) if pair.written is None else as_written.csv_cells(pair)
        for pair in pairs
    ]

    # A row of nothing but missing values would be an empty line, which readers skip.
    markable = [
        index for index, pair in enumerate(pairs) if pair.dtype.is_numeric() or pair.dtype == pl.Boolean
    ]
    if markable:
        index = markable[0]
        is_empty = pl.all_horizontal(column.is_null() for column in columns)
        columns[index] = pl.when(is_empty).then(pl.lit("NA")).otherwise(columns[index].cast(pl.String))

    names = [re.sub(_LEADING_FORMULA, r"'\1", pair.name) for pair in pairs]
    return frame.select(column.alias(name) for column, name in zip(columns, names, strict=True))


def _check_csv_types(schema: pl.Schema) -> None:
    for name, dtype in schema.items():
        if dtype.is_nested() or dtype in (pl.Binary, pl.Duration, pl.Object):
            raise CovaryError(
                "CSV cannot hold column {column!r}, of type {dtype}. Write .parquet instead.",
                code="type_not_in_csv",
                column=name,
                dtype=str(dtype),
            )


def _csv_column(column: pl.Expr, dtype: pl.DataType) -> pl.Expr:
    if dtype in (pl.String, pl.Categorical, pl.Enum):
        # An apostrophe keeps a spreadsheet from running the text. The reader takes it off again.
        return column.cast(pl.String).str.replace(_LEADING_FORMULA, "'$1")
    if dtype == pl.Float32:
        # The shortest digits of a 32-bit float are another number when read as 64 bits.
        return column.cast(pl.Float64)
    return column
