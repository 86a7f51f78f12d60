"""What the rows of a table have in common, against which a title, a header or a footnote stands out."""

from __future__ import annotations

import functools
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
_LEAST_NUMBERED_SHARE = 0.9


@dataclass(frozen=True)
class Shape:
    """A table's columns as its first rows show them. A 'value' here is a number or a date."""

    rows: Sequence[Row]
    used_columns: list[int]
    """The indices of the columns that hold anything."""
    value_types: dict[int, ValueType]
    """By index, the columns that hold values."""
    fewest_cells: int = 0
    """How many cells the table's rows have, blank or not. Some writers leave off those at the end."""
    most_cells: int = 0

    @classmethod
    def of(cls, rows: Sequence[Row]) -> Shape:
        """`rows` are not blank, and may include titles and footnotes."""
        below_comments = list(itertools.dropwhile(lambda row: row.cell(0)[:2] in ("#", "# "), rows)) or rows
        sample = below_comments[:: max(1, len(below_comments) // SAMPLE_ROWS)]
        widths = sorted(len(row.filled) for row in sample)
        full_width = widths[len(widths) * _FULL_ROW_PERCENTILE // 100]
        wide_rows = [row for row in sample if len(row.filled) > full_width / 2]
        used_columns = sorted(set().union(*(row.filled for row in wide_rows)))

        below_names = wide_rows[1:] or wide_rows
        columns = list(itertools.zip_longest(*(row.cells for row in below_names), fillvalue=""))
        types = {index: _value_type(columns[index]) for index in used_columns if index < len(columns)}
        value_types = {index: value_type for index, value_type in types.items() if value_type}
        cell_counts = [len(row.cells) for row in wide_rows[: len(wide_rows) // 2 + 1]]  # Above any notes.
        return cls(rows, used_columns, value_types, min(cell_counts[1:] or cell_counts), max(cell_counts))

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
        """Whether the row fills most columns, or all but the first."""
        return len(row.filled) > self.width / 2 or row.filled == self.used_columns[1:]

    def is_short(self, row: Row) -> bool:
        return len(row.cells) < self.fewest_cells

    def count_faults(self, row: Row) -> int:
        """In how many ways the row breaks the table's types and shape."""
        surplus = sum(index >= self.most_cells for index in row.filled)
        return len(self.words(row)) + surplus + self.is_short(row)

    def fits(self, row: Row) -> bool:
        """Whether the row shows the table's shape and types. A lone label shows neither."""
        is_lone_label = self.width > 1 and len(row.filled) == 1 and not self.has_values(row)
        return not is_lone_label and not self.count_faults(row)

    def holds_data(self, row: Row) -> bool:
        """Whether the row's values outweigh its faults. The first cell may only number a footnote."""
        cells = ["", *row.cells[1:]] if self.width > 1 else row.cells
        return len(self.values(Row(row.line, cells))) > self.count_faults(row)

    def key(self, row: Row) -> str:
        """The row's cell in the table's first column."""
        return row.cell(self.used_columns[0])

    def has_foreign_key(self, row: Row) -> bool:
        """Whether the row starts with a word, and the data with numbers, dates or periods like 2024 Q1."""
        key = self.key(row)
        return cell_type(key) == "word" and not key[0].isdigit() and self._has_numbered_keys

    @functools.cached_property
    def _has_numbered_keys(self) -> bool:
        if self.used_columns[0] in self.value_types:
            return True
        keys = [self.key(row) for row in self.rows[:_RECURRENCE_ROWS] if self.holds_data(row)]
        return sum(key[:1].isdigit() for key in keys) > _LEAST_NUMBERED_SHARE * sum(map(bool, keys))

    def has_labels(self, row: Row) -> bool:
        """Whether the row fills any column of text but the first."""
        columns = (index for index in self.used_columns[1:] if index not in self.value_types)
        return any(cell_type(row.cell(index)) not in ("blank", "marker") for index in columns)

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
