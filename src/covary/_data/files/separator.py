"""Choose what parts a file's cells: a separator, runs of spaces, or nothing."""

import itertools
import re
from collections import Counter
from collections.abc import Callable, Sequence

from covary._data.files.cells import kind_of
from covary._data.files.options import NO_SEPARATOR, SPACES
from covary._data.files.records import Splitter
from covary.errors import CovaryError, listed

_CANDIDATES = ",;\t|"
_QUOTED = re.compile(r'(?<![^\s,;|])"(?:[^"]|"")*+"(?![^\s,;|])')
_GUTTER = re.compile(r"\S[ \t]{2,}\S")
_SNIFFED_LINES = 40


def find_separator(start: str) -> str:
    """`start` is the file's first lines."""
    if declared := re.match(r'"?sep=([^\r\n"])"?[,;\t]*[\r\n]', start, re.IGNORECASE):
        return declared[1]
    lines = [line for line in re.split("[\r\n]+", _QUOTED.sub("q", start)) if line.strip()]
    lines = [line for line in lines if not line.startswith("#")] or lines
    if _is_column_of_values(lines):
        return NO_SEPARATOR
    candidates = [mark for mark in _CANDIDATES if 3 * sum(mark in line for line in lines) >= len(lines)]
    candidates = candidates or [mark for mark in _CANDIDATES if _parts_last(lines, mark)]
    if _is_aligned(lines, candidates):
        return SPACES
    if len(candidates) < 2:
        return "".join(candidates) or NO_SEPARATOR
    import clevercsv

    sample = "\n".join(lines[:: 1 + len(lines) // _SNIFFED_LINES])

    dialect = clevercsv.Detector().detect(sample, delimiters=candidates)
    if dialect is None or dialect.delimiter not in candidates:
        raise CovaryError(f"Its cells could be parted by {listed(candidates)}. Choose with separator=.")
    return dialect.delimiter


def _parts_last(lines: Sequence[str], mark: str) -> bool:
    """A short table under a long preamble."""
    return len({line.count(mark) for line in lines[-3:]}) == 1 and mark in lines[-1]


def _is_column_of_values(lines: Sequence[str]) -> bool:
    """One name over numbers or dates, whose commas and spaces part nothing."""
    if any(mark in lines[0] for mark in _CANDIDATES) or _GUTTER.search(lines[0]):
        return False
    if " " in lines[0].strip() and any(_numbers_in(line) > 1 for line in lines[1:]):
        return False
    return all(kind_of(line.strip()) != "word" for line in lines[1:]) and len(lines) > 1


def _is_aligned(lines: Sequence[str], candidates: Sequence[str]) -> bool:
    def most(test: Callable[[str], object]) -> bool:
        return 2 * sum(bool(test(line)) for line in lines) >= len(lines)

    if set(candidates) - {",", "\t"} or ("," in candidates and not _has_only_decimal_commas(lines)):
        return False
    if "\t" in candidates:
        uneven = lines[0].count("\t") != lines[-1].count("\t") and len(lines[0].split()) == len(
            lines[-1].split()
        )
        return uneven and most(lambda line: any(_numbers_in(cell) > 1 for cell in line.split("\t")))
    width, count = Counter(len(line.split()) for line in lines).most_common(1)[0]
    if width < 2:
        return False
    if most(_GUTTER.search):
        return True
    has_values = most(lambda line: _numbers_in(line) or "q" in line.split())
    is_regular = count >= 0.8 * len(lines) or count >= len(lines) - 1
    return (
        has_values and is_regular and (len(lines[0].split()) > 1 or most(lambda line: _numbers_in(line) > 1))
    )


def _numbers_in(text: str) -> int:
    return sum(kind_of(word) in ("number", "date") for word in text.split())


def _has_only_decimal_commas(lines: Sequence[str]) -> bool:
    words = (word for line in lines for word in line.split() if "," in word)
    return all(kind_of(word) == "number" for word in words) and len(lines[-1].split()) > 1


class AlignedSplitter(Splitter):
    """Space-aligned text. Where rows differ in their count of words, cells are cut by position."""

    def __init__(self, start: str) -> None:
        super().__init__(SPACES)
        lines = [line.expandtabs() for line in start.splitlines() if _GUTTER.search(line) and line[0] != "#"]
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
        if start - previous_end > 1 or (lines[0][start:end].strip() and _numbers_in(lines[-1][start:end])):
            starts.append(start)
    return starts
