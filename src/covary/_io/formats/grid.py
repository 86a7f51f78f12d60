"""A table from cells that are already apart, as in a sheet or in JSON."""

import polars as pl

from covary._io.byte_source import Table
from covary._io.layout.cells import head_length
from covary._io.layout.header import Header, find_header
from covary._io.layout.shape import Shape
from covary._io.limits import check_columns
from covary._io.log import ReadLog
from covary._io.options import ReadOptions
from covary._io.values.rows import LINE, Rows, key, row_of
from covary._io.values.table import build_table


def read_grid(
    grid: pl.DataFrame, options: ReadOptions, reading: ReadLog, names: list[str] | None = None
) -> tuple[Table, ReadLog]:
    """`grid` holds text. Without `names`, the header is looked for among its rows."""
    check_columns(grid.width)
    grid = pl.DataFrame({key(place): cells for place, cells in enumerate(grid)}).with_row_index(LINE, 1)
    length = head_length(grid.width) + int(options.header or 0)
    head = list(map(row_of, grid.head(length).rows()))
    if names is None:
        header = find_header(head, options, reading)
    else:
        header = Header(None, names, head, Shape(head, [], {}), None)
    below = grid.slice(header.body[0].line - 1) if header.body else grid.clear()
    return build_table(Rows(below), header, options, reading)
