"""Excel and OpenDocument workbooks."""

import zipfile
import zlib
from dataclasses import replace
from functools import partial

import fastexcel
import polars as pl

from covary._data.table_types import PolarsTable
from covary._io.byte_source import ByteSource, refusing_damage
from covary._io.formats.grid import read_grid
from covary._io.formats.plain_sheet import load_plain
from covary._io.formats.sheet_cells import as_durations, load_cells
from covary._io.formats.xlsx import check_extent
from covary._io.layout.head import head_length
from covary._io.log import ReadLog
from covary._io.options import ReadOptions
from covary._io.values.raw_table import column_key
from covary.errors import CovaryError, suggestion
from covary.messages import Message, Option

_LIBRARY_ERRORS = (fastexcel.FastExcelError, pl.exceptions.PolarsError, zipfile.BadZipFile, zlib.error)

_COVER_SHARE = 0.1
"""A sheet below this share of the largest one's size is a cover page."""
_LONE_LINE_EXTENT = 0.1
"""What a single row or column counts for in a sheet's size, so that such sheets can still be compared."""
_VALUE = r"^-?[0-9][-0-9.,: ]*$"
_LEAST_VALUE_SHARE = 2 / 3


def read_workbook(source: ByteSource, options: ReadOptions, log: ReadLog) -> tuple[PolarsTable, ReadLog]:
    with refusing_damage(source.format, *_LIBRARY_ERRORS):
        archive = None
        if source.rewound().read(2) == b"PK":
            archive = zipfile.ZipFile(source.file)
            check_extent(archive, options.sheet)
        open_book = partial(fastexcel.read_excel, source.rewound().read())
        book = open_book()
        if not book.sheet_names:
            raise CovaryError("The workbook holds no sheet. Save or download it again.", code="empty_file")

        if options.sheet in (None, source.member):
            sheet = _default_sheet(book, log)
        else:
            sheet = _find_sheet(book, options.sheet)
        log = replace(log, sheet=sheet)

        needs_text = options.header or options.last_line or options.needs_cells or options.untyped
        plain = load_plain(book, sheet, archive) if archive and not needs_text else None
        if plain is not None:
            return read_grid(plain, options, log, first_row=plain.columns)
        cells = load_cells(open_book, sheet, archive)

    table, log = read_grid(cells.grid, options, log)
    names = [log.names.get(column_key(index)) for index in cells.duration_columns]
    durations = [
        as_durations(pl.nth(index))
        for index, (name, dtype) in enumerate(table.collect_schema().items())
        if name in names and dtype.is_numeric()
    ]
    return table.with_columns(durations), log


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
    """The first visible sheet that is more than a cover page. One with values comes before lists of words."""
    if len(book.sheet_names) == 1:
        return book.sheet_names[0]
    sheets = [book.load_sheet(name, header_row=None, dtypes="string") for name in book.sheet_names]
    visible = [sheet for sheet in sheets if sheet.visible == "visible"] or sheets
    sizes = {sheet.name: _sheet_size(sheet) for sheet in visible if sheet.height}
    if not sizes:
        return sheets[0].name

    least_size = _COVER_SHARE * max(sizes.values())
    large = [sheet for sheet in visible if sheet.height and sizes[sheet.name] >= least_size]
    chosen = next(filter(_has_values, large), large[0]).name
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


def _has_values(sheet: fastexcel.ExcelSheet) -> bool:
    """Whether any column is mostly numbers or dates, and has as many as a table's column would."""
    cells = pl.all()
    values = cells.str.contains(_VALUE).sum()
    is_of_values = (values >= _LEAST_VALUE_SHARE * cells.count()) & (values >= _COVER_SHARE * cells.len())
    return any(sheet.to_polars().head(head_length(sheet.width)).select(is_of_values).row(0))


def _sheet_size(sheet: fastexcel.ExcelSheet) -> float:
    """The cells beyond a row of names and a column of labels."""
    return max(sheet.height - 1, _LONE_LINE_EXTENT) * max(sheet.width - 1, _LONE_LINE_EXTENT)
