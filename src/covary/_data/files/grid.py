"""A table from cells that are already apart, as in a sheet or in JSON."""

import polars as pl

from covary._data.files.cells import head_length
from covary._data.files.header import Header, find_header
from covary._data.files.limits import check_columns
from covary._data.files.options import ReadOptions
from covary._data.files.record import Reading
from covary._data.files.rows import LINE, Rows, key, row_of
from covary._data.files.shape import Shape
from covary._data.files.source import Table
from covary._data.files.table import build_table


def read_grid(
    grid: pl.DataFrame, options: ReadOptions, reading: Reading, names: list[str] | None = None
) -> tuple[Table, Reading]:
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
