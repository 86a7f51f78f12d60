"""Choose what parts a file's cells: a separator, runs of spaces, or nothing."""

import re
from collections.abc import Sequence

from covary._io.layout.aligned import GUTTER, QUOTED_CELL, is_aligned, values_in
from covary._io.layout.cells import kind_of
from covary._io.options import NO_SEPARATOR, SPACES
from covary.errors import CovaryError
from covary.messages import listed

_CANDIDATES = ",;\t|"
_QUOTED = re.compile(r'(?<![^\s,;|])"(?:[^"]|"")*+"(?![^\s,;|])')
_SNIFFED_LINES = 40


def find_separator(start: str) -> str:
    """`start` is the file's first lines."""
    if declared := re.match(r'"?sep=([^\r\n"])"?[,;\t]*[\r\n]', start, re.IGNORECASE):
        return declared[1]
    lines = [
        line
        for line in re.split("[\r\n]+", _QUOTED.sub(QUOTED_CELL, start.replace("\0", "")))
        if line.strip()
    ]
    lines = [line for line in lines if not line.startswith("#")] or lines
    if _is_column_of_values(lines):
        return NO_SEPARATOR
    candidates = [mark for mark in _CANDIDATES if _parts_many(lines, mark)]
    candidates = candidates or [mark for mark in _CANDIDATES if _parts_last(lines, mark)]
    if is_aligned(lines, candidates):
        return SPACES
    if len(candidates) < 2:
        return "".join(candidates) or NO_SEPARATOR
    import clevercsv

    sample = "\n".join(lines[:: 1 + len(lines) // _SNIFFED_LINES])

    try:
        dialect = clevercsv.Detector().detect(sample, delimiters=candidates)
    except clevercsv.Error:
        dialect = None
    if dialect is None or dialect.delimiter not in candidates:
        raise CovaryError(f"Its cells could be parted by {listed(candidates)}. Choose with separator=.")
    return dialect.delimiter


def _parts_many(lines: Sequence[str], mark: str) -> bool:
    """Below a title, a table is an unbroken run of lines. One column of text has its marks here and there."""
    places = [place for place, line in enumerate(lines) if mark in line]
    if 3 * len(places) < len(lines):
        return False
    return places[0] == 0 or len(places) >= max(2, 0.7 * (places[-1] - places[0] + 1))


def _parts_last(lines: Sequence[str], mark: str) -> bool:
    """A short table under a long preamble."""
    return len({line.count(mark) for line in lines[-3:]}) == 1 and mark in lines[-1] and len(lines) > 3


def _is_column_of_values(lines: Sequence[str]) -> bool:
    """One name over numbers or dates, whose commas and spaces part nothing."""
    if any(mark in lines[0] for mark in _CANDIDATES) or GUTTER.search(lines[0]):
        return False
    if " " in lines[0].strip() and any(values_in(line) > 1 for line in lines[1:]):
        return False
    return all(kind_of(line.strip()) != "word" for line in lines[1:]) and len(lines) > 1
