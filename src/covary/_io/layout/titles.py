"""Tell the titles, comments and details above a table from its first row."""

import itertools
import re

from covary._io.cells.row import Row
from covary._io.layout.header_rows import starts_with_names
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
        names_all_but_first = row.filled == shape.used_columns[1:]
        return not (names_all_but_first and (shape.words(row) or not shape.value_types))
    return len(row.filled) <= LABEL_AND_VALUE and _is_label_and_value(row, below, shape)


def _is_commented_header(row: Row, next_row: Row, shape: Shape) -> bool:
    """The last comment may be the header itself, as NumPy and genome files write it."""
    name_count = len(row.filled)
    if row.cell(0) == "#":
        name_count -= 1
    return name_count == shape.width and not next_row.is_comment() and not shape.is_names(next_row)


def _is_label_and_value(row: Row, below: list[Row], shape: Shape) -> bool:
    """Such a row is known by the names that follow, which are fuller or come after a blank line."""
    for above, later in itertools.pairwise([row, *below]):
        is_fuller = len(later.filled) > LABEL_AND_VALUE
        if shape.value_types:
            may_be_names = bool(shape.words(later)) and not shape.has_values(later)
        else:
            may_be_names = len(later.cells) > len(row.cells)

        if may_be_names and not later.is_units() and not shape.words_recur(later):
            return (is_fuller or later.line > above.line + 1) and shape.is_wide(later)
        if is_fuller:
            break
    return False
