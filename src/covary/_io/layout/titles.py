"""Tell the titles, comments and details above a table from its first row."""

import re

from covary._io.cells.row import Row
from covary._io.layout.header_rows import numbers_are_names, starts_with_names
from covary._io.layout.shape import Shape
from covary._io.layout.tables import LABEL_AND_VALUE

_DIRECTIVE = re.compile(r"sep=.?$|```", re.IGNORECASE)
"""Excel's declaration of the separator, or Markdown's code fence."""
_LOOKAHEAD_ROWS = 11


def count_titles(rows: list[Row], shape: Shape) -> int:
    """How many of the rows stand above the table."""
    top = next((index for index in range(len(rows)) if not _is_title(rows, index, shape)), 0)
    if not top or starts_with_names(rows[top:], shape):
        return top

    # Sparse rows, or a header with blanks, may stand right above the first full row.
    while top and rows[top - 1].adjoins(rows[top]):
        top -= 1
        if not shape.has_values(rows[top]) and (shape.words(rows[top]) or 0 not in shape.value_types):
            break
    return top


def _is_title(rows: list[Row], index: int, shape: Shape) -> bool:
    row = rows[index]
    below = rows[index + 1 : index + 1 + _LOOKAHEAD_ROWS]
    if _DIRECTIVE.match(row.cell(0)) or row.is_rule():
        return True
    if shape.width == 1:
        # With one column of values, the name is the last of the words above them.
        return bool(below and shape.words(row) and shape.words(below[0])) and row.line + 1 < below[0].line
    if row.is_comment() and below and not rows[-1].is_comment():
        return not _is_commented_header(row, below[0], shape)
    if not shape.is_wide(row):
        return True
    is_surely_data = len(row.filled) > LABEL_AND_VALUE and shape.has_values(row)
    return not is_surely_data and _has_names_below(rows, index, shape)


def _is_commented_header(row: Row, next_row: Row, shape: Shape) -> bool:
    """The last comment may be the header itself, as NumPy and genome files write it."""
    name_count = len(row.filled)
    if row.cell(0) == "#":
        name_count -= 1
    return name_count == shape.width and not next_row.is_comment() and not shape.is_names(next_row)


def _has_names_below(rows: list[Row], index: int, shape: Shape) -> bool:
    """Whether better names follow before any data: after a blank line, or fuller than a label and value."""
    row = rows[index]
    for later_index in range(index + 1, min(index + 1 + _LOOKAHEAD_ROWS, len(rows))):
        later = rows[later_index]
        is_fuller = len(row.filled) <= LABEL_AND_VALUE < len(later.filled)
        is_apart = later.line > rows[later_index - 1].line + 1 and len(later.filled) + 1 >= len(row.filled)
        if (is_fuller or is_apart) and _may_be_names(rows[later_index:], row, shape):
            return True
        if is_fuller or (len(later.filled) > LABEL_AND_VALUE and shape.has_values(later)):
            break
    return False


def _may_be_names(rows: list[Row], above: Row, shape: Shape) -> bool:
    """Whether the first of the rows could be the header, in place of the row above."""
    row = rows[0]
    if not shape.is_wide(row) or row.is_units() or shape.words_recur(row):
        return False
    if not shape.value_types:
        return len(row.cells) > len(above.cells)
    if shape.has_values(row):
        return len(rows) > 1 and numbers_are_names(row, rows[1:], shape)
    named_columns = [index for index in shape.value_types if index >= row.filled[0]]
    return len(set(shape.words(row))) > len(named_columns) / 2
