"""A table as a paper prints it, described once for every format. Any text in it may be the user's."""

from collections.abc import Sequence
from dataclasses import dataclass
from itertools import zip_longest
from typing import TypeAlias

from covary._display.text import printable
from covary.export.numbers import Number


@dataclass(frozen=True)
class Compound:
    """Several numbers in one cell, such as an estimate and its interval. A spreadsheet gives each its own."""

    template: str
    """For `str.format`, and never the user's text. It may break lines, and leave out the last numbers."""
    numbers: Sequence[Number]


Entry: TypeAlias = str | Number | Compound | None
"""What a cell holds."""


@dataclass(frozen=True)
class ColumnHead:
    """The head of a column."""

    lines: Sequence[str]
    parts: Sequence[str] = ()
    """A name for each number of the column's compounds."""


@dataclass(frozen=True)
class ExhibitRow:
    label: str
    entries: Sequence[Entry]
    """One for each header."""
    is_indented: bool = False
    """As a level is under its column's name."""


@dataclass(frozen=True, kw_only=True)
class Exhibit:
    title: str
    lead: Sequence[str] = ()
    """Paragraphs between the title and the table."""
    headers: Sequence[ColumnHead]
    """The column of labels has none."""
    sections: Sequence[Sequence[ExhibitRow]]
    """A rule follows each. None is empty."""
    footnotes: Sequence[str] = ()

    @property
    def rows(self) -> list[ExhibitRow]:
        return [row for section in self.sections for row in section]

    @property
    def header_rows(self) -> list[ExhibitRow]:
        """A row for each line of the headers."""
        return [ExhibitRow("", lines) for lines in zip_longest(*(header.lines for header in self.headers))]


def lines_of(entry: Entry, *, minus: str = "−") -> list[str]:
    """An entry's lines, with control characters spelt out. Only a compound has more than one."""
    match entry:
        case None:
            return [""]
        case str():
            return [printable(entry)]
        case Number():
            return [str(entry).replace("-", minus)]
    return entry.template.format(*entry.numbers).replace("-", minus).split("\n")


def text_rows(row: ExhibitRow, *, minus: str = "−") -> list[list[str]]:
    """A row as rows of one line each, label first, for formats whose cells cannot break."""
    cells = [lines_of(entry, minus=minus) for entry in (row.label, *row.entries)]
    return [list(texts) for texts in zip_longest(*cells, fillvalue="")]
