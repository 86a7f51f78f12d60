"""Text whose columns are parted by runs of spaces."""

import itertools
import re
from collections import Counter
from collections.abc import Callable, Sequence

from covary._io.cells.classify import cell_type
from covary._io.cells.row import Row
from covary._io.layout.header_rows import is_decoration
from covary._io.layout.splitting import Splitter
from covary._io.options import SPACES

GUTTER = re.compile(r"\S[ \t]{2,}\S")
QUOTED_CELL = "q"
"""What stands for each quoted cell in the lines that are judged."""

_LEAST_REGULAR_SHARE = 0.8
"""The share of lines that must have the same count of words, unless only one line differs."""
_TABBED_HEADER_LINES = 10
_DATA_RUN = 3
"""This many rows of data on end show where the table starts."""
_MOST_HEADER_ROWS = 4


def count_values(text: str) -> int:
    """How many of the text's words are numbers or dates."""
    return sum(cell_type(word) in ("number", "date") for word in text.split())


def is_aligned(lines: Sequence[str], separators: Sequence[str]) -> bool:
    """Whether spaces part the cells. `separators` are the other marks that many of the lines hold."""

    def in_most_lines(test: Callable[[str], object]) -> bool:
        return sum(bool(test(line)) for line in lines) >= len(lines) / 2

    if set(separators) - {",", "\t"} or ("," in separators and not _has_only_decimal_commas(lines)):
        return False
    width, regular_lines = Counter(len(line.split()) for line in lines).most_common(1)[0]
    is_regular = regular_lines >= min(_LEAST_REGULAR_SHARE * len(lines), len(lines) - 1)

    if "\t" in separators:
        return is_regular and not _has_tabbed_header(lines) and in_most_lines(_has_values_between_tabs)
    if width < 2:
        return False
    if in_most_lines(GUTTER.search):
        return True
    if not is_regular or not in_most_lines(_has_spaced_value):
        return False
    return len(lines[0].split()) > 1 or in_most_lines(lambda line: count_values(line) > 1)


def _has_only_decimal_commas(lines: Sequence[str]) -> bool:
    words = (word for line in lines for word in line.split() if "," in word)
    return all(cell_type(word) == "number" for word in words) and len(lines[-1].split()) > 1


def _has_tabbed_header(lines: Sequence[str]) -> bool:
    tabs = lines[-1].count("\t")
    return any(line.count("\t") == tabs and not count_values(line) for line in lines[:_TABBED_HEADER_LINES])


def _has_values_between_tabs(line: str) -> bool:
    """Whether tabs alone would leave several values in one cell."""
    return any(count_values(cell) > 1 and cell_type(cell.strip()) == "word" for cell in line.split("\t"))


def _has_spaced_value(line: str) -> bool:
    return " " in line and (count_values(line) > 0 or QUOTED_CELL in line.split())


def join_prose(head: list[Row]) -> list[Row]:
    """Make one cell of each sentence above the table, whose words would pass for names."""
    value_counts = [count_values(" ".join(row.cells)) for row in head]
    widths = Counter(len(row.cells) for row in itertools.compress(head, value_counts))
    if not widths:
        return head
    width, row_count = widths.most_common(1)[0]

    has_width = [len(row.cells) == width for row in head]
    usual_count = sorted(itertools.compress(value_counts, has_width))[row_count // 2]
    is_data = [fits and count > usual_count / 2 for fits, count in zip(has_width, value_counts, strict=True)]

    top = _header_start(head, is_data, width)
    above = [
        row if is_data[index] else Row(row.line, [" ".join(row.cells)])
        for index, row in enumerate(head[:top])
    ]
    return [*above, *head[top:]]


def _header_start(head: list[Row], is_data: list[bool], width: int) -> int:
    """The index of the names above the first run of data, or else of that run."""
    data_start = next((index for index in range(len(head)) if all(is_data[index : index + _DATA_RUN])), 0)
    top = data_start
    for index in reversed(range(max(data_start - _MOST_HEADER_ROWS, 0), data_start)):
        name_count = sum(cell != "#" for cell in head[index].cells)
        lacks_row_name = name_count == width - 1 and top == data_start
        if name_count == width or lacks_row_name:
            top = index
            if not is_decoration(head[index]) and not is_data[index]:
                break
    return top


class AlignedSplitter(Splitter):
    """Space-aligned text. Where rows differ in their count of words, cells are cut by position."""

    def __init__(self, start: str) -> None:
        """`start` is the file's first lines."""
        super().__init__(SPACES)
        lines = [line.expandtabs() for line in start.splitlines() if GUTTER.search(line) and line[0] != "#"]
        is_uneven = len({len(Splitter.split(self, line)) for line in lines}) > 1
        self._starts = _column_starts(lines) if is_uneven and '"' not in start else []
        self.cuts_by_position = len(self._starts) > 1

    def split(self, record: str) -> list[str]:
        line = record.expandtabs().rstrip()
        if not self.cuts_by_position or self._would_cut_word(line):
            return super().split(record)
        return [line[start:stop].strip() for start, stop in itertools.pairwise([*self._starts, len(line)])]

    def _would_cut_word(self, line: str) -> bool:
        return any(line[start - 1 : start].strip() for start in self._starts[1:])


def _column_starts(lines: Sequence[str]) -> list[int]:
    """The offset of each column, which begins after an offset that is blank in every line."""
    characters_by_offset = itertools.zip_longest(*lines, fillvalue=" ")
    overlay = "".join(" " if set(characters) == {" "} else "x" for characters in characters_by_offset)
    spans = [run.span() for run in re.finditer("x+", overlay)]

    starts = [0]
    for (_, previous_stop), (start, stop) in itertools.pairwise(spans):
        # A single space may only part the words of a cell, as it does where no name stands above.
        has_name_and_value = lines[0][start:stop].strip() and count_values(lines[-1][start:stop])
        if start - previous_stop > 1 or has_name_and_value:
            starts.append(start)
    return starts
