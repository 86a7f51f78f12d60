"""A sheet that is only a row of names over columns of one type each. It is read in half the time."""

import re
import zipfile
from concurrent.futures import ThreadPoolExecutor
from datetime import datetime

import fastexcel
import polars as pl

from covary._data.column import EXACT_INTEGERS
from covary._io.formats.xlsx import count_filled_cells, starts_with_full_row

_RENAMED = re.compile(r"__UNNAMED__[0-9]+|(.*)_[0-9]+", re.DOTALL)
"""As fastexcel names a blank or repeated name."""
_PAST_TIMES_OF_DAY = datetime(1905, 1, 1)
"""A time of day is loaded as a moment of 1899 or 1904."""


def load_plain(book: fastexcel.ExcelReader, sheet: str, archive: zipfile.ZipFile) -> pl.DataFrame | None:
    """The typed columns under the first row's names. None if any cell would be changed or passed over."""
    if not starts_with_full_row(archive, sheet):
        return None
    with ThreadPoolExecutor(1) as pool:
        filled_cells = pool.submit(count_filled_cells, archive, sheet)
        try:
            table = book.load_sheet(sheet, schema_sample_rows=None, dtype_coercion="strict").to_polars()
        except fastexcel.FastExcelError:
            return None

    renamed = filter(None, map(_RENAMED.fullmatch, table.columns))
    if any(name[1] is None or name[1] in table for name in renamed):
        return None
    if table.width + sum(column.count() for column in table) != filled_cells.result():
        return None
    if any((column < _PAST_TIMES_OF_DAY).any() for column in table if column.dtype == pl.Datetime):
        return None
    return pl.DataFrame(list(map(_as_from_text, table)))


def _as_from_text(column: pl.Series) -> pl.Series:
    """The type that the column would get by way of text."""
    if column.dtype == pl.Float64:
        is_whole = ((column == column.floor()) & (column.abs() <= EXACT_INTEGERS)).all()
        return column.cast(pl.Int64) if is_whole else column
    if column.dtype == pl.Datetime:
        has_times = (column != column.dt.truncate("1d")).any()
        return column.cast(pl.Datetime("us") if has_times else pl.Date)
    return column if column.dtype == pl.Duration else column.cast(pl.String)
