"""Excel and OpenDocument workbooks."""

import re
import zipfile
from dataclasses import replace

import fastexcel
import polars as pl

from covary._data.files.grid import read_grid
from covary._data.files.limits import check_memory
from covary._data.files.options import ReadOptions
from covary._data.files.record import Reading
from covary._data.files.source import Source, Table, damaged
from covary.errors import CovaryError, listed, suggestion

_BYTES_PER_CELL = 32
_COVER_SHARE = 0.1
_PLAIN = r"^-?(0|[1-9][0-9]*)(\.[0-9]+)?$"
# The library writes every date with a time, and every time with a date.
_MOMENT, _MIDNIGHT, _DAY_OF_TIMES = r"^[0-9-]{10} [0-9:.]+$", " 00:00:00", "1899-12-31 "


def read_workbook(source: Source, options: ReadOptions, reading: Reading) -> tuple[Table, Reading]:
    try:
        _check_extent(source)
        book = fastexcel.read_excel(source.rewound().read())
        name = (
            _default_sheet(book, reading)
            if options.sheet is None
            else _named_sheet(book, options.sheet, source)
        )
        grid = _cells(book, name or _default_sheet(book, reading))
    except (fastexcel.FastExcelError, zipfile.BadZipFile) as error:
        raise damaged(source.format, error) from error
    return read_grid(grid, options, replace(reading, sheet=name))


def _check_extent(source: Source) -> None:
    """A sheet is loaded as a full rectangle, so one far cell can ask for more memory than there is."""
    if not zipfile.is_zipfile(source.rewound()):
        return
    archive = zipfile.ZipFile(source.rewound())
    for name in archive.namelist():
        if name.startswith("xl/worksheets/"):
            with archive.open(name) as sheet:
                corner = re.search(rb'<dimension ref="\w+:([A-Z]+)([0-9]+)"', sheet.read(4096))
            if corner:
                columns = sum((letter - 64) * 26**place for place, letter in enumerate(reversed(corner[1])))
                check_memory(columns * int(corner[2]) * _BYTES_PER_CELL)


def _named_sheet(book: fastexcel.ExcelReader, wanted: str | int, source: Source) -> str | None:
    names = book.sheet_names
    if wanted in names:
        return str(wanted)
    if str(wanted).isdecimal() and 1 <= int(wanted) <= len(names):
        return names[int(wanted) - 1]
    if wanted == source.member:
        return None
    raise CovaryError(f"The workbook has no sheet {wanted!r}. {suggestion(wanted, names)}")


def _default_sheet(book: fastexcel.ExcelReader, reading: Reading) -> str:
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


def _cells(book: fastexcel.ExcelReader, name: str) -> pl.DataFrame:
    """Every cell as text. The library rounds numbers that it turns into text, so they are loaded apart."""
    texts, numbers = (
        book.load_sheet(name, header_row=None, skip_rows=0, dtypes=dtype).to_polars()
        for dtype in ("string", "float")
    )
    if texts.is_empty():
        raise CovaryError(f"The sheet {name!r} is empty. Choose another with sheet=.")
    return pl.DataFrame([_spelled(text, number) for text, number in zip(texts, numbers, strict=True)])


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
