"""Split lines into cells, forgiving stray quotes. For a file's first lines, and files that Polars refuses."""

import functools
import re
from collections import deque
from collections.abc import Iterator
from typing import IO

from covary._io.layout.cells import Row
from covary._io.limits import LONGEST_CELL, too_long_a_cell
from covary._io.options import SPACES
from covary.errors import CovaryError

_INSIDE = '(?:[^"]++|"")*+'


def lines_of(text: IO[str]) -> Iterator[str]:
    for number, line in enumerate(iter(functools.partial(text.readline, LONGEST_CELL + 1), ""), 1):
        if len(line) > LONGEST_CELL:
            raise too_long_a_cell(number)
        yield line


class Splitter:
    """A cell is quoted only if a quote both opens and closes it. Any other quote is part of the text."""

    cuts_by_position = False

    def __init__(self, separator: str, *, backslashes: bool = False) -> None:
        """`backslashes` is for files that write a quote within a cell as Spark and MySQL do."""
        self.separator, self.backslashes = separator, backslashes
        between, bare = r"[ \t]+", r"[^ \t]*+"
        if separator != SPACES:
            between, bare = re.escape(separator), f"[^{re.escape(separator)}]*+"
        end = rf" *?(?={between}|[\r\n]*\Z)"
        self._cell = re.compile(rf'(?:\A|{between})(?: *"({_INSIDE})"{end}|({bare}))')
        self._open = re.compile(
            rf'(?:(?> *"{_INSIDE}"{end}|(?! *"{_INSIDE}\Z){bare}){between})*+ *"{_INSIDE}'
        )
        self._may_quote = re.compile(rf'"(?<![^{re.escape(separator)} \t]")').search
        self._inside = re.compile(_INSIDE)
        self._closing = re.compile(f'{_INSIDE}"{end}')

    def split(self, record: str) -> list[str]:
        record = record.strip() if self.separator == SPACES else record.rstrip("\r\n")
        if '"' not in record or not self._may_quote(record):
            return self._parted(record)
        if record.startswith(self.separator):
            record = '""' + record
        return [_unwrapped(bare) or quoted.replace('""', '"') for quoted, bare in self._cell.findall(record)]

    def records(self, lines: Iterator[str]) -> Iterator[tuple[int, str]]:
        """Each record with its first line's number. A quoted cell may run over several lines."""
        if self.backslashes:
            lines = (line.replace('\\"', '""') for line in lines)
        waiting: deque[str] = deque()
        number = 1
        while line := (waiting.popleft() if waiting else next(lines, "")):
            parts = [line]
            while '"' in line and self._may_quote(line) and self._open.fullmatch(line):
                rest = self._rest_of_cell(lines, waiting)
                if not rest:
                    _check_whole_line(line, number)
                    break
                parts += rest
                line = '"' + rest[-1]
            yield number, "".join(parts)
            number += len(parts)

    def rows(self, lines: Iterator[str]) -> Iterator[Row]:
        return (Row(number, self.split(record)) for number, record in self.records(lines))

    def _parted(self, record: str) -> list[str]:
        if self.separator != SPACES:
            return record.split(self.separator)
        # Other spaces, such as those between thousands, part nothing.
        return record.split() if record.isascii() and record else re.split("[ \t]+", record)

    def _rest_of_cell(self, lines: Iterator[str], waiting: deque[str]) -> list[str]:
        """The lines up to the closing quote. If none closes the cell, they go back to wait."""
        taken, length = [], 0
        while length <= LONGEST_CELL and (line := waiting.popleft() if waiting else next(lines, "")):
            taken.append(line)
            length += len(line)
            if self._closing.match(line):
                return taken
            if not self._inside.fullmatch(line):
                break
        waiting.extendleft(reversed(taken))
        return []


def _unwrapped(cell: str) -> str:
    """A quoted cell whose inner quotes were not doubled."""
    return cell[1:-1] if cell.count('"') > 2 and cell[0] == cell[-1] == '"' else cell


def _check_whole_line(line: str, number: int) -> None:
    if not line.endswith(("\n", "\r")):
        raise CovaryError(
            f"The file ends inside a quoted cell on line {number}, so it is truncated. "
            "Save or download it again, or delete that line."
        )
