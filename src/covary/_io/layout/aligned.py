"""Text whose columns are parted by runs of spaces."""

import itertools
import re
from collections import Counter
from collections.abc import Callable, Sequence

from covary._io.cells.classify import cell_type, is_missing_marker
from covary._io.cells.row import Row
from covary._io.layout.header_rows import is_decoration
from covary._io.layout.splitting import Splitter
from covary._io.options import SPACES

GUTTER = re.compile(r"\S[ \t]{2,}\S")
_PHRASE = re.compile(r"\S+(?: \S+)*")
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


def arrange_top(head: list[Row], lines: Sequence[str]) -> list[Row]:
    """Set the names above the data over their columns, and make one cell of each sentence above those.

    `lines` are the file's first lines.
    """
    value_counts = [count_values(" ".join(row.cells)) for row in head]
    widths = Counter(len(row.cells) for row in itertools.compress(head, value_counts))
    if not widths:
        return head
    width, row_count = widths.most_common(1)[0]

    has_width = [len(row.cells) == width for row in head]
    usual_count = sorted(itertools.compress(value_counts, has_width))[row_count // 2]
    is_data = [
        fits and count + sum(map(is_missing_marker, row.cells)) > usual_count / 2
        for row, fits, count in zip(head, has_width, value_counts, strict=True)
    ]

    data_start = next((index for index in range(len(head)) if all(is_data[index : index + _DATA_RUN])), 0)
    line_of = dict(enumerate(lines, 1))
    spans = _filled_spans([line_of.get(row.line, "") for row in itertools.compress(head, is_data)])

    top = data_start
    names: list[Row] = []
    for index in reversed(range(max(data_start - _MOST_HEADER_ROWS, 0), data_start)):
        row = head[index]
        name_count = sum(cell != "#" for cell in row.cells)
        lacks_row_name = name_count == width - 1 and not names
        placed = _placed(row.line, line_of.get(row.line, ""), spans) if len(spans) == width else None
        if placed and top == index + 1 and (name_count != width or row.is_comment()):
            row = placed
            names = _stacked(placed, names)
        elif (name_count == width or lacks_row_name) and not (names and row.is_comment()):
            names = [*head[index:top], *names]
        else:
            continue
        top = index
        is_whole = len(row.filled) >= width - 1 and not is_decoration(row) and not is_data[index]
        if is_whole and row is not placed:
            break

    above = [
        row if is_data[index] else Row(row.line, [" ".join(row.cells)])
        for index, row in enumerate(head[:top])
    ]
    return [*above, *names, *head[data_start:]]


def _placed(number: int, line: str, spans: Sequence[tuple[int, int]]) -> Row | None:
    """The line's phrases, each in the column nearest below it. None unless they name most columns singly."""
    cells = [""] * len(spans)
    for phrase in _PHRASE.finditer(re.sub("^#", " ", line)):
        gaps = [max(start - phrase.end(), phrase.start() - stop) for start, stop in spans]
        index = gaps.index(min(gaps))
        if cells[index] or sum(gap < 0 for gap in gaps) > 1:
            return None
        cells[index] = phrase[0]
    row = Row(number, cells)
    return row if len(row.filled) > max(len(spans) / 2, 1) else None


def _stacked(upper: Row, lower_rows: list[Row]) -> list[Row]:
    """The header with one more row on top. Names that wrap over two lines are joined."""
    if not lower_rows or is_decoration(lower_rows[0]):
        return [upper, *lower_rows]
    lower, *rest = lower_rows
    names = [f"{upper.cell(index)} {lower.cell(index)}".strip() for index in range(len(upper.cells))]
    return [Row(lower.line, names), *rest]


class AlignedSplitter(Splitter):
    """Space-aligned text. Where rows differ in their count of words, cells are cut by position."""

    def __init__(self, start: str) -> None:
        """`start` is the file's first lines."""
        super().__init__(SPACES)
        self.lines = [line.expandtabs() for line in re.split(r"\r\n?|\n", start)]
        lines = [line for line in _below_prose(self.lines) if GUTTER.search(line) and line[0] != "#"]
        is_uneven = len({len(Splitter.split(self, line)) for line in lines}) > 1
        self._starts = _column_starts(lines) if is_uneven and '"' not in start else []
        self.cuts_by_position = len(self._starts) > 1

    def split(self, record: str) -> list[str]:
        line = record.expandtabs().rstrip()
        if not self.cuts_by_position or self._would_cut_word(line):
            return super().split(record)
        cells = [line[start:stop].strip() for start, stop in itertools.pairwise(self._starts)]
        return cells + (_PHRASE.findall(line, self._starts[-1]) or [""])

    def _would_cut_word(self, line: str) -> bool:
        return any(line[start - 1 : start].strip() for start in self._starts[1:])


def _below_prose(lines: list[str]) -> list[str]:
    """The lines from the first unbroken run with gutters, which a stray double space in a title is not."""
    filled = [line for line in lines if line.strip()]
    has_gutter = [bool(GUTTER.search(line)) for line in filled]
    starts = (index for index in range(len(filled)) if all(has_gutter[index : index + _DATA_RUN]))
    return filled[next(starts, 0) :]


def _filled_spans(lines: Sequence[str]) -> list[tuple[int, int]]:
    """The runs of offsets that are not blank in every line."""
    characters_by_offset = itertools.zip_longest(*lines, fillvalue=" ")
    overlay = "".join(" " if set(characters) == {" "} else "x" for characters in characters_by_offset)
    return [run.span() for run in re.finditer("x+", overlay)]


def _column_starts(lines: Sequence[str]) -> list[int]:
    """The offset of each column."""
    starts = [0]
    for (_, previous_stop), (start, stop) in itertools.pairwise(_filled_spans(lines)):
        # A single space may only part the words of a cell, as it does where no name stands above.
        has_name_and_value = lines[0][start:stop].strip() and count_values(lines[-1][start:stop])
        if start - previous_stop > 1 or has_name_and_value:
            starts.append(start)
    return starts
