"""Choose what parts a file's cells: a separator, runs of spaces, or nothing."""

import re
from collections.abc import Sequence

from covary._io.cells.classify import cell_type
from covary._io.layout.aligned import GUTTER, QUOTED_CELL, count_values, is_aligned
from covary._io.options import NO_SEPARATOR, SPACES
from covary.errors import CovaryError
from covary.messages import Option

_CANDIDATES = ",;\t|"
_DECLARATION = re.compile(r'"?sep=([^\r\n"])"?[,;\t]*[\r\n]', re.IGNORECASE)
QUOTED = re.compile(r'(?<![^\s,;|])"(?:[^"]|"")*+"(?![^\s,;|])')
_LEAST_LINE_SHARE = 1 / 3
"""Of all the lines, the share that must hold a separator."""
_LEAST_RUN_SHARE = 0.7
"""Below a title, the share that must hold it from its first line to its last."""
_SHORT_TABLE_LINES = 3
_SNIFFED_LINES = 40


def find_separator(start: str) -> str:
    """The separator of a file whose first lines are `start`."""
    if declared := _DECLARATION.match(start):
        return declared[1]
    lines = _telling_lines(start)
    if not lines or _is_column_of_values(lines):
        return NO_SEPARATOR

    candidates = [mark for mark in _CANDIDATES if _parts_many_lines(lines, mark)]
    candidates = candidates or [mark for mark in _CANDIDATES if _parts_either_end(lines, mark)]
    if is_aligned(lines, candidates):
        return SPACES
    if len(candidates) > 1:
        return _sniff(lines, candidates)
    return candidates[0] if candidates else NO_SEPARATOR


def _telling_lines(start: str) -> list[str]:
    """The lines that are neither blank nor comments, with the text of quoted cells masked."""
    masked = QUOTED.sub(QUOTED_CELL, start.replace("\0", ""))
    lines = [line for line in re.split("[\r\n]+", masked) if line.strip()]
    return [line for line in lines if not line.startswith("#")] or lines


def _sniff(lines: Sequence[str], candidates: list[str]) -> str:
    """Choose among several marks by CleverCSV's measure of consistency."""
    import clevercsv

    sample = "\n".join(lines[:: 1 + len(lines) // _SNIFFED_LINES])
    try:
        dialect = clevercsv.Detector().detect(sample, delimiters=candidates)
    except clevercsv.Error:
        dialect = None
    if dialect is None or dialect.delimiter not in candidates:
        raise CovaryError(
            "Its cells could be parted by {separators:listed}. Choose with {remedy}.",
            code="ambiguous_separator",
            separators=candidates,
            remedy=Option("separator"),
        )
    return dialect.delimiter


def _parts_many_lines(lines: Sequence[str], mark: str) -> bool:
    """Below a title, a table is an unbroken run of lines. One column of text has its marks here and there."""
    indices = [index for index, line in enumerate(lines) if mark in line]
    if len(indices) / len(lines) < _LEAST_LINE_SHARE:
        return False
    run_length = indices[-1] - indices[0] + 1
    return indices[0] == 0 or len(indices) >= max(2, _LEAST_RUN_SHARE * run_length)


def _parts_either_end(lines: Sequence[str], mark: str) -> bool:
    """Whether the mark parts a short table, under a long preamble or over long notes."""
    ends = (lines[:_SHORT_TABLE_LINES], lines[-_SHORT_TABLE_LINES:])
    is_parted = any(len({line.count(mark) for line in end}) == 1 and mark in end[0] for end in ends)
    return is_parted and len(lines) > _SHORT_TABLE_LINES


def _is_column_of_values(lines: Sequence[str]) -> bool:
    """Whether this is one name over numbers or dates, whose commas and spaces part nothing."""
    name, *cells = lines
    if not cells or any(mark in name for mark in _CANDIDATES) or GUTTER.search(name):
        return False
    if " " in name.strip() and any(count_values(cell) > 1 for cell in cells):
        return False
    return all(cell_type(cell.strip()) != "word" for cell in cells)
