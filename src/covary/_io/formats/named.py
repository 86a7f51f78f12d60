"""A table whose names are known and whose every row is data, as in JSON records or a database."""

from dataclasses import replace

import polars as pl

from covary._data.table_types import PolarsTable
from covary._io.layout.header import Header
from covary._io.layout.shape import Shape
from covary._io.limits import check_columns
from covary._io.log import ReadLog
from covary._io.options import ReadOptions
from covary._io.values.raw_table import LINE, RawTable, as_row, column_key
from covary._io.values.table import build_table

_PAST_ANY_LINE = 2**32 - 2
_HEAD_ROWS = 30
"""No layout is sought among them, so a few are enough."""


def read_named(
    cells: PolarsTable, names: list[str], options: ReadOptions, log: ReadLog
) -> tuple[PolarsTable, ReadLog]:
    """Type the columns of text, which are keyed by `column_key`. Without a `LINE`, rows count from 1."""
    check_columns(len(names))
    if LINE not in cells.collect_schema():
        cells = cells.with_row_index(LINE, offset=1)
    cells = cells.select(LINE, *map(column_key, range(len(names))))
    kept = [column_key(index) for index, name in enumerate(names) if options.keeps_text(name)]
    cells = cells.cast(dict.fromkeys(kept, pl.String)) if kept else cells

    head = list(map(as_row, cells.head(_HEAD_ROWS).lazy().collect().rows()))
    header = Header(row=None, names=names, first_rows=head, shape=Shape(head, [], {}))
    # With a last line, no row is taken for a total or a footnote.
    options = replace(options, last_line=options.last_line or _PAST_ANY_LINE)
    return build_table(RawTable(cells), header, options, log)
