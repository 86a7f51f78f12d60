"""Excel and OpenDocument workbooks."""

import zipfile
import zlib
from collections.abc import Iterable
from dataclasses import replace

import fastexcel
import polars as pl

from covary._io.byte_source import ByteSource, Table, refusing_damage
from covary._io.formats.grid import read_grid
from covary._io.formats.xlsx import check_extent, error_cells
from covary._io.log import ReadLog
from covary._io.options import ReadOptions
from covary.errors import CovaryError, suggestion
from covary.messages import listed

_COVER_SHARE = 0.1
_PLAIN = r"^-?(0|[1-9][0-9]*)(\.[0-9]+)?$"
# The library writes every date with a time, and every time with a date.
_MOMENT, _MIDNIGHT, _DAY_OF_TIMES = r"^[0-9-]{10} [0-9:.]+$", " 00:00:00", "1899-12-31 "


def read_workbook(source: ByteSource, options: ReadOptions, reading: ReadLog) -> tuple[Table, ReadLog]:
    with refusing_damage(
        source.format, fastexcel.FastExcelError, pl.exceptions.PolarsError, zipfile.BadZipFile, zlib.error
    ):
        archive = zipfile.ZipFile(source.file) if source.rewound().read(2) == b"PK" else None
        if archive:
            check_extent(archive)
        book = fastexcel.read_excel(source.rewound().read())
        if not book.sheet_names:
            raise CovaryError("The workbook holds no sheet. Save or download it again.")
        is_named = options.sheet not in (None, source.member)
        name = _named_sheet(book, options.sheet) if is_named else _default_sheet(book, reading)
        grid = _cells(book, name, error_cells(archive, name) if archive else [])
    return read_grid(grid, options, replace(reading, sheet=name))


def _named_sheet(book: fastexcel.ExcelReader, wanted: str | int | None) -> str:
    names = book.sheet_names
    if wanted in names:
        return str(wanted)
    if str(wanted).isdecimal() and 1 <= int(str(wanted)) <= len(names):
        return names[int(str(wanted)) - 1]
    raise CovaryError(f"The workbook has no sheet {wanted!r}. {suggestion(wanted, names)}")


def _default_sheet(book: fastexcel.ExcelReader, reading: ReadLog) -> str:
    """The first visible sheet that is more than a cover page."""
    if len(book.sheet_names) == 1:
        return book.sheet_names[0]
    sheets = [book.load_sheet(name, header_row=None, dtypes="string") for name in book.sheet_names]
    visible = [sheet for sheet in sheets if sheet.visible == "visible"] or sheets
    sizes = {
        sheet.name: max(sheet.height - 1, 0.1) * max(sheet.width - 1, 0.1)
        for sheet in visible
        if sheet.height
    }
    chosen = next(
        (n for n, size in sizes.items() if size >= _COVER_SHARE * max(sizes.values())), sheets[0].name
    )
    if others := [name for name in sizes if name != chosen]:
        reading.doubts.append(f"Read the sheet {chosen!r}, and not {listed(others)}. Choose with sheet=.")
    return chosen


def _cells(book: fastexcel.ExcelReader, name: str, errors: Iterable[tuple[int, int, str]]) -> pl.DataFrame:
    """Every cell as text. The library rounds numbers that it turns into text, so they are loaded apart."""
    texts, numbers = (
        book.load_sheet(name, header_row=None, skip_rows=0, dtypes=dtype) for dtype in ("string", "float")
    )
    if not texts.height:
        raise CovaryError(f"The sheet {name!r} is empty. Choose another with sheet=.")
    columns = list(map(_spelled, texts.to_polars(), numbers.to_polars()))
    by_column: dict[int, dict[int, str]] = {}
    for row, column, text in errors:
        by_column.setdefault(column - texts.selected_columns[0].absolute_index, {})[row] = text
    for place, found in by_column.items():
        columns[place].scatter(list(found), list(found.values()))
    return pl.DataFrame(columns)


def _spelled(texts: pl.Series, numbers: pl.Series) -> pl.Series:
    # Digits stored as text stay as they are: 007, 1.250, or an identifier too long for a float.
    is_rounded = texts.str.contains(_PLAIN) & (texts.cast(pl.Float64, strict=False) != numbers)
    is_huge = (numbers.abs() >= 2.0**63) & texts.str.contains(_PLAIN)
    is_huge &= (texts == numbers.cast(pl.Int128, strict=False).cast(pl.String)).fill_null(True)
    cells = numbers.cast(pl.String).zip_with((is_rounded | is_huge).fill_null(False), texts)
    moments = cells.filter(cells.str.contains(_MOMENT))
    if moments.is_empty():
        return cells
    if moments.str.ends_with(_MIDNIGHT).all():
        return cells.str.strip_suffix(_MIDNIGHT)
    return cells.str.strip_prefix(_DAY_OF_TIMES)
