"""Excel and OpenDocument workbooks."""

import zipfile
import zlib
from collections.abc import Iterable
from dataclasses import replace

import fastexcel
import polars as pl

from covary._data.table_types import PolarsTable
from covary._io.byte_source import ByteSource, refusing_damage
from covary._io.formats.grid import read_grid
from covary._io.formats.xlsx import ErrorCell, check_extent, error_cells
from covary._io.log import ReadLog
from covary._io.options import ReadOptions
from covary.errors import CovaryError, suggestion
from covary.messages import Message, Option

_LIBRARY_ERRORS = (fastexcel.FastExcelError, pl.exceptions.PolarsError, zipfile.BadZipFile, zlib.error)

_COVER_SHARE = 0.1
"""A sheet below this share of the largest one's size is a cover page."""
_LONE_LINE_EXTENT = 0.1
"""What a single row or column counts for in a sheet's size, so that such sheets can still be compared."""

_PLAIN_NUMBER = r"^-?(0|[1-9][0-9]*)(\.[0-9]+)?$"
_INT64_LIMIT = 2.0**63
# fastexcel writes every date with a time, and every time with a date.
_DATE_AND_TIME = r"^[0-9-]{10} [0-9:.]+$"
_TIME_OF_DATES = " 00:00:00"
_DATE_OF_TIMES = "1899-12-31 "


def read_workbook(source: ByteSource, options: ReadOptions, log: ReadLog) -> tuple[PolarsTable, ReadLog]:
    with refusing_damage(source.format, *_LIBRARY_ERRORS):
        archive = None
        if source.rewound().read(2) == b"PK":
            archive = zipfile.ZipFile(source.file)
            check_extent(archive)
        book = fastexcel.read_excel(source.rewound().read())
        if not book.sheet_names:
            raise CovaryError("The workbook holds no sheet. Save or download it again.", code="empty_file")

        if options.sheet in (None, source.member):
            sheet = _default_sheet(book, log)
        else:
            sheet = _find_sheet(book, options.sheet)
        grid = _load_as_text(book, sheet, error_cells(archive, sheet) if archive else [])
    return read_grid(grid, options, replace(log, sheet=sheet))


def _find_sheet(book: fastexcel.ExcelReader, sheet: str | int | None) -> str:
    """The sheet of this name, or else of this number."""
    names = book.sheet_names
    text = str(sheet)
    if sheet in names:
        return text
    if text.isdecimal() and 1 <= int(text) <= len(names):
        return names[int(text) - 1]
    raise CovaryError(
        "The workbook has no sheet {sheet!r}. {suggestion}",
        code="unknown_sheet",
        sheet=sheet,
        suggestion=suggestion(sheet, names),
    )


def _default_sheet(book: fastexcel.ExcelReader, log: ReadLog) -> str:
    """The first visible sheet that is more than a cover page."""
    if len(book.sheet_names) == 1:
        return book.sheet_names[0]
    sheets = [book.load_sheet(name, header_row=None, dtypes="string") for name in book.sheet_names]
    visible = [sheet for sheet in sheets if sheet.visible == "visible"] or sheets
    sizes = {sheet.name: _sheet_size(sheet) for sheet in visible if sheet.height}
    if not sizes:
        return sheets[0].name

    least_size = _COVER_SHARE * max(sizes.values())
    chosen = next(name for name, size in sizes.items() if size >= least_size)
    if len(sizes) > 1:
        log.warnings.append(
            Message(
                "Read the sheet {sheet!r}, and not {others:listed}. Choose with {remedy}.",
                code="sheets_left_out",
                sheet=chosen,
                others=[name for name in sizes if name != chosen],
                remedy=Option("sheet"),
            )
        )
    return chosen


def _sheet_size(sheet: fastexcel.ExcelSheet) -> float:
    """The cells beyond a row of names and a column of labels."""
    return max(sheet.height - 1, _LONE_LINE_EXTENT) * max(sheet.width - 1, _LONE_LINE_EXTENT)


def _load_as_text(book: fastexcel.ExcelReader, sheet: str, errors: Iterable[ErrorCell]) -> pl.DataFrame:
    """Every cell as text. fastexcel rounds numbers that it turns into text, so they are loaded apart."""
    texts = book.load_sheet(sheet, header_row=None, skip_rows=0, dtypes="string")
    numbers = book.load_sheet(sheet, header_row=None, skip_rows=0, dtypes="float")
    if not texts.height:
        raise CovaryError(
            "The sheet {sheet!r} is empty. Choose another with {remedy}.",
            code="empty_sheet",
            sheet=sheet,
            remedy=Option("sheet"),
        )
    columns = [
        _without_filler(_with_full_precision(column_texts, column_numbers))
        for column_texts, column_numbers in zip(texts.to_polars(), numbers.to_polars(), strict=False)
    ]

    errors_by_column: dict[int, dict[int, str]] = {}
    for error in errors:
        index = error.column - texts.selected_columns[0].absolute_index
        errors_by_column.setdefault(index, {})[error.row] = error.text
    for index, errors_by_row in errors_by_column.items():
        columns[index].scatter(list(errors_by_row), list(errors_by_row.values()))
    return pl.DataFrame(columns)


def _with_full_precision(texts: pl.Series, numbers: pl.Series) -> pl.Series:
    """Write the true numbers again. Digits stored as text stay: 007, 1.250, or a long identifier."""
    is_plain = texts.str.contains(_PLAIN_NUMBER)
    is_rounded = is_plain & (texts.cast(pl.Float64, strict=False) != numbers)
    is_float_in_full = (texts == numbers.cast(pl.Int128, strict=False).cast(pl.String)).fill_null(True)
    is_huge = is_plain & (numbers.abs() >= _INT64_LIMIT) & is_float_in_full
    return numbers.cast(pl.String).zip_with((is_rounded | is_huge).fill_null(False), texts)


def _without_filler(cells: pl.Series) -> pl.Series:
    """Drop the time from a column of dates, and the date from times of day."""
    moments = cells.filter(cells.str.contains(_DATE_AND_TIME))
    if moments.is_empty():
        return cells
    if moments.str.ends_with(_TIME_OF_DATES).all():
        return cells.str.strip_suffix(_TIME_OF_DATES)
    return cells.str.strip_prefix(_DATE_OF_TIMES)
