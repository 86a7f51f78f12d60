"""Choose among the tables of one file. A blank line and new names start another."""

import itertools
from dataclasses import dataclass, field

from covary._io.cells.row import Row
from covary._io.layout.shape import Shape
from covary.errors import CovaryError
from covary.messages import Option

_DOMINANCE = 5
"""A table is read unasked only if it has this many times the rows of all the others."""
_ROWS_TO_FIRST_VALUE = 3
"""Names start a table only if a value follows within this many rows."""


@dataclass
class _Candidate:
    rows: list[Row] = field(default_factory=list)
    data_rows: int = 0


def choose_table(
    filled_rows: list[Row], head: list[Row], header_line: int | None
) -> tuple[list[Row], int | None]:
    """The rows of the table to read, and the line on which another starts below it, if one does."""
    rows = [row for row in filled_rows if row.line >= (header_line or 0)]
    lines_after_blank = {row.line for above, row in itertools.pairwise(head) if above.is_blank()}
    if not lines_after_blank:
        return rows, None

    tables = _split_tables(rows, lines_after_blank)
    chosen = 0 if header_line else _dominant_index(tables)
    if chosen == len(tables) - 1:
        return tables[chosen].rows, None
    return tables[chosen].rows, tables[chosen + 1].rows[0].line


def _split_tables(rows: list[Row], lines_after_blank: set[int]) -> list[_Candidate]:
    shape = Shape.of(rows)
    tables = [_Candidate()]
    names = None
    for index, row in enumerate(rows):
        # One title may stand between the blank line and the names.
        is_set_apart = any(near.line in lines_after_blank for near in rows[max(index - 1, 0) : index + 1])
        has_data = tables[-1].data_rows > 0
        if (is_set_apart or not has_data) and shape.is_names(row) and row.texts() != names:
            next_rows = rows[index + 1 : index + 1 + _ROWS_TO_FIRST_VALUE]
            if has_data and any(map(shape.has_values, next_rows)):
                tables.append(_Candidate())
            if not tables[-1].data_rows:
                names = row.texts()

        tables[-1].rows.append(row)
        # Above any names, two cells may be a label and its value.
        if shape.is_wide(row) and (names or len(row.filled) > 2) and shape.has_values(row):
            tables[-1].data_rows += 1
    return tables


def _dominant_index(tables: list[_Candidate]) -> int:
    sizes = [table.data_rows for table in tables]
    largest = max(sizes)
    if largest < _DOMINANCE * (sum(sizes) - largest):
        second_start = tables[1].rows[0].line
        raise CovaryError(
            "A second table starts on line {line}. Choose one, with {first} or {second}.",
            code="several_tables",
            line=second_start,
            first=Option("last_line", tables[0].rows[-1].line),
            second=Option("header", second_start),
        )
    return sizes.index(largest)
