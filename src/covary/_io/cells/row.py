"""One record of a file, as the decisions about layout see it."""

import functools
import re
from collections.abc import Sequence
from dataclasses import dataclass
from typing import Self

from covary._io.cells.numbers import UNITS

UNIT_LABEL = re.compile(
    rf"(in )?[(\[].*[)\]]|(in )?(%|[$€£]|USD|EUR|GBP|{UNITS}|deg ?[CF]|[gmsh]|units?|percent|count)|.*=100"
)
_RULE = re.compile(r"[-=_+:| ]*[-=_]{3}[-=_+:| ]*")


@dataclass(frozen=True)
class Row:
    """A record with its cells as they were written. `line` counts from 1."""

    line: int
    cells: Sequence[str]

    def cell(self, index: int) -> str:
        """The trimmed cell, which is empty past the row's end."""
        return self.cells[index].strip() if index < len(self.cells) else ""

    @functools.cached_property
    def filled(self) -> list[int]:
        """The indices of the cells that are not blank."""
        return [index for index, cell in enumerate(self.cells) if cell and not cell.isspace()]

    def texts(self) -> list[str]:
        """The cells that are not blank, trimmed."""
        return [self.cell(index) for index in self.filled]

    def label(self) -> str:
        """The first cell that is not blank."""
        return self.cell(self.filled[0])

    def adjoins(self, below: Self) -> bool:
        """Whether the other row is on the next line, and has as many cells."""
        return self.line + 1 == below.line and len(self.cells) == len(below.cells)

    def is_blank(self) -> bool:
        return not "".join(self.cells).strip()

    def is_comment(self) -> bool:
        return self.cell(0).startswith("#")

    def is_units(self) -> bool:
        """Whether most of the filled cells name a unit."""
        return sum(bool(UNIT_LABEL.fullmatch(cell)) for cell in self.texts()) > len(self.filled) / 2

    def is_rule(self) -> bool:
        """Whether the row is a line of dashes. Single dashes are missing values, and make no rule."""
        return all(_RULE.fullmatch(cell) for cell in self.texts())
