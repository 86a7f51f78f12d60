"""A sheet's cells as text, with all that the spreadsheet library's own text would lose."""

import zipfile
from collections.abc import Callable, Iterable
from concurrent.futures import ThreadPoolExecutor
from typing import NamedTuple, TypeAlias

import fastexcel
import polars as pl

from covary._data.column import MILLISECONDS_A_DAY
from covary._io.formats.xlsx import ErrorCell, error_cells
from covary.errors import CovaryError
from covary.messages import Option

BookOpener: TypeAlias = Callable[[], fastexcel.ExcelReader]
"""A reader serves one thread at a time."""

_PLAIN_NUMBER = r"^-?(0|[1-9][0-9]*)(\.[0-9]+)?$"
_INT64_LIMIT = 2.0**63
# fastexcel writes every date with a time, and every time or duration as a moment after the workbook's day 0.
_DATE_AND_TIME = r"^[0-9-]{10} [0-9:.]+$"
_TIME_OF_DATES = " 00:00:00"
_DATE_OF_TIMES = r"^(1899-12-31|1904-01-01) ([0-9:.]+)$"
_YEAR_PAST_DURATIONS = "1990"
"""A column whose earliest moment is later than this holds dates, and needs no second look."""


class SheetCells(NamedTuple):
    grid: pl.DataFrame
    duration_columns: list[int]
    """The columns whose numbers are durations, in days."""


def load_cells(open_book: BookOpener, sheet: str, archive: zipfile.ZipFile | None) -> SheetCells:
    """fastexcel rounds numbers that it turns into text, so they are loaded apart, at the same time."""

    def load_numbers() -> tuple[pl.DataFrame, list[ErrorCell]]:
        numbers = open_book().load_sheet(sheet, header_row=None, skip_rows=0, dtypes="float")
        return numbers.to_polars(), list(error_cells(archive, sheet)) if archive else []

    with ThreadPoolExecutor(1) as pool:
        loading = pool.submit(load_numbers)
        loaded = open_book().load_sheet(sheet, header_row=None, skip_rows=0, dtypes="string")
        texts = loaded.to_polars()
        numbers, errors = loading.result()
    if texts.is_empty():
        raise CovaryError(
            "The sheet {sheet!r} is empty. Choose another with {remedy}.",
            code="empty_sheet",
            sheet=sheet,
            remedy=Option("sheet"),
        )

    columns = list(map(_with_full_precision, texts, numbers))
    moments = {index: _moments(cells, numbers[:, index]) for index, cells in enumerate(columns)}
    durations = _load_durations(open_book, sheet, moments)
    for index, found in moments.items():
        if index in durations:
            columns[index].scatter(found["row"], durations[index].gather(found["row"]).cast(pl.String))
        elif len(found):
            columns[index] = _without_filler(columns[index], found["text"])

    _write_errors(columns, errors, first_column=loaded.selected_columns[0].absolute_index)
    return SheetCells(pl.DataFrame(columns), list(durations))


def _with_full_precision(texts: pl.Series, numbers: pl.Series) -> pl.Series:
    """Write the true numbers again. Digits stored as text stay: 007, 1.250, or a long identifier."""
    is_rounded = texts.cast(pl.Float64, strict=False) != numbers
    is_huge = numbers.abs() >= _INT64_LIMIT
    if is_huge.any():
        is_huge &= (texts == numbers.cast(pl.Int128, strict=False).cast(pl.String)).fill_null(True)

    rows = (is_rounded | is_huge).arg_true()
    rows = rows.filter(texts.gather(rows).str.contains(_PLAIN_NUMBER))
    return texts.scatter(rows, numbers.gather(rows).cast(pl.String)) if len(rows) else texts


def _moments(cells: pl.Series, numbers: pl.Series) -> pl.DataFrame:
    """The `row` and the `text` of each date, time or duration."""
    rows = numbers.is_null().arg_true()
    texts = cells.gather(rows)
    return pl.DataFrame({"row": rows, "text": texts}).filter(texts.str.contains(_DATE_AND_TIME))


def _load_durations(
    open_book: BookOpener, sheet: str, moments: dict[int, pl.DataFrame]
) -> dict[int, pl.Series]:
    """The days in each column whose first moment has a format of elapsed time, such as [h]:mm."""
    by_first_row: dict[int, list[int]] = {}
    for index, found in moments.items():
        if len(found) and str(found["text"].min()) < _YEAR_PAST_DURATIONS:
            by_first_row.setdefault(found["row"][0], []).append(index)

    durations = []
    for row, indices in by_first_row.items():
        probe = open_book().load_sheet(sheet, header_row=None, skip_rows=row, n_rows=1, schema_sample_rows=1)
        durations += [index for index in indices if probe.selected_columns[index].dtype == "duration"]
    if not durations:
        return {}
    spans = open_book().load_sheet(sheet, header_row=None, skip_rows=0, dtypes="duration").to_polars()
    return {index: spans[:, index].dt.total_milliseconds() / MILLISECONDS_A_DAY for index in durations}


def as_durations(days: pl.Expr) -> pl.Expr:
    return (days * MILLISECONDS_A_DAY).round().cast(pl.Int64).cast(pl.Duration("ms"))


def _without_filler(cells: pl.Series, moments: pl.Series) -> pl.Series:
    """Drop the date from times of day, and the time from a column of dates."""
    if moments.str.contains(_DATE_OF_TIMES).all():
        return cells.str.replace(_DATE_OF_TIMES, "$2")
    if moments.str.ends_with(_TIME_OF_DATES).all():
        return cells.str.strip_suffix(_TIME_OF_DATES)
    return cells.str.strip_prefix("1899-12-31 ")


def _write_errors(columns: list[pl.Series], errors: Iterable[ErrorCell], *, first_column: int) -> None:
    by_column: dict[int, dict[int, str]] = {}
    for error in errors:
        by_column.setdefault(error.column - first_column, {})[error.row] = error.text
    for index, by_row in by_column.items():
        columns[index].scatter(list(by_row), list(by_row.values()))
