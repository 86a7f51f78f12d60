"""A table from cells that are already apart, as in a sheet or in JSON."""

import polars as pl

from covary._data.table_types import PolarsTable
from covary._io.layout.head import head_length
from covary._io.layout.header import Header, find_header
from covary._io.layout.shape import Shape
from covary._io.limits import check_columns
from covary._io.log import ReadLog
from covary._io.options import ReadOptions
from covary._io.values.raw_table import LINE, RawTable, as_row, column_key
from covary._io.values.table import build_table


def read_grid(
    grid: pl.DataFrame, options: ReadOptions, log: ReadLog, names: list[str] | None = None
) -> tuple[PolarsTable, ReadLog]:
    """Read a frame of text. Without `names`, the header is looked for among its rows."""
    check_columns(grid.width)
    grid = pl.DataFrame({column_key(index): cells for index, cells in enumerate(grid)})
    grid = grid.with_row_index(LINE, offset=1)

    length = head_length(grid.width) + int(options.header or 0)
    head = list(map(as_row, grid.head(length).rows()))
    if names is None:
        header = find_header(head, options, log)
    else:
        shape = Shape(head, used_columns=[], value_types={})
        header = Header(row=None, names=names, first_rows=head, shape=shape)

    body = grid.slice(header.first_rows[0].line - 1) if header.first_rows else grid.clear()
    return build_table(RawTable(body), header, options, log)
