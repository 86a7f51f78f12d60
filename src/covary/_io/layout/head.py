"""A file's head: the first rows, from which its layout is decided in Python."""

from collections.abc import Iterable

from covary._io.cells.row import Row
from covary._io.options import ReadOptions

_FEWEST_ROWS = 30
_MOST_ROWS = 1000
_MOST_CELLS = 100_000
_MOST_ROWS_WITH_BLANKS = 100 * _MOST_ROWS


def head_length(width: int) -> int:
    """How many rows make the head of a table this wide."""
    return max(_FEWEST_ROWS, min(_MOST_ROWS, _MOST_CELLS // max(width, 1)))


def take_head(rows: Iterable[Row], options: ReadOptions) -> list[Row]:
    """The first rows. Empty ones, and those above a given header, come too but do not count."""
    head = []
    width = 1
    counted_rows = 0
    for row in rows:
        head.append(row)
        width = max(width, len(row.cells))
        if any(row.cells) and row.line >= (options.header or 0):
            counted_rows += 1
        if counted_rows >= head_length(width) or len(head) > _MOST_ROWS_WITH_BLANKS:
            break
    return head
