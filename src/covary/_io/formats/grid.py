"""A table from cells that are already apart, as in a sheet or in JSON."""

import polars as pl

from covary._data.table_types import PolarsTable
from covary._io.layout.head import head_length
from covary._io.layout.header import find_header
from covary._io.limits import check_columns
from covary._io.log import ReadLog
from covary._io.options import ReadOptions
from covary._io.values.raw_table import LINE, RawTable, as_row, column_key, text_schema
from covary._io.values.table import build_table


def read_grid(
    grid: pl.DataFrame, options: ReadOptions, log: ReadLog, first_row: list[str] | None = None
) -> tuple[PolarsTable, ReadLog]:
    """Find the header among the rows of a frame of text. Below a `first_row`, columns may be typed."""
    check_columns(grid.width)
    grid = pl.DataFrame({column_key(index): cells for index, cells in enumerate(grid)})
    above = [] if first_row is None else [(1, *first_row)]
    grid = grid.with_row_index(LINE, offset=1 + len(above))

    length = head_length(grid.width) + int(options.header or 0)
    head = list(map(as_row, [*above, *grid.head(length).rows()]))
    header = find_header(head, options, log)

    first_line = header.first_rows[0].line if header.first_rows else len(grid) + len(above) + 1
    if first_line <= len(above):  # The first row is data after all.
        texts = pl.DataFrame(above, schema=text_schema(grid.width - 1), orient="row")
        return build_table(RawTable(pl.concat([texts, grid.cast(texts.schema)])), header, options, log)
    return build_table(RawTable(grid.slice(first_line - 1 - len(above))), header, options, log)
