"""Split lines into cells, forgiving stray quotes. For a file's first lines, and files that Polars refuses."""

import functools
import re
from collections import deque
from collections.abc import Iterator
from typing import IO

from covary._io.cells.row import Row
from covary._io.limits import LONGEST_CELL, cell_too_long
from covary._io.options import SPACES
from covary.errors import CovaryError

_QUOTED_TEXT = '(?:[^"]++|"")*+'
"""What stands between a cell's quotes."""


def bounded_lines(text: IO[str]) -> Iterator[str]:
    """The lines, with their ends. One that is too long is refused before it is read whole."""
    read_line = functools.partial(text.readline, LONGEST_CELL + 1)
    for number, line in enumerate(iter(read_line, ""), 1):
        if len(line) > LONGEST_CELL:
            raise cell_too_long(number)
        yield line


class Splitter:
    """A cell is quoted only if a quote both opens and closes it. Any other quote is part of the text."""

    cuts_by_position = False

    def __init__(self, separator: str, *, has_backslash_escapes: bool = False) -> None:
        """Spark and MySQL write a quote within a cell behind a backslash, and not doubled."""
        self.separator = separator
        self.has_backslash_escapes = has_backslash_escapes

        if separator == SPACES:
            delimiter = r"[ \t]+"
            unquoted = r"[^ \t]*+"
        else:
            delimiter = re.escape(separator)
            unquoted = f"[^{delimiter}]*+"
        cell_end = rf" *?(?={delimiter}|[\r\n]*\Z)"
        whole_cell = rf'(?> *"{_QUOTED_TEXT}"{cell_end}|(?! *"{_QUOTED_TEXT}\Z){unquoted})'

        self._find_cells = re.compile(
            rf'(?:\A|{delimiter})(?: *"({_QUOTED_TEXT})"{cell_end}|({unquoted}))'
        ).findall
        self._may_open_quote = re.compile(rf'"(?<![^{re.escape(separator)} \t]")').search
        self._ends_in_quote = re.compile(rf'(?:{whole_cell}{delimiter})*+ *"{_QUOTED_TEXT}').fullmatch
        self._stays_in_quote = re.compile(_QUOTED_TEXT).fullmatch
        self._closes_quote = re.compile(f'{_QUOTED_TEXT}"{cell_end}').match

    def split(self, record: str) -> list[str]:
        """One record's cells, without their quotes."""
        record = record.strip() if self.separator == SPACES else record.rstrip("\r\n")
        if '"' not in record or not self._may_open_quote(record):
            return self._split_unquoted(record)
        if record.startswith(self.separator):
            record = '""' + record
        return [
            _without_outer_quotes(unquoted) or quoted.replace('""', '"')
            for quoted, unquoted in self._find_cells(record)
        ]

    def records(self, lines: Iterator[str]) -> Iterator[tuple[int, str]]:
        """Each record with its first line's number. A quoted cell may run over several lines."""
        if self.has_backslash_escapes:
            lines = (line.replace('\\"', '""') for line in lines)
        pushed_back: deque[str] = deque()
        number = 1
        while line := (pushed_back.popleft() if pushed_back else next(lines, "")):
            record_lines = [line]
            while '"' in line and self._may_open_quote(line) and self._ends_in_quote(line):
                rest = self._rest_of_cell(lines, pushed_back)
                if not rest:
                    _check_has_line_end(line, number)
                    break
                record_lines += rest
                line = '"' + rest[-1]  # The closing line may open another quote.
            yield number, "".join(record_lines)
            number += len(record_lines)

    def rows(self, lines: Iterator[str]) -> Iterator[Row]:
        return (Row(number, self.split(record)) for number, record in self.records(lines))

    def _split_unquoted(self, record: str) -> list[str]:
        if self.separator != SPACES:
            return record.split(self.separator)
        # Other spaces, such as those between thousands, part nothing.
        return record.split() if record.isascii() and record else re.split("[ \t]+", record)

    def _rest_of_cell(self, lines: Iterator[str], pushed_back: deque[str]) -> list[str]:
        """The lines up to the closing quote. If none closes the cell, they are all pushed back."""
        taken = []
        length = 0
        while length <= LONGEST_CELL:
            line = pushed_back.popleft() if pushed_back else next(lines, "")
            if not line:
                break
            taken.append(line)
            length += len(line)
            if self._closes_quote(line):
                return taken
            if not self._stays_in_quote(line):
                break
        pushed_back.extendleft(reversed(taken))
        return []


def _without_outer_quotes(cell: str) -> str:
    """Unwrap a quoted cell whose inner quotes were not doubled."""
    return cell[1:-1] if cell.count('"') > 2 and cell[0] == cell[-1] == '"' else cell


def _check_has_line_end(line: str, number: int) -> None:
    if not line.endswith(("\n", "\r")):
        raise CovaryError(
            "The file ends inside a quoted cell on line {line}, so it is truncated. "
            "Save or download it again, or delete that line.",
            code="truncated_file",
            line=number,
        )
