"""Text whose columns are parted by runs of spaces."""

import itertools
import re
from collections import Counter
from collections.abc import Callable, Sequence

from covary._io.layout.cells import Row, is_rule, is_units, kind_of
from covary._io.layout.splitting import Splitter
from covary._io.options import SPACES

GUTTER = re.compile(r"\S[ \t]{2,}\S")
QUOTED_CELL = "q"
"""What stands for each quoted cell in the lines that are judged."""


def is_aligned(lines: Sequence[str], separators: Sequence[str]) -> bool:
    """`separators` are the marks that many of the lines hold."""

    def most(test: Callable[[str], object]) -> bool:
        return 2 * sum(bool(test(line)) for line in lines) >= len(lines)

    if set(separators) - {",", "\t"} or ("," in separators and not _has_only_decimal_commas(lines)):
        return False
    width, count = Counter(len(line.split()) for line in lines).most_common(1)[0]
    is_regular = count >= min(0.8 * len(lines), len(lines) - 1)
    if "\t" in separators:
        tabs = lines[-1].count("\t")
        has_tabbed_header = any(line.count("\t") == tabs and not values_in(line) for line in lines[:10])
        return is_regular and not has_tabbed_header and most(_has_crowded_cell)
    if width < 2 or most(GUTTER.search):
        return width > 1
    has_values = most(lambda line: " " in line and (values_in(line) or QUOTED_CELL in line.split()))
    return has_values and is_regular and (len(lines[0].split()) > 1 or most(lambda line: values_in(line) > 1))


def values_in(text: str) -> int:
    return sum(kind_of(word) in ("number", "date") for word in text.split())


def _has_crowded_cell(line: str) -> bool:
    return any(values_in(cell) > 1 and kind_of(cell.strip()) == "word" for cell in line.split("\t"))


def _has_only_decimal_commas(lines: Sequence[str]) -> bool:
    words = (word for line in lines for word in line.split() if "," in word)
    return all(kind_of(word) == "number" for word in words) and len(lines[-1].split()) > 1


def with_prose_joined(head: list[Row]) -> list[Row]:
    """Make one cell of each sentence above the table, whose words would pass for names."""
    values = [values_in(" ".join(row.cells)) for row in head]
    widths = Counter(len(row.cells) for row in itertools.compress(head, values))
    if not widths:
        return head
    width = widths.most_common(1)[0][0]
    counts = [count if len(row.cells) == width else -1 for row, count in zip(head, values, strict=True)]
    usual = sorted(count for count in counts if count >= 0)[widths[width] // 2]
    fits = [2 * count > usual for count in counts]
    top = start = next((place for place in range(len(head)) if all(fits[place : place + 3])), 0)
    for place in range(start - 1, max(start - 5, -1), -1):
        cells = [cell for cell in head[place].cells if cell != "#"]
        if len(cells) == width or (len(cells) == width - 1 and top == start):
            top = place
            if not is_units(head[place]) and not is_rule(head[place]) and not fits[place]:
                break
    above = zip(head[:top], fits, strict=False)
    return [
        *(row if is_data else Row(row.line, [" ".join(row.cells)]) for row, is_data in above),
        *head[top:],
    ]


class AlignedSplitter(Splitter):
    """Space-aligned text. Where rows differ in their count of words, cells are cut by position."""

    def __init__(self, start: str) -> None:
        super().__init__(SPACES)
        lines = [line.expandtabs() for line in start.splitlines() if GUTTER.search(line) and line[0] != "#"]
        is_uneven = len({len(Splitter.split(self, line)) for line in lines}) > 1
        self._starts = _column_starts(lines) if is_uneven and '"' not in start else []
        self.cuts_by_position = len(self._starts) > 1

    def split(self, record: str) -> list[str]:
        line = record.expandtabs().rstrip()
        if not self.cuts_by_position or any(line[start - 1 : start].strip() for start in self._starts[1:]):
            return super().split(record)
        return [line[start:end].strip() for start, end in itertools.pairwise([*self._starts, len(line)])]


def _column_starts(lines: Sequence[str]) -> list[int]:
    """Where a column begins: after a place that is blank in every line."""
    blank = [set(column) == {" "} for column in itertools.zip_longest(*lines, fillvalue=" ")]
    spans = [span.span() for span in re.finditer("x+", "".join(" " if gap else "x" for gap in blank))]
    starts = [0]
    for (_, previous_end), (start, end) in itertools.pairwise(spans):
        # A single space may only part the words of a cell, as it does where no name stands above.
        if start - previous_end > 1 or (lines[0][start:end].strip() and values_in(lines[-1][start:end])):
            starts.append(start)
    return starts
