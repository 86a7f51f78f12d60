"""What one cell of text looks like, and the rows that layout decisions are made from."""

import functools
import re
from collections.abc import Sequence
from dataclasses import dataclass
from typing import Literal

from covary._io.values.dates import as_stamp
from covary._io.values.numbers import INFINITIES, PLAIN, UNITS, as_number

Kind = Literal["blank", "marker", "number", "date", "word"]

HEAD_ROWS = 1000
_HEAD_CELLS = 100_000
_FEWEST_HEAD_ROWS = 30
UNIT = re.compile(
    rf"(in )?[(\[].*[)\]]|(in )?(%|[$€£]|USD|EUR|GBP|{UNITS}|[gmsh]|units?|percent|count)|.*=100"
)
_RULE = re.compile(r"[-=_+:| ]*[-=_]{3}[-=_+:| ]*")
_MARKER = re.compile(
    r"[-.?*:_/–—…]+|: [a-z]{1,2}|"
    r"#[\w/]+[!?]|#?n[./]? ?[ad]\.?|#nv|[-+]?nan|nat|<na>|\(na\)|\\n|null|\(null\)|none|missing",
    re.IGNORECASE,
)


@dataclass(frozen=True)
class Row:
    """A record with its cells as they were written. `line` counts from 1."""

    line: int
    cells: Sequence[str]

    def cell(self, place: int) -> str:
        return self.cells[place].strip() if place < len(self.cells) else ""

    @functools.cached_property
    def filled(self) -> list[int]:
        return [place for place, cell in enumerate(self.cells) if cell and not cell.isspace()]

    def is_blank(self) -> bool:
        return not "".join(self.cells).strip()

    def texts(self) -> list[str]:
        return [self.cell(place) for place in self.filled]


def head_length(width: int) -> int:
    """How many rows of a table this wide are looked at in Python."""
    return max(_FEWEST_HEAD_ROWS, min(HEAD_ROWS, _HEAD_CELLS // max(width, 1)))


def is_marker(cell: str) -> bool:
    """Whether a trimmed cell spells 'missing', should it stand among numbers, dates or yes and no."""
    return _MARKER.fullmatch(cell) is not None


def kind_of(cell: str) -> Kind:
    if not cell:
        return "blank"
    if PLAIN.fullmatch(cell) or as_number(cell) or cell.lower() in INFINITIES:
        return "number"
    return "marker" if is_marker(cell) else "date" if as_stamp(cell) else "word"


def is_units(row: Row) -> bool:
    return 2 * sum(bool(UNIT.fullmatch(cell)) for cell in row.texts()) > len(row.filled)


def is_rule(row: Row) -> bool:
    """A line of dashes, unless it is a row of gaps."""
    return all(_RULE.fullmatch(cell) for cell in row.texts())
