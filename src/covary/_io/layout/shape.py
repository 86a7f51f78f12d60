"""What the rows of a table have in common, against which a title, a header or a footnote stands out."""

from __future__ import annotations

import itertools
from collections import Counter
from collections.abc import Sequence
from dataclasses import dataclass

from covary._io.cells.classify import ValueType, cell_type
from covary._io.cells.numbers import PLAIN_NUMBER, parse_number
from covary._io.cells.row import Row

SAMPLE_ROWS = 40
_RECURRENCE_ROWS = 200
_FULL_ROW_PERCENTILE = 90


@dataclass(frozen=True)
class Shape:
    """A table's columns as its first rows show them. A 'value' here is a number or a date."""

    rows: Sequence[Row]
    used_columns: list[int]
    """The indices of the columns that hold anything."""
    value_types: dict[int, ValueType]
    """By index, the columns that hold values."""

    @classmethod
    def of(cls, rows: Sequence[Row]) -> Shape:
        """`rows` are not blank, and may include titles and footnotes."""
        below_comments = list(itertools.dropwhile(lambda row: row.cell(0).startswith("# "), rows)) or rows
        sample = below_comments[:: max(1, len(below_comments) // SAMPLE_ROWS)]
        widths = sorted(len(row.filled) for row in sample)
        full_width = widths[len(widths) * _FULL_ROW_PERCENTILE // 100]
        wide_rows = [row for row in sample if len(row.filled) > full_width / 2]
        used_columns = sorted(set().union(*(row.filled for row in wide_rows)))

        below_names = wide_rows[1:] or wide_rows
        columns = list(itertools.zip_longest(*(row.cells for row in below_names), fillvalue=""))
        types = {index: _value_type(columns[index]) for index in used_columns if index < len(columns)}
        return cls(
            rows, used_columns, {index: value_type for index, value_type in types.items() if value_type}
        )

    @property
    def width(self) -> int:
        return len(self.used_columns)

    def is_numeric(self, index: int) -> bool:
        return self.value_types.get(index) == "number"

    def values(self, row: Row) -> list[str]:
        """The row's cells that are values of their column's type."""
        return [
            row.cell(index)
            for index, value_type in self.value_types.items()
            if cell_type(row.cell(index)) == value_type
        ]

    def words(self, row: Row) -> list[str]:
        """The row's cells that stand in a column of values, and are neither such a value nor missing."""
        return [
            row.cell(index)
            for index, value_type in self.value_types.items()
            if cell_type(row.cell(index)) not in (value_type, "blank", "marker")
        ]

    def has_values(self, row: Row) -> bool:
        return any(cell_type(row.cell(index)) == value_type for index, value_type in self.value_types.items())

    def has_numbers(self, row: Row) -> bool:
        return any(parse_number(row.cell(index)) for index in self.value_types if self.is_numeric(index))

    def is_wide(self, row: Row) -> bool:
        return len(row.filled) > self.width / 2

    def is_names(self, row: Row) -> bool:
        """Whether the row could only be a header."""
        return self.is_wide(row) and not self.has_values(row) and len(set(self.words(row))) > 1

    def words_recur(self, row: Row) -> bool:
        """Whether most of the row's words come again in their columns, as levels do and names do not."""
        indices = [index for index in row.filled if cell_type(row.cell(index)) == "word"]
        later_rows = [
            other
            for other in self.rows[:_RECURRENCE_ROWS]
            if other.line > row.line and other.cells != row.cells
        ]
        if self.value_types:
            indices = [index for index in indices if index in self.value_types]
            later_rows = [later for later in later_rows if self.has_values(later)]
        recurring = sum(
            any(later.cell(index) == row.cell(index) for later in later_rows) for index in indices
        )
        return recurring > len(indices) / 2


def _value_type(cells: Sequence[str]) -> ValueType | None:
    if all(map(PLAIN_NUMBER.fullmatch, cells)):
        return "number"
    counts = Counter(map(cell_type, map(str.strip, cells)))
    value_type: ValueType = "number" if counts["number"] >= counts["date"] else "date"
    # One of the words may be from a row of units.
    return value_type if counts[value_type] >= max(counts["word"] - 1, 1) else None
